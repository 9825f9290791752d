"""Interpret a cell's text as a missing value, a number in any common spelling, or a category."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    *("", "?", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "-nan"),
    *("NULL", "Null", "null", "#N/A", "<NA>", "\\N"),
)
PANDAS_GAPS = ("None", "#NA", "#N/A N/A", "-NaN", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN")
"""pandas reads these as missing too. In a feature they are, so a file and its data frame agree."""
# These markers are missing values in a column of numbers, but categories in a column of words.
MISSING_NUMBER = ("None", "none", "-", "--", "–", "—", ".", "#DIV/0!", "#VALUE!", "#NUM!")

_SPACES = " \u00a0\u2009\u202f"
SPACE = f"[{_SPACES}]"
_CURRENCY = "[$€£¥₹]"


def _spelling(decimal: str, thousands: str) -> str:
    """Return a regular expression for a number, in the syntax that Python and Arrow share."""
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}'’{_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+−]?[0-9]+)?"
    amount = rf"(?:{_CURRENCY}[{_SPACES}]?-?)?{digits}(?:[{_SPACES}]?(?:{_CURRENCY}|%))?"
    return rf"^(?:[-+−]?(?:{amount}|(?i:inf|infinity|∞))|\({amount}\)|{digits}-)$"


NUMBER = {".": _spelling(".", ","), ",": _spelling(",", ".")}
PLAIN = r"(?i)^[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)$"
_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_BY_A_PROGRAM = {
    mark: re.compile(rf"[-+]?[0-9]+(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?") for mark in ".,"
}
_MOST_CODES = 30
_WITH_UNIT = re.compile(
    r"[-−]?([^\d+−-]*?(?:[A-Za-z]-)?)"  # the hyphen of TK-12 is no minus sign
    r"[-−]?[.,]?\d(?:[\d.,'’\s]*\d)?(\s?[^\d\s.,:/-].{0,15})?"
)
CODE = r"^(?:[A-Za-z]+-?[0-9]+[A-Za-z]?|[0-9]+[A-Za-z])$"
"""Matches `207a` and `c168`, and not `45kg`."""


def is_number(cell: str) -> bool:
    """Return whether a trimmed cell is a number, with either decimal mark."""
    return _ANY_NUMBER.match(cell) is not None


def is_either(cell: str) -> bool:
    """Return whether a cell is a number with both decimal marks, as `12` and `1.234` are."""
    return all(re.match(pattern, cell) for pattern in NUMBER.values())


def needs_comma(cell: str) -> bool:
    """Return whether a cell is a number only if the comma is its decimal mark."""
    return is_number(cell) and not re.match(NUMBER["."], cell)


def are_measurements(cells: Collection[str], mark: str) -> bool:
    """Return whether distinct cells are plain numbers, and too many to be likely codes."""
    return len(cells) > _MOST_CODES and all(map(_BY_A_PROGRAM[mark].fullmatch, cells))


def is_word(cell: str) -> bool:
    """Return whether a trimmed cell is neither a number nor a missing value."""
    return not (is_number(cell) or cell in MISSING or cell in MISSING_NUMBER)


def blank_out(text: pa.ChunkedArray, markers: Sequence[str]) -> pa.ChunkedArray:
    """Return the text with null in place of each marker."""
    gaps = pc.is_in(text, pa.array(markers, text.type))
    return pc.if_else(gaps, None, text) if pc.any(gaps).as_py() else text


def trimmed(text: pa.ChunkedArray, markers: Sequence[str]) -> pa.ChunkedArray:
    """Return the cells without padding and single quotes, and with null in place of each marker."""
    text = pc.utf8_trim_whitespace(text)
    if pc.any(pc.starts_with(text, "'")).as_py():
        text = pc.replace_substring_regex(text, "^'(.*)'$", r"\1")
    return blank_out(text, markers)


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Return a mask of the cells that match the pattern. A null cell does not match."""
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def parse_plain(text: pa.ChunkedArray) -> np.ndarray | None:
    """Return the numbers if every cell is written as a program would write it, or else None."""
    try:
        pc.cast(text[:100], pa.float64())  # Arrow is slow to refuse a long column of words
        return np.asarray(pc.cast(text, pa.float64())).copy()
    except pa.ArrowInvalid:
        return None


def shown_mark(text: pa.ChunkedArray) -> str | None:
    """Return the decimal mark under which more cells are numbers.

    Return None if the marks tie, or if the column is not mostly numbers.
    """
    if not matches(text, "[.,]").any():
        return None
    text = blank_out(text, MISSING)
    point, comma = (matches(text, NUMBER[mark]) for mark in ".,")
    if point.sum() == comma.sum() or not is_mostly(text, point | comma):
        return None
    return "." if point.sum() > comma.sum() else ","


