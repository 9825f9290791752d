"""Baselines from scikit-learn. Only a job that runs one imports scikit-learn."""

import math
from typing import Any, NoReturn

import numpy as np

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix
from wasspac.files import Arrays
from wasspac.learn.driver import TrainingSet
from wasspac.learn.interface import OnlineTrace
from wasspac.learn.models import Model, Weights
from wasspac.learn.problem import Problem
from wasspac.learn.trees import NEVER, Trees

Rows = tuple[Matrix, np.ndarray, np.ndarray]
"""The inputs, the labels and the rows' weights."""


def linear(S: TrainingSet, name: str, **options: Any) -> Weights:
    """Fit a linear model on standardised columns, and return weights for the original columns."""
    from sklearn import linear_model
    from sklearn.preprocessing import StandardScaler

    classes = S.backend.model.classes
    if classes > 1 and not np.ptp(S.y):  # scikit-learn refuses rows of one class
        offsets = np.where(np.arange(classes) == S.y[0], 0, NEVER)
        return Weights(np.append(np.zeros(classes * S.x.shape[1]), offsets).astype(np.float32))
    scaler = StandardScaler(with_mean=isinstance(S.x, np.ndarray)).fit(S.x)
    fitted = getattr(linear_model, name)(**options)
    fitted.fit(scaler.transform(S.x), S.y, sample_weight=S.row_weights)
    matrix = fitted.coef_ / scaler.scale_
    bias = fitted.intercept_ - (matrix @ scaler.mean_ if scaler.with_mean else 0)
    return _weights(fitted, matrix, bias, classes)


def ridge(S: TrainingSet) -> Weights:
    """Choose the penalty by leave-one-out error, unless the rows are sparse, where that is slow."""
    if isinstance(S.x, np.ndarray):
        return linear(S, "RidgeCV", alphas=np.geomspace(1e-2, 1e4, 13))
    return linear(S, "Ridge")


def boosting(
    x: np.ndarray,
    y: np.ndarray,
    seed: int,
    boosting_l2: float,
    sample_weight: np.ndarray | None = None,
) -> Trees:
    """Fit gradient-boosted trees. Without a penalty, a class of one row makes them diverge.

    Early stopping is off, because it would set rows aside and fail on rare classes.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    trees = HistGradientBoostingClassifier()
    if y.dtype.kind == "f":
        trees = HistGradientBoostingRegressor("absolute_error")
    trees.set_params(early_stopping=False, l2_regularization=boosting_l2, random_state=seed)
    return Trees.of(trees.fit(x, y, sample_weight))


def _weights(fitted: Any, matrix: np.ndarray, bias: np.ndarray, classes: int) -> Weights:
    """Convert a fitted model to `Weights`. With two classes, scikit-learn scores the second."""
    if classes == 1:
        return Weights(np.append(matrix, bias).astype(np.float32))
    seen = fitted.classes_
    full, offsets = np.zeros((classes, matrix.shape[1])), np.full(classes, NEVER)
    offsets[seen] = 0
    full[seen[-len(bias) :]], offsets[seen[-len(bias) :]] = matrix, bias
    return Weights(np.concatenate([full.ravel(), offsets]).astype(np.float32))


class ScikitBackend:
    """A backend that only holds the rows, since scikit-learn's methods are their own learners."""

    stack_size = 1

    def __init__(self, model: Model, hyperparameters: Hyperparameters) -> None:
        self.model, self.hyperparameters = model, hyperparameters

    def load(self, x: Matrix, y: np.ndarray, row_weights: np.ndarray | None = None) -> Rows:
        return x, y, np.ones(len(y)) if row_weights is None else row_weights

    def learner(self, *objectives: object) -> NoReturn:
        raise TypeError("scikit-learn's methods minimise objectives of their own")

    online_learner = learner


def sgd(problem: Problem, sgd_alpha: float) -> Weights:
    stream, learner = problem.stream, SGDLearner(problem.S.backend.model, sgd_alpha)
    for rows in stream.rows_for(learner):
        stream.learn(learner, rows, steps=1)
    return learner.weights()


class SGDLearner:
    """scikit-learn's SGD. Its steps are sized for standardised columns, and not for the unit ball.

    So it sees each row times a factor that gives the non-zeros so far a mean square of 1.
    A regression takes the absolute loss, by which it is scored.
    """

    def __init__(self, model: Model, alpha: float) -> None:
        from sklearn.linear_model import SGDClassifier, SGDRegressor

        self.model, self.w = model, model.start()
        self.non_zeros, self.squares = 0.0, 0.0
        if model.classes == 1:
            self.sgd, self.options = SGDRegressor("epsilon_insensitive", epsilon=0), {}
        else:
            self.sgd, self.options = SGDClassifier(), {"classes": np.arange(model.classes)}
        self.sgd.set_params(alpha=alpha, random_state=0)

    def _factor_with(self, row: Matrix) -> float:
        entries = row[row != 0] if isinstance(row, np.ndarray) else row.data[row.data != 0]
        self.non_zeros += len(entries)
        self.squares += float(np.square(entries, dtype=float).sum())
        return math.sqrt(self.non_zeros / self.squares) if self.squares else 1.0

    def stream(self, rows: Rows, order: np.ndarray, probes: np.ndarray, steps: int) -> OnlineTrace:
        (x, y, row_weights), sgd = rows, self.sgd
        trace = OnlineTrace.empty(len(order), self.model.classes)
        for i, (row, probe) in enumerate(zip(order, probes, strict=True)):
            pair = x[[row, probe]]
            trace.before[i] = self.model.outputs(self.w, pair)[0]
            factor = self._factor_with(pair[:1])
            for _ in range(steps):
                sgd.partial_fit(
                    factor * pair[:1], y[[row]], sample_weight=row_weights[[row]], **self.options
                )
            self.w = _weights(sgd, factor * sgd.coef_, sgd.intercept_, self.model.classes).w
            trace.after[i], trace.probe[i] = self.model.outputs(self.w, pair)
            trace.square[i] = self.w @ self.w
        return trace

    def weights(self, member: int = 0) -> Weights:
        return Weights(self.w)

    def snapshot(self) -> Arrays:
        fitted = {name: np.copy(getattr(self.sgd, name)) for name in ("coef_", "intercept_", "t_")}
        return fitted | {"w": self.w, "sums": np.array([self.non_zeros, self.squares])}

    def restore(self, snapshot: Arrays) -> None:
        self.sgd.coef_, self.sgd.intercept_ = (
            snapshot["coef_"].copy(),
            snapshot["intercept_"].copy(),
        )
        self.sgd.t_, self.w = float(snapshot["t_"]), snapshot["w"]
        self.non_zeros, self.squares = snapshot["sums"].tolist()
