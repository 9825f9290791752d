"""Which records of a text file or a sheet are the table's rows, and which are text around them."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from wasspac.config.source import Source, check_size
from wasspac.data.own import _spelling
from wasspac.data.own._dates import is_time
from wasspac.data.own._header import Row, find_start, is_comment, starts_with_numbers
from wasspac.data.own._raw_table import Cells, RawTable, is_blank, no_rows, unique_names
from wasspac.data.own._schema import FileSchema
from wasspac.errors import UserError
from wasspac.wording import count, quote

HEAD_ROWS = 1_000
"""The number of records from which the start of a table is found."""
_TOTALS = ("total", "totals", "grand total", "sum")
_LONGEST_FOOTER = 5


class Extent:
    """Where a table starts and ends, as its first and last records show.

    Attributes:
        first_line: The number of the line below the header, whose names may have line breaks.
        sample: The first rows of data.
        left_margin: The number of empty columns that `table` found before the first.
    """

    def __init__(
        self,
        path: str,
        head: list[Row],
        last_line: int,
        source: Source,
        like: FileSchema | None,
        delimiter: str | None = None,
    ) -> None:
        self.path, self.delimiter, self.is_later = path, delimiter, like is not None
        if not (filled := [row for row in head if _has_text(row[1])]):
            raise no_rows(path)
        self.start = start = find_start(path, filled, source, like.header if like else None)
        self.width, self.left_margin = start.width, 0
        self.first_line = next((n for n, _ in head if n >= start.first_row), last_line + 1)
        check_size(path, last_line + 1 - start.first_row, self.width - 1, source.max_cells)
        self.sample = [
            [cell.strip() for cell in record]
            for line, record in filled
            if line >= start.first_row and len(record) == self.width
        ]
        self._above = [record for line, record in filled if line < start.line]
        self._is_numeric = starts_with_numbers(self.sample)
        self._skipped: set[int] = set()
        self._footer: list[list[str]] = []

    @property
    def doubted(self) -> str:
        """A pattern that matches the first cell of any comment or repeated header."""
        name = self.start.names[0] if self.start.names else "#"
        return rf'^\s*(#|"?{re.escape(name[:100])}"?\s*$)'

    def cells_of(self, row: Row) -> list[str] | None:
        """Return a record's cells, or None for a blank row, a comment or a repeated header."""
        line, record = row
        if not _has_text(record):
            # A file for prediction keeps every row, even one in which all values are missing.
            is_row = self.is_later and self.width <= max(1, len(record))
            return [""] * self.width if is_row else None
        names = self.start.names
        if is_comment(record, self.width, self._is_numeric) or (
            names and record[0].strip() == names[0] and [*map(str.strip, record)] == names
        ):
            self._skipped.add(line)
            return None
        if len(record) < self.width or _has_text(record[self.width :]):
            padded = self.delimiter == "\t" and sum(map(bool, record)) == self.width
            setting = "delimiter=space to take runs of tabs as one" if padded else "delimiter"
            raise UserError(
                f"{self.path}, line {line}: {count(len(record), 'cell')} where other rows have "
                f"{self.width}, in {self._shown(record)}. Correct the line, quote cells that "
                f"contain {self.delimiter or ','!r}, or set {setting}."
            )
        return record[: self.width]

    def footer_length(self, from_the_end: Iterable[list[str]]) -> int:
        """Return how many of the last records are a footer, or empty lines after the table."""
        length, footer = 0, list[list[str]]()
        for number, record in enumerate(from_the_end, 1):
            if not _has_text(record):
                if not footer and length == number - 1 and (len(record) < 2 or not self.is_later):
                    length = number
            elif len(footer) < _LONGEST_FOOTER and self._is_footer(record):
                length = number
                footer.append(record)
            elif not is_comment(record, self.width, self._is_numeric):
                break
        self._footer = footer[::-1]
        return length

    def table_of(self, kind: str, rows: Sequence[Row]) -> RawTable:
        """Build the table from records that a library has already split."""
        rows = [row for row in rows if row[0] >= self.start.first_row]
        footer = self.footer_length(record for _, record in reversed(rows))
        found = {row[0]: self.cells_of(row) for row in islice(rows, len(rows) - footer)}
        data = {line: cells for line, cells in found.items() if cells is not None}
        columns = [pa.chunked_array([c], pa.string()) for c in zip(*data.values(), strict=True)]
        return self.table(kind, columns, np.array(list(data)), max(found, default=0) + 1)

    def table(self, kind: str, columns: list[Cells], lines: np.ndarray, end: int) -> RawTable:
        """Name the data rows' columns, and note what was skipped. A footer starts at `end`."""
        if not len(lines):
            raise UserError(
                f"{self.path} has column names but no rows: give a file with data in it."
            )
        named, names = self.start.names is not None, [*(self.start.names or [""] * self.width)]
        # Delimiters at either end of every line make columns without name or content. But with no
        # header, a later file's empty column may be a feature, so `FileSchema.align` decides.
        if named or not self.is_later:
            while len(names) > 1 and not names[-1] and is_blank(columns[-1]):
                del names[-1], columns[-1]
            while len(names) > 1 and not names[0] and is_blank(columns[0]):
                del names[0], columns[0]
                self.left_margin += 1
        table = RawTable(
            self.path, unique_names(names), columns, named, self._notes(kind, end), lines
        )
        table.delimiter, table.index = self.delimiter, [0] if named and not names[0] else []
        return table

    def _notes(self, kind: str, end: int) -> list[str]:
        header = f"column names on line {self.start.line}" if self.start.names else "no header"
        notes = [f"Read {kind} with {header}."]
        if self._above:
            first = next(filter(None, self._above[0]))
            notes.append(
                f"Skipped {count(len(self._above), 'line')} above the table, from {quote(first)}."
            )
        if self._skipped:
            notes.append(
                f"Skipped {count(len(self._skipped), 'line')} of comments or repeated column "
                f"names, the first on line {min(self._skipped)}."
            )
        if self._footer:
            notes.append(f"Skipped the footer from line {end}: {self._shown(self._footer[0])}.")
        return notes

    def _is_footer(self, record: list[str]) -> bool:
        """Return whether one of the last records is a remark or a row of totals, and not data."""
        first, *others = cells = [cell.strip() for cell in record]
        is_total = first.casefold().removesuffix(":") in _TOTALS
        is_alone = not any(others) and self.width > (1 if self._is_numeric else 2)
        if not (is_total or (is_alone and _spelling.is_word(first) and not is_time(first))):
            return False
        rows = [*self.sample]
        if cells in rows:
            rows.remove(cells)
        if not rows or any(row[0] == first for row in rows):
            return False
        if len(record) != self.width or self._is_numeric:
            return True
        # Among words, the first cell may be a category. A row to predict may hold nothing else.
        if not any(others):
            return bool(others) and (is_total or not self.is_later)
        if any(map(_spelling.is_word, others)):
            return False
        return _adds_up(rows, cells) or not (others[-1] or self.is_later)

    def _shown(self, record: list[str]) -> str:
        return quote((self.delimiter or ",").join(record))


def _has_text(record: list[str]) -> bool:
    return any(map(str.strip, record))


def _adds_up(rows: list[list[str]], record: list[str]) -> bool:
    """Return whether a cell of the record is the sum of its column, or too large for a term."""
    for column in islice(zip(*rows, record, strict=True), 1, 100):
        for mark in ".,":
            *terms, total = _spelling.parse(pa.array(column), mark)
            largest, whole = np.nanmax(np.abs(terms), initial=0), np.nansum(terms)
            if abs(total) > 1.5 * largest and abs(total) >= 0.99 * abs(whole):
                return True
            if total % 1 and total not in terms and np.isclose(total, whole):
                return True
    return False
