"""The work of the rules that write a section of the report. Each returns lines to print."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from wasspac.config.settings import Settings
from wasspac.render.html import as_html
from wasspac.render.table import Table, wrapped
from wasspac.report import page, runs_table, tables_section
from wasspac.report.compare import comparison_section
from wasspac.report.compare.differences import with_metric
from wasspac.runs.folder import origin_of
from wasspac.runs.records import IncompleteError
from wasspac.runs.trainer import Trainer
from wasspac.studies import STUDIES
from wasspac.workflow.plan import Planner

_NOT_THE_PLUGINS = (
    "These certificates are for linear models that wasspac's own recipe trains, and not for the "
    "plugin's methods. To certify a model of yours, give it to wasspac.certify as model."
)


def write_tables_section(settings: Settings, runs: Path, figures: Iterable[str]) -> str:
    plan = Planner(settings)
    has_model = bool(plan.models(None))
    encoding = [] if has_model else _encoding_notes(plan)
    gist = tables_section.write(
        runs_table.read(runs),
        _pngs(figures),
        settings.output,
        origin_of(settings),
        notes=[] if has_model else [*chain(*plan.grid.notes.values()), *encoding],
        has_model=has_model,
        shows_table=settings.preset == "demo",
    )
    return _after(encoding, gist)


def write_comparison(settings: Settings, runs: Path, figures: Iterable[str]) -> str:
    baselines, origin = settings.baseline or (), origin_of(settings)
    records = with_metric(runs_table.read(runs), settings.metric)
    gist = comparison_section.write(records, baselines, _pngs(figures), settings.output, origin)
    return _after(_encoding_notes(Planner(settings)), gist)


def write_study(settings: Settings, study: str) -> str:
    tasks = Planner(settings).tasks(study)
    done = [(task, _result(settings.cells / path)) for path, task in tasks.items()]
    shown = STUDIES[study].publish(done, settings.output)
    whose = [_NOT_THE_PLUGINS] if settings.plugin and study == "certify" else []
    html = "".join(f'<p class="notice">{text}</p>' for text in whose) + as_html(shown)
    page.write_section(settings.output, study, html, origin_of(settings))
    tables = [item for item in shown if isinstance(item, Table)][:2]
    return "\n".join(
        ["", wrapped(whose), *(f"{table.plain()}{wrapped([table.note])}\n" for table in tables)]
    )


def _result(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())["result"]
    except (ValueError, KeyError):
        raise IncompleteError(path) from None


def _pngs(figures: Iterable[str]) -> list[Path]:
    return [Path(name) for name in figures if name.endswith(".png")]


def _after(notes: Sequence[str], gist: str) -> str:
    return f"{wrapped(notes)}\n\n{gist}" if notes else f"\n{gist}"


def _encoding_notes(plan: Planner) -> list[str]:
    """Return notes on how each of the user's files was encoded for the first seed."""
    notes, trainer = [], Trainer(plan.settings)
    for data in {cell.dataset: cell.variant.file for cell in plan.grid.cells}.values():
        if data:
            about = trainer.prepare(data).record()
            notes += [f"{data.name}: {note}" for note in about["notes"]]
            notes += [f"{data.name}: warning: {note}" for note in about["warnings"]]
    return notes
