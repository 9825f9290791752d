"""The last job of each goal: write its files, and say what a user should look at."""

import os
from contextlib import nullcontext

from wasspac import grid, studies
from wasspac.report import page, records
from wasspac.report.build import build
from wasspac.report.table import Table
from wasspac.storage import read_json, write_text
from wasspac.workflow import session
from wasspac.workflow.locks import lock
from wasspac.workflow.plan import Plan


def publish(plan: Plan) -> str:
    settings, folder = plan.settings, plan.settings.output
    with lock(plan.store.root / "locks" / "report", wait=True) or nullcontext():
        if plan.goal == "tables":
            summary = _tables(plan)
        else:
            items = studies.publish(plan.goal, settings)
            page.write_section(folder, plan.goal, page.study_html(plan.goal, items))
            summary = "\n".join([item.plain() for item in items if isinstance(item, Table)][:2])
    write_text(session.marker(settings, plan.goal), session.edition(plan))
    ending = f"The files are in {folder}{os.sep}: start with {folder / 'report.html'}"
    if settings.preset == "demo" and plan.goal == "tables":
        launcher = os.environ.get("WASSPAC_LAUNCHER", "snakemake --cores all")
        ending += f"\nFor the whole paper: {launcher} --config preset=paper"
    return f"\n{summary}\n\n{ending}"


def publish_unfinished(plan: Plan) -> None:
    """Write the tables with a dash for each run that is missing. They stay due for rewriting."""
    session.marker(plan.settings, "tables").unlink(missing_ok=True)
    _tables(plan)


def _tables(plan: Plan) -> str:
    runs = records.from_store(plan.cells, plan.store, plan.settings.protocol)
    reading, encoding = _notes(plan)
    summary = build(runs, plan.settings.output, [*reading, *encoding])
    return "\n".join([*encoding, "", summary]).lstrip("\n")


def _notes(plan: Plan) -> tuple[list[str], list[str]]:
    """How each of the user's files was read, and how it was encoded for the first seed."""
    reading, encoding = [], []
    for data in grid.datasets(plan.settings):
        path = plan.store.data_path(data.key, ".json")
        if data.source and data.seed == 0 and path.exists():
            about = read_json(path)
            reading += grid.surveyed(data.source, plan.store)[2]
            encoding += [f"{data.name}: {note}" for note in about["notes"]]
            encoding += [f"{data.name}: warning: {note}" for note in about["warnings"]]
    return reading, encoding
