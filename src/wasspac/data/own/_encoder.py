"""Encode raw columns as a matrix of numbers, with every statistic taken from the rows given."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from wasspac.config.source import MAX_CELLS, check_size, is_mostly_zeros
from wasspac.data.own import _calendar, _dates
from wasspac.data.own._leaks import identifiers_of
from wasspac.data.own._raw_table import LARGEST
from wasspac.data.own._sparse_frame import SparseFrame
from wasspac.data.scaling import Matrix
from wasspac.errors import UserError
from wasspac.wording import case_twins, count, listing, quote

Frame: TypeAlias = pd.DataFrame | SparseFrame

_FORMAT = 3
GAP = ""
"""The category of a missing value."""
_IDENTIFIERS, _CONSTANT = "identifiers or free text", "one constant value"


@dataclass(frozen=True)
class _Column:
    """The encoding of one column: one-hot if it has categories, otherwise shifted and scaled.

    A column of dates or durations has several of these, one for each `part` of `_calendar`.
    A date's trend is kept within its `limits`, the ends of its training range.
    """

    name: str
    fill: float | str
    categories: list[str] | None = None
    mean: float = 0.0
    deviation: float = 1.0
    part: str | None = None
    limits: list[float] | None = None

    @property
    def width(self) -> int:
        return len(self.categories) if self.categories else 1

    def codes(self, values: pd.Series) -> np.ndarray:
        """Return each row's index among the categories, or −1 for an unknown category."""
        places = {_composed(category): i for i, category in enumerate(self.categories or ())}
        text = _text(values).fillna(_composed(str(self.fill)))
        return np.asarray(text.map(places).fillna(-1), np.int64)

    def entries(self, values: pd.Series) -> tuple[np.ndarray | int, np.ndarray]:
        """Return the offset and the value of the one entry in each row that can be nonzero."""
        if self.categories:
            codes = self.codes(values)
            return np.maximum(codes, 0), codes >= 0
        numbers = _numbers(self.name, values, self.part)
        filled = np.where(np.isnan(numbers), float(self.fill), numbers)
        if self.limits:
            filled = filled.clip(min(self.limits), max(self.limits))
        return 0, np.clip((filled - self.mean) / self.deviation, -LARGEST, LARGEST)


