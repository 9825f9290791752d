"""From raw columns to a matrix of numbers, with every statistic taken from the rows given."""

import re
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from wasspac.config.source import MAX_CELLS, check_size
from wasspac.data.own.table import LARGEST
from wasspac.data.own.wording import case_twins, count, listing, quote
from wasspac.errors import UserError

_FORMAT = 1

_IDENTIFIER_NAME = re.compile(r"(?i:(.*[ _.-])?(id|index)|unnamed: 0)|.*[a-z](Id|ID)")
_IDENTIFIERS = "identifiers or free text"


@dataclass(frozen=True)
class _Column:
    """How one column is encoded: one-hot if it has categories, otherwise shifted and scaled."""

    name: str
    fill: float | str
    categories: list[str] | None = None
    mean: float = 0.0
    deviation: float = 1.0

    @property
    def width(self) -> int:
        return len(self.categories) if self.categories else 1

    def write(self, values: pd.Series, out: np.ndarray) -> None:
        if self.categories:
            codes = pd.Index(self.categories).get_indexer(_text(values).fillna(self.fill))
            seen = np.flatnonzero(codes >= 0)
            out[seen, codes[seen]] = 1
        else:
            numbers = _numbers(self.name, values)
            filled = np.where(np.isnan(numbers), float(self.fill), numbers)
            out[:, 0] = np.clip((filled - self.mean) / self.deviation, -LARGEST, LARGEST)


