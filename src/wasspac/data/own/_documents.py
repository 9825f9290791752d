"""Reading spreadsheets and JSON. Their values become the text that a CSV file would hold."""

import io
import json
import re
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from wasspac.config.source import Source, check_size
from wasspac.data.own._decoding import reading
from wasspac.data.own._raw_table import RawTable, find_name, unique_names
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._table_extent import table_of
from wasspac.errors import UserError
from wasspac.wording import listing, quote, warning

_BLANKS = re.compile(r"[\s,]*")


def choose_sheet(
    path: str, names: list[str], source: Source, like: FileSchema | None
) -> str | None:
    """Return the sheet, or the file in an archive, that the option `sheet` names.

    Return None if the option is unset, or if a later file or a zip has one table of another name.
    """
    if (wanted := source.sheet or (like.sheet if like else None)) is None:
        return None
    if (place := find_name(names, wanted)) is not None:
        return names[place]
    if wanted.isdecimal() and 0 < int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if len(names) == 1 and (like or path.lower().endswith(".zip")):
        return None
    raise UserError(f"sheet={wanted}: {path} has {listing(names, 20)}. Give one, or its number.")


def read_workbook(path: str, data: bytes, source: Source, like: FileSchema | None) -> RawTable:
    with reading(path, "spreadsheet"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = choose_sheet(path, book.sheet_names, source, like)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name) for name in ([chosen] if chosen else shown)]
        if not (sheets := [sheet for sheet in sheets if sheet.start]):
            raise UserError(f"{path} has no rows: give a file with data in it.")
        sheet, *others = sheets
        rows = [[_text(cell) for cell in row] for row in sheet.to_python()]
    top, kind = (sheet.start or (0,))[0], f"the sheet {quote(sheet.name)}"
    unread = f"The sheets {listing(o.name for o in others)} were not read: set sheet to choose."
    try:
        table = table_of(path, enumerate(rows, top + 1), top + len(rows), kind, source, like)
    except UserError as error:
        error.args = (f"{error} {unread}" if others else str(error),)
        raise
    if others:
        table.notes.append(warning(unread))
    return table


def read_json(path: str, text: str, source: Source, like: FileSchema | None) -> RawTable:
    """Read JSON: records in an array or one per line, arrays of cells, or an object of columns."""
    rows = _documents(path, text)
    if len(rows) == 1 and isinstance(whole := rows[0], dict):
        parts = [part for part in whole.values() if isinstance(part, list | dict)]
        nested = [p for p in parts if isinstance(p, list) and p and isinstance(p[0], list | dict)]
        if len(nested) == 1:  # as in {"columns": [...], "data": [...]}
            rows = nested[0]
            if isinstance(whole.get("columns"), list) and isinstance(rows[0], list):
                rows = [whole["columns"], *rows]
        elif len(parts) == len(whole):
            with reading(path, "JSON"):
                rows = pd.DataFrame(whole, dtype=object).to_dict("records")
    elif len(rows) == 1 and any(isinstance(row, list | dict) for row in rows[0]):
        rows = rows[0]
    if all(isinstance(row, list) for row in rows):
        records = ([_text(cell) for cell in row] for row in rows)
        return table_of(path, enumerate(records, 1), len(rows), "JSON arrays", source, like)
    if not all(isinstance(row, dict) for row in rows):
        raise UserError(f"{path} mixes records with other values: give one JSON object a row.")
    check_size(path, len(rows), len({key for row in rows for key in row}) - 1, source.max_cells)
    frame = pd.json_normalize(rows).astype(object)
    lists = [name for name in frame if any(isinstance(cell, list) for cell in frame[name])]
    frame = frame.drop(columns=lists)
    columns = [pa.chunked_array([map(_text, frame[name])], pa.string()) for name in frame]
    notes = ["Read JSON records."]
    if lists:
        notes.append(f"Left out lists: {listing(lists)}.")
    return RawTable(path, unique_names([*map(str, frame)]), columns, named=True, notes=notes)


def _documents(path: str, text: str) -> list[Any]:
    """Parse every JSON document in the text. Numbers stay text, so that 1.10 can be a class."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    found, at = [], 0
    try:
        while (gap := _BLANKS.match(text, at)) and gap.end() < len(text):
            document, at = decoder.raw_decode(text, gap.end())
            found.append(document)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno}: this is not JSON ({error.msg}). Correct it, or set "
            "delimiter if it is a table."
        ) from None
    return found


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return "" if value is None else str(value)