@dataclass(frozen=True)
class Encoder:
    """Fills missing values, standardises numbers and dates, and one-hot encodes categories.

    Make an encoder with `fit` or `from_json`. `notes` say what was encoded, filled and dropped;
    `warnings` are about columns that the user may have meant otherwise.
    """

    _columns: list[_Column]
    max_cells: int
    notes: list[str]
    warnings: list[str]

    @classmethod
    def fit(
        cls,
        frame: Frame,
        max_cells: int = MAX_CELLS,
        standardise: bool = True,
        dense: bool = True,
    ) -> Self:
        """Learn the encoding from exactly these rows.

        Missing numbers become the median, and a missing category is a category of its own.
        Empty, constant, identifier and free-text columns are left out. With
        `standardise=False`, numbers keep their own scale. With `dense=False` the encoder is for
        `encode` alone, so the limit does not count its zeros.
        """
        columns: list[_Column] = []
        left_out: dict[str, list[str]] = defaultdict(list)
        fit = _fit_sparse if isinstance(frame, SparseFrame) else _fit_dense
        for name, fitted in zip(map(str, frame.columns), fit(frame, standardise), strict=True):
            if isinstance(fitted, str):
                left_out[fitted].append(name)
            else:
                columns += fitted if isinstance(fitted, list) else [fitted]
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
        notes = [*_describe(columns, frame, standardise), *dropped.values()]
        encoder = cls(columns, max_cells, notes, warnings + _case_warnings(columns))
        if dense:
            encoder.check_size(len(frame))
        return encoder

    def __repr__(self) -> str:
        return f"<Encoder of {count(len(self.columns), 'column')} into {self.width:,} numbers>"

    @property
    def columns(self) -> list[str]:
        """The raw columns that `transform` needs."""
        return list(dict.fromkeys(column.name for column in self._columns))

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return sum(column.width for column in self._columns)

    @property
    def owners(self) -> np.ndarray:
        """For each encoded column, the place in `columns` of the raw column that it comes from."""
        places = {name: place for place, name in enumerate(self.columns)}
        return np.repeat([places[c.name] for c in self._columns], [c.width for c in self._columns])

    def transform(self, frame: Frame) -> np.ndarray:
        """Encode each row on its own, as float32. A category not seen by `fit` gives zeros."""
        self.check_size(len(frame))
        if isinstance(frame, SparseFrame):
            return np.asarray(self._scale(frame).toarray())
        matrix, rows = np.zeros((len(frame), self.width), np.float32), np.arange(len(frame))
        for places, values in self._entries(frame):
            matrix[rows, places] = values
        return matrix

    def encode(self, frame: Frame) -> Matrix:
        """Encode the rows as `transform` does, but as a sparse matrix if that saves much memory."""
        if isinstance(frame, SparseFrame):
            return self._scale(frame)
        shape, filled = (len(frame), self.width), len(self._columns)
        cells = len(frame) * self.width
        if cells <= self.max_cells and not is_mostly_zeros(cells, len(frame) * filled):
            return self.transform(frame)
        indices, data = (np.empty((len(frame), filled), kind) for kind in (np.int32, np.float32))
        for i, entries in enumerate(self._entries(frame)):
            indices[:, i], data[:, i] = entries
        return csr_array((data.ravel(), indices.ravel(), np.arange(len(frame) + 1) * filled), shape)

    def gaps(self, frame: Frame) -> int:
        """Return the number of missing cells that encoding fills in."""
        if isinstance(frame, SparseFrame):
            return 0
        return int((len(frame) - frame.count().iloc[list({*self._positions(frame)})]).sum())

    def unseen(self, frame: Frame) -> list[str]:
        """Return a warning for each column with categories that `fit` did not see."""
        if isinstance(frame, SparseFrame):
            return []
        return [
            f"Column {quote(column.name)} has categories not seen in training in "
            f"{count(len(new), 'row')}, which are encoded as zeros: {listing(new.unique(), 5)}."
            for column, values in self._pairs(frame)
            if column.categories and len(new := values[column.codes(values) < 0].dropna())
        ]

    def _positions(self, frame: Frame) -> list[int]:
        places = {str(key): position for position, key in enumerate(frame.columns)}
        if absent := [name for name in self.columns if name not in places]:
            raise UserError(f"the data lacks {listing(absent)}: add every column used in training.")
        return [places[column.name] for column in self._columns]

    def _pairs(self, frame: pd.DataFrame) -> Iterator[tuple[_Column, pd.Series]]:
        return zip(self._columns, (frame.iloc[:, i] for i in self._positions(frame)), strict=True)

    def _entries(self, frame: pd.DataFrame) -> Iterator[tuple[np.ndarray | int, np.ndarray]]:
        start = 0
        for column, values in self._pairs(frame):
            places, numbers = column.entries(values)
            yield start + places, numbers
            start += column.width

    def _scale(self, frame: SparseFrame) -> csr_array:
        matrix = frame.matrix[:, self._positions(frame)]
        matrix.data /= np.array([column.deviation for column in self._columns])[matrix.indices]
        matrix.data = matrix.data.clip(-LARGEST, LARGEST).astype(np.float32)
        matrix.sort_indices()
        return matrix

    def to_json(self) -> dict[str, Any]:
        """Return the encoder as plain JSON values."""
        return {
            "format": _FORMAT,
            "columns": [asdict(column) for column in self._columns],
            "max_cells": self.max_cells,
            "notes": list(self.notes),
            "warnings": list(self.warnings),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        """Rebuild an encoder from the output of `to_json`."""
        if saved.get("format") not in range(1, _FORMAT + 1):
            raise UserError("this model's preprocessing is from another version: train it again.")
        columns = [_Column(**column) for column in saved["columns"]]
        return cls(columns, saved["max_cells"], saved["notes"], saved["warnings"])

    def check_size(self, rows: int) -> None:
        """Raise an error if this many encoded rows are too large for a dense matrix."""
        widest = max(self._columns, key=lambda column: column.width)
        fix = ""
        if widest.width > 1:
            fix = f"Set ignore={quote(widest.name)} to leave out its {widest.width:,} categories"
        check_size("once encoded", rows, self.width, self.max_cells, fix)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _text(values: pd.Series) -> pd.Series:
    return values.astype("string").str.normalize("NFC")


def _numbers(name: str, values: pd.Series, part: str | None = None) -> np.ndarray:
    if part:
        kind = _calendar.kind_of_part(part)
        if (times := _dates.of_series(values, kind)) is None or times.dtype != _dates.TYPES[kind]:
            raise UserError(
                f"column {quote(name)} held {kind}s in training: convert it with pandas first."
            )
        return _calendar.numbers_of(times, part)
    try:
        numbers: np.ndarray = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise UserError(
            f"column {quote(name)} held numbers in training: remove its text."
        ) from None
    if (np.abs(numbers) > LARGEST).any():
        raise UserError(f"column {quote(name)} has infinite values: replace or remove them.")
    return numbers


def _fit_dense(frame: Any, standardise: bool) -> Iterator[_Column | list[_Column] | str]:
    """Yield each column's encoding, or the reason to leave the column out."""
    identifiers = set(identifiers_of(frame.copy(deep=False)))
    for (key, values), present in zip(frame.items(), frame.count(), strict=True):
        name = str(key)
        if name in identifiers:
            yield _IDENTIFIERS
        elif not present:
            yield "missing values only"
        elif pd.api.types.is_numeric_dtype(values):
            yield _fit_numbers(name, _numbers(name, values), standardise)
        elif (times := _dates.times_of(frame, values)) is not None:
            yield _fit_times(name, times, standardise)
        elif len(categories := sorted(_text(values).fillna(GAP).unique())) > 1:
            yield _Column(name, GAP, categories)
        else:
            yield _CONSTANT


def _fit_numbers(name: str, numbers: np.ndarray, standardise: bool) -> _Column | str:
    present = numbers[~np.isnan(numbers)]
    if present.min() == present.max():
        return _CONSTANT
    fill = float(np.median(present))
    if not standardise:
        return _Column(name, fill)
    filled = np.where(np.isnan(numbers), fill, numbers)
    return _Column(name, fill, mean=float(filled.mean()), deviation=float(filled.std()) or 1.0)


def _fit_times(name: str, times: np.ndarray, standardise: bool) -> list[_Column] | str:
    columns = []
    for part in _calendar.parts_of(times):
        numbers = _calendar.numbers_of(times, part)
        if not _calendar.is_trend(part):
            # A short stretch of a cycle varies little, so its own deviation would magnify the rest.
            scale = 0.5**0.5 if standardise else 1.0
            columns.append(_Column(name, float(np.nanmedian(numbers)), deviation=scale, part=part))
        elif isinstance(trend := _fit_numbers(name, numbers, standardise), str):
            return trend
        else:
            limits = [float(np.nanmin(numbers)), float(np.nanmax(numbers))]
            is_date = _calendar.kind_of_part(part) == "date"
            columns.append(replace(trend, part=part, limits=limits if is_date else None))
    return columns


def _fit_sparse(frame: Any, standardise: bool) -> Iterator[_Column | str]:
    """Yield encodings that divide by the largest magnitude. Centring would fill in the zeros."""
    ends = (np.ravel(end(axis=0).toarray()) for end in (frame.matrix.min, frame.matrix.max))
    for name, low, high in zip(frame.columns, *ends, strict=True):
        scale = float(max(-low, high)) if standardise else 1.0
        yield _Column(name, 0.0, deviation=scale) if low < high else _CONSTANT


def _describe(columns: list[_Column], frame: Frame, standardise: bool) -> list[str]:
    if isinstance(frame, SparseFrame):
        return [f"Kept {count(len(columns), 'numeric column')} sparse, so none is centred."]
    notes = []
    one_hot = [column for column in columns if column.categories]
    parts = [column.name for column in columns if column.part]
    if numeric := len(columns) - len(one_hot) - len(parts):
        notes.append(
            f"{'Standardised' if standardise else 'Kept'} {count(numeric, 'numeric column')}."
        )
    if times := dict.fromkeys(parts):
        notes.append(
            f"Turned {count(len(times), 'column')} of dates or durations into "
            f"{count(len(parts), 'number')}: {listing(times)}."
        )
    if one_hot:
        notes.append(
            f"One-hot encoded {count(len(one_hot), 'column')} into "
            f"{sum(column.width for column in one_hot):,}: "
            f"{listing(column.name for column in one_hot)}."
        )
    kept = {column.name for column in columns}
    if gaps := {name: n for name, n in frame.isna().sum().items() if n and str(name) in kept}:
        notes.append(
            f"Filled {count(sum(gaps.values()), 'missing value')} with the column's median, or "
            f"as a category of their own, in {listing(gaps)}."
        )
    return notes


def _case_warnings(columns: list[_Column]) -> list[str]:
    return [
        f"Column {quote(column.name)} has categories that differ only in letter case, "
        f"and are kept apart: {listing(twins)}."
        for column in columns
        if column.categories and (twins := case_twins(column.categories))
    ]
