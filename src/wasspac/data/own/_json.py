"""Reading JSON: records, arrays of cells, or one of the layouts in `_json_layout`."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wasspac.config.source import Source, check_size
from wasspac.data.own._binary import add_column
from wasspac.data.own._decoding import BLOCK, TextFile
from wasspac.data.own._json_layout import Arrays, rows_of
from wasspac.data.own._raw_table import RawTable, unique_names
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._table_extent import HEAD_ROWS, Extent
from wasspac.errors import UserError
from wasspac.wording import listing

DEEPEST = 100
SPARSE_CELLS, SPARSE_RATIO = 2_000_000, 100
"""Past this many cells, records may have at most this many cells for each value that they give."""
_BETWEEN = re.compile(r"(?:[\s,]+|(?://|#|```).*|/\*(?s:.*?)\*/)*+")
"""What may lie between two documents: blanks, commas, comments and Markdown's fences."""
_OPENING = re.compile(r'\[\s*[\[{\]]|\{\s*["}]')
_CELLS_AT_ONCE = 25_000


class _Values(NamedTuple):
    cells: tuple[Any, ...]
    types: set[type]


def is_json(head: list[str]) -> bool:
    """Return whether a file begins with JSON, or else has it on most of its first lines."""
    text = "".join(head)
    if _OPENING.match(text, _skip(text, 0)):
        return True
    lines = [line for line in map(str.strip, head) if line]
    documents = sum(line[0] + line.rstrip(",")[-1:] in ("{}", "[]") for line in lines)
    return 2 * documents > len(lines) > 1


def read_json(
    text: TextFile, source: Source, like: FileSchema | None, as_text: bool = False
) -> RawTable:
    """Read a file of JSON. With `as_text`, its numbers keep their spelling, as the class 1.10 must.

    That is slower, so records are first read without it, and again only if a spelling is needed.
    """
    documents = _documents(text, as_text)
    rows, notes = list(islice(documents, 2)), list[str]()
    if len(rows) == 1:
        rows, notes = rows_of(text.path, rows[0], source, like)
    if not isinstance(rows, Arrays) and not (rows and isinstance(rows[0], list)):
        table = _of_records(text.path, chain(rows, documents), source)
        spelt = cache(lambda: read_json(text, source, like, as_text=True).columns)
        for position, column in enumerate(table.columns):
            if isinstance(column, np.ndarray):
                table.written[position] = partial(_spelt, column, spelt, position)
    elif not as_text:
        del rows, documents
        return read_json(text, source, like, as_text=True)
    elif isinstance(rows, Arrays):
        table = _of_arrays(text.path, rows, source)
    else:
        arrays = (_checked(text.path, row, list) for row in chain(rows, documents))
        records = list(enumerate(([*map(_text, cells)] for cells in arrays), 1))
        extent = Extent(text.path, records[:HEAD_ROWS], len(records), source, like)
        table = extent.table_of("JSON arrays", records)
    table.notes += notes
    return table


def _spelt(numbers: np.ndarray, columns: Callable[[], list[Any]], position: int) -> pa.ChunkedArray:
    """Return a column of numbers as text. Only fractions need the file's own spelling."""
    present = numbers[~np.isnan(numbers)]
    if (np.abs(present) > 2**53).any() or (present % 1).any():
        return columns()[position]
    whole = pa.array(numbers, from_pandas=True).cast(pa.int64())
    return pa.chunked_array([whole]).cast(pa.string())


