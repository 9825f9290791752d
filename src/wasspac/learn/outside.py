"""Baselines from scikit-learn, at its own defaults. It is imported only by a job that runs one."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from wasspac.config.training import Recipe
from wasspac.data.prepare import Matrix
from wasspac.files import Arrays
from wasspac.learn.driver import TrainingSet
from wasspac.learn.interface import Objective, OnlineTrace, Proximal
from wasspac.learn.models import Model, Weights

NEVER = -1e4
"""The score of a class that no training row has."""


def logistic(S: TrainingSet) -> Weights:
    """Logistic regression on standardised columns, as weights for the columns as they are."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler(with_mean=isinstance(S.x, np.ndarray)).fit(S.x)
    fitted = LogisticRegression(max_iter=1000).fit(scaler.transform(S.x), S.y)
    matrix = fitted.coef_ / scaler.scale_
    bias = fitted.intercept_ - (matrix @ scaler.mean_ if scaler.with_mean else 0)
    return _weights(matrix, bias, fitted.classes_, S.backend.model.classes)


def boosting(x: np.ndarray, y: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Gradient-boosted trees. Early stopping would set rows aside, and fail on rare classes."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(early_stopping=False, random_state=seed).fit(x, y).predict


def _weights(matrix: np.ndarray, bias: np.ndarray, seen: np.ndarray, classes: int) -> Weights:
    """Of two classes, scikit-learn scores the second alone."""
    full, offsets = np.zeros((classes, matrix.shape[1])), np.full(classes, NEVER)
    offsets[seen] = 0
    full[seen[-len(bias) :]], offsets[seen[-len(bias) :]] = matrix, bias
    return Weights(np.concatenate([full.ravel(), offsets]).astype(np.float32))


class ScikitBackend:
    """Its online learner is scikit-learn's SGD, and it has no other."""

    stack_size = 1

    def __init__(self, model: Model, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe

    def load(self, x: Matrix, y: np.ndarray) -> tuple[Matrix, np.ndarray]:
        return x, y

    def learner(self, *stack: Objective) -> NoReturn:
        raise TypeError("scikit-learn's batch methods minimise objectives of their own")

    def online_learner(self, proximal: Proximal | None) -> "SGDLearner":
        return SGDLearner(self.model)


class SGDLearner:
    def __init__(self, model: Model) -> None:
        from sklearn.linear_model import SGDClassifier

        self.model, self.classes = model, np.arange(model.classes)
        self.sgd, self.w = SGDClassifier(shuffle=False, random_state=0), model.start()

    def stream(
        self, rows: tuple[Matrix, np.ndarray], order: np.ndarray, probes: np.ndarray, steps: int
    ) -> OnlineTrace:
        x, y = rows
        outputs = np.empty((3, len(order), len(self.classes)), np.float32)
        for i, (row, probe) in enumerate(zip(order, probes, strict=True)):
            pair = x[[row, probe]]
            outputs[0, i] = self.model.outputs(self.w, pair)[0]
            for _ in range(steps):
                self.sgd.partial_fit(pair[:1], y[[row]], self.classes)
            self.w = _weights(
                self.sgd.coef_, self.sgd.intercept_, self.classes, len(self.classes)
            ).w
            outputs[1:, i] = self.model.outputs(self.w, pair)
        return OnlineTrace(outputs[0], outputs[1], outputs[2], np.zeros(len(order), np.float32))

    def weights(self, member: int = 0) -> Weights:
        return Weights(self.w)

    def snapshot(self) -> Arrays:
        fitted = {name: np.copy(getattr(self.sgd, name)) for name in ("coef_", "intercept_", "t_")}
        return fitted | {"w": self.w}

    def restore(self, snapshot: Arrays) -> None:
        self.sgd.coef_, self.sgd.intercept_ = (
            snapshot["coef_"].copy(),
            snapshot["intercept_"].copy(),
        )
        self.sgd.t_, self.w = float(snapshot["t_"]), snapshot["w"]
