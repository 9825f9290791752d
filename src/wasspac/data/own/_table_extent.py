"""Build a table from the records of a text file or a sheet, without the text around the data."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.config.source import Source, check_size
from wasspac.data.own import _spelling
from wasspac.data.own._header import Row, Start, find_start, is_comment
from wasspac.data.own._raw_table import RawTable, is_blank, unique_names
from wasspac.data.own._schema import FileSchema
from wasspac.errors import UserError
from wasspac.wording import count, quote

_CELLS_AT_ONCE = 500_000
_TOTALS = ("total", "totals", "grand total", "sum")
_LONGEST_FOOTER = 5


def table_of(
    path: str,
    rows: Iterator[Row],
    last_line: int,
    kind: str,
    source: Source,
    like: FileSchema | None,
    delimiter: str | None = None,
) -> RawTable:
    sample = list(islice(rows, 1_000))
    if not (filled := [row for row in sample if any(map(str.strip, row[1]))]):
        raise UserError(f"{path} has no rows: give a file with data in it.")
    start = find_start(path, filled, source, like.header if like else None)
    check_size(path, last_line + 1 - start.first_row, start.width - 1, source.max_cells)
    header = f"column names on line {start.line}" if start.names else "no header"
    table = RawTable(path, [], [], start.names is not None, delimiter=delimiter)
    table.notes.append(f"Read {kind} with {header}.")
    if above := [record for line, record in filled if line < start.line]:
        table.notes.append(
            f"Skipped {count(len(above), 'line')} above the table, from {quote(above[0][0])}."
        )

    width, lines = start.width, list[int]()
    pieces: list[list[pa.Array]] = [[] for _ in range(width)]
    data = _data_rows(table, chain(sample, rows), start, last_line, keep_empty=like is not None)
    while batch := list(islice(data, max(100, _CELLS_AT_ONCE // width))):
        flat = pa.array(list(chain.from_iterable(record for _, record in batch)), pa.string())
        for position, piece in enumerate(pieces):
            piece.append(flat.take(np.arange(position, len(flat), width)))
        lines += [line for line, _ in batch]
    if not lines:
        raise UserError(f"{path} has column names but no rows: give a file with data in it.")

    columns, names = [pa.chunked_array(piece) for piece in pieces], [*(start.names or [""] * width)]
    # Delimiters at either end of every line make columns without name or content. But with no
    # header, a later file's empty column may be a feature, so `FileSchema.align` decides.
    if table.named or not like:
        for end in (-1, 0):
            while len(names) > 1 and not names[end] and is_blank(columns[end]):
                del names[end], columns[end]
    table.names, table.columns, table.lines = unique_names(names), [*columns], np.array(lines)
    table.index = [0] if table.named and not names[0] else []
    return table


def _data_rows(
    table: RawTable, rows: Iterable[Row], start: Start, last_line: int, keep_empty: bool
) -> Iterator[Row]:
    """Yield the data rows, all of one width, without comments, repeated headers or a footer."""
    name = start.names[-1] if start.names else None
    skipped: list[int] = []
    footer: list[Row] = []
    """Rows that are a footer if no data follows them."""
    above = _Above(start.width)
    for line, record in rows:
        if line < start.first_row or line > last_line:
            continue
        if not any(map(str.strip, record)):
            if keep_empty and start.width <= max(1, len(record)):
                yield from (_fit(table, held, start.width) for held in footer)
                footer.clear()
                yield line, [""] * start.width
        elif is_comment(record) or (
            record[-1].strip() == name and [cell.strip() for cell in record] == start.names
        ):
            skipped.append(line)
        elif len(footer) < _LONGEST_FOOTER and above.ends_with(record):
            footer.append((line, record))
        else:
            for held in [*footer, (line, record)]:
                yield above.add(_fit(table, held, start.width))
            footer.clear()
    if skipped:
        table.notes.append(
            f"Skipped {count(len(skipped), 'line')} of comments or repeated column names, "
            f"the first on line {skipped[0]}."
        )
    if footer:
        line, record = footer[0]
        table.notes.append(f"Skipped the footer from line {line}: {_shown(table, record)}.")


class _Above:
    """The evidence for recognising a footer: the table's first rows, and each row's first cell."""

    def __init__(self, width: int) -> None:
        self.width, self.rows, self.firsts = width, list[list[str]](), set[str]()

    def add(self, row: Row) -> Row:
        if len(self.rows) * self.width < _CELLS_AT_ONCE:
            self.rows.append(row[1])
        if len(self.firsts) < _CELLS_AT_ONCE:
            self.firsts.add(row[1][0].strip())
        return row

    def ends_with(self, record: list[str]) -> bool:
        """Return whether a record is a remark or a row of totals, rather than a row of data."""
        first, others = record[0].strip(), record[1:]
        is_total = first.casefold().removesuffix(":") in _TOTALS
        if not (is_total or (self.width > 2 and not any(others) and _spelling.is_word(first))):
            return False
        if first in self.firsts or not self.rows:
            return False
        if len(record) != self.width or not _spelling.is_word(self.rows[-1][0].strip()):
            return True
        # Among words, `sum` may be a category. A total has no class, and has gaps or adds up.
        others = [cell.strip() for cell in others]
        if any(map(_spelling.is_word, others)):
            return False
        return not all(map(_spelling.is_number, others)) or self._adds_up(record)

    def _adds_up(self, record: list[str]) -> bool:
        for column in list(zip(*self.rows, record, strict=True))[1:]:
            for mark in ".,":
                *terms, total = _spelling.parse(pc.utf8_trim_whitespace(pa.array(column)), mark)
                if abs(total) > 1.5 * np.nanmax(np.abs(terms), initial=0) and (
                    abs(total) >= 0.99 * abs(np.nansum(terms))
                ):
                    return True
        return False


def _fit(table: RawTable, row: Row, width: int) -> Row:
    (line, record), delimiter = row, table.delimiter or ","
    if len(record) < width or any(map(str.strip, record[width:])):
        padded = delimiter == "\t" and sum(map(bool, record)) == width
        setting = "delimiter=space to take runs of tabs as one" if padded else "delimiter"
        raise UserError(
            f"{table.path}, line {line}: {count(len(record), 'cell')} where other rows have "
            f"{width}, in {_shown(table, record)}. Correct the line, quote cells that contain "
            f"{delimiter!r}, or set {setting}."
        )
    if "\n" in (text := delimiter.join(record)) and all(
        part.count(delimiter) == width - 1 for part in text.split("\n")
    ):
        raise UserError(
            f"{table.path}, line {line}: a quotation mark is not closed. Close or remove it."
        )
    return line, record[:width]


def _shown(table: RawTable, record: list[str]) -> str:
    return quote((table.delimiter or ",").join(record))
