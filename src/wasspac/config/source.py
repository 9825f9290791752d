"""The keys that say which data file to read, and how. This module is quick to import."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from wasspac.config.keys import key
from wasspac.config.lists import items
from wasspac.errors import UserError, unknown

MAX_CELLS = 500_000_000
WIDEST = 100_000
"""Past this many columns, each counts against `max_cells` as if it had many rows."""
DATE_ORDERS = ("dmy", "mdy", "ymd")
DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
TASKS = ("classification", "regression")
_ANSWERS = {"yes": "yes", "true": "yes", "no": "no", "false": "no", "none": "no"}


def _limit(text: str) -> int:
    try:
        limit = int(float(text.replace(",", "")))
    except (ValueError, OverflowError):
        limit = 0
    if limit < 1:
        raise UserError(f"max_cells={text} is not a positive number: try max_cells={MAX_CELLS}.")
    return limit


def _header(text: str) -> str:
    if text.isdecimal() and int(text) > 0:
        return text
    if text.lower() not in _ANSWERS:
        raise UserError(f"header={text}: use yes, no, or the header's line number, from 1.")
    return _ANSWERS[text.lower()]


def _answer(name: str, text: str) -> str:
    if text.lower() not in _ANSWERS:
        raise UserError(f"{name}={text}: use yes or no.")
    return _ANSWERS[text.lower()]


def _independent(text: str) -> str | None:
    """Return None for false, so that it gives the same fingerprint as leaving the key out."""
    return "yes" if _answer("independent", text) == "yes" else None


def _task(text: str) -> str:
    if text not in TASKS:
        raise unknown("task", text, TASKS)
    return text


def _delimiter(text: str) -> str:
    character = (DELIMITERS | {"\\t": "\t", "whitespace": " "}).get(text.lower(), text)
    if len(character) != 1 or character in '"\r\n':
        raise unknown("delimiter", text, DELIMITERS)
    return character


def _decimal(text: str) -> str:
    mark = (DECIMALS | {"dot": "."}).get(text.lower(), text)
    if mark not in DECIMALS.values():
        raise unknown("decimal mark", text, DECIMALS)
    return mark


def _date_order(text: str) -> str:
    if text.lower() not in DATE_ORDERS:
        raise unknown("order of dates", text, DATE_ORDERS)
    return text.lower()


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, UnicodeError):
        raise unknown("encoding", text, ["utf-8", "utf-16", "cp1252", "latin-1"]) from None
    return text


@dataclass(frozen=True)
class Source:
    """A data file and the options that settle how it is read.

    Each field is the config key of the same name, except `path` (`data`) and `test`
    (`test_data`). Options are text, and are inferred from the file when None.
    """

    path: str = key(MISSING, "A file to train on, or several")
    label: str | None = key(None, "The label column's name, or its number from 1; -1 is the last")
    test: str | None = key(None, "A test file with the same columns")
    max_cells: int = key(MAX_CELLS, "The largest number of cells to hold in memory", parse=_limit)
    header: str | None = key(
        None, "Whether there is a header: yes, no, or the header's line number", parse=_header
    )
    delimiter: str | None = key(
        None,
        "The column separator: comma, semicolon, tab, pipe, space, or the character itself",
        parse=_delimiter,
    )
    decimal: str | None = key(None, "The decimal mark: point or comma", parse=_decimal)
    encoding: str | None = key(None, "A text encoding, such as cp1250", parse=_encoding)
    missing: str | None = key(None, "Further values that mean a feature is missing")
    categorical: str | None = key(None, "Columns to read as categories even if they hold numbers")
    ignore: str | None = key(None, "Columns to leave out")
    sheet: str | None = key(None, "The name or number of a workbook's sheet, or of a file in a zip")
    keep: str | None = key(None, "Values, such as NA, to read as categories and not as missing")
    unlabelled: str | None = key(None, "Further values that mean a row has no label")
    task: str | None = key(
        None, "regression, or classification to insist that labels are classes", parse=_task
    )
    groups: str | None = key(
        None, "The column, such as a patient, that names the independent draws"
    )
    sparse: str | None = key(
        None,
        "Whether to store the table as a sparse matrix, without centring its columns",
        parse=partial(_answer, "sparse"),
    )
    independent: str | None = key(
        None, "true takes every row as its own independent draw", parse=_independent
    )
    date_order: str | None = key(
        None, "The order in a date such as 01/02/03: dmy, mdy or ymd", parse=_date_order
    )

    time: str | None = key(None, "The column that dates the rows, or none if dates do not matter")

    def __post_init__(self) -> None:
        """Check every option and store it in one spelling."""
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None or value == "":
                value = field.default
            else:
                text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
                value = field.metadata["limits"].get("parse", str)(text)
            object.__setattr__(self, field.name, value)
        if not isinstance(self.path, str):
            raise UserError("no data file was named: set data=FILE.")
        if self.groups and self.independent:
            raise UserError("groups joins rows, and independent=true keeps them apart: set one.")

    @property
    def name(self) -> str:
        """The dataset's name: the file's, without extensions (`wine.csv.gz` gives `wine`)."""
        return re.sub(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]*)+$", "", PurePath(self.path).name)


SOURCE_KEYS = {
    {"path": "data", "test": "test_data"}.get(field.name, field.name): field
    for field in fields(Source)
}


def sources(given: Mapping[str, Any]) -> tuple[Source, ...]:
    """Return a source for each file in the key `data`.

    `data` is a file, several files, or a list of mappings that may each set their own reading keys.
    """
    shared = {name: given[name] for name in SOURCE_KEYS if name in given}
    if (entries := shared.pop("data", None)) is None:
        if shared:
            raise UserError(f"{next(iter(shared))} describes a file of your own: add data=FILE")
        return ()
    if isinstance(entries, Mapping):
        entries = [entries]
    elif not isinstance(entries, list | tuple):
        text = str(entries)
        entries = [text] if Path(text).expanduser().exists() else items(text)
    if len(entries) > 1 and "test_data" in shared:
        raise UserError("with several files, give each its own test_data in config.yaml")
    return tuple(
        _source(shared | (dict(entry) if isinstance(entry, Mapping) else {"data": entry}))
        for entry in entries
    )


def _source(keys: dict[str, Any]) -> Source:
    for name in keys:
        if name not in SOURCE_KEYS:
            raise unknown("key for a data file", str(name), SOURCE_KEYS)
    for name in ("data", "test_data") if keys.get("test_data") else ("data",):
        path = str(keys.get(name, "")).strip()
        if not Path(path).expanduser().is_file():
            raise UserError(f"{name}={path} is not a file: check the path")
        keys[name] = str(Path(path).expanduser())
    return Source(**{SOURCE_KEYS[name].name: value for name, value in keys.items()})


def is_mostly_zeros(cells: int, nonzeros: int) -> bool:
    """Whether a table is large enough, and empty enough, to be held without its zeros."""
    return cells > 30_000_000 and 20 * nonzeros < cells


class TooLargeError(UserError):
    needed: int


def check_size(
    what: str, rows: int, columns: int, max_cells: int, fix: str = "", held: int | None = None
) -> None:
    """Refuse a table past the size limit; call it before taking the memory.

    `held` is the number of cells that a sparse table keeps.
    """
    needed = rows * columns if held is None else held
    if columns > WIDEST:  # each column costs time and memory, however few rows it has
        needed = max(columns * (5_000 if held is None else 250), needed)
    if needed > max_cells:
        error = TooLargeError(
            f"{what}: {rows:,} rows of {columns:,} columns are past the size limit "
            f"(max_cells={max_cells}). {fix or 'Use fewer rows or columns'}, or set "
            f"max_cells={needed} or more if you have the memory (12 bytes a cell)."
        )
        error.needed = needed
        raise error
