"""Reading LIBSVM text: `label index:value ...`, where an absent index means zero.

scikit-learn's reader names no line in an error, and refuses words as labels, rows with no label,
missing values, and indices out of order.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_array, csr_array

from wasspac.config.source import WIDEST, Source, check_size, is_mostly_zeros
from wasspac.data.own import _spelling
from wasspac.data.own._decoding import TextFile
from wasspac.data.own._raw_table import RawTable, no_rows
from wasspac.data.own._sparse_frame import WIDE, SparseColumn
from wasspac.errors import UserError
from wasspac.wording import quote

_START = re.compile(r"(?:[^\s:;|\"]+\s+)?(?:qid:\S+\s+)?[0-9]+:(?:\S+\s+[0-9]+:|[^\s:;|,]+$)")
_DATE_AND_TIME = re.compile(r"[^\s:]*\w[-/][^\s:]+\s+[0-9]{1,2}:[0-9]{2}")
_LINES_AT_ONCE = 5_000


def is_libsvm(head: list[str], expected: bool) -> bool:
    """Return whether most lines hold index:value pairs or only a label.

    Unless LIBSVM is `expected`, at least one line must hold pairs.
    """
    lines = [text for line in head if (text := line[:1_000].partition("#")[0].strip())]
    paired = sum(bool(_START.match(line)) and not _DATE_AND_TIME.search(line) for line in lines)
    bare = sum(re.fullmatch(r"[-+.\w]+", line) is not None for line in lines)
    return 2 * (paired + bare) >= len(lines) if paired else expected and bare == len(lines)


def read_libsvm(text: TextFile, source: Source) -> RawTable:
    """Read a file into the columns `feature N`, for each index N from its base, and `label`.

    If the indices reach past `WIDEST`, those that no row uses get no column.
    """
    path, records, lines, labels, parts = text.path, _records(text), list[int](), list[str](), []
    while batch := list(islice(records, _LINES_AT_ONCE)):
        numbers, names, pairs = zip(*batch, strict=True)
        parts.append(_entries(path, numbers, pairs))
        lines += numbers
        labels += names
    if not parts:
        raise no_rows(path)
    counts, indices, values = map(np.concatenate, zip(*parts, strict=True))
    del parts
    starts = np.concatenate([[0], counts.cumsum()])
    base, top = int(indices.min(initial=1)), int(indices.max(initial=0))
    used = np.sort(np.asarray(pc.unique(indices)))
    filled = len(lines) * (len(used) if top > WIDE else top + 1 - base)
    held = len(values) if is_mostly_zeros(filled, len(values)) else filled
    kept = used if top > WIDEST else np.arange(base, top + 1)
    check_size(path, len(lines), len(kept), source.max_cells, held=held)
    kind = np.int32 if len(values) < 2**31 else np.int64
    places = np.searchsorted(kept, indices) if top > WIDEST else indices - base
    matrix = csr_array((values, places.astype(kind), starts.astype(kind)), (len(lines), len(kept)))
    table = RawTable(path, [], [pa.chunked_array([labels], pa.string())], named=False)
    table.lines, table.base = np.array(lines), base
    _set_features(table, matrix.tocsc(), kept.tolist())
    return table


def indices_of(names: Sequence[str]) -> list[int]:
    """Return the index of each feature, from the names of a LIBSVM table's columns."""
    return [int(name.removeprefix("feature ")) for name in names[:-1]]


def reindex(table: RawTable, base: int, indices: Sequence[int]) -> dict[str, int]:
    """Give a LIBSVM table a column for each of these rising indices, which count from `base`.

    Return the number of values in each column that is removed, by name.
    """
    assert table.base is not None
    if table.base < base:
        raise UserError(
            f"{table.path} uses index 0, but the training file's indices start at 1: "
            "add 1 to each index."
        )
    first, own = table.columns[0], indices_of(table.names)
    table.base = base
    if own == indices:
        return {}
    old = first.matrix if isinstance(first, SparseColumn) else csc_array((table.rows, 0))
    is_kept, sizes = np.isin(own, indices), np.zeros(len(indices) + 1, old.indptr.dtype)
    counts = np.diff(old.indptr)
    removed = {table.names[i]: int(counts[i]) for i in np.flatnonzero(~is_kept & (counts > 0))}
    sizes[1:][np.isin(indices, own)] = counts[is_kept]
    old = old[:, np.flatnonzero(is_kept)]
    starts = sizes.cumsum(dtype=sizes.dtype)
    matrix = csc_array((old.data, old.indices, starts), shape=(table.rows, len(indices)))
    _set_features(table, matrix, indices)
    return removed


def _set_features(table: RawTable, matrix: csc_array, indices: Sequence[int]) -> None:
    table.names = [*(f"feature {index}" for index in indices), "label"]
    table.columns = [*(SparseColumn(matrix, i) for i in range(len(indices))), table.columns[-1]]
    table.label = len(indices)


def _records(text: TextFile) -> Iterator[tuple[int, str, str]]:
    """Yield each line's number, its label and its pairs."""
    for number, line in enumerate(text.lines(), 1):
        if line := line.partition("#")[0].strip():
            start = re.match(r"(?:([^\s:]+)(?:\s+|$))?(?:qid:\S*\s*)?", line)
            assert start
            if "," in (label := start[1] or ""):
                raise UserError(
                    f"{text.path}, line {number}: {quote(label)} is several labels. "
                    "Give each row one."
                )
            yield number, label, line[start.end() :]


def _entries(path: str, lines: tuple[int, ...], pairs: tuple[str, ...]) -> tuple[np.ndarray, ...]:
    """Return the number of pairs on each line, and the pairs' indices and values."""
    split = pc.utf8_split_whitespace(pa.array([text or None for text in pairs], pa.string()))
    tokens, rows = split.flatten(), np.asarray(pc.list_parent_indices(split))
    index, value = pc.extract_regex(tokens, r"^(?P<index>[0-9]{1,18}):(?P<value>[^:]+)$").flatten()
    known = _spelling.blank_out(value, _spelling.MISSING)
    values = _spelling.parse_plain(known)
    if values is None or index.null_count:
        numbers = pc.match_substring_regex(known, _spelling.PLAIN).fill_null(True)
        at = int(np.argmin(np.asarray(pc.and_(index.is_valid(), numbers))))
        raise UserError(
            f"{path}, line {lines[rows[at]]}: {quote(tokens[at])} is not a LIBSVM pair. Write "
            "index:number, as in 3:0.5, or set delimiter if this is a table."
        )
    indices = np.asarray(index.cast(pa.int64()))
    order = np.lexsort((indices, rows))
    repeats = order[1:][(np.diff(rows[order]) == 0) & (np.diff(indices[order]) == 0)]
    if len(repeats):
        at = int(repeats[0])
        raise UserError(
            f"{path}, line {lines[rows[at]]}: index {indices[at]} appears twice. Keep one value."
        )
    return np.bincount(rows, minlength=len(lines)), indices, values
