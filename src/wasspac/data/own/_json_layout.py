"""Finding the table in a file that is one JSON document."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from wasspac.config.source import Source
from wasspac.data.own._binary import label_array, select_split
from wasspac.data.own._raw_table import LABEL_NAMES, choose_sheet, fold
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._spelling import MISSING, is_number
from wasspac.errors import UserError
from wasspac.wording import listing, quote

_NAMES = ("columns", "feature_names", "header", "headers")
"""The keys under which the names of a matrix's columns are stored beside it."""


class Arrays(NamedTuple):
    """A matrix and other arrays of its length, side by side. The fields are as in `RawTable`."""

    names: list[str]
    columns: list[Any]
    named: bool
    label: int | None
    has_test: bool


def rows_of(
    path: str, document: Any, source: Source, like: FileSchema | None
) -> tuple[Any, list[str]]:
    """Return a document's table, as a list of rows or as `Arrays`, and notes on the rest."""
    if isinstance(document, list):
        is_nested = not document or any(isinstance(row, list | dict) for row in document)
        return document if is_nested else [document], []
    if not isinstance(document, dict):
        return [document], []
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    nested = [cells for cells in lists.values() if _is_nested(cells[0])]
    if nested and isinstance(max(nested, key=len)[0], list):
        return _side_by_side(path, lists, source, like)
    if nested:
        return _records(path, lists, source, like)
    if lists and (len(lists) > 1 or len(document) == 1):
        return _of_columns(path, document, lists)
    objects = {key: value for key, value in document.items() if isinstance(value, dict)}
    if objects and len(objects) == len(document):
        inner = next(iter(objects.values()))
        if len(objects) == 1 and any(map(_is_nested, inner.values())):
            return rows_of(path, inner, source, like)  # as in {"result": {...}}
        return _by_key(path, objects, source, like)
    return [document], []


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _records(
    path: str, lists: dict[str, Any], source: Source, like: FileSchema | None
) -> tuple[Any, list[str]]:
    """Return a list of records, as in {"rows": [...]}, with any arrays of its length as columns."""
    keys = [key for key in lists if isinstance(lists[key][0], dict) and key not in _NAMES] or [
        *lists
    ]
    key = keys[0] if len(keys) == 1 else choose_sheet(path, keys, source.sheet, like is not None)
    if key is None:
        raise UserError(
            f"{path} holds the lists of records {listing(keys)}, and one table is needed: "
            "set sheet to its name."
        )
    rows = lists[key]
    beside = [k for k in lists if k not in (*keys, *_NAMES) and len(lists[k]) == len(rows)]
    for name in beside:
        rows = [
            row | {name: cell} if isinstance(row, dict) else row
            for row, cell in zip(rows, lists[name], strict=True)
        ]
    return rows, _left_out(name for name in lists if name not in (key, *beside))


def _of_columns(
    path: str, document: dict[str, Any], lists: dict[str, Any]
) -> tuple[Any, list[str]]:
    """Return the records of an object of columns, as in {"age": [...], "kind": [...]}."""
    longest = max(lists, key=lambda key: len(lists[key]))
    for key, cells in lists.items():
        if len(cells) != len(lists[longest]):
            raise _unequal(path, lists, longest, key)
    rows = [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]
    return rows, _left_out(key for key in document if key not in lists)


