"""Algorithm 1, as a classifier and as a regressor."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from wasspac.bounds import regression
from wasspac.config.hyperparameters import epsilon_value, number_of_priors, parse_epsilon
from wasspac.config.validation import check
from wasspac.data.draws import Draws
from wasspac.data.draws.find import find_draws
from wasspac.data.scaling import Matrix, Units
from wasspac.data.splits import Division, TooFewDrawsError, blocks_of, divide_shuffled
from wasspac.estimators._base import Hook
from wasspac.estimators._targets import Classifier, Regressor
from wasspac.estimators._weighting import rows_to_fit, weights_of
from wasspac.learn.algorithm_1 import algorithm_1, learn_posterior, learn_priors
from wasspac.learn.driver import TrainingSet
from wasspac.learn.least_deviations import solve_with_intercept
from wasspac.learn.models import Weights
from wasspac.model.calibration import CALIBRATION_ROWS, best_sharpness


def _K_and_epsilon(estimator: Any, m: int) -> tuple[int, float]:
    alpha, K = check("alpha", estimator.alpha, float, ge=0), estimator.K
    K = number_of_priors(alpha, m) if K is None else check("K", K, int, ge=1)
    return K, epsilon_value(parse_epsilon(estimator.epsilon), m)


class WassersteinClassifier(Classifier):
    """Algorithm 1: train K priors, each without a block Sᵢ of the rows, and then minimise

        loss(w) + ε Σᵢ (|Sᵢ|/m) ‖w − wᵢ‖₂.

    Rows are standardised, scaled into the unit ball and shuffled, as under `protocol=corrected`.

    Parameters
    ----------
    model : "linear", "nn", or a `torch.nn.Module` from rows to one score per class, or a
        function `model(features, classes)` that builds one
    alpha : K = max(1, ⌊alpha · √m⌋), unless `K` is given
    epsilon : "1/m", "1/sqrt(m)" or a number
    steps, batch_size : the length of each of the K + 1 runs
    width, depth : the hidden layers of "nn"
    eta : the factor on the margins in the loss
    cocob_alpha, output_scale : COCOB's α, and whether the output scale exp(s) is learned
    standardise : whether to centre and scale each column; sparse columns are only scaled
    class_weight : "balanced", or a weight for each class. A weight is a factor on the loss
    loss, distance : torch functions `loss(scores, labels)` and `distance(w, anchor)`
    optimiser : a function from parameters to a torch optimiser, in place of COCOB
    backend : "fused", "torch", or "stacked", which trains 32 priors at once. "auto" takes "stacked"
        on a GPU, and otherwise "fused" unless a module, loss or optimiser needs "torch"
    random_state : seeds the blocks, the batches and the start

    Attributes
    ----------
    weights_, priors_ : the posterior and the priors, each a flat `w` with its log scale `s`
    coef_, intercept_ : the linear model's coefficients, for raw rows. A row further out than any in
        training is first projected into the unit ball, so for it they do not give
        `decision_function`
    module_ : the trained torch module, for rows from `preprocess`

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
        class_weight: Any = None,
        loss: Hook = None,
        distance: Hook = None,
        optimiser: Hook = None,
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.alpha, self.K, self.epsilon = model, alpha, K, epsilon
        self.steps, self.batch_size, self.width, self.depth = steps, batch_size, width, depth
        self.eta, self.cocob_alpha, self.output_scale = eta, cocob_alpha, output_scale
        self.standardise, self.class_weight = standardise, class_weight
        self.loss, self.distance, self.optimiser = loss, distance, optimiser
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with self._all_or_nothing():
            X, y = self._labelled(X, y, reset=True)
            classes, random = self._learn_classes(y), check_random_state(self.random_state)
            seed = int(random.randint(2**31))
            row_weights = weights_of(y, sample_weight, self.class_weight)
            order = rows_to_fit(row_weights, random.permutation(len(y)))
            X, y, row_weights = X[order], self._codes(y[order]), row_weights[order]
            hyperparameters = self._hyperparameters(shuffle_batches=True, full_blocks=True)
            self._begin(X, classes, hyperparameters, seed)
            x, row_weights = self._rows(X).astype(np.float32), row_weights / row_weights.mean()
            S = TrainingSet(self._backend(hyperparameters), x, y, seed, row_weights=row_weights)
            weights, self.priors_ = algorithm_1(S, *_K_and_epsilon(self, S.m))
            self._keep(weights)
            self._calibrate(S)
        return self

    def _calibrate(self, S: TrainingSet) -> None:
        """Calibrate the probabilities on each prior's scores on its held-out block.

        With K = 1 the only prior is untrained, so the posterior's scores are used instead.
        """
        models = self.priors_ if len(self.priors_) > 1 else [self.weights_]
        blocks = blocks_of(S.m, len(models))
        rows = [np.array(block[: -(-CALIBRATION_ROWS // len(blocks))]) for block in blocks]
        scores = [self._outputs(w, S.x[own]) for w, own in zip(models, rows, strict=True)]
        self.sharpness_ = best_sharpness(np.concatenate(scores), S.y[np.concatenate(rows)])


class WassersteinRegressor(Regressor):
    """Algorithm 1 with the absolute loss, which is robust to heavy tails.

    Parameters
    ----------
    second_moment : a bound σ² on E y², known without looking at the sample. With it, 5% of the rows
        (at least 50) fit the preprocessing, rows are projected into the unit ball, and
        `certificate_` is a guarantee
    delta : the probability, over the sample, that a bound is wrong
    independent : whether to take every row as its own draw. By default a certificate keeps
        subjects, copies and runs of similar rows intact, as `certify` does. `fit` takes `groups`
    steps, batch_size : the length of each run of COCOB, by default 5,000 steps on 100 rows. The
        linear model is instead solved to a tolerance, unless you give one of these, a loss, a
        distance or an optimiser
    loss : a torch function `loss(predictions, labels)`, of labels that are centred and scaled
    others : as in `WassersteinClassifier`

    Attributes
    ----------
    certificate_ : for the linear model, bounds on its mean absolute error. Without `second_moment`
        they are diagnostics, and its `reason` says so

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (5000, 1))
    >>> y = 3 * X[:, 0] + np.random.default_rng(1).standard_t(3, 5000) / 2
    >>> fitted = WassersteinRegressor(K=4, second_moment=4).fit(X, y)
    >>> fitted.coef_.round(1).tolist(), fitted.certificate_.valid, fitted.certificate_.value < 1.2
    ([3.0], True, True)
    """

    def __init__(
        self,
        model: Any = "linear",
        *,
        alpha: float = 0.2,
        K: int | None = None,
        epsilon: str | float = "1/m",
        second_moment: float | None = None,
        delta: float = 0.05,
        independent: bool = False,
        steps: int | None = None,
        batch_size: int | None = None,
        width: int = 64,
        depth: int = 2,
        cocob_alpha: float = 100.0,
        standardise: bool = True,
        loss: Hook = None,
        distance: Hook = None,
        optimiser: Hook = None,
        backend: str = "auto",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.model, self.alpha, self.K, self.epsilon = model, alpha, K, epsilon
        self.second_moment, self.delta, self.independent = second_moment, delta, independent
        self.steps, self.batch_size, self.width, self.depth = steps, batch_size, width, depth
        self.cocob_alpha, self.standardise = cocob_alpha, standardise
        self.loss, self.distance, self.optimiser = loss, distance, optimiser
        self.backend, self.device, self.random_state = backend, device, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        with self._all_or_nothing():
            table, (X, y) = X, self._measured(X, y, reset=True)
            second_moment, random = self._promised(), check_random_state(self.random_state)
            seed, row_weights = int(random.randint(2**31)), weights_of(y, sample_weight)
            order = rows_to_fit(row_weights, random.permutation(len(y)), bool(second_moment))
            draws, doubt = Draws.separate(len(order)), ""
            aside, sizes = 0, np.ones(len(order), int)
            if second_moment:
                table = table if hasattr(table, "columns") else X
                draws, parts, doubt = self._divide(table, y, groups, order, seed)
                order = order[np.concatenate([parts.aside, parts.held_out])]
                aside, sizes = len(parts.aside), parts.sizes
            X, y, row_weights = X[order], y[order], row_weights[order]
            K, epsilon = _K_and_epsilon(self, len(y) - aside)
            K = min(K, len(sizes)) if draws.joins_rows else K
            blocks = regression.blocks_after(aside, sizes, K)
            weights, self.priors_ = self._algorithm_1(X, y, row_weights, blocks, epsilon, seed)
            self._keep(weights)
            self.__dict__.pop("certificate_", None)
            if self._is_linear:
                held_out = draws, sizes, self._rows(X[aside:]), y[aside:]
                found, _ = regression.certified(
                    weights, self.priors_, self.units_, *held_out, second_moment, self.delta
                )
                if doubt:
                    found = replace(found, reason="; ".join(filter(None, [doubt, found.reason])))
                self.certificate_ = found
                self._warn_of(self.certificate_)
        return self

    def _algorithm_1(
        self,
        X: Matrix,
        y: np.ndarray,
        row_weights: np.ndarray,
        blocks: list[range],
        epsilon: float,
        seed: int,
    ) -> tuple[Weights, list[Weights]]:
        """Fit the preprocessing on any rows before the first block, or else on all, and train."""
        hyperparameters = self._hyperparameters(
            steps=5000 if self.steps is None else self.steps,
            batch_size=100 if self.batch_size is None else self.batch_size,
            shuffle_batches=True,
            full_blocks=True,
        )
        fitted = slice(blocks[0].start or None)
        self.units_ = Units.of(y[fitted])
        self._begin(X[fitted], 1, hyperparameters, seed)
        backend = self._backend(hyperparameters)
        x, y, row_weights = self._rows(X), self.units_.standard(y), row_weights / row_weights.mean()
        is_varied = self.loss or self.distance or self.optimiser
        if self._is_linear and not (self.steps or self.batch_size or is_varied):
            return solve_with_intercept(x, y, blocks, epsilon, row_weights)
        S = TrainingSet(backend, x.astype(np.float32), y, seed, row_weights=row_weights)
        priors = learn_priors(S, blocks)
        return learn_posterior(S, blocks, priors, epsilon), priors

    def _divide(
        self, table: Any, y: np.ndarray, groups: Any, order: np.ndarray, seed: int
    ) -> tuple[Draws, Division, str]:
        """Find the draws among the shuffled rows, and divide them.

        Return the draws, their division, and the reason why they give no certificate, if any.
        """
        separate, doubt = Draws.separate(len(y)), ""
        if not self.independent:
            draws = find_draws(table, y, groups, is_regression=True).of_rows(order)
            try:
                if not draws.doubt:
                    return draws, divide_shuffled(draws.codes, seed), ""
                doubt = draws.doubt
            except TooFewDrawsError as error:
                doubt = str(error)
        return separate, divide_shuffled(separate.codes, seed), doubt
