"""The work of the rules that write a section of the report, and end with a few lines."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from wasspac.config.settings import Settings
from wasspac.render.html import as_html
from wasspac.render.table import Table, wrapped
from wasspac.report import model_section, page, runs_table, tables_section
from wasspac.report.compare import comparison_section
from wasspac.runs.trainer import Trainer
from wasspac.workflow.jobs import SummaryJob, origin_of


def write_report(
    job: SummaryJob, runs: Path, figures: Sequence[Path], models: Sequence[Path]
) -> str:
    settings, (reading, encoding) = job.settings, _notes(job)
    origin, notes = origin_of(settings), [*reading, *encoding]
    of_models = model_section.write(models, settings.output, origin)
    of_tables = tables_section.write(
        runs_table.read(runs), figures, settings.output, origin, notes, has_model=bool(models)
    )
    summary = "\n".join(filter(None, [of_tables, of_models]))
    lines = [wrapped(encoding), "", summary, _where(settings)][0 if encoding else 1 :]
    if settings.preset == "demo":
        launcher = os.environ.get("WASSPAC_LAUNCHER", "snakemake --cores all")
        lines.append(f"For the whole paper: {launcher} --config preset=paper")
    return "\n".join(lines)


def write_comparison(job: SummaryJob, runs: Path, figures: Sequence[Path]) -> str:
    settings, (_, encoding) = job.settings, _notes(job)
    baselines, origin = settings.baseline or (), origin_of(settings)
    summary = comparison_section.write(
        runs_table.read(runs), baselines, figures, settings.output, origin
    )
    return "\n".join([wrapped(encoding), "", summary, _where(settings)][0 if encoding else 1 :])


def write_study(job: SummaryJob) -> str:
    assert job.publish and job.section
    settings = job.settings
    files = (settings.cells / task.path for task in job.tasks)
    results = (json.loads(file.read_bytes())["result"] for file in files)
    shown = job.publish(list(zip(job.tasks, results, strict=True)), settings.output)
    page.write_section(settings.output, job.section, as_html(shown), origin_of(settings))
    tables = [item.plain() + _caveat(item) for item in shown if isinstance(item, Table)]
    return "\n".join(["", *tables[:2], _where(settings)])


def _caveat(table: Table) -> str:
    """The note, if it begins with one on marked figures."""
    return wrapped([table.note]) + "\n" if table.note.startswith("†") else ""


def _where(settings: Settings) -> str:
    return f"Open {settings.output / 'report.html'}"


def _notes(job: SummaryJob) -> tuple[list[str], list[str]]:
    """How each of the user's files was read, and how it was encoded for the first seed."""
    reading, encoding, trainer = [], [], Trainer(job.settings)
    for data in {cell.dataset: cell.variant.file for cell in job.cells}.values():
        if data and data.source:
            about = trainer.prepare(data).record()
            reading += trainer.store.survey(data.source, data.fingerprint, data.is_stream).notes
            encoding += [f"{data.name}: {note}" for note in about["notes"]]
            encoding += [f"{data.name}: warning: {note}" for note in about["warnings"]]
    return reading, encoding