@dataclass(frozen=True)
class Encoder:
    """Fills missing values, standardises numbers and one-hot encodes categories.

    Make one with `fit` or `from_json`. `notes` say what was encoded, filled and dropped;
    `warnings` are about columns that the user may have meant otherwise.
    """

    _columns: list[_Column]
    max_cells: int
    notes: list[str]
    warnings: list[str]

    @classmethod
    def fit(cls, frame: pd.DataFrame, max_cells: int = MAX_CELLS, standardise: bool = True) -> Self:
        """Learn the encoding from exactly these rows.

        Missing numbers become the median and missing categories the most frequent one.
        Empty, constant, identifier and free-text columns are left out. With
        `standardise=False`, numbers keep their own scale.
        """
        columns: list[_Column] = []
        left_out: dict[str, list[str]] = defaultdict(list)
        gaps: dict[str, int] = {}
        for key, values in frame.items():
            name = str(key)
            if pd.api.types.is_numeric_dtype(values):
                fitted = _fit_numbers(name, _numbers(name, values), standardise)
            else:
                fitted = _fit_categories(name, _text(values))
            if isinstance(fitted, str):
                left_out[fitted].append(name)
                continue
            columns.append(fitted)
            if missing := int(values.isna().sum()):
                gaps[name] = missing
        dropped = {
            reason: f"Left out {count(len(names), 'column')} of {reason}: {listing(names)}."
            for reason, names in left_out.items()
        }
        if not columns:
            raise UserError(
                f"no feature is left to learn from in {count(len(frame), 'training row')}. "
                + " ".join([*dropped.values(), "Add rows, or columns that vary between them."])
            )
        warnings = [dropped.pop(_IDENTIFIERS)] if _IDENTIFIERS in dropped else []
        notes = [*_describe(columns, gaps, standardise), *dropped.values()]
        encoder = cls(columns, max_cells, notes, warnings + _case_warnings(columns))
        encoder._check_size(len(frame))
        return encoder

    @property
    def columns(self) -> list[str]:
        """The raw columns that `transform` needs."""
        return [column.name for column in self._columns]

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return sum(column.width for column in self._columns)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        """Encode each row on its own, as float32. A category not seen by `fit` gives zeros."""
        keys = {str(key): key for key in frame.columns}
        if absent := [name for name in self.columns if name not in keys]:
            raise UserError(f"the data lacks {listing(absent)}: add every column used in training.")
        self._check_size(len(frame))
        matrix = np.zeros((len(frame), self.width), dtype=np.float32)
        start = 0
        for column in self._columns:
            column.write(frame[keys[column.name]], matrix[:, start : start + column.width])
            start += column.width
        return matrix

    def to_json(self) -> dict[str, Any]:
        """The encoder as plain JSON values."""
        return {
            "format": _FORMAT,
            "columns": [asdict(column) for column in self._columns],
            "max_cells": self.max_cells,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """The encoder that `to_json` described."""
        if saved.get("format") != _FORMAT:
            raise UserError("this model's preprocessing is from another version: train it again.")
        columns = [_Column(**column) for column in saved["columns"]]
        return cls(columns, saved["max_cells"], saved["notes"], saved["warnings"])

    def _check_size(self, rows: int) -> None:
        widest = max(self._columns, key=lambda column: column.width)
        fix = f"Set ignore={quote(widest.name)} to leave out its {widest.width:,} categories"
        check_size("once encoded", rows, self.width, self.max_cells, fix * (widest.width > 1))


def _text(values: pd.Series) -> pd.Series:
    return values.astype("string")


def _numbers(name: str, values: pd.Series) -> np.ndarray:
    try:
        numbers: np.ndarray = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise UserError(
            f"column {quote(name)} held numbers in training: remove its text."
        ) from None
    if (np.abs(numbers) > LARGEST).any():
        raise UserError(f"column {quote(name)} has infinite values: replace or remove them.")
    return numbers


def _fit_numbers(name: str, numbers: np.ndarray, standardise: bool) -> _Column | str:
    """The column's encoding, or the reason to leave it out."""
    gaps = np.isnan(numbers)
    present = numbers[~gaps]
    if not present.size:
        return "missing values only"
    if present.min() == present.max():
        return "one constant value"
    if _is_serial(name, present):
        return _IDENTIFIERS
    fill = float(np.median(present))
    if not standardise:
        return _Column(name, fill)
    filled = np.where(gaps, fill, numbers)
    return _Column(name, fill, mean=float(filled.mean()), deviation=float(filled.std()) or 1.0)


def _is_serial(name: str, numbers: np.ndarray) -> bool:
    """Whole numbers that never repeat, either named as identifiers or too dense to be chance."""
    # n measurements spread over a range r would share about n² / 2r values.
    expected_repeats = numbers.size**2 / (2 * (np.ptp(numbers) + 1))
    return bool(
        (expected_repeats >= 20 or _IDENTIFIER_NAME.fullmatch(name))
        and (numbers == np.rint(numbers)).all()
        and pd.Index(numbers).is_unique
    )


def _fit_categories(name: str, text: pd.Series) -> _Column | str:
    """The column's encoding, or the reason to leave it out."""
    counts = text.value_counts().sort_index()
    distinct, rows = len(counts), int(counts.sum())
    if distinct < 2:
        return "one constant value" if distinct else "missing values only"
    never_repeats = distinct == rows and (rows >= 6 or _IDENTIFIER_NAME.fullmatch(name))
    sentences = counts.index.str.count(" ").to_numpy(dtype=float).mean() >= 4
    if never_repeats or (distinct > 20 and distinct > rows * (0.1 if sentences else 0.5)):
        return _IDENTIFIERS
    return _Column(name, str(counts.idxmax()), categories=counts.index.tolist())


def _describe(columns: list[_Column], gaps: dict[str, int], standardise: bool) -> list[str]:
    notes = []
    one_hot = [column for column in columns if column.categories]
    if numeric := len(columns) - len(one_hot):
        notes.append(
            f"{'Standardised' if standardise else 'Kept'} {count(numeric, 'numeric column')}."
        )
    if one_hot:
        notes.append(
            f"One-hot encoded {count(len(one_hot), 'column')} into "
            f"{sum(column.width for column in one_hot):,}: "
            f"{listing(column.name for column in one_hot)}."
        )
    if gaps:
        notes.append(
            f"Filled {count(sum(gaps.values()), 'missing value')} with the column's median or "
            f"most frequent category, in {listing(gaps)}."
        )
    return notes


def _case_warnings(columns: list[_Column]) -> list[str]:
    return [
        f"Column {quote(column.name)} has categories that differ only in letter case, "
        f"and are kept apart: {listing(twins)}."
        for column in columns
        if column.categories and (twins := case_twins(column.categories))
    ]
