"""Reading CSV, TSV and whitespace-separated text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.config.source import DELIMITERS, Source, check_size
from wasspac.data.own import dialect
from wasspac.data.own.cells import is_word
from wasspac.data.own.header import Start, find_start
from wasspac.data.own.table import RawTable, unique_names
from wasspac.data.own.wording import count, quote
from wasspac.errors import UserError

_CELLS_AT_ONCE = 500_000
_TOTALS = ("total", "totals", "grand total", "sum")


def read_delimited(
    path: str, head: list[str], rest: Iterable[str], source: Source, known: Sequence[str] | None
) -> RawTable:
    """Read a text table, given its first lines and the others. For `known`, see `find_start`."""
    delimiter = source.delimiter or dialect.detect_delimiter(path, head)
    rows = dialect.split(path, chain(head, rest), delimiter)
    sample = list(islice(rows, min(len(head), 1_000)))
    if not sample:
        raise UserError(f"{path} has no rows: give a file with data in it.")
    start = find_start(path, sample, source, known)
    spelt = next((name for name, mark in DELIMITERS.items() if mark == delimiter), repr(delimiter))
    header = f"column names on line {start.line}" if start.names else "no header"
    notes = [f"Read {spelt}-separated text with {header}."]
    if above := [record for line, record in sample if line < start.line]:
        notes.append(
            f"Skipped {count(len(above), 'line')} above the table, from {quote(above[0][0])}."
        )

    width = start.width
    pieces: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[np.ndarray] = []
    data = _data_rows(path, chain(sample, rows), start, delimiter, notes)
    total = 0
    while batch := list(islice(data, max(100, _CELLS_AT_ONCE // width))):
        total += len(batch)
        check_size(f"{path}, up to line {batch[-1][0]}", total, width - 1, source.max_cells)
        flat = pa.array(list(chain.from_iterable(record for _, record in batch)), pa.string())
        for position, piece in enumerate(pieces):
            piece.append(flat.take(np.arange(position, len(flat), width)))
        lines.append(np.array([line for line, _ in batch]))
    if not lines:
        raise UserError(f"{path} has column names but no rows: give a file with data in it.")

    columns = [pa.chunked_array(piece) for piece in pieces]
    names = list(start.names or [""] * width)
    # Delimiters at either end of every line make columns without name or content.
    for end in (-1, 0):
        while len(names) > 1 and not names[end] and _is_padding(columns[end], start, known):
            del names[end], columns[end]
    return RawTable(
        path,
        unique_names(names),
        columns,
        named=start.names is not None,
        notes=notes,
        lines=np.concatenate(lines),
        delimiter=delimiter,
    )


def _is_padding(column: pa.ChunkedArray, start: Start, known: Sequence[str] | None) -> bool:
    # Without a header, a later file's empty column may be a feature: alignment decides.
    if start.names is None and known is not None:
        return False
    return bool(pc.all(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py())


def _data_rows(
    path: str, rows: Iterable[dialect.Row], start: Start, delimiter: str, notes: list[str]
) -> Iterator[dialect.Row]:
    """The rows of data, all of one width, less comments, repeated headers and a footer."""
    first = start.line + (start.names is not None)
    name = start.names[-1] if start.names else None
    skipped: list[int] = []
    # Rows that are a footer if no data follows them.
    footer: list[dialect.Row] = []
    for row in rows:
        line, record = row
        if line < first:
            continue
        if dialect.is_comment(record) or (
            record[-1].strip() == name and [cell.strip() for cell in record] == start.names
        ):
            skipped.append(line)
        elif _is_footer(record, start.width):
            footer.append(row)
        else:
            for held in footer:
                yield _fit(path, held, start.width, delimiter)
            footer.clear()
            yield _fit(path, row, start.width, delimiter)
    if skipped:
        notes.append(
            f"Skipped {count(len(skipped), 'line')} of comments or repeated column names, "
            f"the first on line {skipped[0]}."
        )
    if len(footer) > 5:  # too many for a footer: "total" is a category in a sorted file
        yield from (_fit(path, held, start.width, delimiter) for held in footer)
    elif footer:
        line, record = footer[0]
        notes.append(f"Skipped the footer from line {line}: {quote(delimiter.join(record))}.")


def _is_footer(record: list[str], width: int) -> bool:
    first = record[0].strip()
    if first.casefold().removesuffix(":") in _TOTALS:
        return True
    return width > 2 and not any(record[1:]) and is_word(first)


def _fit(path: str, row: dialect.Row, width: int, delimiter: str) -> dialect.Row:
    line, record = row
    if len(record) != width:
        if len(record) < width or any(map(str.strip, record[width:])):
            raise UserError(
                f"{path}, line {line}: {count(len(record), 'cell')} where other rows have "
                f"{width}, in {quote(delimiter.join(record))}. Correct the line, quote cells "
                f"that contain {delimiter!r}, or set delimiter."
            )
        return line, record[:width]
    if "\n" in (text := delimiter.join(record)) and all(
        part.count(delimiter) == width - 1 for part in text.split("\n")
    ):
        raise dialect.open_quote(path, line)
    return row
