"""Reading JSON. Its values become the text that a CSV file would hold."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from wasspac.config.source import Source, check_size
from wasspac.data.own import _spelling
from wasspac.data.own._decoding import TextFile
from wasspac.data.own._json_layout import Arrays, rows_of
from wasspac.data.own._raw_table import RawTable, unique_names
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._table_extent import HEAD_ROWS, Extent
from wasspac.errors import UserError
from wasspac.wording import listing

DEEPEST = 100
SPARSE_CELLS, SPARSE_RATIO = 2_000_000, 100
"""Past this many cells, records may have at most this many cells for each value that they give."""
_BETWEEN = re.compile(r"(?:[\s,]+|(?://|#).*|/\*(?s:.*?)\*/)*+")
"""What may lie between two documents: blanks, commas and comments."""
_OPENING = re.compile(r'\[\s*[\[{\]]|\{\s*["}]')
_CELLS_AT_ONCE = 100_000


class _NotANumberError(Exception):
    """A column that began with numbers holds something else further down."""


def is_json(head: list[str]) -> bool:
    """Return whether a file begins with JSON, or else has it on most of its first lines."""
    text = "".join(head)
    if _OPENING.match(text, _skip(text, 0)):
        return True
    lines = [line for line in map(str.strip, head) if line]
    documents = sum(line[0] + line.rstrip(",")[-1:] in ("{}", "[]") for line in lines)
    return 2 * documents > len(lines) > 1


def read_json(text: TextFile, source: Source, like: FileSchema | None) -> RawTable:
    """Read records or arrays of cells, one to a line or in an array, or an object of columns."""
    path = text.path
    first, notes = list(islice(_documents(text), 2)), list[str]()
    rows: Callable[[], Iterable[Any]] = partial(_documents, text)
    if len(first) == 1:
        first, notes = rows_of(path, first[0], source, like)
        if isinstance(first, Arrays):
            return _of_arrays(path, first, notes, source)
        rows = partial(iter, first)
    if first and isinstance(first[0], list):
        records = list(enumerate(([*map(_text, _checked(path, r, list))] for r in rows()), 1))
        extent = Extent(path, records[:HEAD_ROWS], len(records), source, like)
        table = extent.table_of("JSON arrays", records)
    else:
        table = _of_records(path, rows, source)
    table.notes += notes
    return table


def _documents(text: TextFile) -> Iterator[Any]:
    """Yield every JSON document in the file. Numbers stay text, so that 1.10 can be a class."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    blocks, lines_before = text.blocks(long_lines=True), 0
    for block in blocks:
        at = _skip(block, 0)
        while at < len(block):
            try:
                document, at = decoder.raw_decode(block, at)
            except RecursionError:
                raise _too_deep(text.path) from None
            except json.JSONDecodeError as error:
                if rest := "".join(blocks):  # the document may go on in the next blocks
                    block += rest
                    continue
                raise UserError(
                    f"{text.path}, line {lines_before + error.lineno}: this is not JSON "
                    f"({error.msg}). Correct it, or set delimiter if it is a table."
                ) from None
            yield document
            at = _skip(block, at)
        lines_before += block.count("\n")


