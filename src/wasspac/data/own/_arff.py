"""Reading ARFF, dense or sparse, by its declarations."""

import re
from array import array
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from wasspac.config.source import Source, check_size
from wasspac.data.own._decoding import lines_of
from wasspac.data.own._raw_table import Cells, RawTable, unique_names
from wasspac.data.own._sparse_frame import SparseColumn
from wasspac.errors import UserError

_NAME = r"""^[ \t]*@attribute\s+('.*'|".*"|\S+?)"""
_SPELLINGS = {
    r"^[ \t]*@relation\s.*": "@relation data",
    rf"{_NAME}\s*(?=\{{)": r"@attribute \1 ",
    rf"{_NAME}\s+(?:date|string)\b.*": r"@attribute \1 string",
    rf"{_NAME}\s+(?:integer|real|numeric)\b.*": r"@attribute \1 numeric",
}
"""Patterns of declarations that Weka accepts, and the spellings that the parser needs."""


def read_arff(path: str, text: str, source: Source) -> RawTable:
    from sklearn.externals import _arff as arff  # takes a second

    start = re.search(r"^[ \t]*@data\b", text, re.I | re.M)
    header, body = (text[: start.start()], text[start.start() :]) if start else (text, "")
    for pattern, plain in _SPELLINGS.items():
        header = re.sub(pattern, plain, header, flags=re.I | re.M)
    is_sparse = re.search(r"^\s*\{", body, re.M) is not None
    decoder, lines = arff.ArffDecoder(), chain(lines_of(header), lines_of(body))
    try:
        found = decoder.decode(lines, return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)
        names, kinds = zip(*found["attributes"], strict=True)
        rows = len(re.findall(r"^[ \t]*[^%@\s]", body, re.M))
        dense = sum(kind != "NUMERIC" or not is_sparse for kind in kinds)
        check_size(path, rows, dense - 1, source.max_cells)
        columns = (_sparse if is_sparse else _dense)(found["data"], kinds)
    except UserError:
        raise
    except (arff.ArffException, ValueError) as error:
        error.line = decoder._current_line  # type: ignore[union-attr]
        cause = re.sub(r",? (at|in) line \d+", "", str(error)).rstrip(".")
        raise UserError(
            f"{path}, line {decoder._current_line}: {cause[:200]}. Correct it, or export as CSV."
        ) from None
    table = RawTable(path, unique_names(names), columns, named=True, notes=["Read ARFF."])
    table.nominal = [position for position, kind in enumerate(kinds) if isinstance(kind, list)]
    return table


def _column(values: Any, kind: str | list[str]) -> Cells:
    return np.array(values, float) if kind == "NUMERIC" else pa.chunked_array([values], pa.string())


def _dense(rows: Iterable[list[Any]], kinds: tuple[Any, ...]) -> list[Cells]:
    return [_column(*pair) for pair in zip(zip(*rows, strict=True), kinds, strict=False)]


def _sparse(rows: Iterable[dict[int, Any]], kinds: tuple[Any, ...]) -> list[Cells]:
    """Read sparse rows. An absent number is 0, and an absent category is the first declared."""
    words: dict[int, list[Any]] = {i: [] for i, kind in enumerate(kinds) if kind != "NUMERIC"}
    values, indices, starts = array("d"), array("i"), array("i", [0])
    for row in rows:
        for position, column in words.items():
            kind = kinds[position]
            column.append(row.pop(position, kind[0] if isinstance(kind, list) else None))
        indices.extend(row)
        values.extend(np.nan if value is None else value for value in row.values())
        starts.append(len(values))
    matrix = csr_array((values, indices, starts), shape=(len(starts) - 1, len(kinds))).tocsc()
    return [
        _column(words[i], kind) if i in words else SparseColumn(matrix, i)
        for i, kind in enumerate(kinds)
    ]
