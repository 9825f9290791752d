"""Recognise dates, times of day and durations in their usual spellings, and have pandas parse them.

A date becomes an instant in UTC if it has an offset, and otherwise stays as the clock showed it. A
time of day becomes the duration since midnight.
"""

import re
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.data.own._spelling import SPACE, matches

TYPES: dict[str, np.dtype[Any]] = {"date": np.dtype("M8[us]"), "duration": np.dtype("m8[us]")}
Readings: TypeAlias = dict[str | None, np.ndarray]
TYPED = "typed"
"""The key in a data frame's `attrs` which says that its text is categories, and never dates."""
ZONED = "zoned"
"""The key in its `attrs` that lists the columns whose times had an offset, and are now in UTC."""

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY, _WEEKDAY = r"\d\d?(?:st|nd|rd|th)?", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_TIME = rf"(?:(?:T|:|,? +){_CLOCK}(?: ?[ap]m)?(?: ?(?:Z|UTC|GMT))?(?: ?[-+]\d\d(?::?\d\d)?)?)?"
_YEAR_LAST = r"\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d"
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
    r"\d{8}T\d{6}Z?",
    _YEAR_LAST,
    rf"{_WEEKDAY}{_DAY}\.?[- /]?{_MONTH},?[- /]?\d\d(?:\d\d)?",
    rf"{_WEEKDAY}{_MONTH}[- /]+{_DAY},?(?: {_CLOCK}(?: UTC| GMT)?)?[- /]\d{{4}}",
    rf"{_MONTH}[- ]\d{{4}}|\d{{4}}[- /]{_MONTH}[- /]{_DAY}",
)
_AMOUNT = r"\d+(?:\.\d+)? ?"
_DURATIONS = (
    r"(?:-?\d+ days?,? \+?)?-?\d+:[0-5]\d(?::[0-5]\d)?(?:\.\d+)?",
    rf"(?:{_CLOCK}) ?[ap]m",
    rf"{_AMOUNT}(?:days?|hours?|hrs?|h|minutes?|mins?|seconds?|secs?)",
    rf"(?:{_AMOUNT}(?:days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s),? ?){{2,4}}",
    r"P(?:\d+D)?T(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?|P\d+D",
)
SPELLINGS = {
    "date": rf"(?i)^(?:{'|'.join(_DATES)}){_TIME}$",
    "duration": rf"(?i)^(?:{'|'.join(_DURATIONS)})$",
}
HOURS, MINUTES = "hours:minutes", "minutes:seconds"
"""The two readings of a duration such as 8:13."""
_SHORT_YEAR = (
    r"(?i)^(?:[a-z]+,? )?\d\d?(?:[-/.] ?\d\d?[-/.] ?|[a-z]*\.?[- /]?[a-z]+\.?,?[- /]?)\d\d(?:\D|$)"
)
_CENTURY = np.timedelta64(36_525, "D")
_THREE_NUMBERS = r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)"
_IMPOSSIBLE = r"^\d{4}[-/.](?:1[3-9]|[2-9]\d|\d\d?[-/.](?:3[2-9]|[4-9]\d|\d{3}))"
_AS_ISO = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}
_NAMED_FOR_A_DATE = re.compile(r"(?i:(?<![a-z])(date|datetime|timestamp)(?![a-z])|^day$)|Date\b")
_NAMED_FOR_A_TIME = re.compile(r"(?i)(^|[ _.])(time|ts|at|created|updated|modified)$")
_SERIAL_DAYS, _SERIAL_1970 = (10_000, 73_050), 25_569
"""A spreadsheet's numbers for the days from 1927 to 2099, and for the first day of 1970."""
_EPOCH_SECONDS = (1e8, 4.2e9)
"""The seconds from 1970 to 1973 and to 2103. Counts in different units do not overlap in it."""


def is_time(cell: str) -> bool:
    """Return whether a trimmed cell is spelt as a date, a time of day or a duration."""
    return len(cell) < 100 and any(
        re.match(p, re.sub(SPACE, " ", cell)) for p in SPELLINGS.values()
    )


def kind_of(text: pa.ChunkedArray) -> str | None:
    """Return `date` or `duration` if most of the first cells are spelt as one, or else None."""
    head = pc.replace_substring_regex(text.drop_null()[:1_000], SPACE, " ")
    shares = {kind: matches(head, pattern).sum() for kind, pattern in SPELLINGS.items()}
    return next((kind for kind, found in shares.items() if 2 * found > len(head)), None)


def readings(text: pa.ChunkedArray, kind: str) -> Readings:
    """Return the column's values under each order of its numbers, with NaT for other cells.

    The only key is None if no cell depends on the order.
    """
    written = pc.unique(text).drop_null()
    distinct = pa.chunked_array([pc.replace_substring_regex(written, SPACE, " ")])
    is_spelt = matches(distinct, SPELLINGS[kind])
    distinct = distinct.filter(is_spelt)
    rows = np.asarray(pc.index_in(text, written.filter(is_spelt)).fill_null(-1))
    found: Readings
    if kind == "duration":
        found = {order: _durations(distinct, order) for order in (HOURS, MINUTES)}
    elif not matches(distinct, _THREE_NUMBERS).any():
        found = {None: _instants(distinct)}
    else:
        found = {order: _instants(_year_first(distinct, order)) for order in _AS_ISO}
    missing = np.array(["NaT"], TYPES[kind])
    return {order: np.append(values, missing)[rows] for order, values in found.items()}


