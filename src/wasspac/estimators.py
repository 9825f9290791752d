"""Algorithms 1 and 2 as scikit-learn classifiers, on the same code as the pipeline."""

import sys
from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from wasspac.config import training
from wasspac.config.training import Recipe, epsilon_value, number_of_priors, parse_epsilon
from wasspac.config.validation import build, check
from wasspac.data.prepare import into_unit_ball, radius_of
from wasspac.errors import UserError
from wasspac.learn.algorithm_1 import algorithm_1
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.backend import open_backend
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.interface import Backend
from wasspac.learn.models import Model, Network, Weights

sys.modules["wasspac.learn.recipe"] = training  # where estimators pickled by 0.1 look for Recipe

Hook = Callable[..., Any] | None
FEWEST_TO_STANDARDISE = 10
"""Fewer rows than this say too little about a column's mean and deviation."""


class _Classifier(ClassifierMixin, BaseEstimator):
    model: Any
    backend: str
    device: str
    loss: Hook
    distance: Hook
    standardise: bool
    weights_: Weights

    def _recipe(self, **fixed: Any) -> Recipe:
        return build(Recipe, self.get_params(False) | fixed)

    def _begin(self, X: np.ndarray, classes: np.ndarray, seed: int) -> None:
        """Fix the classes, the preprocessing and the model, from the first rows."""
        if len(classes) < 2:
            raise UserError("y has one class only: a classifier needs at least two")
        self.classes_ = classes
        standardise = self.standardise and len(X) >= FEWEST_TO_STANDARDISE
        self.scaler_ = StandardScaler(with_mean=standardise, with_std=standardise).fit(X)
        self.radius_ = radius_of(self.scaler_.transform(X))
        self.model_: Model
        if isinstance(self.model, str):
            name = check("model", self.model, Literal["linear", "nn"])
            self.model_ = Network.named(name, X.shape[1], len(classes), self._recipe(), seed)
        else:
            from wasspac.learn.autograd import Module

            self.model_ = Module(self.model, X.shape[1], len(classes))

    def _backend(self, recipe: Recipe) -> Backend:
        name = check("backend", self.backend, Literal["auto", "fused", "torch", "stacked"])
        if name == "auto":
            plain = isinstance(self.model, str) and not self.loss and not self.distance
            name = "stacked" if self.device != "cpu" else "fused" if plain else "torch"
        return open_backend(name, self.model_, recipe, self.device, self.loss, self.distance)

    def _rows(self, X: np.ndarray) -> np.ndarray:
        rows = self.scaler_.transform(X)
        into_unit_ball(rows, self.radius_)
        return rows

    def _sample(self, backend: Backend, X: np.ndarray, y: np.ndarray, seed: int = 0) -> TrainingSet:
        if unseen := set(y.tolist()) - set(self.classes_.tolist()):
            raise UserError(f"y has labels outside classes_: {sorted(unseen)}; list all at first")
        rows = self._rows(X).astype(np.float32)
        return TrainingSet(backend, rows, np.searchsorted(self.classes_, y), seed)

    def _validated(self, X: Any, y: Any, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, dtype=np.float64, reset=reset)
        check_classification_targets(y)
        return X, y

    def _keep(self, weights: Weights) -> None:
        if weights.diverged:
            raise UserError("training diverged: set output_scale=False, or raise cocob_alpha")
        self.weights_ = weights

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "weights_")
        rows = self._rows(validate_data(self, X, dtype=np.float64, reset=False))
        return np.exp(self.weights_.s) * self.model_.outputs(self.weights_.w, rows)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores exp(s) · f_w(x); for two classes, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]