def is_mostly(text: pa.ChunkedArray, chosen: np.ndarray) -> bool:
    """Return whether the chosen cells are at least half of those that are not null."""
    return bool(2 * chosen.sum() >= len(text) - text.null_count)


def parse(text: pa.ChunkedArray, decimal: str) -> np.ndarray:
    """Return the numbers, with NaN for each cell that is not a number under this decimal mark."""
    text = pc.if_else(pc.match_substring_regex(text, NUMBER[decimal]), text, None)
    bare = pc.replace_substring(text, decimal, ".") if decimal == "," else text
    if (decimal == "." or not matches(text, r"\.").any()) and (
        plain := parse_plain(bare)
    ) is not None:
        return plain
    thousands = "," if decimal == "." else "."
    bare = pc.replace_substring_regex(text, rf"[{thousands}'’{_SPACES}%)]|{_CURRENCY}", "")
    signs = (("[−(]", "-"), ("^[-+]-", "-"), ("^(.*)-$", r"-\1"))
    for pattern, plain_form in ((",", "."), *signs, ("∞", "inf")):
        bare = pc.replace_substring_regex(bare, pattern, plain_form)
    numbers = np.asarray(pc.cast(bare, pa.float64()))
    return np.where(matches(text, "%"), numbers / 100, numbers)


def unit_of(text: pa.ChunkedArray) -> tuple[str, str] | None:
    """Return the text before and after the number, if every cell is a number within the same text.

    >>> unit_of(pa.chunked_array([["12 kg", "1,080.5 kg", None]]))
    ('', ' kg')
    """
    cells = text.drop_null()
    if not (len(cells) and (first := _WITH_UNIT.fullmatch(cells[0].as_py()))):
        return None
    unit = first[1], first[2] or ""
    for some in (cells[:100], cells):  # most text fails on its first cells
        bare = without_unit(some, unit)
        is_number = matches(bare, NUMBER["."]) | matches(bare, NUMBER[","])
        if not is_number.all() or pc.any(pc.equal(bare, some)).as_py():
            return None
    return None if _are_codes(unit[0], bare) else unit


def _are_codes(prefix: str, numbers: pa.ChunkedArray) -> bool:
    """Return whether a prefix and a number name something, as P011 and Ward 3 do, unlike USD 80."""
    if not re.search("[A-Za-z#]", re.sub(rf"[A-Z]*{_CURRENCY}", "", prefix)):
        return False
    if not matches(numbers, "^[0-9]+$").all():
        return False
    return not re.fullmatch(rf"(?:[A-Z]{{3}}|kr|Rs|Fr|R)\.?{SPACE}", prefix)


def without_unit(text: pa.ChunkedArray, unit: Sequence[str]) -> pa.ChunkedArray:
    """Remove the unit from the cells that have it."""
    prefix, suffix = (re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", side) for side in unit)
    return pc.replace_substring_regex(text, f"^([-−]?){prefix}(.*){suffix}$", r"\1\2")


def spelling(cell: str) -> str:
    """Return a category's canonical spelling, which is the same in every file format.

    >>> [spelling(cell) for cell in ("+1.0", "01", "1.10", "TRUE", "5.000e-01")]
    ['1', '01', '1.10', 'true', '0.5']
    """
    if whole := re.fullmatch(r"([-+−]?)([0-9]+)(\.0*|,00?)?", cell):
        is_negative = whole[1] in ("-", "−") and whole[2] != "0"
        return f"-{whole[2]}" if is_negative else whole[2]
    if re.fullmatch(r"[-+]?[0-9]\.[0-9]+[eE][-+][0-9]+", cell):  # as numpy.savetxt writes
        return repr(float(cell)).removesuffix(".0")
    if cell.lower() in ("true", "false"):
        return cell.lower()
    return " ".join(unicodedata.normalize("NFC", cell).split())


def shortest(category: str, fractions: bool) -> str:
    """Strip a category's leading zeros. With `fractions`, also spell `0,50` and `.5` as `0.5`."""
    if re.fullmatch(r"-?[0-9]{1,30}", category):
        return str(int(category))
    if fractions and re.fullmatch(r"[-+]?[0-9]*[.,][0-9]+([eE][-+]?[0-9]+)?", category):
        return repr(float(category.replace(",", ".")))
    return category
