"""A run's record: its row in a cell's file and in `runs.csv`. This does not import pandas."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from wasspac.config.hyperparameters import PAPER_ALPHAS
from wasspac.config.settings import KEYS
from wasspac.errors import UserError
from wasspac.files import locked, write_text
from wasspac.render.escape import csv_guard, csv_unguard
from wasspac.runs.cells import Cell
from wasspac.runs.run import Run
from wasspac.runs.store import Stored
from wasspac.runs.trainer import Trainer

CELL = ["model", "dataset", "method", "alpha", "epsilon"]
"""The columns that identify a cell of the paper's tables."""
IDENTITY = [*CELL, "K", "seed", "replica"]
COLUMNS = [
    *CELL,
    *["train", "test", "m", "K", "replica", "seed", "status", "moved", "log_scale", "loss"],
    *["validation", "before", "test_rows", "majority", "curve"],
    *["seconds", "prior_seconds", "source", "joules", "cpu_seconds", "wall_seconds", "macs"],
    *["prior_macs", "protocol", "settings", "backend", "versions", "processor", "key"],
]
TEXT = {"model", "dataset", "method", "epsilon", "status", "curve", "source", "protocol"}
TEXT |= {"settings", "backend", "versions", "processor", "key"}
PRIOR_COLUMNS = ["seed", "replica", "block", "status", "moved", "log_scale", "seconds", "key"]

Row = dict[str, Any]


class IncompleteError(UserError):
    """A job's output has been cut short or edited since it was written."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is incomplete or damaged: delete it, and run the workflow again")


def read_rows(path: Path) -> list[Row]:
    """Read a cell's file or a `runs.csv` that wasspac wrote. Empty fields are left out."""
    text = path.read_bytes().decode("utf-8", errors="replace")
    names, *lines = list(csv.reader(io.StringIO(text, newline=""))) or [[]]
    is_complete = lines and text.endswith("\n") and {len(line) for line in lines} == {len(names)}
    if not is_complete or names[: len(COLUMNS)] != COLUMNS:
        raise IncompleteError(path)
    pairs = (zip(names, line, strict=True) for line in lines)
    return [{name: csv_unguard(cell) for name, cell in row if cell} for row in pairs]


def rows_of_cell(cell: Cell, path: Path) -> list[Row]:
    """Read a row for each of the cell's runs, and check that none is missing."""
    by_key = {row.get("key"): row for row in read_rows(path)}
    if any(run.key not in by_key for run in cell.runs()):
        raise IncompleteError(path)
    return [by_key[run.key] for run in cell.runs()]


def describe(run: Run, protocol: str) -> Row:
    """Return the fields of a run's row that are known before training."""
    test = run.data.parts["test"]
    return {
        "model": run.model,
        "dataset": run.data.name,
        "method": run.method,
        "epsilon": run.epsilon,
        "m": run.data.m,
        "K": run.K,
        "block": None if run.block is None else run.block + 1,
        "replica": run.replica,
        "seed": run.data.seed,
        "test_rows": test.stop - test.start,
        "protocol": protocol,
        "settings": json.dumps(run.switches, sort_keys=True) if run.switches else "",
        "backend": run.engine if run.device == "cpu" else f"{run.engine} on {run.device}",
        "key": run.key,
    }


def row_of(run: Run, stored: Stored, trainer: Trainer, protocol: str) -> Row:
    """Return the row of a run that has been trained."""
    row = stored.record() | describe(run, protocol)
    taken = {*COLUMNS, *KEYS, *dict(run.options)}
    if clashes := sorted(taken & row.get("figures", {}).keys()):
        raise UserError(
            f"method {run.method}: its figure {clashes[0]!r} has the name of a column or a key: "
            "choose another"
        )
    row |= row.get("figures", {})
    row["seconds"] = row["cpu_seconds"]
    digits, curve = ".4g" if run.data.is_regression else ".3f", row.get("curve", [])
    row["curve"] = "" if run.replica else " ".join(f"{value:{digits}}" for value in curve)
    if priors := [prior.record() for prior in trainer.priors(run)]:
        row["prior_seconds"] = sum(prior["cpu_seconds"] for prior in priors)
        row["prior_macs"] = sum(prior["macs"] for prior in priors)
    return row


def write_cell(path: Path, cell: Cell, trainer: Trainer) -> None:
    """Train the cell's runs, or find them in the store, and write their rows.

    A run's row is repeated for each of the paper's values of α that gives the run's K.
    """
    runs, rows = cell.runs(), list[Row]()
    # Wait for any job with the same runs, such as one that a killed Snakemake left behind.
    with locked(trainer.store.lock(runs[0].key)):
        trained = trainer.train(runs, trainer.settings.retrain)
    for run, stored in zip(runs, trained, strict=True):
        row = row_of(run, stored, trainer, cell.variant.protocol)
        alphas = [a for a in PAPER_ALPHAS if run.data.number_of_priors(a) == run.K]
        rows += [row | {"alpha": a} for a in alphas] if alphas and not run.is_prior else [row]
    figures = sorted({name for row in rows for name in row.get("figures", {})})
    write_text(path, to_text(rows, COLUMNS + figures if cell.shard is None else PRIOR_COLUMNS))


def to_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([field(row, name) for name in columns] for row in rows)
    return text.getvalue()


def field(row: Mapping[str, Any], name: str) -> str:
    """Format a field. Numbers get at most nine digits, which is enough for a float32."""
    value = row.get(name)
    if isinstance(value, str):
        return csv_guard(value)
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value)
    rounded = float(f"{value:.4g}") if "seconds" in name else value
    return f"{rounded:.9g}"