def _documents(text: TextFile, as_text: bool) -> Iterator[Any]:
    """Yield every JSON document in the file."""
    number = str if as_text else None
    decoder = json.JSONDecoder(parse_float=number, parse_int=number, parse_constant=number)
    blocks, lines_before = text.blocks(BLOCK // 8, long_lines=True), 0
    for block in blocks:
        at = _skip(block, 0)
        if "}\n{" in block:  # one call for all the lines is faster, if they hold nothing else
            with suppress(ValueError, RecursionError):
                found, at = decoder.decode("[" + block.replace("}\n{", "},{") + "]"), len(block)
                yield from found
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
            except ValueError as error:  # an integer of thousands of digits
                raise UserError(f"{text.path}: {str(error).partition(';')[0]}.") from None
            yield document
            at = _skip(block, at)
        lines_before += block.count("\n")


def _skip(text: str, at: int) -> int:
    gap = _BETWEEN.match(text, at)
    return gap.end() if gap else at


def _of_arrays(path: str, arrays: Arrays, source: Source) -> RawTable:
    check_size(path, len(arrays.columns[0]), len(arrays.names) - 1, source.max_cells)
    columns = [pa.chunked_array([map(_text, cells)], pa.string()) for cells in arrays.columns]
    table = RawTable(path, unique_names([*map(_text, arrays.names)]), columns, arrays.named)
    table.label, table.arrays, table.has_test = arrays.label, True, arrays.has_test
    return table


def _of_records(path: str, rows: Iterable[Any], source: Source) -> RawTable:
    chunks: dict[str, list[pa.Array]] = {}
    lists, length, values = dict[str, None](), 0, 0
    fullest: dict[str, Any] = {}

    def columns_of(batch: list[dict[str, Any]]) -> dict[str, _Values]:
        shapes = dict.fromkeys(map(tuple, batch))
        names = dict.fromkeys(chain.from_iterable(shapes))
        width = len(names.keys() | chunks.keys())
        _check_size(path, length + len(batch), width, values + sum(map(len, batch)), source)
        cells = (row.values() if len(shapes) == 1 else map(row.get, names) for row in batch)
        columns = zip(names, zip(*cells, strict=True), strict=True)
        return {name: _Values(column, set(map(type, column))) for name, column in columns}

    for batch in _batches(path, rows):
        found = columns_of(batch)
        if any(dict in column.types for column in found.values()):
            found = columns_of(batch := [dict(_flat(path, record)) for record in batch])
        fullest = max(fullest, *batch, key=len)
        lists |= {name: None for name, column in found.items() if list in column.types}
        for name in found:
            chunks.setdefault(name, [pa.nulls(length)])
        for name, parts in chunks.items():
            is_read = name in found and name not in lists
            parts.append(_array(found[name]) if is_read else pa.nulls(len(batch)))
        length, values = length + len(batch), values + sum(map(len, batch))
    table = RawTable(path, [], [], named=True, notes=["Read JSON records."])
    # The last column may be the label, so a key that some records lack must not displace it.
    order = [*(name for name in chunks if name not in fullest), *fullest]
    for name in [name for name in order if name not in lists]:
        add_column(table, _text(name), _joined(chunks.pop(name)))
        if length > _CELLS_AT_ONCE:
            pa.default_memory_pool().release_unused()
    table.names = unique_names(table.names)
    if lists:
        table.notes.append(f"Left out lists: {listing(lists)}.")
    return table


def _array(values: _Values) -> pa.Array:
    """Return the cells as numbers or booleans if they all are, and otherwise as text."""
    types = values.types - {type(None)}
    with suppress(pa.ArrowInvalid, OverflowError, UnicodeError):
        if len(types) < 2 or types == {int, float}:
            kind = pa.float64() if float in types else None
            return pa.array(values.cells, kind)
    return pa.array([_text(cell) for cell in values.cells], pa.string())


def _joined(chunks: list[pa.Array]) -> pa.ChunkedArray:
    """Join a column's parts: as numbers if they all are, and otherwise as text."""
    kinds = {chunk.type for chunk in chunks} - {pa.null()}
    if kinds == {pa.int64()}:
        return pa.chunked_array([chunk.cast(pa.int64()) for chunk in chunks])
    if kinds and kinds <= {pa.int64(), pa.float64()}:
        return pa.chunked_array([chunk.cast(pa.float64(), safe=False) for chunk in chunks])
    return pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks]).fill_null("")


def _batches(path: str, rows: Iterable[Any]) -> Iterator[list[dict[str, Any]]]:
    """Yield the records in lists of a bounded size."""
    batch, cells = [], 0
    for row in rows:
        batch.append(_checked(path, row, dict))
        cells += len(row) + 1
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


def _checked(path: str, row: Any, kind: type) -> Any:
    if not isinstance(row, kind):
        raise UserError(f"{path} mixes records with other values: give one JSON object a row.")
    return row


def _text(value: Any) -> str:
    if isinstance(value, list | dict):  # their text could be as deep as they are
        return "[...]"
    # An escape can spell half of a surrogate pair, which is not valid text.
    return "" if value is None or value != value else str(value).encode(errors="replace").decode()


def _too_deep(path: str) -> UserError:
    return UserError(
        f"{path} has JSON that is nested over {DEEPEST} levels deep: give one flat object a row."
    )
