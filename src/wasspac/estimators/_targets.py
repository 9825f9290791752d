"""What an estimator predicts: classes with their probabilities, or numbers."""

import warnings
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from wasspac.config.validation import check
from wasspac.data.scaling import Matrix, Units, projection_note, row_norms
from wasspac.errors import UserError
from wasspac.estimators._base import Estimator
from wasspac.model.certificate import Certificate


class Classifier(ClassifierMixin, Estimator):
    class_weight: Any
    sharpness_: float

    def _labelled(self, X: Any, y: Any, reset: bool) -> tuple[Matrix, np.ndarray]:
        if not reset and (rows := self._plain_rows(X)) is not None and np.shape(y) == (len(rows),):
            return rows, np.asarray(y)  # `_codes` checks each label
        X, y = self._validated(X, y, reset)
        check_classification_targets(y)
        return X, y

    def _learn_classes(self, labels: Any) -> int:
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise UserError("y has one class only: a classifier needs at least two")
        return len(self.classes_)

    def _codes(self, y: np.ndarray) -> np.ndarray:
        codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        try:
            return np.array([codes[label] for label in y.tolist()])
        except KeyError as unseen:
            raise UserError(
                f"y has a label outside classes_: {unseen}; "
                "list every class on the first call to partial_fit"
            ) from None

    def _scores(self, X: Any) -> np.ndarray:
        rows = self._rows(self._new_rows(X))
        return self._outputs(self.weights_, rows)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the scores exp(s) · f_w(x); for two classes, the second score minus the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the softmax of the scores, calibrated on held-out rows."""
        scores = self._scores(X).astype(float)
        return softmax(self.sharpness_ * scores, axis=1)

    @property
    def coef_(self) -> np.ndarray:
        matrix = self._affine()[0]
        return np.diff(matrix, axis=0) if len(matrix) == 2 else matrix

    @property
    def intercept_(self) -> np.ndarray:
        bias = self._affine()[1]
        return np.diff(bias) if len(bias) == 2 else bias


class Regressor(RegressorMixin, Estimator):
    second_moment: float | None
    delta: float
    units_: Units

    def _measured(self, X: Any, y: Any, reset: bool) -> tuple[Matrix, np.ndarray]:
        if not reset and (rows := self._plain_rows(X)) is not None:
            y = np.asarray(y)
            if y.shape == (len(rows),) and y.dtype.kind in "fiub" and np.isfinite(y).all():
                return rows, y.astype(float)
        X, y = self._validated(X, y, reset, y_numeric=True)
        return X, y.astype(float)

    def _promised(self) -> float | None:
        """Check `delta` and `second_moment`, and return the second moment if one was given.

        A bound needs every row in the unit ball, so a second moment also turns on the projection.
        """
        check("delta", self.delta, float, gt=0, le=0.5)
        if self.second_moment is None:
            self._projects = False
            return None
        if not (isinstance(self.model, str) and self.model == "linear"):
            raise UserError("second_moment certifies the linear model only: leave it out")
        self._projects = True
        return float(check("second_moment", self.second_moment, float, gt=0))

    def _warn_of(self, certificate: Certificate) -> None:
        if self.second_moment and certificate.contradicted:
            warnings.warn(certificate.reason, stacklevel=3)

    def predict(self, X: Any) -> np.ndarray:
        """Return the predictions. With `second_moment`, warn of any row that was projected."""
        X = self._new_rows(X)
        if self._projects:
            norms = row_norms(self.scaler_.scaling.rows(X, np.inf))
            if note := projection_note(norms, "X"):
                warnings.warn(f"{note} To extrapolate, leave out second_moment.", stacklevel=2)
        return self.units_.natural(self._outputs(self.weights_, self._rows(X)))

    @property
    def coef_(self) -> np.ndarray:
        return self._affine()[0][0] * self.units_.scale

    @property
    def intercept_(self) -> float:
        return float(self._affine()[1][0] * self.units_.scale + self.units_.centre)
