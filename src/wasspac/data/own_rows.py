"""All the rows of a user's files, with the independent draws that they form."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from wasspac.config.preparation import Preparation
from wasspac.config.source import Source
from wasspac.data.draws import DRAWS_VERSION, NEW_ROW, Draws, DrawSummary
from wasspac.data.draws.find import find_draws
from wasspac.data.draws.time_column import find_time
from wasspac.data.own import Frame, echoes_of, load
from wasspac.data.scaling import without_column
from wasspac.data.splits import Split, split_dated_table, split_table
from wasspac.files import digest
from wasspac.wording import count, listing

FEW_DRAWS = 100
"""With fewer draws than this, a note tells the user how to define the draws differently."""
SEEN_DRAWS = "the test file's rows, which all share a draw with training rows"


@dataclass(frozen=True)
class OwnRows:
    """The training file's rows, followed by the test file's.

    Attributes:
        frame: The features, without the subject column.
        training_rows: How many of the rows come from the training file.
        schema: The training file's layout, as in `Loaded`.
        reading_notes: What was inferred and dropped while reading.
    """

    source: Source
    frame: Frame
    labels: np.ndarray
    draws: Draws
    training_rows: int
    schema: dict[str, Any]
    reading_notes: list[str]

    @classmethod
    def read(cls, source: Source, is_stream: bool = False) -> "OwnRows":
        """Read the files and find the draws.

        A stream's bounds hold for dependent rows, so its rows are never joined into draws. They
        are put in order of time.
        """
        loaded = load(source)
        (frame, labels), n = loaded.all_rows(), len(loaded.labels)
        draws = Draws.separate(len(labels))
        notes = loaded.notes
        if is_stream and isinstance(frame, pd.DataFrame):
            if dated := find_time(frame, loaded.ignored, source.time):
                order = np.argsort(dated[1], kind="stable")
                frame, labels = frame.iloc[order].reset_index(drop=True), labels[order]
                notes.append(f"{PurePath(source.path).name}: Learned in the order of {dated[0]!r}.")
        elif not (is_stream or source.independent):
            draws = find_draws(
                frame,
                labels,
                loaded.groups,
                time=source.time,
                is_regression=source.task == "regression",
                ignored=loaded.ignored,
                training_rows=n,
            )
        frame = without_column(frame, draws.column)
        notes += _echo_notes(source, frame.iloc[:n], labels[:n])
        return cls(source, frame, labels, draws, n, loaded.schema, notes)

    @property
    def label(self) -> str:
        return str(self.schema["names"][self.schema["label"]])

    @cached_property
    def shared_test_rows(self) -> np.ndarray:
        """For each row of the test file, whether it belongs to the draw of a training row."""
        training, test = np.split(self.draws.codes, [self.training_rows])
        return test <= training.max()  # draws are numbered in order of their first rows

    @property
    def has_new_test_rows(self) -> bool:
        return not (len(self.shared_test_rows) and self.shared_test_rows.all())

    @property
    def test_file(self) -> np.ndarray:
        """The test file's rows that are used: the rows of new draws or, if there are none, all."""
        rows = np.arange(self.training_rows, len(self.labels))
        return rows[~self.shared_test_rows] if self.has_new_test_rows else rows

    @property
    def covers(self) -> str:
        """The description of what an error on the test rows covers."""
        return self.draws.covers if self.has_new_test_rows else SEEN_DRAWS

    def split(self, how: Preparation, seed: int, shuffled: bool = False) -> Split:
        codes = self.draws.codes[: self.training_rows]
        if self.draws.time:
            return split_dated_table(codes, how)
        return split_table(codes, self.test_file, how, seed, shuffled)

    def summary(self) -> DrawSummary | None:
        """Return a summary of the draws, or None if they are the rows, and cover any new row."""
        draws = self.draws
        if not draws.joins_rows and draws.covers == NEW_ROW:
            return None
        name = digest([DRAWS_VERSION, draws.column, draws.codes.tolist()])[:8]
        sizes = np.bincount(draws.codes[: self.training_rows])
        return DrawSummary(
            self.covers, name, len(self.test_file), sizes, bool(draws.time), draws.joins_rows
        )

    def notes(self) -> list[str]:
        """Return notes on what counts as a draw, and on test rows that share a training draw."""
        notes = [
            f"{PurePath(self.source.path).name}: {self._describe_draws()} {self.draws.note}".strip()
        ]
        if shared := int(self.shared_test_rows.sum()):
            outcome = "They are left out of the test errors, and certify nothing."
            if not self.has_new_test_rows:
                outcome = "No other row is left, so they test the models, but certify nothing."
            notes.append(
                f"{PurePath(self.source.test or self.source.path).name}: {shared:,} of the "
                f"{count(len(self.shared_test_rows), 'test row')} are copies of training rows, or "
                f"share their subject or run. {outcome}"
            )
        return notes

    def _describe_draws(self) -> str:
        draws = self.draws
        if draws.doubt:
            return f"Models are tested on {draws.covers}."
        if not draws.joins_rows:
            return "Each row is taken as an independent draw."
        text = (
            f"A draw is {draws.description}, and every split keeps each of the "
            f"{count(draws.count, 'draw')} intact."
        )
        if draws.column:
            text += f" {draws.column!r} is not a feature."
        if draws.count < FEW_DRAWS and draws.inferred:
            text += (
                " So few draws give loose bounds: set groups=COLUMN to name the draws yourself, or "
                "independent=true if every row is independent."
            )
        return text


def _echo_notes(source: Source, frame: Frame, labels: np.ndarray) -> list[str]:
    """Warn of features that almost determine the label. Only the user knows if that is a leak."""
    if source.task == "regression":
        labels = np.searchsorted(np.quantile(labels, np.linspace(0.1, 0.9, 9)), labels)
    if not (echoes := echoes_of(frame, labels)):
        return []
    return [
        f"{PurePath(source.path).name}: warning: One column alone almost determines the label: "
        f"{listing(echoes)}. If it would not be known when predicting, or only follows the file's "
        "order, set ignore."
    ]