def _skip(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _of_arrays(path: str, arrays: Arrays, notes: list[str], source: Source) -> RawTable:
    check_size(path, len(arrays.columns[0]), len(arrays.names) - 1, source.max_cells)
    columns = [pa.chunked_array([map(_text, cells)], pa.string()) for cells in arrays.columns]
    table = RawTable(path, unique_names(arrays.names), columns, arrays.named, notes)
    table.label, table.arrays, table.has_test = arrays.label, True, arrays.has_test
    return table


def _of_records(path: str, rows: Callable[[], Iterable[Any]], source: Source) -> RawTable:
    all_text = cache(lambda: _columns(path, rows(), source, as_numbers=False))
    try:
        columns, lists = _columns(path, rows(), source, as_numbers=True)
    except _NotANumberError:
        columns, lists = all_text()
    names = list(columns)
    table = RawTable(path, unique_names(names), [*columns.values()], True, ["Read JSON records."])
    del columns
    table.hold_numbers(lambda position: all_text()[0][names[position]])
    if lists:
        table.notes.append(f"Left out lists: {listing(lists)}.")
    return table


def _columns(
    path: str, rows: Iterable[Any], source: Source, as_numbers: bool
) -> tuple[dict[str, pa.ChunkedArray], list[str]]:
    """Return the records' columns, and the names of those that are left out as lists.

    With `as_numbers`, the columns that begin with measurements are held as floats.
    """
    chunks: dict[str, list[pa.Array]] = {}
    lists, numeric, length, values = dict[str, None](), set[str](), 0, 0
    for batch in _batches(path, rows):
        keys = Counter(chain.from_iterable(batch))
        values += keys.total()
        width = len(keys.keys() | chunks.keys())
        _check_size(path, length + len(batch), width, values, source)
        found = {}
        for name, cells in pd.DataFrame(batch, dtype=object).items():
            if (column := _as_text(cells)) is None:
                lists[name] = None
                continue
            if as_numbers and not length and _are_measurements(column):
                numeric.add(name)
            found[name] = _as_numbers(column) if name in numeric else column
        for name in found:
            chunks.setdefault(name, [pa.nulls(length, found[name].type)])
        for name, column in chunks.items():
            column.append(found[name] if name in found else pa.nulls(len(batch), column[0].type))
        length += len(batch)
    kept = {name: pa.chunked_array(column) for name, column in chunks.items() if name not in lists}
    return {n: c if n in numeric else c.fill_null("") for n, c in kept.items()}, list(lists)


def _batches(path: str, rows: Iterable[Any]) -> Iterator[list[dict[str, Any]]]:
    """Yield the records in lists of a bounded size, with nested objects flattened."""
    batch, cells = [], 0
    for row in rows:
        record = _checked(path, row, dict)
        batch.append(dict(_flat(path, record)) if dict in map(type, record.values()) else record)
        cells += len(batch[-1]) + 1
        if cells > _CELLS_AT_ONCE and len(batch) >= 200:
            yield batch
            batch, cells = [], 0
    if batch:
        yield batch


def _flat(path: str, record: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[Any]:
    """Yield a record's names and values. Those of nested objects, such as `a.b`, come last."""
    if len(above) >= DEEPEST:
        raise _too_deep(path)
    for key, value in sorted(record.items(), key=lambda item: not above and type(item[1]) is dict):
        if isinstance(value, dict):
            yield from _flat(path, value, (*above, key))
        else:
            yield ".".join((*above, key)), value


def _check_size(path: str, rows: int, width: int, values: int, source: Source) -> None:
    if rows * width > max(SPARSE_CELLS, SPARSE_RATIO * values):
        raise UserError(
            f"{path}: its first {rows:,} records have {width:,} different keys, and few in common, "
            "so they do not form a table. Give every record the same keys or, if an absent key "
            "means zero, save the data as LIBSVM."
        )
    check_size(path, rows, width - 1, source.max_cells)


def _as_text(cells: pd.Series) -> pa.Array | None:
    """Return a column's cells as text, or None if one is a list."""
    try:
        return pa.array(cells, pa.string(), from_pandas=True)
    except pa.ArrowTypeError:
        if list in map(type, cells):
            return None
        return pa.array(map(_text, cells), pa.string())


def _are_measurements(column: pa.Array) -> bool:
    cells = set(column[:200].to_pylist()) - {None, *_spelling.MISSING}
    return _spelling.are_measurements(cells, ".")


def _as_numbers(column: pa.Array) -> pa.Array:
    try:
        return _spelling.blank_out(column, _spelling.MISSING).cast(pa.float64())
    except pa.ArrowInvalid:
        raise _NotANumberError from None


def _checked(path: str, row: Any, kind: type) -> Any:
    if not isinstance(row, kind):
        raise UserError(f"{path} mixes records with other values: give one JSON object a row.")
    return row


def _text(value: Any) -> str:
    if isinstance(value, list | dict):  # their text could be as deep as they are
        return "[...]"
    return "" if value is None or value != value else str(value)


def _too_deep(path: str) -> UserError:
    return UserError(
        f"{path} has JSON that is nested over {DEEPEST} levels deep: give one flat object a row."
    )
