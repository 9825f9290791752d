"""A trained model, which turns raw rows into predictions."""

import os
import warnings
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy.special import softmax

from wasspac.data.scaling import Matrix, projection_note, row_norms
from wasspac.errors import UserError
from wasspac.model import archive
from wasspac.model.certificate import Certificate
from wasspac.model.encoding import Encoding, NewRows
from wasspac.model.steps import Step, into_ball, through
from wasspac.wording import quote, warning


class Applied(NamedTuple):
    """A model's scores on some rows, and what the user should know of them."""

    scores: np.ndarray
    notes: list[str]
    unfamiliar: str
    """A sentence on how the rows are unlike the held-out ones, if they are."""


@dataclass(frozen=True, eq=False, repr=False)
class TrainedModel:
    """A model of raw rows: it encodes them, and passes the numbers through its steps.

    Attributes:
        certificate: A bound on its error, or None.
        sharpness: The factor on the scores in `predict_proba`.
        about: JSON values. `name` says what the model is, `fingerprint` which data it was trained
            on, and `remark` why it has no certificate. The default run's model also has its `test`
            results.
        model: The user's own fitted estimator or module, if this model wraps one.
        half_width: A regression's interval is its prediction, give or take this.
    """

    encoding: Encoding
    steps: tuple[Step, ...]
    certificate: Certificate | None = None
    sharpness: float = 1.0
    about: dict[str, Any] = field(default_factory=dict)
    model: Any = None
    half_width: float | None = None

    def __repr__(self) -> str:
        name = self.about.get("name") or type(self.model).__name__
        said = self.certificate or self.about.get("remark", "no certificate")
        return f"<TrainedModel: {name}; {str(said).splitlines()[0]}>"

    @property
    def is_regression(self) -> bool:
        return not len(self.encoding.classes)

    @property
    def classes(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns.

        A file's labels are text. They are given as numbers or booleans where pandas reads them so.
        """
        return _as_values(self.encoding.classes) if self.encoding.schema else self.encoding.classes

    classes_ = classes

    def scores(self, x: Any) -> np.ndarray:
        """Return a score for each row and class. A regression has one column, its prediction."""
        return self._through(self.encoding.numbers(x))

    def _through(self, numbers: Matrix) -> np.ndarray:
        if not numbers.shape[0]:
            return np.empty((0, len(self.encoding.classes) or 1))
        return through(self.steps, numbers)

    def apply(self, rows: NewRows, source: str = "x", first_row: int = 0) -> Applied:
        """Return the scores, with notes on the rows of `source` that need care."""
        numbers, first, notes = self.encoding.numbers(rows), self.steps[0], list(rows.notes)
        if self.is_regression and isinstance(first, partial) and first.func is into_ball:
            radius, projects = first.args
            if projects and (
                note := projection_note(row_norms(numbers) / radius, source, first_row)
            ):
                notes.append(warning(note))
        return Applied(self._through(numbers), notes, self._unfamiliar(rows))

    def _unfamiliar(self, rows: NewRows) -> str:
        doubts = self.encoding.familiar.doubts(rows.frame) if self.encoding.familiar else {}
        if not doubts:
            return ""
        shown = [f"{quote(name)} {doubt}" for name, doubt in list(doubts.items())[:3]]
        shown += [f"{len(doubts) - 3} more columns differ"] if len(doubts) > 3 else []
        claim = "certificate" if self.certificate else "test error"
        return (
            "These rows are unlike those that tested the model, so its "
            f"{claim} does not cover them: {'; '.join(shown)}."
        )

    def _scores_with_warnings(self, x: Any) -> np.ndarray:
        scores, notes, unfamiliar = self.apply(self.encoding.read(x))
        for note in notes:
            if warning("") in note:
                warnings.warn(note.partition(warning(""))[2], stacklevel=3)
        if unfamiliar:
            warnings.warn(unfamiliar, stacklevel=3)
        return scores

    def predict(self, x: Any) -> np.ndarray:
        """Return each row's class or number. A data frame's columns may come in any order.

        `x` may also be an array, a file, or one row as a dictionary.
        """
        scores = self._scores_with_warnings(x)
        return scores[:, 0] if self.is_regression else self.classes[scores.argmax(axis=1)]

    def predict_proba(self, x: Any) -> np.ndarray:
        """Return each row's probability of each of `classes`."""
        return self.probabilities(self._scores_with_warnings(x))

    def predict_interval(self, x: Any) -> np.ndarray:
        """Return the lower and the upper end of each row's interval, in two columns."""
        if self.half_width is None:
            raise UserError("only the model of a run with task=regression has an interval")
        return np.asarray(self._scores_with_warnings(x) + np.array([-1, 1]) * self.half_width)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.is_regression:
            raise UserError("a regression predicts numbers, and has no probabilities of classes")
        return softmax(self.sharpness * scores.astype(float), axis=1) if len(scores) else scores

    def error(self, x: Any, y: Any) -> float:
        """Return the error rate on these rows or, for a regression, the mean absolute error."""
        predicted, y = self.predict(x), np.asarray(y)
        if len(predicted) != len(y):
            raise UserError(f"x has {len(predicted)} rows and y {len(y)}: give one label per row")
        return float(np.mean(np.abs(predicted - y) if self.is_regression else predicted != y))

    def score(self, x: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy or, for a regression, R², as scikit-learn's models do."""
        from sklearn.metrics import accuracy_score, r2_score

        metric = r2_score if self.is_regression else accuracy_score
        return float(metric(y, self.predict(x), sample_weight=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load_model` opens."""
        archive.write(self, Path(path))

    def fit(self, x: Any, y: Any = None) -> NoReturn:
        """scikit-learn's tools for fitted models ask that this exists."""
        raise UserError(
            "this model is trained, and training it again would void its certificate: call "
            "certify, or fit a WassersteinClassifier"
        )

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        return (DummyRegressor if self.is_regression else DummyClassifier)().__sklearn_tags__()


def load_model(path: str | os.PathLike[str]) -> TrainedModel:
    """Open a model's file, such as `results/own/model.npz`. It needs no other file.

    The model has `predict`, `predict_proba`, `score` and `certificate`, and takes a data frame with
    the training file's columns, in any order.
    """
    return TrainedModel(**archive.read(Path(path)))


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
