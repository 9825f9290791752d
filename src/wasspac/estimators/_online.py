"""Algorithm 2, as a classifier and as a regressor."""

import math
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from wasspac.bounds.streams import ErrorSums, LossSums
from wasspac.data.running_scale import RunningUnits
from wasspac.data.scaling import Matrix
from wasspac.data.splits import rows_aside
from wasspac.errors import UserError
from wasspac.estimators._base import Estimator, Hook
from wasspac.estimators._tally import Learned, Tally
from wasspac.estimators._targets import Classifier, Regressor
from wasspac.estimators._weighting import rows_to_fit, weights_of
from wasspac.files import Arrays
from wasspac.learn.interface import Backend, OnlineLearner, OnlineTrace, Proximal
from wasspac.learn.row_weights import WeightsSoFar
from wasspac.model.certificate import Certificate

FURTHEST = 3.0
"""A regressor that needs no ball still learns from rows no further out than this. COCOB's steps
shrink with the largest gradient so far, so one wild row would otherwise end its learning."""
STRETCH = 4096
"""The learner returns after this many rows, so that an interrupt is heard."""
_settings_of = attrgetter(
    *("inner_steps", "barrier_t", "radius", "online_distance", "eta", "cocob_alpha"),
    *("output_scale", "loss", "distance", "optimiser", "backend", "device"),
)


class _Engine(NamedTuple):
    """What one call keeps for the next, unless a setting changes. It is never pickled."""

    settings: tuple[Any, ...]
    backend: Backend
    learner: OnlineLearner


class _Online(Estimator):
    delta: float
    shuffle: bool
    tally_: Tally
    output_scale = False
    _engine: _Engine | None = None
    _weights_so_far = WeightsSoFar()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_engine"}

    def _order(self, row_weights: np.ndarray, random: Any, is_certified: bool) -> np.ndarray:
        n = len(row_weights)
        order = random.permutation(n) if self.shuffle else np.arange(n)
        return rows_to_fit(row_weights, order, is_certified)

    def _warm_up(
        self, X: Matrix, y: np.ndarray, row_weights: np.ndarray, outputs: int, seed: int
    ) -> OnlineTrace:
        """Start afresh, and train on the first rows, scaled by their own statistics."""
        self._begin(X, outputs, self._hyperparameters(), seed)
        self.state_: Arrays = {}
        self.path_length_, self._engine, self._weights_so_far = 0.0, None, WeightsSoFar()
        return self._algorithm_2(self._rows(X), y, row_weights)

    def _carry_on(self, X: Matrix, y: np.ndarray, row_weights: np.ndarray) -> OnlineTrace:
        """Train on later rows, each scaled by the statistics of the rows before it."""
        limit = 1 if self._projects else FURTHEST
        x, self.scaler_ = self.scaler_.along(self._as_first_rows(X), limit)
        return self._algorithm_2(x, y, row_weights)

    def _algorithm_2(self, x: Matrix, y: np.ndarray, row_weights: np.ndarray) -> OnlineTrace:
        if not self._engine or self._engine.settings != _settings_of(self):
            backend = self._backend(self._hyperparameters(), is_online=True)
            learner = backend.online_learner(Proximal.of(backend.hyperparameters))
            self._engine = _Engine(_settings_of(self), backend, learner)
        _, backend, learner = self._engine
        if self.state_:  # a call that failed may have left the learner anywhere
            learner.restore(self.state_)
        factors, self._weights_so_far = self._weights_so_far.relative(row_weights)
        rows, traces = backend.load(x.astype(np.float32), y, factors), []
        for first in range(0, len(y), STRETCH):
            order = np.arange(first, min(first + STRETCH, len(y)))
            traces.append(learner.stream(rows, order, order, backend.hyperparameters.inner_steps))
        trace = OnlineTrace.joined(traces)
        self._keep(learner.weights())
        self.state_ = learner.snapshot()
        self.path_length_ += math.fsum(trace.step.tolist())
        return trace

    @property
    def certificate_(self) -> Certificate:
        """Bounds on the mean risk, over the rows that came after the first call."""
        check_is_fitted(self, "weights_")
        if isinstance(self, Regressor) and not self._is_linear:
            raise AttributeError("a regressor has certificate_ only if its model is linear")
        if not (self.tally_.warm_up.m or self.tally_.scored.m or self.tally_.waiting):
            raise AttributeError("certificate_ needs a call to partial_fit")
        return self.tally_.certificate(self.delta)


