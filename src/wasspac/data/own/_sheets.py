"""Reading a spreadsheet. Its values become the text that a CSV file would hold."""

import os
import resource
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, takewhile
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np
import psutil
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from wasspac.config.source import Source, check_size
from wasspac.data.own._decoding import Content, reading
from wasspac.data.own._raw_table import RawTable, choose_sheet, no_rows
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._sheet_layout import (
    Merge,
    cell_name,
    check_reach,
    check_xlsx_sheet,
    ods_merges,
)
from wasspac.data.own._table_extent import HEAD_ROWS, Extent
from wasspac.errors import UserError
from wasspac.wording import count, listing, quote, warning

_WIDEST_GAP = 2
"""The most empty columns that may lie between two columns of one table."""


class _Sheet(NamedTuple):
    """The cells of the sheet to read, and the names of the `others` that have cells."""

    name: str
    start: tuple[int, int]
    rows: list[list[Any]]
    merges: list[Merge]
    others: list[str]


def read_workbook(content: Content, source: Source, like: FileSchema | None) -> RawTable:
    """Read a workbook's table.

    calamine copies a shared text into every cell that uses it, and aborts the process when memory
    runs out. So it runs in a child process with a limit on its memory.
    """
    room = 2 * content.unpacked_limit  # the cells are held by calamine, and then by Python
    with ProcessPoolExecutor(1, get_context("fork"), _limit_memory, (room,)) as child:
        try:
            sheet = child.submit(_open, content, source, like is not None).result()
        except (BrokenProcessPool, MemoryError):
            raise content.too_large(
                "Delete any stray cell far outside the table and any long repeated text, or save "
                "it as CSV"
            ) from None
    unread = f"The sheets {listing(sheet.others)} were not read: set sheet to choose."
    try:
        table = _table(content.path, sheet, source, like)
    except UserError as error:
        error.args = (f"{error} {unread}" if sheet.others else str(error),)
        raise
    if sheet.others:
        table.notes.append(warning(unread))
    return table


def _limit_memory(room: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the parent explains a failure
    limit = psutil.Process().memory_info().vms + room
    with suppress(ValueError):  # there is a lower limit already
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def _open(content: Content, source: Source, is_later: bool) -> _Sheet:
    path = content.path
    with reading(path, "a spreadsheet"), content.seekable() as file:
        merges = ods_merges(path, file)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        chosen = choose_sheet(path, book.sheet_names, source.sheet, is_later)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names, sheet = [chosen] if chosen else names, None
        while names and not (sheet and sheet.start):
            check_xlsx_sheet(path, file, names[0], source.max_cells)
            sheet = book.get_sheet_by_name(names.pop(0))
        if not (sheet and sheet.start):
            raise no_rows(path)
        check_size(path, sheet.height - 1, sheet.width - 1, source.max_cells)
        rows = sheet.to_python()
        cells = sum(len(row) - row.count("") for row in rows)
        check_reach(path, sheet.name, len(rows), len(rows[0]), cells)
        merged = merges.get(sheet.name) or sheet.merged_cell_ranges or []
        filled = {name: check_xlsx_sheet(path, file, name, None) for name in names}
        others = [
            n for n in names if filled[n] or (filled[n] is None and book.get_sheet_by_name(n).start)
        ]
    return _Sheet(sheet.name, sheet.start, rows, merged, others)


def _table(path: str, sheet: _Sheet, source: Source, like: FileSchema | None) -> RawTable:
    (top, left), rows = sheet.start, sheet.rows
    merges = [((a - top, b - left), (c - top, d - left)) for (a, b), (c, d) in sheet.merges]
    strays = _remove_strays(rows)
    merges = [m for m in merges if 0 <= m[0][0] < len(rows) and 0 <= m[0][1] < len(rows[0])]
    for merge in merges:
        _fill_down(rows, merge)
    head = [(line, [*map(_text, row)]) for line, row in enumerate(rows[:HEAD_ROWS], top + 1)]
    extent = Extent(path, head, top + len(rows), source, like)
    for merge in merges:
        if top + 1 + merge[0][0] >= extent.start.first_row:  # not a title, or a group of names
            _fill_across(rows, merge)
    records = [(line, [*map(_text, row)]) for line, row in enumerate(rows, top + 1)]
    table = extent.table_of(f"the sheet {quote(sheet.name)}", records)
    assert table.lines is not None
    _keep_numbers(table, [rows[line - top - 1][extent.left_margin :] for line in table.lines])
    if strays:
        places = (cell_name(top + row, left + column) for row, column in strays)
        table.notes.append(
            f"Left out {count(len(strays), 'cell')} beside the table: {listing(places)}."
        )
    return table


def _fill_down(rows: list[list[Any]], merge: Merge) -> None:
    """Give a merged range's value to the cells below its first, as far as they are empty."""
    (top, left), (bottom, _) = merge
    for row in takewhile(lambda row: row[left] == "", rows[top + 1 : bottom + 1]):
        row[left] = rows[top][left]


def _fill_across(rows: list[list[Any]], merge: Merge) -> None:
    """Give a merged range's value to its other columns, unless it is a remark alone on its row."""
    (top, left), (bottom, right) = merge
    covered = [row[left + 1 : right + 1] for row in rows[top : bottom + 1]]
    if sum(cell != "" for cell in rows[top]) > 1 and {*chain.from_iterable(covered)} == {""}:
        for row, cells in zip(rows[top : bottom + 1], covered, strict=True):
            row[left + 1 : right + 1] = [row[left]] * len(cells)


def _remove_strays(rows: list[list[Any]]) -> list[tuple[int, int]]:
    """Cut off the few cells that empty columns part from the table. Return where they were.

    A nearby cell in the row of names makes a column of the table, however empty that column is.
    """
    filled = np.array(rows, object) != ""
    counts = filled.sum(axis=0)
    last = max(np.flatnonzero(counts > max(1, counts.max() / 10)), default=len(counts))
    empty = last + np.flatnonzero(counts[last:] == 0)
    if not len(empty):
        return []
    names = filled[filled[:, : empty[0]].sum(axis=1).argmax()]  # the first of the fullest rows
    end = empty[0]
    while names[end : end + _WIDEST_GAP + 1].any():
        end += 1
    for row in rows:
        del row[end:]
    return [(row, end + column) for row, column in np.argwhere(filled[:, end:]).tolist()]


def _keep_numbers(table: RawTable, rows: list[list[Any]]) -> None:
    """Take a column that holds only numbers as it is, since its cells have no decimal mark."""
    for position, text in enumerate(table.columns):
        cells = [row[position] for row in rows]
        if {type(cell) for cell in cells if cell != ""} in ({float}, {int}, {int, float}):
            table.columns[position] = np.array([np.nan if c == "" else c for c in cells], float)
            table.written[position] = partial(pa.chunked_array, text)


def _text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
