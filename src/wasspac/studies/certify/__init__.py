"""Plan, run and publish the tasks of the target `certify`. This module is quick to import."""

import dataclasses
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wasspac.bounds.choices import (
    IMAGES,
    KINDS,
    LABEL_FREE,
    REGRESSION_KINDS,
    USUAL_TEST_ROWS,
    feature_names,
    posterior_name,
)
from wasspac.config.settings import Settings
from wasspac.data.dataset import READING_VERSION, Data
from wasspac.data.draws import DRAWS_VERSION
from wasspac.data.splits import TooFewDrawsError
from wasspac.runs.cells import Cell, in_path
from wasspac.runs.grid import Grid
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer
from wasspac.studies.task import Task

if TYPE_CHECKING:
    from wasspac.render.html import Shown

RECIPE_VERSION = 2
DIAGNOSTICS_VERSION = 2
STREAM_VERSION = 3
"""Raise these when the same options give other figures."""


def tasks(settings: Settings) -> list[Task]:
    """Plan the recipe for each dataset and seed, and diagnostics on the paper's split (seed 0)."""
    grid, seeds = Grid(settings), range(settings.seeds)
    draws = [dataclasses.replace(data, seed=seed) for data in grid.datasets for seed in seeds]
    cells = {cell.path: cell for cell in grid.cells if _has_bounds(cell.run())}
    recipes = [_recipe(data, settings) for data in draws if not data.is_stream]
    return recipes + [_diagnostic(cell, settings) for cell in cells.values()]


def _has_bounds(run: Run) -> bool:
    if run.data.is_stream:
        return run.architecture == "linear" or not run.data.is_regression
    return run.kind in ("batch", "online") and not run.data.is_regression


def _promise(data: Data, settings: Settings) -> dict[str, float | None]:
    return {"second_moment": settings.second_moment} if data.is_regression else {}


def _recipe(data: Data, settings: Settings) -> Task:
    options: dict[str, Any] = {
        "data": data.name,
        "fingerprint": data.fingerprint,
        "seed": data.seed,
        "test_share": settings.preparation.test_share,
        "delta": settings.delta,
        "draws": DRAWS_VERSION,
        "features": feature_names(settings.certify_features),
        "posterior": posterior_name(settings.certify_posterior),
    }
    if data.source:
        options["reading"] = [READING_VERSION, data.shape.centred]
    learned, images = "learned" in options["features"], data.name in IMAGES and not data.source
    if learned and images and "test_share" not in settings.given:
        options["test_rows"] = USUAL_TEST_ROWS
    if settings.aside:
        options["aside"] = settings.aside
    kinds = tuple(REGRESSION_KINDS) if data.is_regression else KINDS
    rows, width = data.shape.rows + data.shape.test_rows, data.shape.features
    seconds = 3 + rows * data.shape.classes * (3.5e-5 + 3e-8 * width)
    mem_mb = 600 + rows * (2000 + (40 if data.source else 20) * width) // 10**6
    if learned:
        seconds += 1200 if images else 40
        mem_mb += 400
    return Task(
        f"certificates, seed {data.seed}" + (f", of {data.name}" if data.source else ""),
        Path("certify", in_path(data.name), f"seed{data.seed}"),
        partial(_certify, data),
        None if data.source else data.name,
        options | _promise(data, settings),
        seconds=seconds,
        mem_mb=mem_mb,
        version=RECIPE_VERSION,
        keeps=kinds if data.source else (),
    )


def _diagnostic(cell: Cell, settings: Settings) -> Task:
    run, cell = cell.run(), dataclasses.replace(cell, variant=cell.variant.first_run)
    shape, size = run.data.shape, run.network().size
    return Task(
        f"diagnostics of {run.label}",
        Path("certify", *cell.path.with_suffix("").parts[1:]),
        _diagnose,
        options={"delta": settings.delta, **_promise(run.data, settings)},
        seconds=1 + size * (run.data.m * 3e-10 + 1e-6 * run.K if run.K else 0),
        mem_mb=600 + (12 * (shape.rows + shape.test_rows) * shape.features + 64 * size) // 10**6,
        version=STREAM_VERSION if run.data.is_stream else DIAGNOSTICS_VERSION,
        cell=cell,
    )


def _certify(data: Data, task: Task, trainer: Trainer) -> dict[str, Any]:
    from wasspac.studies.certify import classification, regression_and_streams

    try:
        if data.is_regression:
            return regression_and_streams.of_regression(data, task, trainer)
        return classification.of_recipe(data, task, trainer)
    except TooFewDrawsError as error:
        return classification.refusal(data, task, trainer, str(error))


def _diagnose(task: Task, trainer: Trainer) -> dict[str, Any]:
    from wasspac.studies.certify import classification, regression_and_streams

    assert task.cell
    if task.cell.run().data.is_stream:
        return regression_and_streams.of_stream(task.cell.run(), trainer, task.options)
    return classification.of_run(task.cell.run(), trainer, task.options["delta"])


def _asked(task: Task) -> dict[str, str]:
    """Return the task's value of `certify_features`, which names the maps that share δ."""
    return {
        "asked": ",".join(task.options.get("features", ())).replace(",".join(LABEL_FREE), "auto")
    }


def publish(done: list[tuple[Task, dict[str, Any]]], folder: Path) -> "Shown":
    from wasspac.studies.certify import error_tables, stored_models

    rows, ideas, notes = (
        [row | _asked(task) for task, result in done for row in result.get(part, ())]
        for part in ("certificates", "ideas", "notes")
    )
    stored_models.write_index(rows, folder)
    return error_tables.write(rows, ideas, notes, folder)


def show(records: Path) -> "Shown":
    from wasspac.studies.certify import error_tables, gather

    return error_tables.show(*gather.read([records]), [], records)