def best_orders(found: Readings, known: str | None = None) -> list[str]:
    """Return the orders under which the most cells are dates, or only `known` if it is one.

    Most dates with a short year, such as 31/01/24, could also begin with it. That order ties with
    another only if it puts the dates much closer together.
    """
    failures = {order: np.isnat(values).sum() for order, values in found.items() if order}
    best = [order for order, failed in failures.items() if failed == min(failures.values())]
    if known in best:
        return [known]
    if len(best) > 1 and "ymd" in best and 3 * _span(found["ymd"]) >= _span(found[best[0]]):
        best.remove("ymd")
    return best


def order_of_durations(text: pa.ChunkedArray) -> str:
    """Return what the two numbers of 8:13 count in this column.

    They count minutes and seconds beside 0:33.1, and so do those of 56:35 beside 1:05:27.
    """
    past_a_day, with_hours = r"^(2[4-9]|[3-5]\d):\d\d$", r"^1?\d:\d\d:\d\d"
    has_fraction = matches(text, r"^-?\d+:\d\d\.\d+$").any()
    is_mixed = matches(text, past_a_day).any() and matches(text, with_hours).any()
    return MINUTES if has_fraction or is_mixed else HOURS


def shows_offset(text: pa.ChunkedArray) -> bool:
    """Return whether the first times have an offset from UTC, or are said to be in UTC."""
    return bool(matches(text.drop_null()[:100], r"(?i):\d\d.*(Z|UTC|GMT|[-+]\d\d:?\d*)$").any())


def has_short_year(text: pa.ChunkedArray) -> np.ndarray:
    return matches(text, _SHORT_YEAR)


def first_year(dates: np.ndarray) -> int:
    """Return the start of the hundred years that dates with two-digit years lie in.

    It is in the middle of the longest stretch of years that no date has, so their order is kept.

    >>> first_year(np.array(["2040", "2068", "1999"], "M8[us]"))
    1920
    """
    years = np.unique((dates.astype("M8[Y]").astype(int) + 1970) % 100)
    gaps = np.diff(years, append=years[0] + 100)
    middle = years[gaps.argmax()] + (gaps.max() + 1) // 2
    return int(1901 + (middle - 1) % 100)


def in_century(dates: np.ndarray, first: int) -> np.ndarray:
    """Move dates by a century, where that brings them into the hundred years from `first`."""
    start = np.datetime64(str(first), "us")
    return dates + _CENTURY * ((dates < start).astype(int) - (dates >= start + _CENTURY))


def _span(dates: np.ndarray) -> int:
    present = dates[~np.isnat(dates)].view(np.int64)
    return int(np.ptp(present)) if len(present) else 0


def from_numbers(numbers: np.ndarray, name: str | None = None) -> np.ndarray | None:
    """Return the dates that numbers stand for, or None if they do not all stand for one.

    They may be spelt as 20240302, or count a spreadsheet's days, or seconds or a fraction of them
    from 1970. Any measurement could be such a count, so a column's `name` must suggest a date.
    """
    if (numbers[:100] < _SERIAL_DAYS[0]).any() or np.isnan(numbers).all():
        return None
    present = numbers[~np.isnan(numbers)]
    low, high = present.min(), present.max()
    if 19_000_101 <= low <= high <= 20_991_231 and not (present % 1).any():
        digits = pd.Series(numbers).astype("Int64").astype("string")
        dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
        return dates.to_numpy(TYPES["date"]) if dates.count() == len(present) else None
    is_date = name is None or _NAMED_FOR_A_DATE.search(name)
    if is_date and _SERIAL_DAYS[0] <= low <= high <= _SERIAL_DAYS[1]:
        return (np.rint((numbers - _SERIAL_1970) * 86_400) * 1e6).astype(TYPES["date"])
    if is_date or _NAMED_FOR_A_TIME.search(name or ""):
        for per_second in (1, 1e3, 1e6, 1e9):
            if _EPOCH_SECONDS[0] <= low / per_second <= high / per_second <= _EPOCH_SECONDS[1]:
                return np.rint(numbers * (1e6 / per_second)).astype(TYPES["date"])
    return None


