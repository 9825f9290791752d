"""The committed records: every `runs.csv` under `results/reference`, or a wheel's copy of them."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wasspac.errors import UserError
from wasspac.runs import records

EXACT_BACKEND = "fused"
"""The only backend that promises the same bits on every processor."""
MEASURED = [
    *["status", "train", "test", "validation", "before", "loss", "moved", "log_scale", "curve"],
    *["m", "test_rows", "majority"],
]
"""The columns that a second training must reproduce. Times and energy depend on the machine."""
LOSS_TOLERANCE = 1e-6
"""The rounding allowed in `loss`, as a share of it, or of 0.1 if the loss is smaller."""


class CommittedRecord(NamedTuple):
    file: str
    """The record's file, relative to the folder of committed records."""
    line: int
    row: records.Row

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"


def committed_records(folder: Path) -> list[CommittedRecord]:
    """Return the finished runs of every `runs.csv` under the folder."""
    found = []
    for path in sorted(folder.rglob("runs.csv")):
        try:
            rows = records.read_rows(path)
        except records.IncompleteError:
            raise UserError(
                f"{path} is incomplete or damaged: restore it with git, or reinstall wasspac"
            ) from None
        file = path.relative_to(folder).as_posix()
        found += [CommittedRecord(file, line, row) for line, row in enumerate(rows, start=2)]
    return [record for record in found if record.row.get("status") != "unfinished"]


def differing_columns(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Return the measured columns in which two records differ by any digit that a file holds."""
    return [name for name in MEASURED if records.field(one, name) != records.field(other, name)]


def verdict(
    one: Mapping[str, Any], other: Mapping[str, Any]
) -> Literal["equal", "rounding", "differs"]:
    """Compare two records of a run. If only the last digits of the loss differ, say `rounding`.

    The final loss is a mean of float32 outputs. Records of releases before 0.4 took those from
    BLAS, which rounds differently on different processors.
    """
    differing = differing_columns(one, other)
    if not differing:
        return "equal"
    if differing == ["loss"]:
        with suppress(ValueError):  # a loss that is empty, or is no number, differs
            losses = (float(records.field(row, "loss")) for row in (one, other))
            if math.isclose(*losses, rel_tol=LOSS_TOLERANCE, abs_tol=0.1 * LOSS_TOLERANCE):
                return "rounding"
    return "differs"
