"""The table that every reader returns: columns of cells, before their types are decided."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.data.own._sparse_frame import SparseColumn
from wasspac.errors import UserError
from wasspac.wording import listing, quote

# Text, or float64 where the format itself says that the column holds numbers.
Cells: TypeAlias = pa.ChunkedArray | np.ndarray | SparseColumn
LABEL_NAMES = ("label", "labels", "class", "target", "y")
LARGEST = float(np.finfo(np.float32).max)


@dataclass
class RawTable:
    """One file's columns.

    Attributes:
        named: Whether the names are the user's own, so that columns can be matched by them.
        lines: Each row's line in a text file.
        label: The label's position, where the format fixes it.
        index: The positions of columns that label the rows, as a data frame's index does.
        nominal: The positions of columns that the file declares to be categories.
        code_page: A text file's encoding, unless that is Unicode.
        delimiter: The character between the cells of a text table.
        base: The first feature's index in a LIBSVM file.
        arrays: Whether the columns come from an npz archive, and are named after its arrays.
        has_test: Whether that archive holds test arrays too.
    """

    path: str
    names: list[str]
    columns: list[Cells]
    named: bool
    notes: list[str] = field(default_factory=list)
    lines: np.ndarray | None = None
    label: int | None = None
    index: list[int] = field(default_factory=list)
    nominal: list[int] = field(default_factory=list)
    code_page: str | None = None
    delimiter: str | None = None
    base: int | None = None
    arrays: bool = False
    has_test: bool = False

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.columns[0]) if self.columns else 0

    def where(self, row: int) -> str:
        """Describe a row's location, for a message."""
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def place(self, row: int, column: int) -> str:
        """Describe a cell's location, for a message."""
        return f"{self.path}, {self.where(row)}, column {quote(self.names[column])}"

    def as_written(self, position: int) -> np.ndarray:
        """Return a column's cells as text. The column must not have been converted yet."""
        column = self.columns[position]
        if isinstance(column, pa.ChunkedArray):
            return np.asarray(column.fill_null(""))
        numbers = column.to_numpy() if isinstance(column, SparseColumn) else column
        return np.array(["" if np.isnan(x) else str(x).removesuffix(".0") for x in numbers])

    def find(self, column: str, option: str) -> int:
        """Return the position of a column given by its name or, failing that, its number."""
        position = find_name(self.names, column)
        if position is not None:
            return position
        width = len(self.names)
        if column.removeprefix("-").isdecimal() and 0 < abs(int(column)) <= width:
            return int(column) - 1 if int(column) > 0 else width + int(column)
        names = f"one of {listing(self.names, 20)}, or " if self.named else ""
        raise UserError(
            f"{option}={column}: {self.path} has no such column. "
            f"Give {names}a number from 1 to {width}."
        )


def is_blank(column: Cells) -> bool:
    if not isinstance(column, pa.ChunkedArray):
        return False
    return bool(pc.all(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py())


def fold(name: str) -> str:
    """Normalise a name for comparison, ignoring letter case, spaces, hyphens and underscores."""
    name = unicodedata.normalize("NFC", name)
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


def find_name(names: Sequence[str], name: str) -> int | None:
    """Return the position of a name, or None. An exact match comes before a match under `fold`."""
    if name in names:
        return names.index(name)
    if name.removeprefix("-").isdecimal():
        return None
    near = [position for position, other in enumerate(names) if fold(other) == fold(name)]
    if len(near) > 1:
        raise UserError(
            f"{quote(name)} could be any of the columns {listing(names[i] for i in near)}: "
            "spell it exactly."
        )
    return near[0] if near else None


def unique_names(names: Sequence[str]) -> list[str]:
    """Give every column a unique name: `column 3` for a blank, `age (2)` for a repeat."""
    unique: dict[str, None] = {}
    for number, given in enumerate(names, 1):
        name = stem = " ".join(unicodedata.normalize("NFC", given).split()) or f"column {number}"
        copy = 1
        while name in unique:
            copy += 1
            name = f"{stem} ({copy})"
        unique[name] = None
    return list(unique)