def of_series(values: pd.Series, kind: str | None = None) -> np.ndarray | None:
    """Return a data frame's column as dates or durations, or None if it holds anything else.

    Text counts only if it can be read in just one way.
    """
    if values.dtype.kind in "mM":
        values = values.dt.tz_convert(None) if getattr(values.dtype, "tz", None) else values
        return values.to_numpy(TYPES["date" if values.dtype.kind == "M" else "duration"])
    if kind and not values.count():
        return np.full(len(values), "NaT", TYPES[kind])
    if pd.api.types.is_numeric_dtype(values):
        return None
    text = _as_text(values)
    if (kind := kind or kind_of(text)) is None:
        return None
    found = readings(text, kind)
    orders: Sequence[str | None] = [None] if None in found else best_orders(found)
    if kind == "duration":  # a data frame's encoder keeps no order, so all rows must get the same
        orders = [HOURS]
    is_complete = np.isnat(found[orders[0]]).sum() == text.null_count
    return found[orders[0]] if is_complete and len(orders) == 1 else None


def times_of(frame: pd.DataFrame, values: pd.Series) -> np.ndarray | None:
    """Return the same as `of_series`, unless the column's text is known to be categories."""
    is_text = values.dtype.kind not in "mM"
    is_category = frame.attrs.get(TYPED) or isinstance(values.dtype, pd.CategoricalDtype)
    return None if is_text and is_category else of_series(values)


def holds_times(values: pd.Series) -> bool:
    """Return whether a column holds dates or durations, judged by its first values.

    >>> [holds_times(pd.Series([text])) for text in ("8/3/20 9:15", "Jan 5, 2021", "01-701-1015")]
    [True, True, False]
    """
    if pd.api.types.is_numeric_dtype(values) or values.dtype.kind in "mM":
        return bool(values.dtype.kind in "mM")
    return kind_of(_as_text(values.iloc[:100])) is not None


def is_zoned(frame: pd.DataFrame, name: str) -> bool:
    """Return whether a column's times were given with an offset from UTC."""
    if frame[name].dtype.kind not in "mM":
        return shows_offset(_as_text(frame[name].iloc[:1000]))
    return name in frame.attrs.get(ZONED, ()) or bool(getattr(frame[name].dtype, "tz", None))


def _as_text(values: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(values.astype("string"))]).cast(pa.string())


def _year_first(text: pa.ChunkedArray, order: str) -> pa.ChunkedArray:
    text = pc.replace_substring_regex(text, _THREE_NUMBERS, _AS_ISO[order])
    # Two digits are a year from 1969 to 2068, as in POSIX.
    text = pc.replace_substring_regex(text, r"^(69|[7-9]\d)-(\d)", r"19\1-\2")
    return pc.replace_substring_regex(text, r"^(\d\d)-(\d)", r"20\1-\2")


def _instants(text: pa.ChunkedArray) -> np.ndarray:
    for pattern, plain in (
        (r"(?i)^(\d\d?[- /]?[a-z]{3,9}[- /]?)(69|[7-9]\d)\b", r"\119\2"),
        (r"(?i)^(\d\d?[- /]?[a-z]{3,9}[- /]?)(\d\d)\b", r"\120\2"),
        (r"(?i)(\d{4}|[-/]\d\d?)(?::|, +)(\d\d?:\d\d)", r"\1 \2"),
        (r"(?i) ?(?:UTC|GMT) ?([-+])", r"\1"),  # dateutil would reverse the sign
        (r"(:\d\d)[.,](\d{1,6})\d*", r"\1.\2"),
    ):
        if matches(text, pattern).any():
            text = pc.replace_substring_regex(text, pattern, plain)
    cells, found = text.to_pandas(), np.full(len(text), "NaT", TYPES["date"])
    # Each way is slower than the last. pandas must not repair a wrong order by swapping numbers.
    is_possible = ~matches(text, _IMPOSSIBLE)
    for spelling in ("ISO8601", None, "mixed"):
        if (left := np.isnat(found) & is_possible).any():
            with warnings.catch_warnings(action="ignore"):
                parsed = pd.to_datetime(cells[left], format=spelling, utc=True, errors="coerce")
            found[left] = parsed.dt.tz_convert(None).to_numpy(TYPES["date"])
    return found


def _durations(text: pa.ChunkedArray, order: str) -> np.ndarray:
    is_clock = matches(text, r"(?i):\d\d.* ?[ap]m$")
    found = np.empty(len(text), TYPES["duration"])
    clocks = pc.replace_substring_regex(text.filter(is_clock), "^(.)", r"1970-01-01 \1")
    found[is_clock] = _instants(clocks) - np.datetime64(0, "us")
    text = text.filter(~is_clock)
    text = pc.if_else(matches(text, "^[Pp]"), pc.ascii_upper(text), pc.ascii_lower(text))
    for pattern, plain in (
        (r"^(-?)(\d+:\d\d\.\d+)$" if order == HOURS else r"^(-?)(\d+:[\d.]+)$", r"\10:\2"),
        (r"^([^:]*:\d\d)$", r"\1:00"),
        (r"(hr|min|sec)s", r"\1"),
        (r"(\d ?)d([^a]|$)", r"\1D\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, plain)
    found[~is_clock] = pd.to_timedelta(text.to_pandas(), errors="coerce").to_numpy(found.dtype)
    return found