def _side_by_side(
    path: str, lists: dict[str, Any], source: Source, like: FileSchema | None
) -> tuple[Any, list[str]]:
    """Return the table of an object with a matrix, as in {"X": [[...]], "y": [...]}."""
    header = next((lists.pop(key) for key in _NAMES if key in lists and len(lists) > 1), None)
    if header:
        lists.pop("index", None)  # pandas' row labels
    stems = select_split(list(lists), "test" if like else "train")
    matrices = [key for key in stems if isinstance(lists[key][0], list)]
    largest = max(matrices or stems, key=lambda key: len(lists[key]))
    label = label_array(stems, source.label)
    if label and label != largest and len(lists[label]) != len(lists[largest]):
        raise _unequal(path, lists, largest, label)
    used = [key for key in stems if len(lists[key]) == len(lists[largest])]
    notes = _left_out(key for key in stems if key not in used)
    header = header and [name.get("name") if isinstance(name, dict) else name for name in header]
    has_test = not like and select_split(list(lists), "test") != stems
    if len(used) == 1 and not (has_test or header):
        return lists[largest], notes

    names, columns, named = list[str](), list[Any](), True
    for key in sorted(used, key=lambda key: key == label):  # the label goes last
        cells = _columns_of(path, key, lists[key])
        if key == label and len(cells) > 1:
            raise UserError(
                f"{path}: the labels {quote(key)} have {len(cells)} values a row. Save one class "
                "a row, for example their argmax."
            )
        if key == largest and header and len(header) == len(cells):
            names += map(str, header)
            named = [*map(str, header)] != [*map(str, range(len(header)))]
        elif len(cells) == 1:
            names.append(stems[key])
        else:
            names, named = names + [f"{stems[key]}[{i}]" for i in range(len(cells))], False
        columns += cells
    place = len(names) - 1 if label else None
    return Arrays(names, columns, named, place, has_test), [
        f"Read the arrays {listing(used)}.",
        *notes,
    ]


def _columns_of(path: str, key: str, rows: list[Any]) -> list[Any]:
    """Return an array's columns. Each entry of its first axis is flattened into one row."""
    rows = [row if isinstance(row, list) else [row] for row in rows]
    while rows[0] and all(isinstance(cell, list) for row in rows for cell in row):
        rows = [[cell for part in row for cell in part] for row in rows]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]) or not row or any(map(_is_nested, row)):
            raise UserError(
                f"{path}: row {number:,} of {quote(key)} does not hold {len(rows[0]) or 'any'} "
                "plain values. Give every row the same number of values."
            )
    return list(zip(*rows, strict=True))


def _by_key(
    path: str, objects: dict[str, dict[str, Any]], source: Source, like: FileSchema | None
) -> tuple[Any, list[str]]:
    """Return the records of an object of objects, which are either its rows or its columns."""
    turned: dict[str, dict[str, Any]] = {}
    for outer, cells in objects.items():
        for inner, cell in cells.items():
            turned.setdefault(inner, {})[outer] = cell
    known = {*map(fold, like.names)} if like and like.named else set()
    known |= {fold(source.label)} if source.label and not source.label.isdecimal() else set()
    for as_given, as_turned in zip(_signs(objects, known), _signs(turned, known), strict=True):
        if as_given != as_turned:
            return list((turned if as_given > as_turned else objects).values()), []
    if len(turned) > len(objects) and all(map(str.isdecimal, objects)):
        return list(turned.values()), []  # as pandas writes a table without names
    raise UserError(
        f"{path}: the keys {listing(objects, 3)} could name its rows or its columns. Set label to "
        "a column's name, or save the table as a list of records."
    )


def _signs(columns: dict[str, dict[str, Any]], known: set[str]) -> Iterator[int]:
    """Yield measures of how well these objects do as a table's columns, the surest first."""
    names = {*map(fold, columns)}
    yield len(names & known)
    yield not all(map(str.isdecimal, columns))
    yield 2 * sum(map(_is_of_one_type, columns.values())) > len(columns)
    yield not _is_a_series(columns)
    yield not names.isdisjoint(LABEL_NAMES)


def _is_of_one_type(cells: dict[str, Any]) -> bool:
    values = [cell for cell in islice(cells.values(), 200) if cell is not None]
    texts = ["[]" if _is_nested(cell) else str(cell) for cell in values]
    return len({is_number(text) for text in texts if text not in MISSING}) <= 1


def _is_a_series(keys: Collection[str]) -> bool:
    """Return whether keys differ only in their numbers, as `p1` and `p2` or two dates do."""
    return len({re.sub(r"\d+", "0", key) for key in keys}) == 1 < len(keys)


def _unequal(path: str, lists: dict[str, Any], first: str, second: str) -> UserError:
    return UserError(
        f"{path}: {quote(first)} has {len(lists[first]):,} rows and {quote(second)} has "
        f"{len(lists[second]):,}. Give them the same length, or remove one."
    )


def _left_out(keys: Iterable[str]) -> list[str]:
    keys = list(keys)
    return [f"Left out what lies beside the table: {listing(keys)}."] if keys else []
