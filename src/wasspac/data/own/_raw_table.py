"""The table that every reader returns: columns of cells, before their types are decided."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.data.own._sparse_frame import SparseColumn
from wasspac.data.own._spelling import trimmed
from wasspac.errors import UserError
from wasspac.wording import listing, quote

# Text, or else an array of float64, datetime64 or timedelta64 if the reader knew the type.
Cells: TypeAlias = pa.ChunkedArray | np.ndarray | SparseColumn
LABEL_NAMES = ("label", "labels", "class", "target", "y")
LARGEST = float(np.finfo(np.float32).max)


class CellError(UserError):
    """A cell cannot be read as a number, a date or a duration.

    Attributes:
        cause: Where the cell is and what is wrong with it, without the advice or a full stop.
        advice: How to fix the cell if it is in a feature, without a full stop.
    """

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause, advice)
        self.cause, self.advice = cause, advice

    def __str__(self) -> str:
        return f"{self.cause}. {self.advice}."


def no_rows(path: str) -> UserError:
    return UserError(f"{path} has no rows: give a file with data in it.")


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
        written: For a column that the reader converted, a function that returns its text.
        decimal: The decimal mark that those columns showed.
        date_order: By position, the order of day, month and year, where the file declares it.
        declared: Categories that the file declares, and which are therefore never missing values.
        zoned: The positions of the columns whose times have an offset from UTC.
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
    written: dict[int, Callable[[], pa.ChunkedArray]] = field(default_factory=dict)
    decimal: str | None = None
    date_order: dict[int, str] = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)
    zoned: set[int] = field(default_factory=set)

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

    def cell(self, row: int, position: int) -> str:
        """Return one cell as text, for a message."""
        column = self.columns[position]
        if isinstance(column, pa.ChunkedArray):
            return str(trimmed(column[row : row + 1], [])[0])
        numbers = column.to_numpy() if isinstance(column, SparseColumn) else column
        return str(numbers[row]).removesuffix(".0")

    def restore_text(self, position: int) -> None:
        """Give a column that the reader converted the text that the file has for it."""
        if position in self.written:
            self.columns[position] = self.written.pop(position)()

    def as_written(self, position: int) -> np.ndarray:
        """Return a column's cells as text. A `Converter` must not have converted it yet."""
        column = self.written[position]() if position in self.written else self.columns[position]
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
        if self.base is not None and column.isdecimal():  # unused indices may have no column
            name = f"feature {self.base + int(column) - 1}"
            if name in self.names:
                return self.names.index(name)
        elif column.removeprefix("-").isdecimal() and 0 < abs(int(column)) <= width:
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


def choose_sheet(path: str, names: list[str], wanted: str | None, is_later: bool) -> str | None:
    """Return the sheet, or the file in an archive, that the option `sheet` names as `wanted`.

    Return None if the option is unset, or if a later file or a zip has one table of another name.
    """
    if wanted is None:
        return None
    if (place := find_name(names, wanted)) is not None:
        return names[place]
    if wanted.isdecimal() and 0 < int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if len(names) == 1 and (is_later or path.lower().endswith(".zip")):
        return None
    raise UserError(f"sheet={wanted}: {path} has {listing(names, 20)}. Give one, or its number.")


def unique_names(names: Sequence[str]) -> list[str]:
    """Give every column a unique name: `column 3` for a blank, `age (2)` for a repeat."""
    unique: dict[str, None] = {}
    copies: dict[str, int] = {}
    for number, given in enumerate(names, 1):
        name = stem = " ".join(unicodedata.normalize("NFC", given).split()) or f"column {number}"
        while name in unique:
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem} ({copies[stem]})"
        unique[name] = None
    return list(unique)
