"""A trained model, which turns raw rows into predictions."""

import warnings
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from wasspac.data.scaling import projection_note, row_norms
from wasspac.errors import UserError
from wasspac.model.certificate import Certificate
from wasspac.model.encoding import Encoding
from wasspac.model.steps import Step, into_ball, through


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A model of raw rows: it encodes them, and passes the numbers through its steps.

    Attributes:
        certificate: Bounds on its error rate and on each class's recall, or None.
        sharpness: The factor on the scores in `predict_proba`.
        about: JSON values. `name` says what the model is, `fingerprint` which data it was trained
            on, and `remark` why it has no certificate. The default run's model also has its `test`
            results.
        model: The user's own fitted estimator or module, if this model wraps one.
    """

    encoding: Encoding
    steps: tuple[Step, ...]
    certificate: Certificate | None = None
    sharpness: float = 1.0
    about: dict[str, Any] = field(default_factory=dict)
    model: Any = None

    @property
    def is_regression(self) -> bool:
        return not len(self.encoding.classes)

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns.

        A file's labels are text. They are given as numbers or booleans where pandas reads them so.
        """
        return _as_values(self.encoding.classes) if self.encoding.schema else self.encoding.classes

    def scores(self, x: Any) -> np.ndarray:
        """Return a score for each row and class. A regression has one column, its prediction."""
        return through(self.steps, self.encoding.numbers(x))

    def predict(self, x: Any) -> np.ndarray:
        """Return each row's class or number. A data frame's columns may come in any order."""
        scores, note = self.scores_and_note(x, "x")
        if note:
            warnings.warn(note, stacklevel=2)
        return scores[:, 0] if self.is_regression else self.classes[scores.argmax(axis=1)]

    def scores_and_note(self, x: Any, source: str, first_row: int = 0) -> tuple[np.ndarray, str]:
        """Return `scores`, and a note on any rows of `source` that a regression projected."""
        numbers, first, note = self.encoding.numbers(x), self.steps[0], ""
        if self.is_regression and isinstance(first, partial) and first.func is into_ball:
            radius, projects = first.args
            if projects:
                note = projection_note(row_norms(numbers) / radius, source, first_row)
        return through(self.steps, numbers), note

    def predict_proba(self, x: Any) -> np.ndarray:
        """Return each row's probability of each of `classes`."""
        return self.probabilities(self.scores(x))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.is_regression:
            raise UserError("a regression predicts numbers, and has no probabilities of classes")
        return softmax(self.sharpness * scores.astype(float), axis=1)

    def error(self, x: Any, y: Any) -> float:
        """Return the error rate on these rows or, for a regression, the mean absolute error."""
        predicted, y = self.predict(x), np.asarray(y)
        if len(predicted) != len(y):
            raise UserError(f"x has {len(predicted)} rows and y {len(y)}: give one label per row")
        return float(np.mean(np.abs(predicted - y) if self.is_regression else predicted != y))


def _as_values(classes: np.ndarray) -> np.ndarray:
    """Return text labels as booleans or numbers, if that keeps every label's spelling.

    >>> [_as_values(np.array(c)).tolist() for c in (["1", "-2"], ["01", "1"], ["false", "true"])]
    [[1, -2], ['01', '1'], [False, True]]
    """
    if set(classes) == {"false", "true"}:
        return classes == "true"
    for kind in (int, float):
        try:
            values = classes.astype(kind)
        except (ValueError, OverflowError):
            continue
        if [str(value).removesuffix(".0") for value in values] == classes.tolist():
            return values
    return classes
