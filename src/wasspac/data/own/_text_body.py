"""Have Arrow split the rows of a text table into columns.

Only the few rows that may not be data, or that have another width, pass through Python.
"""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from wasspac.data.own._decoding import LONGEST_LINE
from wasspac.data.own._dialect import Dialect
from wasspac.data.own._header import Row
from wasspac.data.own._raw_table import Cells
from wasspac.errors import UserError


class Part(NamedTuple):
    """The columns of a table's rows, each row's first line, and the line that follows them all."""

    columns: list[Cells]
    lines: np.ndarray
    end: int


@dataclass(frozen=True)
class Body:
    """The rules for reading the rows of one table.

    Attributes:
        cells_of: Returns the `width` cells of a doubtful record, or None if it is not data.
        doubted: A pattern for the first cell of a row that has the right width, but is doubtful.
        numeric: The positions of the columns to read as numbers. The others stay text.
        gaps: The cells that are missing values in those columns.
    """

    path: str
    dialect: Dialect
    width: int
    cells_of: Callable[[Row], list[str] | None]
    doubted: str | None = None
    numeric: frozenset[int] = frozenset()
    decimal: str = "."
    gaps: Sequence[str] = ()

    def read(self, blocks: Iterable[str], line: int) -> Part:
        """Read blocks of text that start at this line.

        Raises:
            pyarrow.ArrowInvalid: If a cell of a `numeric` column is not a plain number.
        """
        # Numbers go into buffers that grow in place, since joining parts would double the memory.
        parts: list[Any] = [bytearray() if i in self.numeric else [] for i in range(self.width)]
        numbers = [np.empty(0, int)]
        for block in _with_paired_quotes(blocks, self.dialect.quotation):
            table, lines, line = self._read_block(block, line)
            numbers.append(lines)
            for part, cells in zip(parts, table.itercolumns(), strict=True):
                part.extend(cells.chunks if isinstance(part, list) else cells.to_numpy().data)
        columns = [
            pa.chunked_array(part, pa.string()) if isinstance(part, list) else np.frombuffer(part)
            for part in parts
        ]
        return Part(columns, np.concatenate(numbers), line)

    def _read_block(self, block: str, first: int) -> tuple[pa.Table, np.ndarray, int]:
        """Return the block's data rows, their lines, and the number of the next block's line."""
        # The added blank line comes out as a row of its own, unless a quotation is left open.
        table, misfits = self._arrow(block + "\n", self.dialect)
        fits = np.ones(len(table) + len(misfits), bool)
        fits[list(misfits)] = False
        spans = np.ones(len(fits), int)
        if self.dialect.quotation in block:
            spans[fits] += sum(_newlines(column) for column in table.columns)
            spans[~fits] += np.array([text.count("\n") for text in misfits.values()], int)
        starts = np.concatenate([[0], spans.cumsum()])
        if spans[-1] > 1 or not fits[-1]:
            raise self._open_quote(first + starts[-2])
        table, fits = table.slice(0, len(table) - 1), fits[:-1]
        doubtful = ~fits
        doubtful[fits] = self._is_doubtful(table)
        lines, following = first + starts[:-2], first + int(starts[-2])
        if not doubtful.any() and spans.max() == 1:
            return self._unquoted(table, block), lines, following

        source = block.split("\n")
        for row in np.flatnonzero(spans > 1):  # two stray quotation marks swallow complete rows
            if not self.dialect.is_well_quoted("\n".join(source[starts[row] : starts[row + 1]])):
                raise self._open_quote(lines[row])
        found, split = {}, cache(self.dialect.split)  # a million blank rows are all alike
        for start, end in zip(
            *(starts[np.flatnonzero(doubtful) + i].tolist() for i in (0, 1)), strict=True
        ):
            record = split("\n".join(source[start:end]), self.width)
            if (cells := self.cells_of((first + start, record))) is not None:
                found[first + start] = cells
        table, lines = self._unquoted(table.filter(~doubtful[fits]), block), lines[~doubtful]
        if not found:
            return table, lines, following
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(found.values())
        table = pa.concat_tables([table, self._arrow(text.getvalue(), Dialect(","))[0]])
        lines = np.concatenate([lines, list(found)])
        return table.take(lines.argsort()), np.sort(lines), following

    def _arrow(self, text: str, dialect: Dialect) -> tuple[pa.Table, dict[int, str]]:
        """Return the rows of the right width, and the text of each other record by its position."""
        misfits = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            misfits[row.number - 1] = row.text
            return "skip"

        data, numeric = text.encode(), self.numeric
        types = {str(i): pa.float64() if i in numeric else pa.string() for i in range(self.width)}
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(types)
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quotation,
                escape_char=dialect.escape_in(text) or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=types,
                null_values=["", *self.gaps],
                decimal_point=self.decimal,
                check_utf8=False,
            ),
        )
        return table, misfits

    def _is_doubtful(self, table: pa.Table) -> np.ndarray:
        """Return a mask of the rows that are blank, or whose first cell is `doubted`."""
        blank = np.ones(len(table), bool)
        for column in table.itercolumns():
            is_text = column.type == pa.string()
            gaps = pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null()
            blank &= np.asarray(gaps, bool)
            if not blank.any():
                break
        if self.doubted is None or 0 in self.numeric:
            return blank
        return blank | np.asarray(pc.match_substring_regex(table[0], self.doubted), bool)

    def _unquoted(self, table: pa.Table, block: str) -> pa.Table:
        """Remove the double quotes that Arrow keeps: after padding, or among single quotes."""
        if '"' not in block or (self.dialect.quotation == '"' and ' "' not in block):
            return table
        pattern = '^ +"(.*)" *$' if self.dialect.quotation == '"' else '^ *"(.*)" *$'
        columns = [
            pc.replace_substring_regex(cells, pattern, r"\1")
            if cells.type == pa.string()
            else cells
            for cells in table.columns
        ]
        return pa.table(columns, table.column_names)

    def _open_quote(self, line: int) -> UserError:
        return UserError(
            f"{self.path}, line {line}: a quotation mark ({self.dialect.quotation}) is not closed. "
            "Close or remove it."
        )


def _newlines(column: pa.ChunkedArray) -> np.ndarray | int:
    return np.asarray(pc.count_substring(column, "\n")) if column.type == pa.string() else 0


def _with_paired_quotes(blocks: Iterable[str], quotation: str) -> Iterator[str]:
    """Move the end of a block into the next block, if it may lie inside a quoted cell."""
    held = ""
    for block in blocks:
        block, held = held + block, ""
        if quotation in block and block.count(quotation) % 2:
            # Go back to the last line with an odd number of marks, which may open a cell.
            start, odd = len(block), False
            while not odd:
                end, start = start, block.rfind("\n", 0, start - 1) + 1
                odd = block.count(quotation, start, end) % 2 == 1
            if start > 0 or len(block) < LONGEST_LINE:
                block, held = block[:start], block[start:]
        if block:
            yield block
    if held:
        yield held
