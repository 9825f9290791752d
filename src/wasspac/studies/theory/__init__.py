"""The target `theory`: compare the bounds with known risks. This module is quick to import.

heavy_tails         a linear regression with heavy-tailed noise, and its true risks
batch_trials        Theorems 1 and 2 beside simpler bounds, and beside a KL bound
drift               Theorems 3 and 4 on a stream that drifts
simulation_tables   the tables and figures
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from wasspac.config.settings import Settings
from wasspac.runs.trainer import Trainer
from wasspac.studies.task import Task

if TYPE_CHECKING:
    from wasspac.render.html import Shown

VERSION = 2
"""Raise it when the same options give other figures."""
RECORDS = ("bounds", "excess", "narrowing", "drift")
FIGURES = ("batch", "narrowing", "drift")
USUAL: dict[str, Any] = {"noise": "student", "tail": 2.5, "m": 2000, "K": 4, "trials": 200}
ROWS = {200: 400, 2000: 200, 20000: 40}
"""The number of trials at each m."""
POINTS: dict[str, list[dict[str, Any]]] = {
    "m": [{"noise": n, "m": m, "trials": t} for n in ("student", "lomax") for m, t in ROWS.items()],
    "tail": [{"tail": tail} for tail in (2.1, 2.5, 3, 5)],
    "K": [{"m": 400, "K": K, "trials": 100 if K < 400 else 20} for K in (1, 2, 4, 20, 100, 400)],
}
"""For each sweep, how its points differ from `USUAL`."""


def tasks(settings: Settings) -> list[Task]:
    def task(name: str, function: str, seconds: float, **options: Any) -> Task:
        options = {"function": function, "delta": settings.delta, **options}
        return Task(name, Path("theory", name), _perform, None, options, seconds, 400, VERSION)

    points = {tuple((USUAL | p).items()): USUAL | p for found in POINTS.values() for p in found}
    batch = [
        task(
            "{noise}{tail}_m{m}_K{K}".format_map(p),
            "batch.trials",
            1 + p["trials"] * (0.01 + 2e-6 * p["m"] * (p["K"] + 2)),
            **p,
        )
        for p in points.values()
    ]
    drift = task("drift", "drift.trials", 15, rows=10_000, streams=100)
    return [*batch, task("narrowing", "batch.narrowing", 1, m=2000), drift]


def _perform(task: Task, trainer: Trainer) -> dict[str, Any]:
    from wasspac.studies.theory import batch_trials, drift

    simulations: dict[str, Any] = {
        "batch.trials": batch_trials.trials,
        "batch.narrowing": batch_trials.narrowing,
        "drift.trials": drift.trials,
    }
    options = dict(task.options)
    return simulations[options.pop("function")](**options)


def publish(done: list[tuple[Task, dict[str, Any]]], folder: Path) -> "Shown":
    from wasspac.studies.theory import simulation_tables

    results = [(dict(task.options), result) for task, result in done]
    simulation_tables.write_records(results, POINTS, USUAL, folder / "theory")
    return show(folder / "theory")


def show(records: Path) -> "Shown":
    from wasspac.studies.theory import simulation_tables

    return simulation_tables.show(records)
