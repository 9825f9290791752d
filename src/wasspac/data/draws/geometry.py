"""Rows as points, so that the rules can ask whether two rows are unusually near each other."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from wasspac.data.own import holds_times

WIDE = 256
"""A table with more numeric columns than this is projected at random onto half as many."""
REFERENCE_PAIRS = 20_000
NEAR = 0.01
"""Two rows are near if no more than this share of unrelated pairs are as close."""
_CHUNK = 8192


class Points(NamedTuple):
    numbers: np.ndarray
    """The numeric columns, standardised. A missing value is NaN."""
    categories: np.ndarray
    """The other columns, each numbered in order of first appearance."""

    @classmethod
    def of(cls, table: Any) -> "Points":
        """Build the points from a data frame or a sparse matrix. Dates are left out."""
        if issparse(table):
            largest = np.ravel(abs(table).max(axis=0).toarray())
            projected = table @ _projection(np.where(largest > 0, largest, 1))
            return cls(_standardised(projected), np.empty((table.shape[0], 0), int))
        numeric = table.select_dtypes(["number", "bool"], exclude="timedelta")
        numbers = _standardised(numeric.to_numpy(float, na_value=np.nan))
        if numbers.shape[1] > WIDE:
            numbers = np.nan_to_num(numbers, copy=False) @ _projection(np.ones(numbers.shape[1]))
        others = table.drop(columns=numeric.columns).items()
        codes = [codes_of(values) for _, values in others if not holds_times(values)]
        return cls(numbers, np.array(codes, int).reshape(len(codes), len(table)).T)

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the squared distances between pairs of rows.

        Two different categories add 2, as two typical standardised numbers do.
        """
        found = np.empty(len(first))
        for start in range(0, len(first), _CHUNK):
            part = slice(start, start + _CHUNK)
            a, b = first[part], second[part]
            apart = np.nan_to_num(self.numbers[a]) - np.nan_to_num(self.numbers[b])
            differ = (self.categories[a] != self.categories[b]).sum(axis=1)
            found[part] = np.einsum("ij,ij->i", apart, apart) + 2 * differ
        return found


def codes_of(values: pd.Series) -> np.ndarray:
    """Number a column's values in order of first appearance. A missing value gets −1."""
    return pd.factorize(values.astype("string") if values.dtype == object else values)[0]


def _standardised(numbers: np.ndarray) -> np.ndarray:
    found = np.zeros(numbers.shape, np.float32, order="F")
    for place, column in enumerate(numbers.T):
        column = np.where(np.isfinite(column), column, np.nan)
        present = column[~np.isnan(column)]
        if len(present) and (deviation := present.std()) > 0:
            found[:, place] = (column - present.mean()) / deviation
    return np.ascontiguousarray(found)


def _projection(scales: np.ndarray) -> np.ndarray:
    """Return a random matrix that divides columns by `scales` and keeps distances on average."""
    width = WIDE // 2
    signs = np.random.default_rng(0).integers(2, size=(len(scales), width), dtype=np.int8) * 2 - 1
    return signs / (width**0.5 * scales[:, None]).astype(np.float32)


def could_name_rows(values: pd.Series) -> bool:
    """Return whether the values could be identifiers. Fractional numbers and dates cannot."""
    if pd.api.types.is_float_dtype(values):
        return not (values.iloc[:1000].dropna() % 1).any()
    return not holds_times(values)
