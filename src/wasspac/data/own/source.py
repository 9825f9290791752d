"""Which file to read and how. Imports nothing heavy."""

import re
from dataclasses import dataclass, fields
from pathlib import PurePath

from wasspac.errors import UserError, unknown

MAX_CELLS = 500_000_000
# In the order of preference when two split a file equally well.
DELIMITERS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
_ANSWERS = {"yes": "yes", "true": "yes", "no": "no", "false": "no", "none": "no"}


@dataclass(frozen=True)
class Source:
    """A data file and the options that settle how it is read.

    Each field is the config key of the same name, except `path` (`data`) and `test`
    (`test_data`). Options are text, and are inferred from the file when None.

    Attributes:
        path: The training file.
        label: The label column's name in any letter case, or its number: 1 is the first
            column and -1 the last. By default, the column named `label`, `class`, `target`
            or `y`, and failing that the last.
        test: A test file with the same columns.
        max_cells: The limit on rows × encoded columns.
        header: `yes`, `no`, or the number of the line that holds the column names.
        delimiter: `comma`, `semicolon`, `tab`, `pipe`, `space`, or the character itself.
        decimal: `point` or `comma`.
        encoding: A text encoding that Python knows, such as `cp1250`.
        missing: Further cell values that mean "missing", separated by commas.
        categorical: Columns to read as categories even if they hold numbers, likewise.
        ignore: Columns to leave out, likewise.
    """

    path: str
    label: str | None = None
    test: str | None = None
    max_cells: int = MAX_CELLS
    header: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: str | None = None
    categorical: str | None = None
    ignore: str | None = None

    def __post_init__(self) -> None:
        """Check every option and store it in one spelling."""
        checks = {
            "max_cells": _limit,
            "header": _header,
            "delimiter": _delimiter,
            "decimal": _decimal,
            "encoding": _encoding,
        }
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None or value == "":
                value = field.default
            else:
                text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
                value = checks.get(field.name, str)(text)
            object.__setattr__(self, field.name, value)
        if not isinstance(self.path, str):
            raise UserError("no data file was named: set data=FILE.")

    @property
    def name(self) -> str:
        """The dataset's name: the file's, less its extensions (`wine.csv.gz` gives `wine`)."""
        return re.sub(r"(?<=.)(\.[A-Za-z][A-Za-z0-9]*)+$", "", PurePath(self.path).name)


def items(option: str | None) -> list[str]:
    """The entries of a list option, written `a,b` or `[a,b]`."""
    text = re.sub(r"^\[(.*)\]$", r"\1", option or "")
    return [item.strip(" '\"") for item in text.split(",") if item.strip()]


def check_size(what: str, rows: int, columns: int, max_cells: int, fix: str = "") -> None:
    """Refuse a table past the size limit; call it before taking the memory."""
    # Each column also has a fixed cost in time and memory, so very wide tables pay for 5,000 rows.
    needed = columns * (max(rows, 5_000) if columns > 100_000 else rows)
    if needed > max_cells:
        raise UserError(
            f"{what}: {rows:,} rows of {columns:,} columns are past the size limit "
            f"(max_cells={max_cells}). {fix or 'Use fewer rows or columns'}, or set "
            f"max_cells={needed} or more if you have the memory (12 bytes a cell)."
        )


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


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, UnicodeError):
        raise unknown("encoding", text, ["utf-8", "utf-16", "cp1252", "latin-1"]) from None
    return text
