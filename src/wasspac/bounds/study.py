"""The target `certify`: which tasks it has, and where each is done. Cheap to import."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from wasspac import grid
from wasspac.bounds.choices import feature_names, posterior_name
from wasspac.data.dataset import Data
from wasspac.runs import Run
from wasspac.settings import Settings
from wasspac.studies import Context, Task

if TYPE_CHECKING:
    from wasspac.report.style import Plot
    from wasspac.report.table import Table

RECIPE_VERSION = 1
DIAGNOSTICS_VERSION = 1
"""Raise these when the same options give other figures."""


def tasks(settings: Settings) -> list[Task]:
    """The recipe on each dataset and seed; diagnostics on the paper's split, which is seed 0."""
    runs = {
        run.key: run
        for run, _ in grid.cells(settings)
        if run.kind in ("batch", "online") and run.replica == 0 and run.data.seed == 0
    }
    recipes = [_recipe(data, settings) for data in grid.datasets(settings)]
    return recipes + [_diagnostic(run, settings) for run in runs.values()]


def _recipe(data: Data, settings: Settings) -> Task:
    options = {
        "data": data.name,
        "fingerprint": data.fingerprint,
        "seed": data.seed,
        "test_share": settings.preparation.test_share,
        "delta": settings.delta,
        "features": feature_names(settings.certify_features),
        "posterior": posterior_name(settings.certify_posterior),
    }
    rows, width = data.shape.rows + data.shape.test_rows, data.shape.features
    return Task(
        f"certificates, seed {data.seed}" + (f", of {data.name}" if data.source else ""),
        None if data.source else data.name,
        options,
        seconds=3 + rows * data.shape.classes * (3.5e-5 + 3e-8 * width),
        mem_mb=600 + rows * (2000 + (40 if data.source else 20) * width) // 10**6,
        version=RECIPE_VERSION,
    )


def _diagnostic(run: Run, settings: Settings) -> Task:
    shape, size = run.data.shape, run.network().size
    return Task(
        f"diagnostics of {run.label}",
        options={"delta": settings.delta},
        seconds=1 + size * (run.data.m * 3e-10 + 1e-6 * run.K if run.K else 0),
        mem_mb=600 + (12 * (shape.rows + shape.test_rows) * shape.features + 64 * size) // 10**6,
        version=DIAGNOSTICS_VERSION,
        needs=(run,),
    )


def perform(task: Task, context: Context) -> dict[str, Any]:
    from wasspac.bounds import records

    if task.needs:
        return records.of_run(task.needs[0], context.store, task.options["delta"])
    return records.of_recipe(task.options, context)


def publish(done: list[tuple[Task, dict[str, Any]]], folder: Path) -> "list[Table | Plot]":
    from wasspac.bounds import report

    rows, ideas, notes = (
        [row for _, result in done for row in result.get(part, ())]
        for part in ("certificates", "ideas", "notes")
    )
    return report.write(rows, ideas, notes, folder)
