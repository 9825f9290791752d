"""Turn raw rows into the sample S of the theorems, and the rows set aside for preprocessing."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from wasspac.data import own
from wasspac.data.draws import Draws
from wasspac.data.own import SparseFrame, identifiers_of
from wasspac.data.scaling import take
from wasspac.data.splits import Division, divide
from wasspac.errors import UserError, warn
from wasspac.model.encoding import Encoding, Transformer, as_numbers


class Fittable(Protocol):
    def fit(self, rows: Any, /) -> Transformer: ...


class Coded(NamedTuple):
    """A subset of the rows, with their features and labels encoded."""

    x: np.ndarray
    y: np.ndarray
    """Each label's place among the classes of the rows set aside, or UNSEEN."""
    labels: np.ndarray


@dataclass(frozen=True)
class Sample:
    """The rows in each of their roles, as `wasspac.data.splits.Division` describes them.

    Attributes:
        classes: All the labels, some of which the rows set aside may lack.
        priors_use_aside: Whether the priors are trained on the rows set aside too.
    """

    encoding: Encoding
    draws: Draws
    division: Division
    classes: np.ndarray
    aside: Coded
    S: Coded
    others: Coded | None
    priors_use_aside: bool


def checked(x: Any, y: Any) -> tuple[Any, np.ndarray]:
    x, labels = x if hasattr(x, "shape") else np.asarray(x), np.asarray(y)
    if len(x.shape) < 2 or labels.shape != x.shape[:1]:
        raise UserError(
            f"x has shape {x.shape} and y {labels.shape}: give a table, and one label for each row"
        )
    if not len(labels):
        raise UserError("x has no rows: give a table, and one label for each row")
    if pd.isna(labels).any():
        raise UserError(f"row {pd.isna(labels).argmax()} has no label: remove such rows")
    return x.tocsr() if hasattr(x, "tocsr") else x, labels


def classes_of(labels: np.ndarray) -> np.ndarray:
    return pd.factorize(labels, sort=True)[1]


def sample_of(
    x: Any,
    y: Any,
    seed: int,
    encoder: Fittable | None = None,
    aside: float | None = None,
    draws: Draws | None = None,
    supervised: bool = False,
) -> Sample:
    """Divide the draws, and fit the encoder and the class list on the rows set aside.

    If the share `aside` is given, the priors are trained on the rows set aside too. A `supervised`
    encoder sees the labels of those rows. Without `draws`, every row is its own draw.
    """
    x, labels = checked(x, y)
    draws = draws or Draws.separate(len(labels))
    parts = divide(draws.codes, seed, aside, labels)
    first, known = parts.aside, labels[parts.aside]
    classes = classes_of(known)
    if len(classes) > max(2, 0.8 * len(first)):
        raise UserError(
            f"the {len(first)} rows set aside have {len(classes)} different labels: give classes "
            "rather than measurements, or more rows of each class"
        )
    if isinstance(x, pd.DataFrame):
        x = x.copy(deep=False)
        identifiers_of(x)
    if encoder is None and isinstance(x, pd.DataFrame | SparseFrame):
        encoder = own.Encoder
    fitted = None
    if encoder is not None:
        # Fit a copy, or a later call with the same encoder would alter a certified model.
        fresh: Any = deepcopy(encoder)
        fitted = fresh.fit(take(x, first), known) if supervised else fresh.fit(take(x, first))
    if isinstance(fitted, own.Encoder):
        for note in fitted.warnings:
            warn(note)
    aside_x = as_numbers(take(x, first), fitted)
    subject = draws.column_absent_from(x)
    used = fitted.columns if isinstance(fitted, own.Encoder) else None
    familiar = own.Familiar.of(x, first, parts.held_out, draws, used)
    encoding = Encoding(fitted, aside_x.shape[1], classes, subject=subject, familiar=familiar)

    def coded(rows: np.ndarray) -> Coded:
        return Coded(as_numbers(take(x, rows), fitted), encoding.codes(labels[rows]), labels[rows])

    return Sample(
        encoding=encoding,
        draws=draws,
        division=parts,
        classes=classes_of(labels),
        aside=Coded(aside_x, encoding.codes(known), known),
        S=coded(parts.rows),
        others=coded(parts.others) if len(parts.others) else None,
        priors_use_aside=aside is not None,
    )
