"""Algorithm 2, as a classifier and as a regressor."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from wasspac.bounds._risk_bounds import RiskBounds
from wasspac.bounds._stream_bounds import ErrorSums, LossSums
from wasspac.data.scaling import Matrix, Units
from wasspac.data.splits import rows_aside
from wasspac.errors import UserError
from wasspac.estimators._base import Estimator, Hook
from wasspac.estimators._targets import Classifier, Regressor
from wasspac.estimators._weighting import repeats, shuffled, weighted, weights_of
from wasspac.files import Arrays
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.driver import Stream
from wasspac.model.calibration import SHARPNESS, log_losses


class _Online(Estimator):
    delta: float
    sums_: ErrorSums | LossSums
    _doubt = "no row has come since those that fitted the preprocessing"
    """The reason why `sums_` gives no certificate, or an empty string if it gives one."""

    def _restart(self, X: Matrix, outputs: int, seed: int) -> None:
        self._begin(X, outputs, self._hyperparameters(), seed)
        self.state_: Arrays = {}
        self.path_length_, self._doubt = 0.0, _Online._doubt

    def _stream(self, X: Matrix, y: np.ndarray) -> Arrays:
        """Train on these rows, and return the curves that the stream recorded."""
        stream = Stream(self._sample(X, y, self._hyperparameters()), np.arange(len(y)), self.state_)
        learner = algorithm_2(stream)
        self._keep(learner.weights())
        self.state_ = learner.snapshot()
        self.path_length_ += float(stream.curves["step"].sum(dtype=float))
        return stream.curves

    @property
    def _is_unscored(self) -> bool:
        return self._doubt == _Online._doubt

    @property
    def certificate_(self) -> RiskBounds:
        """Bounds on the mean risk, over the rows that came after the preprocessing was fitted."""
        check_is_fitted(self, "weights_")
        if not self.sums_.m:
            raise AttributeError("a regressor has certificate_ only if its model is linear")
        return self.sums_.certificate(self.delta, self._doubt)


class OnlineWassersteinClassifier(Classifier, _Online):
    """Algorithm 2: on each row in turn, take `inner_steps` steps on

        loss(w) + D + B(D − radius),  where D = ‖w − w_prev‖₂ and B is the log barrier.

    The first rows given fix the preprocessing, so make the first `partial_fit` a fair sample; with
    fewer than ten rows, columns are not standardised. Later rows are projected into the unit ball.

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
        and 4. They count the rows of every `partial_fit` but the first, in constant memory
    """

    _carried = 0.5
    """The remainder from rounding the weights, which is carried to the next `partial_fit`."""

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
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.inner_steps, self.barrier_t = model, inner_steps, barrier_t
        self.radius, self.online_distance = radius, online_distance
        self.width, self.depth = width, depth
        self.eta, self.cocob_alpha, self.output_scale = eta, cocob_alpha, output_scale
        self.standardise, self.shuffle, self.class_weight = standardise, shuffle, class_weight
        self.delta, self.loss, self.distance = delta, loss, distance
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh, and make one pass over the rows."""
        with self._all_or_nothing():
            X, y = self._labelled(X, y, reset=True)
            classes, random = self._learn_classes(y), check_random_state(self.random_state)
            seed = int(random.randint(2**31))
            X, y = weighted(X, y, weights_of(y, sample_weight, self.class_weight))
            X, y = shuffled(X, y, random) if self.shuffle else (X, y)
            self._restart(X, classes, seed)
            self._learn(X, y, first=True)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train on these rows, in order. The first call must list every class in `classes`.

        A row is repeated as many times as its weight, so keep the weights' mean near 1.
        """
        with self._all_or_nothing():
            first = not hasattr(self, "weights_")
            if first and classes is None:
                raise UserError("classes must be passed on the first call to partial_fit")
            if isinstance(self.class_weight, str):
                raise UserError("partial_fit cannot balance classes: give each its class_weight")
            X, y = self._labelled(X, y, reset=first)
            if first:
                seed = int(check_random_state(self.random_state).randint(2**31))
                self._restart(X, self._learn_classes(classes), seed)
            elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
                raise UserError(
                    f"classes must stay {self.classes_.tolist()}: call fit to start afresh"
                )
            weights = weights_of(y, sample_weight, self.class_weight)
            if weights.mean() > 1000:
                raise UserError("the weights' mean is above 1,000: scale them to a mean near 1")
            if len(rows := repeats(weights, self._carried)):
                self._learn(X[rows], y[rows], first)
            self._carried = (self._carried + weights.sum()) % 1
            if (weights != 1).any() and not self._is_unscored:
                self._doubt = "weighted rows are repeated, and a copy is no fresh draw"
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # The model is the last of a single pass, so where classes overlap it follows the last rows.
        tags.classifier_tags.poor_score = True
        return tags

    def _learn(self, X: Matrix, y: np.ndarray, first: bool) -> None:
        curves = self._stream(X, self._codes(y))
        if self._is_unscored:
            self.sums_ = ErrorSums(self._is_linear)
            self._doubt = self._doubt if first else ""
        self.sums_.add(curves, y)
        # Each row's margin before it was learned is a held-out score, against its nearest rival.
        margins = np.exp(self.weights_.s) * curves["margin_before"].astype(float)
        seen, losses = (0, 0) if first else getattr(self, "_calibration", (0, 0))
        scores, right = np.column_stack([margins, 0 * margins]), np.zeros(len(y), int)
        self._calibration = seen + len(y), losses + log_losses(scores, right, seen)
        self.sharpness_ = float(SHARPNESS[self._calibration[1].argmin()])


class OnlineWassersteinRegressor(Regressor, _Online):
    """Algorithm 2 with the absolute loss: on each row in turn, take `inner_steps` steps on

        η · |f_w(x) − y| + D + B(D − radius),  where D = ‖w − w_prev‖₂.

    The first rows given fix the preprocessing, and the centre and scale of y. Only for η above
    about 1 is the loss steeper than D, so that the model moves at all.

    Parameters
    ----------
    second_moment : a bound σ² on each E(y² | the past). With it, `certificate_` is a guarantee,
        rows are projected into the unit ball, and `fit` takes its preprocessing from the first 5%
        of the rows (at least 50), which it does not score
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
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.inner_steps, self.barrier_t = model, inner_steps, barrier_t
        self.radius, self.online_distance = radius, online_distance
        self.second_moment, self.delta, self.width, self.depth = second_moment, delta, width, depth
        self.eta, self.cocob_alpha = eta, cocob_alpha
        self.standardise, self.shuffle = standardise, shuffle
        self.loss, self.distance = loss, distance
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and make one pass over the rows."""
        with self._all_or_nothing():
            X, y = self._measured(X, y, reset=True)
            random = check_random_state(self.random_state)
            order = random.permutation(len(y)) if self.shuffle else np.arange(len(y))
            first, rest = np.split(order, [rows_aside(len(y)) if self._promised() else len(y)])
            self._learn_first(X[first], y[first], random)
            if len(rest):
                self._learn(X[rest], y[rest])
        return self

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train on these rows, in order."""
        with self._all_or_nothing():
            first = not hasattr(self, "weights_")
            X, y = self._measured(X, y, reset=first)
            if first:
                self._learn_first(X, y, check_random_state(self.random_state))
            else:
                self._learn(X, y)
        return self

    def _learn_first(self, X: Matrix, y: np.ndarray, random: np.random.RandomState) -> None:
        second_moment, self.units_ = self._promised(), Units.of(y)
        self._restart(X, 1, int(random.randint(2**31)))
        curves = self._stream(X, self.units_.standard(y))
        self.sums_ = LossSums.after_first(y, second_moment, norm=0)
        self._next_sums = LossSums.after_first(y, second_moment, float(curves["norm"][-1]))
        if self._is_linear:
            self.sums_.add(curves, y)

    def _learn(self, X: Matrix, y: np.ndarray) -> None:
        curves = self._stream(X, self.units_.standard(y))
        self.sums_, self._doubt = self._next_sums, ""
        if self._is_linear:
            self.sums_.add(curves, y)
            self._warn_of(self.certificate_)
