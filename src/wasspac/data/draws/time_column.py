"""A dated table is tested on its latest rows, since its users will predict later ones."""

import re

import numpy as np
import pandas as pd

from wasspac.data.column_names import words_of
from wasspac.data.own import holds_times, times_of
from wasspac.errors import UserError, unknown

_BIRTH = re.compile(r"birth|\b(dob|born|bday)\b")


def find_time(
    features: pd.DataFrame, ignored: pd.DataFrame | None, asked: str | None
) -> tuple[str, np.ndarray] | None:
    """Return the time column's name and values, or None if dates do not matter.

    It is the date by which the rows are sorted, or else the first that has no gaps. A date of birth
    is never taken. `asked` may name any column of dates or numbers, or be `none`.
    """
    frames = [features] if ignored is None else [features, ignored]
    columns = {str(name): (frame, values) for frame in frames for name, values in frame.items()}
    if asked is not None and asked.lower() == "none":
        return None
    if asked is not None:
        if asked not in columns:
            raise unknown("time column", asked, [*columns, "none"])
        return asked, _named(asked, *columns[asked])
    complete = {}
    for name, (frame, values) in columns.items():
        if holds_times(values) and not _BIRTH.search(words_of(name)):
            dates = pd.Series(times_of(frame, values))
            if dates.dtype.kind != "M" or dates.nunique() < 2 or dates.count() < len(dates) / 2:
                continue
            filled = dates.ffill().bfill()  # in a sorted file, a row's place gives its date
            if filled.is_monotonic_increasing or filled.is_monotonic_decreasing:
                return name, filled.to_numpy()
            if not dates.hasnans:
                complete[name] = dates.to_numpy()
    return next(iter(complete.items()), None)


def _named(name: str, frame: pd.DataFrame, values: pd.Series) -> np.ndarray:
    if (times := times_of(frame, values)) is None:
        times = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if (gaps := pd.isna(times)).any():
        raise UserError(
            f"time={name}: {gaps.sum():,} of its cells are not dates or numbers, the first in row "
            f"{gaps.argmax() + 1}. Fill them in, or name another column"
        )
    if times.min() == times.max():
        raise UserError(f"time={name} has one value only: name another column, or set time=none")
    return times
