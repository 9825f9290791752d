"""Reading CSV, TSV and whitespace-separated text."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import pyarrow as pa

from wasspac.config.lists import items
from wasspac.config.source import WIDEST, Source, check_size
from wasspac.data.own import _spelling
from wasspac.data.own._decoding import BLOCK, TextFile
from wasspac.data.own._dialect import Dialect
from wasspac.data.own._raw_table import RawTable
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._table_extent import HEAD_ROWS, Extent
from wasspac.data.own._text_body import Body, Part

_FEWEST_LINES = 30
_CHARACTERS_A_COLUMN = 2_000
"""Arrow has a cost for each column of each block, so a wide table gets longer blocks."""
_SAMPLED_ROWS = 200


def read_delimited(text: TextFile, source: Source, like: FileSchema | None) -> RawTable:
    lines = _head(text)
    dialect = Dialect.of(lines[:200], source.delimiter)
    lines = [dialect.plain(line) for line in lines]
    widest = max((line.count(dialect.separator) for line in lines), default=0)
    if widest > WIDEST:  # refuse this before its cells are split in Python
        check_size(text.path, text.length, widest, source.max_cells)
    head = list(dialect.records(lines, dialect.escape_in("".join(lines))))
    extent = Extent(text.path, head, text.length, source, like, dialect.delimiter)
    size = max(BLOCK, _CHARACTERS_A_COLUMN * extent.width)

    def read(body: Body) -> Part:
        return body.read(_blocks(text, size, dialect, extent), extent.first_line)

    as_text = Body(text.path, dialect, extent.width, extent.cells_of, extent.doubted)
    shown, typed = _with_numbers(as_text, extent.sample[:_SAMPLED_ROWS], source, like)
    try:
        rows = read(typed)
    except pa.ArrowInvalid:  # a later cell is not a plain number, so its text is needed
        rows, shown = read(as_text), None
    table = extent.table(f"{dialect.name}-separated text", *rows)
    all_text = cache(lambda: read(as_text).columns)
    for position, column in enumerate(table.columns):
        if not isinstance(column, pa.ChunkedArray):
            table.written[position] = partial(
                lambda i: all_text()[i], extent.left_margin + position
            )
    table.decimal = shown
    return table


def _head(text: TextFile) -> list[str]:
    """Return the first lines: fewer of them if they are long."""
    lines, size = [], 0
    for line in islice(text.lines(), HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > (BLOCK if len(lines) >= _FEWEST_LINES else 8 * BLOCK):
            break
    return lines


def _with_numbers(
    body: Body, sample: list[list[str]], source: Source, like: FileSchema | None
) -> tuple[str | None, Body]:
    """Have the columns that begin with plain measurements read straight into numbers.

    Return the decimal mark that those columns show, if any, and the rules for reading them.
    """
    gaps = [*_spelling.MISSING, *_spelling.MISSING_NUMBER, *items(source.missing)]
    measured: dict[str, list[int]] = {".": [], ",": []}
    shown, has_comma = set(), False
    for position, column in enumerate(zip(*sample, strict=True)):
        cells = set(column).difference(gaps)
        has_comma = has_comma or any(_spelling.needs_comma(cell) for cell in cells if "," in cell)
        for sign, positions in measured.items():
            if _spelling.are_measurements(cells, sign):
                positions.append(position)
                if sign not in shown and not all(map(_spelling.is_either, cells)):
                    shown.add(sign)
    mark = source.decimal or (next(iter(shown)) if len(shown) == 1 else None)
    if not shown and body.dialect.delimiter == "," and not (like and like.decimal == ","):
        mark = mark or "."
    if mark is None or (mark == "." and has_comma):
        return None, body  # the rest of the table must show what `1.234` means
    typed = replace(body, numeric=frozenset(measured[mark]), decimal=mark, gaps=gaps)
    return mark if mark in shown else None, typed


def _blocks(text: TextFile, size: int, dialect: Dialect, extent: Extent) -> Iterator[str]:
    """Yield the text of the table's rows, without the lines above and the footer below."""
    held = ""
    for block in map(dialect.plain, text.blocks(size, skip=extent.first_line - 1)):
        if held and len(block) > size // 2:
            yield held
            held = ""
        held += block  # a short last block joins the one before, so a footer is not divided
    lines = held.split("\n")[:-1]
    footer = extent.footer_length(_from_the_end(lines, dialect, extent.width))
    if rows := lines[: len(lines) - footer]:
        yield "\n".join(rows) + "\n"


def _from_the_end(lines: list[str], dialect: Dialect, width: int) -> Iterator[list[str]]:
    """Yield the last records, from the last, as far back as each has a line of its own."""
    split = cache(dialect.split)
    for line in reversed(lines):
        if line.count('"') % 2:
            return
        yield split(line, width)
