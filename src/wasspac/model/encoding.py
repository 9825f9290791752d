"""How raw rows and labels become the numbers that a model computes with."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from wasspac.data.own import Encoder, Familiar, features_of, open_table
from wasspac.data.scaling import Matrix, without_column
from wasspac.errors import UserError, unknown
from wasspac.wording import warning

UNSEEN = -1
"""The code of a label that the model has no score for. Such a row always counts as an error."""


class Transformer(Protocol):
    def transform(self, rows: Any, /) -> Any:
        """Turn raw columns into numbers, each row on its own."""


class NewRows(NamedTuple):
    """Rows whose columns have been matched to the training file's."""

    frame: Any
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
        familiar: What tells that new rows are unlike the held-out ones.
    """

    encoder: Transformer | None
    width: int
    classes: np.ndarray
    schema: dict[str, Any] | None = None
    subject: str | None = None
    familiar: Familiar | None = None

    def read(self, rows: Any, copy: Sequence[str] = (), **options: Any) -> NewRows:
        """Read a file, a data frame or an array, with the training file's columns and rules."""
        if isinstance(rows, NewRows):
            return rows
        rows = _as_table(rows)
        if not (isinstance(self.encoder, Encoder) and self.schema):
            return self._as_given(rows, copy)
        if not isinstance(rows, str | pd.DataFrame):
            rows = pd.DataFrame(rows.toarray() if hasattr(rows, "toarray") else rows)
        if isinstance(rows, pd.DataFrame) and not len(rows):
            return NewRows(rows)
        table, source = open_table(rows, self.encoder, self.schema, **options)
        places = [table.find(name, "--copy") for name in copy]
        copied = tuple((table.names[place], table.as_written(place)) for place in places)
        frame, labels, notes = features_of(table, source, self.encoder, self.schema)
        return NewRows(frame, labels, tuple(notes), copied)

    def _as_given(self, rows: Any, copy: Sequence[str]) -> NewRows:
        """Take the rows of a model that was trained in Python. So pandas reads any file."""
        if isinstance(rows, str):
            try:
                rows = pd.read_csv(rows)
            except ValueError as error:
                raise UserError(
                    f"a model from certify() reads {rows} as pandas.read_csv does, which failed "
                    f"({error}): save it as plain CSV"
                ) from None
        if absent := [name for name in copy if name not in rows]:
            raise unknown("column", absent[0], map(str, rows))
        is_known = isinstance(self.encoder, Encoder) and isinstance(rows, pd.DataFrame)
        unseen = self.encoder.unseen(rows) if is_known else []  # type: ignore[union-attr]
        copied = tuple((name, np.asarray(rows[name])) for name in copy)
        return NewRows(
            without_column(rows, self.subject), None, tuple(map(warning, unseen)), copied
        )

    def numbers(self, x: Any) -> Matrix:
        rows = self.read(x).frame
        if not rows.shape[0]:
            return np.empty((0, self.width), np.float32)
        if isinstance(self.encoder, Encoder) and self.schema:
            return self.encoder.encode(rows)
        numbers = as_numbers(rows, self.encoder)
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


def _as_table(rows: Any) -> Any:
    """Return a path as text, one row or several as a data frame, and a list as an array."""
    if isinstance(rows, str | os.PathLike):
        return os.fspath(rows)
    if isinstance(rows, pd.Series):
        rows = rows.to_dict()
    if isinstance(rows, Mapping):
        return pd.DataFrame(rows if any(map(np.ndim, rows.values())) else [rows])
    if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
        return pd.DataFrame(rows)
    return rows if hasattr(rows, "shape") else np.asarray(rows)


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
