"""A dated table is tested on its latest rows, since its users will predict later ones."""

import re

import numpy as np
import pandas as pd

from wasspac.data.column_names import words_of
from wasspac.data.own import holds_times, times_of
from wasspac.errors import UserError, unknown

_BIRTH = re.compile(r"birth|\b(dob|born|bday)\b")


def find_time(columns: pd.DataFrame, asked: str | None) -> tuple[str, np.ndarray] | None:
    """Return the time column's name and values, or None if dates do not matter.

    It is the date by which the rows are sorted, or else the first that has no gaps. A date of birth
    is never taken. `asked` may name any column of dates or numbers, or be `none`.
    """
    if asked is not None:
        return None if asked.lower() == "none" else (asked, _named(columns, asked))
    dates = {}
    for name, values in columns.items():
        if holds_times(values) and not _BIRTH.search(words_of(str(name))):
            times = times_of(columns, values)
            if times is not None and times.dtype.kind == "M" and times.min() < times.max():
                dates[str(name)] = times  # a gap makes both ends NaT, and the comparison false
    in_order = (name for name, times in dates.items() if _is_sorted(pd.Index(times)))
    name = next(in_order, next(iter(dates), None))
    return None if name is None else (name, dates[name])


def _is_sorted(times: pd.Index) -> bool:
    return bool(times.is_monotonic_increasing or times.is_monotonic_decreasing)


def _named(columns: pd.DataFrame, name: str) -> np.ndarray:
    if name not in columns:
        raise unknown("time column", name, [*columns, "none"])
    values = columns[name]
    times = times_of(pd.DataFrame(), values)  # text may be dates here, as in an ignored column
    if times is None:
        times = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if (gaps := pd.isna(times)).any():
        raise UserError(
            f"time={name}: {gaps.sum():,} of its cells are not dates or numbers, the first in row "
            f"{gaps.argmax() + 1}. Fill them in, or name another column"
        )
    if times.min() == times.max():
        raise UserError(f"time={name} has one value only: name another column, or set time=none")
    return times
