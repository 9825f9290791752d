"""Turn raw rows into the sample S of the theorems, and the rows set aside for preprocessing."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from wasspac.bounds.margins import UNSEEN
from wasspac.bounds.risk import ASIDE_LEAST, ASIDE_SHARE, SAMPLE_LEAST, rows_aside
from wasspac.data import own
from wasspac.data.own.leaks import identifiers_of
from wasspac.data.own.sparse import SparseFrame
from wasspac.data.prepare import row_digests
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


class Division(NamedTuple):
    """Row numbers."""

    aside: np.ndarray
    rows: np.ndarray
    """The sample S, in its order. Of a group, it has one row, at random."""
    others: np.ndarray
    """The other rows of those groups. They may teach a prior, and certify nothing."""
    leaders: np.ndarray
    """For each of those, the place in S of its group's row."""


@dataclass(frozen=True)
class Sample:
    schema: Schema
    aside_x: np.ndarray
    aside_y: np.ndarray
    rows: np.ndarray
    """Where each row of S stood in the input."""
    x: np.ndarray
    y: np.ndarray
    teaches: bool = False
    """Whether the priors learn from the rows set aside."""
    others: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
    """With groups, the numbers, codes and leaders of the rows that `Division.others` names."""


def checked(x: Any, y: Any) -> tuple[Any, np.ndarray]:
    x, labels = x if hasattr(x, "shape") else np.asarray(x), np.asarray(y)
    if len(x.shape) < 2 or labels.shape != x.shape[:1]:
        raise UserError(
            f"x has shape {x.shape} and y {labels.shape}: give a table, and one label for each row"
        )
    if pd.isna(labels).any():
        raise UserError(f"row {pd.isna(labels).argmax()} has no label: remove such rows")
    return x.tocsr() if hasattr(x, "tocsr") else x, labels


def divide(labels: np.ndarray, seed: int, share: float | None, groups: Any = None) -> Division:
    """Shuffle, and set a share aside: by default 5%, and at least 50 rows.

    If they are all of one class, more are set aside, up to the first row of another. That rule
    reads only the rows that it takes, so the rest are still independent draws. With `groups`, it is
    whole groups that are shuffled and set aside.
    """
    if share is not None and not 0 < share < 1:
        raise UserError(f"aside is {share}: give a share between 0 and 1, such as 0.6")
    random, n = np.random.default_rng(seed), len(labels)
    order, starts = random.permutation(n), np.arange(n)
    if groups is None:
        count = rows_aside(n, share or ASIDE_SHARE)
    else:
        codes = pd.factorize(np.ravel(groups))[0]
        if len(codes) != n or (codes < 0).any():
            raise UserError(f"groups must name a group for each of the {n} rows")
        places = random.permutation(codes.max() + 1)[codes]
        order = order[np.argsort(places[order], kind="stable")]
        starts = np.flatnonzero(np.diff(places[order], prepend=-1))
        by_share = min(int((share or ASIDE_SHARE) * len(starts)), len(starts) - SAMPLE_LEAST)
        count = max(by_share, int(np.searchsorted(starts, ASIDE_LEAST)))
        if len(starts) < count + SAMPLE_LEAST:
            raise UserError(
                f"there are {len(starts)} groups, too few to certify: {SAMPLE_LEAST} must be left "
                f"once {ASIDE_LEAST} rows are set aside"
            )
    unlike = np.flatnonzero((labels[order] != labels[order[0]])[: starts[-SAMPLE_LEAST]])
    if not len(unlike):
        raise UserError(
            f"nearly every row has the label {labels[order[:1]].tolist()[0]!r}: a classifier "
            "needs two classes, so give more rows of the others"
        )
    starts = starts[max(count, int(np.searchsorted(starts, unlike[0], "right"))) :]
    rest = np.setdiff1d(np.arange(starts[0], n), starts)
    leaders = np.searchsorted(starts, rest) - 1
    return Division(order[: starts[0]], order[starts], order[rest], leaders)


def draw(
    x: Any,
    y: Any,
    seed: int,
    encoder: Fittable | None = None,
    aside: float | None = None,
    groups: Any = None,
    supervised: bool = False,
) -> Sample:
    """Divide the rows, and fit the encoder and the class list on those set aside.

    Given a share `aside`, the priors learn from them too. A `supervised` encoder sees their labels.
    """
    x, labels = checked(x, y)
    parts = divide(labels, seed, aside, groups)
    first, known = parts.aside, labels[parts.aside]
    classes = pd.factorize(known, sort=True)[1]
    if len(classes) > 0.8 * len(first):
        raise UserError(
            f"the {len(first)} rows set aside have {len(classes)} different labels: give classes "
            "rather than measurements, or more rows of each class"
        )
    if isinstance(x, pd.DataFrame):
        identifiers_of(x := x.copy(deep=False))
    if encoder is None and isinstance(x, pd.DataFrame | SparseFrame):
        encoder = own.Encoder
    fitted = None
    if encoder is not None:  # a copy, or a later call with it would alter a certified model
        fitted = deepcopy(encoder).fit(take(x, first), *[known] * supervised)
    for note in fitted.warnings if isinstance(fitted, own.Encoder) else ():
        warn(note)
    aside_x = _numbers(take(x, first), fitted)
    schema = Schema(fitted, aside_x.shape[1], classes)

    def coded(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return schema.numbers(take(x, rows)), schema.codes(labels[rows])

    others = (*coded(parts.others), parts.leaders) if len(parts.others) else None
    teaches = aside is not None
    return Sample(
        schema, aside_x, schema.codes(known), parts.rows, *coded(parts.rows), teaches, others
    )


def copies_among(x: Any, y: np.ndarray) -> str:
    """A warning, if one row in a hundred or more repeats another. Identifiers do not count."""
    codes = pd.factorize(y)[0]
    if isinstance(x, pd.DataFrame):
        columns = x.drop(columns=identifiers_of(x.copy(deep=False)), errors="ignore")
        copies = (
            pd.concat([columns.reset_index(drop=True), pd.Series(codes)], axis=1).duplicated().sum()
        )
    else:
        matrix = x.matrix if isinstance(x, SparseFrame) else x
        matrix = matrix if hasattr(matrix, "indptr") else np.asarray(matrix)
        copies = len(y) - len(np.unique(row_digests(matrix, codes)))
    if 100 * copies < len(y):
        return ""
    return (
        f"{copies:,} of the {len(y):,} rows ({copies / len(y):.0%}) are exact duplicates. "
        "Independent draws of a few categories repeat too, but if these are copies, the "
        "certificates are false: remove them, or name what they share in groups."
    )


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
    numbers = numbers.reshape(len(numbers), -1) if numbers.ndim > 2 else numbers
    if numbers.ndim != 2 or numbers.size == 0:
        raise UserError(f"x has shape {numbers.shape}: give a table with rows and columns")
    if not -1e30 < numbers.min() <= numbers.max() < 1e30:
        raise UserError(
            "x holds a value that is missing, infinite or beyond ±1e30: "
            "remove it, or pass a data frame, whose gaps are filled"
        )
    return numbers
