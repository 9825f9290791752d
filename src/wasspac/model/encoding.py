"""How raw rows and labels become the numbers that a model computes with."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from wasspac.data.own._encoder import Encoder, Frame
from wasspac.data.own._loading import features_of, open_table
from wasspac.data.scaling import Matrix, without_column
from wasspac.errors import UserError

UNSEEN = -1
"""The code of a label that the model has no score for. Such a row always counts as an error."""


class Transformer(Protocol):
    def transform(self, rows: Any, /) -> Any:
        """Turn raw columns into numbers, each row on its own."""


class NewRows(NamedTuple):
    """Rows whose columns have been matched to the training file's."""

    frame: Frame
    labels: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    copied: tuple[tuple[str, np.ndarray], ...] = ()
    """The name and the unchanged cells of each column that is to be copied to the output."""


@dataclass(frozen=True)
class Encoding:
    """A model's view of raw rows.

    Attributes:
        encoder: Turns raw columns into numbers. It is None if they are numbers already.
        width: The number of encoded columns.
        classes: The labels, in the order of the model's scores. A regression has none.
        schema: The layout of the training file, if the rows came from one.
        subject: A column that named the subjects in training, and is not a feature.
    """

    encoder: Transformer | None
    width: int
    classes: np.ndarray
    schema: dict[str, Any] | None = None
    subject: str | None = None

    def read(self, rows: Any, copy: Sequence[str] = (), **options: Any) -> NewRows:
        """Read a file, a data frame or an array, with the training file's columns and rules."""
        assert isinstance(self.encoder, Encoder) and self.schema
        if isinstance(rows, str | os.PathLike):
            rows = os.fspath(rows)
        elif not isinstance(rows, pd.DataFrame):
            rows = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        table, source = open_table(rows, self.encoder, self.schema, **options)
        places = [table.find(name, "--copy") for name in copy]
        copied = tuple((table.names[place], table.as_written(place)) for place in places)
        frame, labels, notes = features_of(table, source, self.encoder, self.schema)
        return NewRows(frame, labels, tuple(notes), copied)

    def numbers(self, x: Any) -> Matrix:
        if isinstance(self.encoder, Encoder) and self.schema:
            return self.encoder.encode((x if isinstance(x, NewRows) else self.read(x)).frame)
        numbers = as_numbers(without_column(x, self.subject), self.encoder)
        if numbers.shape[1] != self.width:
            raise UserError(
                f"these rows have {numbers.shape[1]} columns and the model was trained on "
                f"{self.width}: give the same columns, in the same order"
            )
        return numbers

    def codes(self, y: Any) -> np.ndarray:
        """Return each label's index in `classes`, or UNSEEN."""
        places = pd.Index(self.classes).get_indexer(np.asarray(y))
        return np.where(places < 0, UNSEEN, places)


def as_numbers(x: Any, encoder: Transformer | None) -> np.ndarray:
    """Return the rows as a dense table of finite numbers."""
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
