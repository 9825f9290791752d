"""Reading LIBSVM text: `label index:value ...`, where an absent index means zero."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pyarrow as pa

from wasspac.config.source import Source, check_size
from wasspac.data.own.cells import MISSING
from wasspac.data.own.table import RawTable
from wasspac.data.own.wording import quote
from wasspac.errors import UserError

_PAIR = re.compile(r"[0-9]{1,30}:[^\s:]+")
_PAIRS = re.compile(rf"(?:{_PAIR.pattern}(?:\s+|$))*")
_START = re.compile(r"\s*(?:[^\s:;|\"]+\s+)?(?:qid:\S+\s+)?[0-9]+:[^\s:;|]+(?:\s+[0-9]+:|\s*$)")
_LINES_AT_ONCE = 5_000

# A line's number, its label and its pairs.
_Record = tuple[int, str, str]


def is_libsvm(head: list[str]) -> bool:
    """Whether most of these lines are pairs, or labels alone, and some are pairs."""
    lines = [text for line in head[:200] if (text := line.partition("#")[0].strip())]
    paired = sum(_START.match(line) is not None for line in lines)
    bare = sum(re.fullmatch(r"[-+.\w]+", line) is not None for line in lines)
    return paired > 0 and 2 * (paired + bare) >= len(lines)


def read_libsvm(path: str, lines: Iterable[str], source: Source) -> RawTable:
    """Read a file into `feature N` for each index N from its base, then `label`."""
    records = _records(path, lines)
    numbers: list[int] = []
    labels: list[str] = []
    entries = []
    base, top = 1, 0
    while batch := list(islice(records, _LINES_AT_ONCE)):
        rows, indices, values = _entries(path, batch)
        if indices.size:
            base, top = min(base, int(indices.min())), max(top, int(indices.max()))
        line = batch[rows[indices.argmax()]][0] if indices.size else batch[-1][0]
        check_size(
            f"{path}, line {line}, with indices up to {top}",
            len(numbers) + len(batch),
            top + 1 - base,
            source.max_cells,
            "Renumber the features or use fewer rows",
        )
        _refuse_repeats(path, batch, rows, indices)
        entries.append((len(numbers), rows.astype(np.int16), indices.astype(np.uint32), values))
        numbers += [line for line, _, _ in batch]
        labels += [label for _, label, _ in batch]
    matrix = np.zeros((top + 1 - base, len(numbers)))
    while entries:
        offset, rows, indices, values = entries.pop()
        matrix[indices - base, offset + rows.astype(np.intp)] = values
    return RawTable(
        path,
        _names(base, len(matrix)),
        [*matrix, pa.chunked_array([labels], pa.string())],
        named=False,
        lines=np.array(numbers),
        label=len(matrix),
        base=base,
    )


def reindex(table: RawTable, base: int, width: int) -> None:
    """Give a LIBSVM table exactly `width` features, counted from `base`."""
    if table.base is None:
        raise TypeError("only a LIBSVM table has indices")
    if table.base < base:
        raise UserError(
            f"{table.path} uses index 0, but the training file's indices start at 1: "
            "add 1 to each index."
        )
    *features, labels = table.columns
    zeros = np.zeros(len(labels))
    features = [zeros] * (table.base - base) + features
    table.columns = [*features[:width], *[zeros] * (width - len(features)), labels]
    table.names, table.label, table.base = _names(base, width), width, base


def _names(base: int, width: int) -> list[str]:
    return [*(f"feature {index}" for index in range(base, base + width)), "label"]


def _records(path: str, lines: Iterable[str]) -> Iterator[_Record]:
    for number, line in enumerate(lines, 1):
        text = line.partition("#")[0].strip()
        if not text:
            continue
        first, *others = text.split(maxsplit=1)
        label, pairs = ("", text) if ":" in first else (first, "".join(others))
        if pairs.startswith("qid:"):
            pairs = "".join(pairs.split(maxsplit=1)[1:])
        if not _PAIRS.fullmatch(pairs):
            raise _malformed(path, number, next(p for p in pairs.split() if not _PAIR.fullmatch(p)))
        if "," in label:
            raise UserError(
                f"{path}, line {number}: {quote(label)} is several labels. Give each row one."
            )
        yield number, label, pairs


def _entries(path: str, batch: list[_Record]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row within the batch, index and value of each pair."""
    rows = np.repeat(np.arange(len(batch)), [pairs.count(":") for _, _, pairs in batch])
    tokens = " ".join(pairs for _, _, pairs in batch).replace(":", " ").split()
    try:
        flat = np.array(tokens, dtype=np.float64)
    except ValueError:
        flat = np.empty(len(tokens))
        for at, token in enumerate(tokens):
            try:
                flat[at] = np.nan if token in MISSING else float(token)
            except ValueError:
                raise _malformed(
                    path, batch[rows[at // 2]][0], f"{tokens[at - 1]}:{token}"
                ) from None
    return rows, flat[::2], flat[1::2].copy()


def _refuse_repeats(path: str, batch: list[_Record], rows: np.ndarray, indices: np.ndarray) -> None:
    order = np.lexsort((indices, rows))
    repeats = order[1:][(np.diff(rows[order]) == 0) & (np.diff(indices[order]) == 0)]
    if repeats.size:
        raise UserError(
            f"{path}, line {batch[rows[repeats[0]]][0]}: index {indices[repeats[0]]:.0f} "
            "appears twice. Keep one of its values."
        )


def _malformed(path: str, line: int, token: str) -> UserError:
    return UserError(
        f"{path}, line {line}: {quote(token)} is not a LIBSVM pair. Write index:number, as in "
        "3:0.5, or set delimiter if this is a table."
    )