class WassersteinClassifier(_Classifier):
    """Algorithm 1: learn K priors, each blind to a block Sᵢ of the rows, and then minimise

        loss(w) + ε Σᵢ (|Sᵢ|/m) ‖w − wᵢ‖₂.

    Rows are standardised, scaled into the unit ball and shuffled, as under `protocol=corrected`.

    Parameters
    ----------
    model : "linear", "nn", or a `torch.nn.Module` from rows to one score a class
    alpha : K = max(1, ⌊alpha · √m⌋), unless `K` is given
    epsilon : "1/m", "1/sqrt(m)" or a number
    steps, batch_size : the length of each of the K + 1 runs
    width, depth : the hidden layers of "nn"
    eta : the factor on the margins in the loss
    cocob_alpha, output_scale : COCOB's α, and whether the output scale exp(s) is learned
    standardise : whether to centre and scale each column
    loss, distance : torch functions `loss(scores, labels)` and `distance(w, anchor)`
    backend : "fused", "torch", or "stacked", which trains 32 priors at once. "auto" takes "stacked"
        on a GPU, and otherwise "fused" unless a module, loss or distance needs "torch"
    random_state : seeds the blocks, the batches and the start

    Attributes
    ----------
    weights_, priors_ : the posterior and the priors, each a flat `w` with its log scale `s`

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> WassersteinClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self,
        model: Any = "linear",
        *,
        alpha: float = 0.2,
        K: int | None = None,
        epsilon: str | float = "1/m",
        steps: int = 5000,
        batch_size: int = 100,
        width: int = 64,
        depth: int = 2,
        eta: float = 1.0,
        cocob_alpha: float = 100.0,
        output_scale: bool = False,
        standardise: bool = True,
        loss: Hook = None,
        distance: Hook = None,
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.alpha, self.K, self.epsilon = model, alpha, K, epsilon
        self.steps, self.batch_size, self.width, self.depth = steps, batch_size, width, depth
        self.eta, self.cocob_alpha, self.output_scale = eta, cocob_alpha, output_scale
        self.standardise, self.loss, self.distance = standardise, loss, distance
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated(X, y, reset=True)
        m, random = len(y), check_random_state(self.random_state)
        seed, order = int(random.randint(2**31)), random.permutation(m)
        self._begin(X, np.unique(y), seed)
        alpha = check("alpha", self.alpha, float, ge=0)
        K = number_of_priors(alpha, m) if self.K is None else check("K", self.K, int, ge=1)
        epsilon = epsilon_value(parse_epsilon(self.epsilon), m)
        recipe = self._recipe(shuffle_batches=True, full_blocks=True)
        S = self._sample(self._backend(recipe), X[order], y[order], seed)
        weights, self.priors_ = algorithm_1(S, K, epsilon)
        self._keep(weights)
        return self


class OnlineWassersteinClassifier(_Classifier):
    """Algorithm 2: on each row in turn, take `inner_steps` steps on

        loss(w) + D + B(D − 1),  where D = ‖w − w_prev‖₂ and B is the log barrier.

    The first rows given fix the preprocessing, so make the first `partial_fit` a fair sample; with
    fewer than ten rows, columns are not standardised. Later rows are projected into the unit ball.

    Parameters
    ----------
    inner_steps, barrier_t : the steps on each row, and the barrier's t
    online_distance : whether the objective has the term D, as in the paper's Equation 7, or the
        barrier alone, as in its pseudo-code
    eta : the factor on the margins in the loss. D has slope 1, which at the paper's η = 1 is about
        as steep as the loss ever gets, so that the model barely learns; hence the default of 100
    shuffle : whether `fit` shuffles the rows; `partial_fit` never does
    others : as in `WassersteinClassifier`

    Attributes
    ----------
    weights_ : the latest model
    path_length_ : the sum of D over all rows, which Theorem 4 bounds the gap by
    """

    def __init__(
        self,
        model: Any = "linear",
        *,
        inner_steps: int = 10,
        barrier_t: float = 100.0,
        online_distance: bool = True,
        width: int = 64,
        depth: int = 2,
        eta: float = 100.0,
        cocob_alpha: float = 1000.0,
        output_scale: bool = False,
        standardise: bool = True,
        shuffle: bool = True,
        loss: Hook = None,
        distance: Hook = None,
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.inner_steps, self.barrier_t = model, inner_steps, barrier_t
        self.online_distance, self.width, self.depth = online_distance, width, depth
        self.eta, self.cocob_alpha, self.output_scale = eta, cocob_alpha, output_scale
        self.standardise, self.shuffle = standardise, shuffle
        self.loss, self.distance = loss, distance
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and make one pass over the rows."""
        X, y = self._validated(X, y, reset=True)
        random = self._restart(X, np.unique(y))
        order = random.permutation(len(y)) if self.shuffle else np.arange(len(y))
        return self._learn(X[order], y[order])

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn these rows, in order. The first call must list every class in `classes`."""
        first = not hasattr(self, "weights_")
        if first and classes is None:
            raise UserError("classes must be passed on the first call to partial_fit")
        X, y = self._validated(X, y, reset=first)
        if first:
            self._restart(X, np.unique(classes))
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise UserError(f"classes must stay {self.classes_.tolist()}: call fit to start afresh")
        return self._learn(X, y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The model is the last of a single pass, so where classes overlap it follows the last rows.
        tags.classifier_tags.poor_score = True
        return tags

    def _restart(self, X: np.ndarray, classes: np.ndarray) -> np.random.RandomState:
        random = check_random_state(self.random_state)
        self._begin(X, classes, int(random.randint(2**31)))
        self.state_: dict[str, np.ndarray] = {}
        self.path_length_ = 0.0
        return random

    def _learn(self, X: np.ndarray, y: np.ndarray) -> Self:
        S = self._sample(self._backend(self._recipe()), X, y)
        stream = Stream(S, probes=np.arange(len(y)), state=self.state_)
        learner = algorithm_2(stream)
        self._keep(learner.weights())
        self.state_ = learner.snapshot()
        self.path_length_ += float(stream.curves["step"].sum(dtype=float))
        return self
