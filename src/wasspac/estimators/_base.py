"""The estimators' base class: preprocessing, the model, the backend and the learned weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from wasspac.config.backend_choice import choose_backend
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.validation import build, check
from wasspac.data.running_scale import RunningScale
from wasspac.data.scaling import Matrix, as_dense
from wasspac.errors import UserError
from wasspac.estimators._older_pickles import upgraded
from wasspac.learn.backends import open_backend
from wasspac.learn.interface import Backend
from wasspac.learn.models import Model, Network, Weights

Hook = Callable[..., Any] | None


class Estimator(BaseEstimator):
    model: Any
    backend: str
    device: str
    loss: Hook
    distance: Hook
    optimiser: Hook
    standardise: bool
    random_state: Any
    weights_: Weights
    n_features_in_: int
    _projects = True
    """Whether a row outside the unit ball is projected onto the unit sphere."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded(self, state))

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

    def _plain_rows(self, X: Any) -> np.ndarray | None:
        """Return X as an array if it is plainly valid for this fitted estimator, or else None.

        scikit-learn's validation takes several times as long as learning a row does.
        """
        if type(X) not in (np.ndarray, list) or "feature_names_in_" in vars(self):
            return None
        rows = np.asarray(X)
        if rows.dtype.kind not in "fiub" or rows.shape[1:] != (self.n_features_in_,):
            return None
        return rows.astype(float, copy=False) if len(rows) and np.isfinite(rows).all() else None

    def _validated(self, X: Any, y: Any, reset: bool, **checks: Any) -> tuple[Matrix, np.ndarray]:
        X, y = validate_data(self, X, y, reset, dtype=np.float64, accept_sparse="csr", **checks)
        return _canonical(X), y

    def _new_rows(self, X: Any) -> Matrix:
        if "weights_" not in vars(self):
            check_is_fitted(self, "weights_")
        if (rows := self._plain_rows(X)) is not None:
            return rows
        X = validate_data(self, X, reset=False, dtype=np.float64, accept_sparse="csr")
        return self._as_first_rows(_canonical(X))

    def _as_first_rows(self, X: Matrix) -> Matrix:
        """Make sparse rows dense if the first rows were dense, and so were centred."""
        return as_dense(X) if self.scaler_.centred[0] else X

    def _hyperparameters(self, **fixed: Any) -> Hyperparameters:
        return build(Hyperparameters, self.get_params(False) | fixed)

    def _begin(self, X: Matrix, outputs: int, hyperparameters: Hyperparameters, seed: int) -> None:
        """Start the preprocessing and the model from these rows. Sparse rows are not centred."""
        scaled = check("standardise", self.standardise, bool)
        self.scaler_ = RunningScale.of(X, centred=scaled and not issparse(X), scaled=scaled)
        self.model_: Model
        if isinstance(self.model, str):
            name = check("model", self.model, Literal["linear", "nn"])
            self.model_ = Network.named(name, X.shape[1], outputs, hyperparameters, seed)
        else:
            from wasspac.learn.backends.autograd import Module

            self.model_ = Module(self.model, X.shape[1], outputs, seed)

    def _rows(self, X: Matrix) -> Matrix:
        return self.scaler_.scaling.rows(X, 1 if self._projects else np.inf)

    def _backend(self, hyperparameters: Hyperparameters, is_online: bool = False) -> Backend:
        name = check("backend", self.backend, Literal["auto", "fused", "torch", "stacked"])
        hooks = self.loss, self.distance, self.optimiser
        own = {name for name in ("loss", "distance", "optimiser") if getattr(self, name)}
        own |= set() if isinstance(self.model, str) else {"model"}
        name = choose_backend(name, self.device, own, is_online)
        return open_backend(name, self.model_, hyperparameters, self.device, *hooks)

    def _keep(self, weights: Weights) -> None:
        if weights.diverged:
            fix = "raise cocob_alpha"
            if getattr(self, "output_scale", False):
                fix = f"set output_scale=False, or {fix}"
            raise UserError(f"training diverged: {fix}")
        self.weights_ = weights

    def preprocess(self, X: Any) -> Matrix:
        """Return the rows as the model sees them: standardised, and scaled into the unit ball."""
        return self._rows(self._new_rows(X)).astype(np.float32)

    def _outputs(self, weights: Weights, rows: Matrix) -> np.ndarray:
        rows = rows if isinstance(self.model_, Network) else as_dense(rows)
        outputs = self.model_.outputs(weights.w, rows)
        return np.exp(weights.s) * outputs if weights.s else outputs

    @property
    def _is_linear(self) -> bool:
        return isinstance(self.model_, Network) and len(self.model_.sizes) == 2

    def _affine(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the linear model's matrix and bias, rescaled to apply to raw rows."""
        check_is_fitted(self, "weights_")
        if not (isinstance(self.model_, Network) and self._is_linear):
            raise AttributeError("only the linear model has coef_ and intercept_")
        ((matrix, bias),) = self.model_.layers(np.exp(self.weights_.s) * self.weights_.w)
        centre, factors, radius = self.scaler_.scaling
        matrix = matrix * factors / radius
        return matrix, bias - matrix @ centre

    @property
    def module_(self) -> Any:
        """The trained model as a torch module, from `preprocess(X)` to f_w."""
        from wasspac.learn.backends.autograd import module_at

        check_is_fitted(self, "weights_")
        return module_at(self.model_, self.weights_.w)


def _canonical(X: Any) -> Matrix:
    """Return dense rows as they are, and sparse ones with sorted columns and no repeated entry."""
    return csr_array(X).tocoo().tocsr() if issparse(X) else X
