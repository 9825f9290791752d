"""The estimators' base class: preprocessing, the model, the backend and the learned weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.validation import build, check
from wasspac.data.scaling import Matrix, as_dense, into_unit_ball, radius_of
from wasspac.errors import UserError
from wasspac.learn.backends import open_backend
from wasspac.learn.driver import TrainingSet
from wasspac.learn.models import Model, Network, Weights
from wasspac.migrations import with_later_attributes

Hook = Callable[..., Any] | None
FEWEST_TO_STANDARDISE = 10
"""Fewer rows than this say too little about a column's mean and deviation."""


class Estimator(BaseEstimator):
    model: Any
    backend: str
    device: str
    loss: Hook
    distance: Hook
    standardise: bool
    random_state: Any
    weights_: Weights
    _projects = True
    """Whether a row outside the unit ball is projected onto the unit sphere."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(with_later_attributes(self, state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Restore the estimator's attributes if the enclosed fit fails."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _validated(self, X: Any, y: Any, reset: bool, **checks: Any) -> tuple[Matrix, np.ndarray]:
        X, y = validate_data(self, X, y, reset, dtype=np.float64, accept_sparse="csr", **checks)
        return csr_array(X) if issparse(X) else X, y

    def _hyperparameters(self, **fixed: Any) -> Hyperparameters:
        return build(Hyperparameters, self.get_params(False) | fixed)

    def _begin(self, X: Matrix, outputs: int, hyperparameters: Hyperparameters, seed: int) -> None:
        """Fix the preprocessing and the model, from the first rows. Sparse rows are not centred."""
        scaled = self.standardise and X.shape[0] >= FEWEST_TO_STANDARDISE
        self.scaler_ = StandardScaler(with_mean=scaled and not issparse(X), with_std=scaled).fit(X)
        self.radius_ = radius_of(self.scaler_.transform(X))
        self.model_: Model
        if isinstance(self.model, str):
            name = check("model", self.model, Literal["linear", "nn"])
            self.model_ = Network.named(name, X.shape[1], outputs, hyperparameters, seed)
        else:
            from wasspac.learn.backends.autograd import Module

            self.model_ = Module(self.model, X.shape[1], outputs)

    def _rows(self, X: Any) -> Matrix:
        if issparse(X):
            X = X.toarray() if self.scaler_.with_mean else csr_array(X).tocoo().tocsr()
        rows = self.scaler_.transform(X)
        into_unit_ball(rows, self.radius_, self._projects)
        return rows

    def _sample(
        self, X: Matrix, y: np.ndarray, hyperparameters: Hyperparameters, seed: int = 0
    ) -> TrainingSet:
        name = check("backend", self.backend, Literal["auto", "fused", "torch", "stacked"])
        if name == "auto":
            plain = isinstance(self.model, str) and not self.loss and not self.distance
            if self.device != "cpu":
                name = "stacked"
            elif plain:
                name = "fused"
            else:
                name = "torch"
        backend = open_backend(
            name, self.model_, hyperparameters, self.device, self.loss, self.distance
        )
        return TrainingSet(backend, self._rows(X).astype(np.float32), y, seed)

    def _keep(self, weights: Weights) -> None:
        if weights.diverged:
            fix = "raise cocob_alpha"
            if getattr(self, "output_scale", False):
                fix = f"set output_scale=False, or {fix}"
            raise UserError(f"training diverged: {fix}")
        self.weights_ = weights

    def preprocess(self, X: Any) -> Matrix:
        """Return the rows as the model sees them: standardised, and scaled into the unit ball."""
        check_is_fitted(self, "weights_")
        X = validate_data(self, X, reset=False, dtype=np.float64, accept_sparse="csr")
        return self._rows(X)

    def _outputs(self, weights: Weights, rows: Matrix) -> np.ndarray:
        rows = rows if isinstance(self.model_, Network) else as_dense(rows)
        return np.exp(weights.s) * self.model_.outputs(weights.w, rows)

    @property
    def _is_linear(self) -> bool:
        return isinstance(self.model_, Network) and len(self.model_.sizes) == 2

    def _affine(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the linear model's matrix and bias, rescaled to apply to raw rows."""
        check_is_fitted(self, "weights_")
        if not (isinstance(self.model_, Network) and self._is_linear):
            raise AttributeError("only the linear model has coef_ and intercept_")
        ((matrix, bias),) = self.model_.layers(np.exp(self.weights_.s) * self.weights_.w)
        scaler = self.scaler_
        matrix = matrix.astype(float) / self.radius_ / (scaler.scale_ if scaler.with_std else 1)
        return matrix, bias - (matrix @ scaler.mean_ if scaler.with_mean else 0)

    @property
    def module_(self) -> Any:
        """The trained model as a torch module, from `preprocess(X)` to f_w."""
        from wasspac.learn.backends.autograd import module_at

        check_is_fitted(self, "weights_")
        return module_at(self.model_, self.weights_.w)
