"""Deciding whether a column holds numbers, dates or categories, and converting it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.config.lists import items
from wasspac.config.source import Source
from wasspac.data.column_names import is_identifier
from wasspac.data.own import _dates, _spelling
from wasspac.data.own._date_columns import DateColumns
from wasspac.data.own._raw_table import LARGEST, CellError, Cells, RawTable
from wasspac.data.own._sparse_frame import WIDE, SparseColumn, SparseFrame
from wasspac.wording import listing, quote, warning

_HEAD = 1_000
_LARGE_COLUMN = 2**20
"""Past this many bytes, a converted column's text is worth returning to the system."""


class Converter:
    """Turns one table's cells into numbers, dates or text, and notes what it infers in the table.

    `decimal` is the mark to assume when the table itself shows none. `exact` holds the positions of
    the columns in which `01` and `1` are two categories. `fixed` is true for a later file, whose
    `exact` columns were decided by the training file. So were its `units`: by position, the text
    before and after each number of a column, as in `12 kg`. `feature_gaps` are further spellings
    of a missing category, which a label does not have.
    """

    def __init__(
        self,
        table: RawTable,
        source: Source,
        decimal: str | None = None,
        feature_gaps: Sequence[str] = (),
    ) -> None:
        self.table, self.source = table, source
        self.markers, kept = items(source.missing), items(source.keep)
        self.gaps = [marker for marker in _spelling.MISSING if marker not in kept]
        self.feature_gaps = [marker for marker in feature_gaps if marker not in kept]
        self.exact, self.fixed = set[int](), False
        self.dates = DateColumns(table, source.date_order, self.markers)
        self.units: dict[int, Sequence[str]] = {}
        self._doubtful: dict[str, str] = {}
        # Find the decimal marks now, because conversion discards each column's text.
        shown = {
            _spelling.shown_mark(pc.utf8_trim_whitespace(column[:_HEAD]))
            for column in table.columns
            if isinstance(column, pa.ChunkedArray)
        }
        shown = (shown | {table.decimal}) - {None}
        self.decimal = source.decimal or (shown.pop() if len(shown) == 1 else decimal)
        self._note_mark(table.decimal)

    def frame(self, columns: Mapping[str, tuple[int, str | None]]) -> pd.DataFrame:
        """Build a data frame. `columns` maps each name to a position and a kind, if known."""
        convert: dict[str | None, Callable[[int], Cells]]
        convert = {None: self.infer, "number": self.numbers, "text": self.text}
        convert |= {kind: partial(self.times, kind=kind) for kind in _dates.TYPES}
        convert["empty"] = lambda _: np.full(self.table.rows, np.nan)
        found = {}
        for name, (position, kind) in columns.items():
            old = self.table.columns[position]
            was_large = isinstance(old, pa.ChunkedArray) and old.nbytes > _LARGE_COLUMN
            del old
            # Replacing the text frees it, so both forms of the table are never held at once.
            new = self.table.columns[position] = convert[kind](position)
            found[name] = new.to_pandas() if isinstance(new, pa.ChunkedArray) else new
            if was_large:
                pa.default_memory_pool().release_unused()
        # A wide frame is much faster as one block, which takes a copy. A long frame is not copied.
        frame = pd.DataFrame(found, copy=len(found) > WIDE)
        if zoned := [name for name, (place, _) in columns.items() if place in self.table.zoned]:
            frame.attrs[_dates.ZONED] = zoned
        return frame

    def sparse(self, positions: Mapping[str, int]) -> SparseFrame:
        columns: dict[str, Any] = {name: self.table.columns[i] for name, i in positions.items()}
        frame = SparseFrame.of(columns)
        values = frame.matrix.data
        values[np.isin(values, self._missing_numbers)] = 0
        too_large = frame.matrix.indices[np.abs(values) > LARGEST]
        if len(too_large):
            self.numbers(positions[frame.columns[too_large[0]]])  # raises an error naming the cell
        return frame

    def text(self, position: int, is_label: bool = False) -> pa.ChunkedArray:
        """Return the column as categories, with null for a missing value."""
        markers = items(self.source.unlabelled) if is_label else self.markers
        self.table.restore_text(position)
        text = self._column(position)
        if isinstance(text, np.ndarray):
            text = pa.chunked_array([pa.array(text, from_pandas=True)])
        distinct = pc.unique(text).drop_null()
        cells = _spelling.trimmed(distinct, []) if distinct.type == pa.string() else distinct
        written = [str(cell) for cell in cells.to_pylist()]
        meant = {*map(_spelling.spelling, markers)}
        spelt = [_spelling.spelling(cell) for cell in written]
        gaps = self.gaps if is_label else self.gaps + self.feature_gaps
        spelt = ["" if a in gaps or b in meant else b for a, b in zip(written, spelt, strict=True)]
        words = [word for word in written if word in gaps and word.isalpha()]
        if is_label and (words := [word for word in words if word not in markers]):
            self._doubtful[self.table.names[position]] = words[0]
        short = [_spelling.shortest(category, fractions=is_label) for category in spelt]
        if len(set(short)) < len(set(spelt)) and not self.fixed:
            self.exact.add(position)
        chosen = [category or None for category in (spelt if position in self.exact else short)]
        return pa.chunked_array([chosen], pa.string()).take(pc.index_in(text, distinct))

    def warnings(self) -> list[str]:
        notes = []
        if self._doubtful:
            words = sorted(set(self._doubtful.values()))
            notes.append(
                f"Took {listing(words)} as missing in {listing(self._doubtful)}. "
                f"If it is a category, set keep={','.join(words)}."
            )
        if self.exact and not self.fixed:
            names = listing(self.table.names[position] for position in sorted(self.exact))
            notes.append(f"Kept apart the spellings of one number, as 01 and 1 are, in {names}.")
        return [warning(note) for note in notes]

    def numbers(self, position: int) -> np.ndarray:
        """Return the column as numbers. Raise `CellError` for a cell that cannot be read as one."""
        numbers, strays = self._parse(position)
        if strays.any():
            raise self._stray_error(position, strays)
        return self._finite(position, numbers)

    def quantities(self, position: int) -> np.ndarray:
        """Return a regression's labels: numbers, which may have a unit, or durations in seconds."""
        column = self.table.columns[position]
        is_duration = isinstance(column, np.ndarray) and column.dtype.kind == "m"
        if is_duration or self.dates.kind_of(position) == "duration":
            self.table.notes.append(f"Read {quote(self.table.names[position])} in seconds.")
            return np.asarray(self.times(position, "duration") / np.timedelta64(1, "s"))
        if (
            isinstance(column, pa.ChunkedArray)
            and not self.fixed
            and self._parse(position)[1].any()
        ):
            self.find_unit(position)
        return self.numbers(position)

    def times(self, position: int, kind: str) -> np.ndarray:
        """Return the column as dates or durations. Raise `CellError` for a cell that is not one."""
        column = self.table.columns[position]
        if isinstance(column, np.ndarray) and column.dtype == _dates.TYPES[kind]:
            return column
        numbers, strays = self._parse(position)
        if not strays.any():
            if np.isnan(numbers).all():
                return np.full(len(numbers), "NaT", _dates.TYPES[kind])
            if kind == "date" and (dates := _dates.from_numbers(numbers)) is not None:
                return dates
            raise self.dates.stray_error(position, ~np.isnan(numbers), kind)
        times, strays = self.dates.parse(position, kind)
        if strays.any():
            raise self.dates.stray_error(position, strays, kind)
        return times

    def infer(self, position: int) -> Cells:
        """Return the column as numbers, dates or durations if it holds nothing else, or as text."""
        column, name = self.table.columns[position], self.table.names[position]
        if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
            return column
        if isinstance(column, pa.ChunkedArray) and self._has_only_words(column):
            return self.text(position)
        numbers, strays = self._parse(position)
        if not strays.any():
            numbers = self._finite(position, numbers)
            return numbers if (dates := _dates.from_numbers(numbers, name)) is None else dates
        found = numbers[~np.isnan(numbers)]
        if found.size >= strays.sum():
            measured = np.unique(found).size > 10 or (found != np.rint(found)).any()
            is_code = self._are_codes(position, strays, found)
            if measured and not is_code and self._are_slips(position, strays, found.size):
                raise self._stray_error(position, strays)
            self._note_categories(position, strays, "numbers")
        elif kind := self.dates.kind_of(position):
            times, strays = self.dates.parse(position, kind)
            if not strays.any():
                return times
            parsed = times[~np.isnat(times)]
            if len(parsed) >= strays.sum():
                if len(np.unique(parsed)) > 10 and self._are_slips(position, strays, len(parsed)):
                    raise self.dates.stray_error(position, strays, kind)
                self._note_categories(position, strays, f"{kind}s")
        elif not is_identifier(name) and self.find_unit(position):
            return self.numbers(position)
        return self.text(position)

    def find_unit(self, position: int) -> bool:
        """Note the column's unit, and return whether it has one."""
        gaps = [*_spelling.MISSING, *_spelling.MISSING_NUMBER, *self.markers]
        if unit := _spelling.unit_of(_spelling.trimmed(self.table.columns[position], gaps)):
            self.units[position] = unit
            name, shown = quote(self.table.names[position]), quote("…".join(unit))
            self.table.notes.append(f"Read column {name} as numbers, written as {shown}.")
        return unit is not None

    def _are_codes(self, position: int, strays: np.ndarray, numbers: np.ndarray) -> bool:
        """Return whether a column of mostly numbers holds identifiers, such as 207 and 207a."""
        if is_identifier(self.table.names[position]):
            return True
        cells = pc.utf8_trim_whitespace(pc.filter(self.table.columns[position], strays))
        are_codes = len(cells) > 1 and _spelling.matches(cells, _spelling.CODE).all()
        return bool(are_codes and not (numbers % 1).any())

    def _has_only_words(self, column: pa.ChunkedArray) -> bool:
        """Return whether a column surely holds categories, so that it need not be parsed."""
        first = [cell.strip(" '") for cell in column[:20].drop_null().to_pylist()]
        has_word = any(
            cell.isalpha() and _spelling.is_word(cell) for cell in {*first} - {*self.markers}
        )
        return has_word and not _spelling.matches(pc.unique(column), "[0-9]").any()

    def _are_slips(self, position: int, strays: np.ndarray, others: int) -> bool:
        """Return whether the stray cells are too few, or too alike, to make a column of words."""
        words = len(pc.unique(pc.filter(self.table.columns[position], strays)))
        return bool(words <= 5 or others >= 9 * strays.sum())

    def _note_categories(self, position: int, strays: np.ndarray, others: str) -> None:
        self.table.notes.append(
            f"Read column {quote(self.table.names[position])} as categories, because it has "
            f"{quote(self._cell(position, strays))} among its {others}."
        )

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return [
            float(n) for n in _spelling.parse(pa.chunked_array([self.markers], pa.string()), ".")
        ]

    def _column(self, position: int) -> pa.ChunkedArray | np.ndarray:
        column = self.table.columns[position]
        return column.to_numpy() if isinstance(column, SparseColumn) else column

    def _parse(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the column's numbers, and a mask of cells that are not numbers or missing."""
        text = self._column(position)
        if isinstance(text, np.ndarray) and text.dtype.kind in "mM":
            self.table.restore_text(position)
            text = self._column(position)
        if isinstance(text, np.ndarray):
            return text, np.zeros(len(text), dtype=bool)
        if position in self.units:
            text = _spelling.without_unit(
                _spelling.trimmed(text, self.markers), self.units[position]
            )
        in_doubt = self.decimal == "," or (self.decimal is None and self.table.delimiter == ";")
        numbers = None if in_doubt else _spelling.parse_plain(text)
        if numbers is None:
            text = _spelling.trimmed(text, [*_spelling.MISSING, *self.markers])
            numbers = None if in_doubt else _spelling.parse_plain(text)
        if numbers is not None:
            return numbers, np.zeros(len(text), dtype=bool)
        text = _spelling.blank_out(text, _spelling.MISSING_NUMBER)
        numbers = _spelling.parse(text, self._mark(position, text))
        return numbers, np.isnan(numbers) & np.asarray(text.is_valid())

    def _mark(self, position: int, text: pa.ChunkedArray) -> str:
        """Return the decimal mark from the setting, else the column's cells, else the table's."""
        mark = (
            self.source.decimal
            or _spelling.shown_mark(text[:_HEAD])
            or _spelling.shown_mark(text)
            or self.decimal
        )
        if mark is None:
            # `1.234` is taken at face value, except among semicolons, which suggest 1234.
            marks = "[.,]" if self.table.delimiter == ";" else ","
            doubtful = _spelling.matches(text, rf"^[^0-9a-zA-Z]*[0-9]{{1,3}}{marks}[0-9]{{3}}\W*$")
            if doubtful.any() and _spelling.is_mostly(
                text, _spelling.matches(text, _spelling.NUMBER["."])
            ):
                raise CellError(
                    f"{self.table.place(int(doubtful.argmax()), position)}: "
                    f"{quote(self._cell(position, doubtful))} may have a decimal mark or a "
                    "thousands separator",
                    "Set decimal=point or decimal=comma",
                )
        self._note_mark(mark)
        return mark or "."

    def _note_mark(self, mark: str | None) -> None:
        note = "Read the comma as the decimal mark."
        if mark == "," and note not in self.table.notes:
            self.table.notes.append(note)

    def _finite(self, position: int, numbers: np.ndarray) -> np.ndarray:
        if self.markers:
            numbers = np.where(np.isin(numbers, self._missing_numbers), np.nan, numbers)
        huge = np.abs(numbers) > LARGEST
        if huge.any():
            raise CellError(
                f"{self.table.place(int(huge.argmax()), position)}: {numbers[huge][0]} is "
                "infinite in single precision",
                f"Replace it, or set missing={numbers[huge][0]} to have it filled",
            )
        return numbers

    def _cell(self, position: int, rows: np.ndarray) -> str:
        return self.table.cell(int(rows.argmax()), position)

    def _stray_error(self, position: int, strays: np.ndarray) -> CellError:
        cell = self._cell(position, strays)
        fix = (
            "Write every number with the same decimal mark, and check the decimal setting"
            if _spelling.is_number(cell)
            else f"Correct it, set missing={quote(cell)} if it marks a missing value, or train "
            f"with categorical={quote(self.table.names[position])}"
        )
        return CellError(
            f"{self.table.place(int(strays.argmax()), position)}: cannot read {quote(cell)} "
            "in a column of numbers",
            fix,
        )