class OnlineWassersteinClassifier(Classifier, _Online):
    """Algorithm 2: on each row in turn, take `inner_steps` steps on

        loss(w) + D + B(D − radius),  where D = ‖w − w_prev‖₂ and B is the log barrier.

    The first call's rows are standardised together. Each later row is standardised by the rows
    before it, and projected into the unit ball.

    Parameters
    ----------
    inner_steps, barrier_t, radius : the steps on each row, and the barrier's t and position
    online_distance : whether the objective has the term D, as in the paper's Equation 7, or the
        barrier alone, as in its pseudo-code
    eta : the factor on the margins in the loss. D has slope 1, which at the paper's η = 1 is about
        as steep as the loss ever gets, so that the model barely learns; hence the default of 100
    shuffle : whether `fit` shuffles the rows; `partial_fit` never does
    delta : the probability, over the stream, that a bound is wrong
    others : as in `WassersteinClassifier`

    Attributes
    ----------
    weights_ : the latest model
    path_length_ : the sum of D over all rows, which is the path length in Theorem 4
    certificate_ : the prequential bound on the error rate and, for the linear model, Theorems 3
        and 4. They count the rows of every call but the first, may be read at any time, and stop
        where the stream starts to replay earlier rows
    """

    def __init__(
        self,
        model: Any = "linear",
        *,
        inner_steps: int = 10,
        barrier_t: float = 100.0,
        radius: float = 1.0,
        online_distance: bool = True,
        width: int = 64,
        depth: int = 2,
        eta: float = 100.0,
        cocob_alpha: float = 1000.0,
        output_scale: bool = False,
        standardise: bool = True,
        shuffle: bool = True,
        class_weight: Any = None,
        delta: float = 0.05,
        loss: Hook = None,
        distance: Hook = None,
        optimiser: Hook = None,
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.inner_steps, self.barrier_t = model, inner_steps, barrier_t
        self.radius, self.online_distance = radius, online_distance
        self.width, self.depth = width, depth
        self.eta, self.cocob_alpha, self.output_scale = eta, cocob_alpha, output_scale
        self.standardise, self.shuffle, self.class_weight = standardise, shuffle, class_weight
        self.delta, self.loss, self.distance, self.optimiser = delta, loss, distance, optimiser
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh, and make one pass over the rows."""
        with self._all_or_nothing():
            X, y = self._labelled(X, y, reset=True)
            classes, random = self._learn_classes(y), check_random_state(self.random_state)
            seed = int(random.randint(2**31))
            row_weights = weights_of(y, sample_weight, self.class_weight)
            order = self._order(row_weights, random, is_certified=False)
            self._learn_first(X[order], y[order], row_weights[order], classes, seed)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train on these rows, in order. The first call must list every class in `classes`."""
        with self._all_or_nothing():
            first = not hasattr(self, "weights_")
            if first and classes is None:
                raise UserError("classes must be passed on the first call to partial_fit")
            if isinstance(self.class_weight, str):
                raise UserError("partial_fit cannot balance classes: give each its class_weight")
            X, y = self._labelled(X, y, reset=first)
            row_weights = weights_of(y, sample_weight, self.class_weight)
            if first:
                seed = int(check_random_state(self.random_state).randint(2**31))
                self._learn_first(X, y, row_weights, self._learn_classes(classes), seed)
                return self
            if classes is not None and set(np.ravel(classes).tolist()) != set(
                self.classes_.tolist()
            ):
                raise UserError(
                    f"classes must stay {self.classes_.tolist()}: call fit to start afresh"
                )
            y = self._codes(y)
            self.tally_.add(self._learned(X, y, self._carry_on(X, y, row_weights)))
        return self

    @property
    def sharpness_(self) -> float:  # type: ignore[override]
        return self.tally_.sharpness()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The model is the last of a single pass, so where classes overlap it follows the last rows.
        tags.classifier_tags.poor_score = True
        return tags

    def _learn_first(
        self, X: Matrix, y: np.ndarray, row_weights: np.ndarray, classes: int, seed: int
    ) -> None:
        y = self._codes(y)
        trace = self._warm_up(X, y, row_weights, classes, seed)
        self.tally_ = Tally(ErrorSums(self._is_linear), ErrorSums(self._is_linear))
        self.tally_.add_warm_up(self._learned(X, y, trace))

    def _learned(self, X: Matrix, y: np.ndarray, trace: OnlineTrace) -> Learned:
        return Learned(X, y, trace, {"scale": np.array([math.exp(self.weights_.s)]).repeat(len(y))})


class OnlineWassersteinRegressor(Regressor, _Online):
    """Algorithm 2 with the absolute loss: on each row in turn, take `inner_steps` steps on

        η · |f_w(x) − y| + D + B(D − radius),  where D = ‖w − w_prev‖₂.

    The preprocessing follows the stream as the classifier's does, and so do the centre and scale of
    y. Only for η above about 1 is the loss steeper than D, so that the model moves at all.

    Parameters
    ----------
    second_moment : a bound σ² on each E(y² | the past). With it, `certificate_` is a guarantee,
        rows are projected into the unit ball, and `fit` scores every row but the first 5% (at
        least 50)
    others : as in `OnlineWassersteinClassifier` and `WassersteinRegressor`

    Attributes
    ----------
    certificate_ : for the linear model, Theorems 3 and 4 and the prequential bound, on the mean
        absolute error. Without `second_moment` they are diagnostics, and its `reason` says so
    """

    def __init__(
        self,
        model: Any = "linear",
        *,
        inner_steps: int = 10,
        barrier_t: float = 100.0,
        radius: float = 1.0,
        online_distance: bool = True,
        second_moment: float | None = None,
        delta: float = 0.05,
        width: int = 64,
        depth: int = 2,
        eta: float = 100.0,
        cocob_alpha: float = 1000.0,
        standardise: bool = True,
        shuffle: bool = True,
        loss: Hook = None,
        distance: Hook = None,
        optimiser: Hook = None,
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.inner_steps, self.barrier_t = model, inner_steps, barrier_t
        self.radius, self.online_distance = radius, online_distance
        self.second_moment, self.delta, self.width, self.depth = second_moment, delta, width, depth
        self.eta, self.cocob_alpha = eta, cocob_alpha
        self.standardise, self.shuffle = standardise, shuffle
        self.loss, self.distance, self.optimiser = loss, distance, optimiser
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh, and make one pass over the rows."""
        with self._all_or_nothing():
            X, y = self._measured(X, y, reset=True)
            random, is_certified = check_random_state(self.random_state), bool(self._promised())
            row_weights = weights_of(y, sample_weight)
            order = self._order(row_weights, random, is_certified)
            first, rest = np.split(order, [rows_aside(len(y)) if is_certified else len(order)])
            self._learn_first(X[first], y[first], row_weights[first], random)
            if len(rest):
                self._learn(X[rest], y[rest], row_weights[rest])
        return self._checked()

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on these rows, in order."""
        with self._all_or_nothing():
            first = not hasattr(self, "weights_")
            X, y = self._measured(X, y, reset=first)
            row_weights = weights_of(y, sample_weight)
            if first:
                self._learn_first(X, y, row_weights, check_random_state(self.random_state))
            else:
                self._learn(X, y, row_weights)
        return self._checked()

    def _learn_first(
        self, X: Matrix, y: np.ndarray, row_weights: np.ndarray, random: np.random.RandomState
    ) -> None:
        second_moment, self._running_units = self._promised(), RunningUnits.of(y)
        self.units_ = self._running_units.units
        standard = self.units_.standard(y)
        trace = self._warm_up(X, standard, row_weights, 1, int(random.randint(2**31)))
        norms = 0.0, float(np.sqrt(trace.square[-1]))
        warm_up, scored = (LossSums.after_first(y, second_moment, norm) for norm in norms)
        self.tally_ = Tally(warm_up, scored)
        units = {name: np.full(len(y), value) for name, value in self.units_._asdict().items()}
        self.tally_.add_warm_up(Learned(X, standard, trace, {"label": y} | units))

    def _learn(self, X: Matrix, y: np.ndarray, row_weights: np.ndarray) -> None:
        units, self._running_units = self._running_units.along(y)
        self.units_, standard = self._running_units.units, units.standard(y)
        trace = self._carry_on(X, standard, row_weights)
        self.tally_.add(Learned(X, standard, trace, {"label": y} | units._asdict()))

    def _checked(self) -> Self:
        """Warn if the labels contradict `second_moment`. Rows that wait are checked later."""
        if self._projects and self.tally_.scored.m and not self.tally_.waiting:
            self._warn_of(self.certificate_)
        return self
