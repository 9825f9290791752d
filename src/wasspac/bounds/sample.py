"""Turn raw rows into the sample S of the theorems, and the rows set aside for preprocessing."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from wasspac.bounds.margins import UNSEEN
from wasspac.bounds.risk import SAMPLE_LEAST, rows_aside
from wasspac.data import own
from wasspac.data.own.leaks import identifiers_of
from wasspac.data.own.sparse import SparseFrame
from wasspac.errors import UserError, warn


class Transformer(Protocol):
    def transform(self, rows: Any, /) -> Any:
        """Raw columns to numbers, each row on its own."""


class Fittable(Protocol):
    def fit(self, rows: Any, /) -> Transformer: ...


@dataclass(frozen=True)
class Schema:
    """How raw rows and labels become numbers."""

    encoder: Transformer | None
    width: int
    classes: np.ndarray

    def numbers(self, x: Any) -> np.ndarray:
        numbers = _numbers(x, self.encoder)
        if numbers.shape[1] != self.width:
            raise UserError(
                f"these rows have {numbers.shape[1]} columns and the model was trained on "
                f"{self.width}: give the same columns, in the same order"
            )
        return numbers

    def codes(self, y: Any) -> np.ndarray:
        """Each label's place in `classes`, or UNSEEN."""
        places = pd.Index(self.classes).get_indexer(np.asarray(y))
        return np.where(places < 0, UNSEEN, places)


@dataclass(frozen=True)
class Sample:
    schema: Schema
    aside_x: np.ndarray
    aside_y: np.ndarray
    rows: np.ndarray
    """Where each row of S stood in the input."""
    x: np.ndarray
    y: np.ndarray


def draw(x: Any, y: Any, seed: int, encoder: Fittable | None = None) -> Sample:
    """Shuffle, set 5% aside (at least 50 rows), and fit the encoder and the class list on those.

    If they are all of one class, more are set aside, up to the first row of another. That rule
    reads only the rows that it takes, so the rest are still independent draws.
    """
    x = x if hasattr(x, "shape") else np.asarray(x)
    labels = np.asarray(y)
    if len(x.shape) != 2 or labels.shape != x.shape[:1]:
        raise UserError(
            f"x has shape {x.shape} and y {labels.shape}: give a table, and one label for each row"
        )
    if pd.isna(labels).any():
        raise UserError(f"row {pd.isna(labels).argmax()} has no label: remove such rows")
    count = rows_aside(len(labels))
    order = np.random.default_rng(seed).permutation(len(labels))
    others = np.flatnonzero((labels[order] != labels[order[0]])[:-SAMPLE_LEAST])
    if not len(others):
        raise UserError(
            f"nearly every row has the label {labels[order[:1]].tolist()[0]!r}: a classifier "
            "needs two classes, so give more rows of the others"
        )
    count = max(count, int(others[0]) + 1)
    aside, rows = np.split(order, [count])

    classes = pd.factorize(labels[aside], sort=True)[1]
    if len(classes) > 0.8 * count:
        raise UserError(
            f"the {count} rows set aside have {len(classes)} different labels: give classes "
            "rather than measurements, or more rows of each class"
        )
    if isinstance(x, pd.DataFrame):
        identifiers_of(x := x.copy(deep=False))
    if encoder is None and isinstance(x, pd.DataFrame | SparseFrame):
        encoder = own.Encoder
    # A copy is fitted, or a later call with the same encoder would alter a certified model.
    fitted = None if encoder is None else deepcopy(encoder).fit(take(x, aside))
    for note in fitted.warnings if isinstance(fitted, own.Encoder) else ():
        warn(note)
    aside_x = _numbers(take(x, aside), fitted)
    schema = Schema(fitted, aside_x.shape[1], classes)
    aside_y, sample_y = schema.codes(labels[aside]), schema.codes(labels[rows])
    return Sample(schema, aside_x, aside_y, rows, schema.numbers(take(x, rows)), sample_y)


def take(x: Any, rows: np.ndarray) -> Any:
    return x.iloc[rows] if isinstance(x, pd.DataFrame) else x[rows]


def _numbers(x: Any, encoder: Transformer | None) -> np.ndarray:
    x = x if encoder is None else encoder.transform(x)
    try:
        numbers = np.asarray(x.toarray() if hasattr(x, "toarray") else x)
        if numbers.dtype != np.float32:
            numbers = numbers.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise UserError(
            f"x holds more than numbers ({error}): pass a data frame, or an encoder"
        ) from None
    if numbers.ndim != 2 or numbers.size == 0:
        raise UserError(f"x has shape {numbers.shape}: give a table with rows and columns")
    if not -1e30 < numbers.min() <= numbers.max() < 1e30:
        raise UserError(
            "x holds a value that is missing, infinite or beyond ±1e30: "
            "remove it, or pass a data frame, whose gaps are filled"
        )
    return numbers
