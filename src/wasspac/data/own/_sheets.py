"""Reading a spreadsheet. Its values become the text that a CSV file would hold."""

from typing import Any

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from wasspac.config.source import Source, check_size
from wasspac.data.own._decoding import Content, reading
from wasspac.data.own._raw_table import RawTable, choose_sheet
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._sheet_layout import Merge, cell_name, check_xlsx_sheet, ods_merges
from wasspac.data.own._table_extent import HEAD_ROWS, Extent
from wasspac.errors import UserError
from wasspac.wording import count, listing, quote, warning


def read_workbook(content: Content, source: Source, like: FileSchema | None) -> RawTable:
    path = content.path
    with reading(path, "a spreadsheet"), content.seekable() as file:
        merges = ods_merges(path, file)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        chosen = choose_sheet(path, book.sheet_names, source.sheet, like is not None)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names, sheet = [chosen] if chosen else names, None
        while names and not (sheet and sheet.start):
            check_xlsx_sheet(path, file, names[0], source.max_cells)
            sheet = book.get_sheet_by_name(names.pop(0))
        if not (sheet and sheet.start):
            raise UserError(f"{path} has no rows: give a file with data in it.")
        check_size(path, sheet.height - 1, sheet.width - 1, source.max_cells)
        rows = sheet.to_python()
        merged = merges.get(sheet.name) or sheet.merged_cell_ranges or []
        others = [name for name in names if check_xlsx_sheet(path, file, name, None)]
    unread = f"The sheets {listing(others)} were not read: set sheet to choose."
    try:
        table = _table(path, sheet, rows, merged, source, like)
    except UserError as error:
        error.args = (f"{error} {unread}" if others else str(error),)
        raise
    if others:
        table.notes.append(warning(unread))
    return table


def _table(
    path: str,
    sheet: CalamineSheet,
    rows: list[list[Any]],
    merges: list[Merge],
    source: Source,
    like: FileSchema | None,
) -> RawTable:
    top, left = sheet.start or (0, 0)
    merges = [((a - top, b - left), (c - top, d - left)) for (a, b), (c, d) in merges]
    merges = [merge for merge in merges if min(merge[0]) >= 0]
    strays = _remove_strays(rows)
    _fill(rows, [((a, b), (c, b)) for (a, b), (c, _) in merges])
    head = [(line, [*map(_text, row)]) for line, row in enumerate(rows[:HEAD_ROWS], top + 1)]
    extent = Extent(path, head, top + len(rows), source, like)
    # A title, a group of names or a remark is merged across columns too, but is not a value.
    first = extent.start.first_row - top - 1
    _fill(rows, [merge for merge in merges if merge[0][0] >= first and _has_cells(rows, merge)])
    records = [(line, [*map(_text, row)]) for line, row in enumerate(rows, top + 1)]
    table = extent.table_of(f"the sheet {quote(sheet.name)}", records)
    _keep_numbers(table, [rows[line - top - 1][extent.left_margin :] for line in table.lines])
    if strays:
        places = (cell_name(top + row, left + column) for row, column in strays)
        table.notes.append(
            f"Left out {count(len(strays), 'cell')} beside the table: {listing(places)}."
        )
    return table


def _fill(rows: list[list[Any]], merges: list[Merge]) -> None:
    """Give each cell of a merged range the value that the range shows."""
    for (top, left), (bottom, right) in merges:
        for row in rows[top : bottom + 1]:
            for column in range(left, min(right + 1, len(row))):
                row[column] = rows[top][left]


def _has_cells(rows: list[list[Any]], merge: Merge) -> bool:
    """Return whether the first row of a merged range has more cells than that one."""
    top = merge[0][0]
    return top < len(rows) and sum(cell != "" for cell in rows[top]) > 1


def _remove_strays(rows: list[list[Any]]) -> list[tuple[int, int]]:
    """Cut off the few cells that empty columns part from the table. Return where they were.

    A cell in the row of the table's names makes a column of the table, however empty it is.
    """
    filled = np.array(rows, object) != ""
    counts = filled.sum(axis=0)
    last = np.flatnonzero(counts > counts.max() / 10)[-1]
    empty = last + np.flatnonzero(counts[last:] == 0)
    if not len(empty):
        return []
    within = filled[:, : empty[0]].sum(axis=1)
    is_named = filled[within.argmax()]  # the first of the fullest rows
    end = max(
        empty[0], np.flatnonzero(is_named)[-1] + 1 if is_named[empty[0] : empty[0] + 3].any() else 0
    )
    for row in rows:
        del row[end:]
    return [(row, end + column) for row, column in np.argwhere(filled[:, end:]).tolist()]


def _keep_numbers(table: RawTable, rows: list[list[Any]]) -> None:
    """Take a column that holds only numbers as it is, since its cells have no decimal mark."""
    for position, text in enumerate(table.columns):
        cells = [row[position] for row in rows]
        if {type(cell) for cell in cells if cell != ""} in ({float}, {int}, {int, float}):
            table.columns[position] = np.array([np.nan if c == "" else c for c in cells], float)
            table.written[position] = lambda text=text: text  # type: ignore[misc]


def _text(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
