"""Find columns that leak a row's label: identifiers, and near copies of the label."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from wasspac.data.own import _dates
from wasspac.data.own._sparse_frame import SparseFrame

_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?(id|index))|.*[a-z](Id|ID)")
_ROW_NUMBERS = re.compile(
    r"unnamed: 0(\.\d+)?|level_0|row[ ._]?(names?|number|num|no)|\.\.\.1", re.I
)
_NUMBERED = re.compile(r"(?i)(.*[ _.-])?(no|nr|num|number|key|code|#)\.?")
_QUANTITY = re.compile(
    r"(?i)(.*[ _.-])?(year|yr|month|week|day|hour|minute|second|time|age|dose|temp(erature)?|"
    r"depth|distance|height|length|size|weight|price|income|score)s?([ _.(\[-].*)?"
)
_COMPARED_ROWS = 5_000


def identifiers_of(frame: pd.DataFrame, index: Collection[str] = ()) -> list[str]:
    """Return the names of the columns that hold identifiers, row numbers or free text.

    `index` names the columns that are known to label rows. The result is cached in `frame.attrs`,
    which pandas passes on to any selection of the frame's rows: row numbers are obvious in the full
    file, but look like measurements in a sample of it.
    """
    if "identifiers" not in frame.attrs:
        frame.attrs["identifiers"] = [
            str(name)
            for position, (name, values) in enumerate(frame.items())
            if _identifies(str(name), values, name in index, position == 0)
            and _dates.times_of(frame, values) is None
        ]
    present = {*map(str, frame.columns)}  # a selection of columns inherits the list too
    return [name for name in frame.attrs["identifiers"] if name in present]


def _identifies(name: str, values: pd.Series, is_index: bool, is_first: bool) -> bool:
    is_index = is_index or bool(_ROW_NUMBERS.fullmatch(name))
    is_named = is_index or bool(_IDENTIFIER.fullmatch(name))
    if values.dtype.kind in "mM":
        return False
    if not pd.api.types.is_numeric_dtype(values):
        distinct, rows = pd.Index(values.dropna().astype("string").unique()), values.count()
        if len(distinct) == rows:
            return rows >= 6 or (is_named and rows > 1)
        sentences = distinct.str.count(" ").to_numpy(dtype=float).mean() >= 4
        return len(distinct) > max(20, rows * (0.1 if sentences else 0.5))
    if (values.iloc[:100].to_numpy(dtype=float, na_value=0) % 1).any():
        return False
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < 2 or (numbers != np.rint(numbers)).any() or not np.ptp(numbers):
        return False
    if is_index or len(numbers) > np.ptp(numbers) + 1 or not values.is_unique:
        return is_index
    if is_named or _QUANTITY.fullmatch(name):
        return is_named
    # n measurements spread over a range r would share about n² / 2r values.
    too_dense = len(numbers) ** 2 / (2 * (np.ptp(numbers) + 1)) >= 20
    # A table may be sorted by a measurement too, but that seldom rises in small steps from 1.
    rises = is_first and len(numbers) >= 20 and values.is_monotonic_increasing
    counts = numbers[0] <= 10 or np.median(np.diff(numbers)) == 1
    counts_rows = counts and np.ptp(numbers) <= 10 * len(numbers)
    return bool(too_dense or (rises and (counts_rows or _NUMBERED.fullmatch(name))))


def echoes_of(frame: pd.DataFrame | SparseFrame, labels: np.ndarray) -> list[str]:
    """Return the names of the columns that each almost determine the label."""
    rows = np.random.default_rng(0).permutation(len(labels))[:_COMPARED_ROWS]
    y = pd.factorize(labels[rows])[0]
    # A column that copies the label is nonzero in most rows outside the commonest class.
    least = (len(y) - np.bincount(y).max()) / 2
    if isinstance(frame, SparseFrame):
        matrix = frame.matrix[rows].tocsc()
        frequent = np.flatnonzero(np.diff(matrix.indptr) > least)[:2_000]
        names = np.take(frame.columns, frequent)
        sample = pd.DataFrame(matrix[:, frequent].toarray(), columns=names)
    else:
        sample = frame.drop(columns=identifiers_of(frame)).iloc[rows].copy()
        sample = sample.loc[:, (sample != 0).sum() > least]
    return [str(name) for name, values in sample.items() if _determines(values, y)]


def _determines(values: pd.Series, y: np.ndarray) -> bool:
    """Return whether the column almost determines y.

    It does if rows that are adjacent in its sorted order differ in class at most a twentieth as
    often as they would by chance.
    """
    codes = pd.factorize(values, sort=True)[0]
    order, shares = np.argsort(codes, kind="stable"), np.bincount(y) / len(y)
    differ, ties = np.diff(y[order]) != 0, np.diff(codes[order]) == 0
    is_ordered = pd.api.types.is_numeric_dtype(values) or values.dtype.kind in "mM"
    if is_ordered and ties.mean() < 0.5:
        changes, pairs = differ.sum() - (len(shares) - 1), len(differ) - (len(shares) - 1)
    else:
        changes, pairs = differ[ties].sum(), ties.sum()
    by_chance = pairs * (1 - shares @ shares)
    return bool(by_chance >= 10 and 2 * pairs > len(y) and changes <= by_chance / 20)
