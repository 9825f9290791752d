"""Metropolis–Hastings moves within one layer, for the target exp(−λL(w))·prior(w).

A move knows the prior and its own proposal density. A `Layer` knows the loss. `step` joins them,
and is the only place where anything is accepted.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike

from wasspac.errors import UserError
from wasspac.power import _checks
from wasspac.power.prior import Prior

Index = int | slice | np.ndarray
Change = tuple[Index, Any]
"""The indices of the weights that a move would replace, and their new values."""


class Layer(Protocol):
    """A vector of weights, under a loss L that is summed over a batch."""

    weights: np.ndarray

    def attempt(self, index: Any, value: Any) -> float:
        """Return the change ΔL from setting weights[index] = value, without changing `weights`."""

    def accept(self) -> None:
        """Make the last attempt the current state."""


class SmoothLayer(Layer, Protocol):
    def gradient(self, attempted: bool = False) -> np.ndarray:
        """Return ∇L at the current weights, or at the last attempt."""


class Move(Protocol):
    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        """Return a proposal w → w′, or None to stay at w."""

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        """Return log [prior(w′) q(w′ → w)] − log [prior(w) q(w → w′)]."""


def log_acceptance(layer: Layer, move: Move, change: Change, lam: float) -> float:
    """Return log min(1, exp(−λΔL)·ratio). A change whose loss is not finite is never accepted."""
    delta = layer.attempt(*change)
    if not math.isfinite(delta):
        return -math.inf
    log_ratio = move.log_ratio(layer, *change) - lam * delta
    return -math.inf if math.isnan(log_ratio) else min(0.0, log_ratio)


def step(layer: Layer, move: Move, lam: float, rng: np.random.Generator) -> bool:
    """Propose one move, and return whether it was accepted."""
    change = move.draw(layer, rng)
    if change is None or rng.random() >= math.exp(log_acceptance(layer, move, change, lam)):
        return False
    layer.accept()
    return True


def _uniform(n: int, rng: np.random.Generator) -> int:
    return int(rng.random() * n)  # several times faster than rng.integers


def _total(values: Any) -> float:
    return float(values.sum(dtype=np.float64) if isinstance(values, np.ndarray) else values)


@dataclass
class Walk:
    """Add scale·Normal to the whole layer. The proposal is symmetric, so only the prior counts."""

    prior: Prior
    scale: float

    def __post_init__(self) -> None:
        _checks.positive("scale", self.scale)

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        return slice(None), layer.weights + self.scale * rng.standard_normal(len(layer.weights))

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        return _total(self.prior.log_pi(value) - self.prior.log_pi(layer.weights[index]))

    def adapt(self, accepted: bool, target: float = 0.25) -> None:
        """Steer the acceptance rate. A chain that adapts is an optimiser, and no longer exact."""
        self.scale *= math.exp(0.1 * (accepted - target))


@dataclass
class Block(Walk):
    """Add scale·Cauchy to `size` random weights."""

    size: int = 200

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        n = len(layer.weights)
        index = rng.choice(n, min(self.size, n), replace=False)
        return index, layer.weights[index] + self.scale * rng.standard_cauchy(len(index))


@dataclass
class Nudge(Walk):
    """Add scale·noise to one weight, uniform among those that are not zero."""

    noise: Callable[[np.random.Generator], float] = np.random.Generator.standard_cauchy

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        w = layer.weights
        for _ in range(min(len(w), 100)):  # guessing is uniform too, and cheaper than a search
            if w[index := _uniform(len(w), rng)]:
                break
        else:
            support = np.flatnonzero(w)
            if not len(support):
                return None
            index = int(support[_uniform(len(support), rng)])
        return index, w[index] + self.scale * self.noise(rng)


@dataclass
class Langevin(Walk):
    """Propose w′ = w − (s²/2)∇U(w) + s·Normal, where U = λL − log π. Needs a `SmoothLayer`."""

    lam: float

    def _mean(self, w: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return w - self.scale**2 / 2 * (self.lam * gradient - self.prior.grad_log_pi(w))

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        mean = self._mean(layer.weights, cast(SmoothLayer, layer).gradient())
        return slice(None), mean + self.scale * rng.standard_normal(len(mean))

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        w, gradient = layer.weights, cast(SmoothLayer, layer).gradient
        there = _total((value - self._mean(w, gradient())) ** 2)
        back = _total((w - self._mean(value, gradient(attempted=True))) ** 2)
        return super().log_ratio(layer, index, value) + (there - back) / (2 * self.scale**2)

    def adapt(self, accepted: bool, target: float = 0.57) -> None:
        super().adapt(accepted, target)


@dataclass
class Flip:
    """Negate one binary weight. The prior on signs is uniform."""

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        index = _uniform(len(layer.weights), rng)
        return index, -layer.weights[index]

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        return 0.0


@dataclass
class Rescale(Walk):
    """Add scale·Cauchy to one binary filter's scale, mean|w|, reflected at zero. Signs stay."""

    filters: np.ndarray
    """The indices of each filter's weights, one row per filter."""

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        index = self.filters[_uniform(len(self.filters), rng)]
        w = layer.weights[index]
        size = abs(abs(w).mean() + self.scale * rng.standard_cauchy())
        return index, np.where(w >= 0, size, -size)

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        new, old = (self.prior.log_pi(abs(w).mean()) for w in (value, layer.weights[index]))
        return float(new - old)


@dataclass
class Jump:
    """The reversible jump: pick any weight, and propose a birth if it is zero, or else a death.

    A birth draws u from q, and has ratio pπ(u)/((1 − p)q(u)); a death has the inverse.
    """

    prior: Prior
    births: Prior | None = None
    """The prior whose π is the birth density q. By default q = π, and the ratio is p/(1 − p)."""
    groups: np.ndarray | None = None
    """Each row lists weights that are born and die together, such as the weights of a filter."""

    def __post_init__(self) -> None:
        if self.prior.p == 1:
            raise UserError("jumps need a prior under which weights can be zero: set p below 1")

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        w, q = layer.weights, self.births or self.prior
        if self.groups is None:
            index = _uniform(len(w), rng)
            return index, 0.0 if w[index] else q.sample_pi(rng)
        group = self.groups[_uniform(len(self.groups), rng)]
        return group, np.zeros(len(group)) if w[group].any() else q.sample_pi(rng, len(group))

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        birth = value.any() if isinstance(value, np.ndarray) else value != 0
        log_odds = math.log(self.prior.p / (1 - self.prior.p))
        if self.births is not None:
            u = value if birth else layer.weights[index]
            log_odds += _total(self.prior.log_pi(u) - self.births.log_pi(u))
        return log_odds if birth else -log_odds


class Vector:
    """A `Layer` made of any function L of a vector, with its gradient if `Langevin` is to run."""

    def __init__(
        self,
        loss: Callable[[np.ndarray], float],
        start: ArrayLike,
        gradient: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self.weights = _checks.finite("start", start, "n").copy()
        self.loss = _checks.finite("the loss at the start", np.ravel(loss(self.weights)), 1).item()
        self._loss, self._gradient = loss, gradient
        self._attempt = self.weights, self.loss

    def attempt(self, index: Any, value: Any) -> float:
        w = self.weights.copy()
        w[index] = value
        self._attempt = w, float(self._loss(w))
        return self._attempt[1] - self.loss

    def accept(self) -> None:
        self.weights, self.loss = self._attempt

    def gradient(self, attempted: bool = False) -> np.ndarray:
        if self._gradient is None:
            raise UserError("Langevin moves need the loss's gradient: pass gradient= to Vector")
        return self._gradient(self._attempt[0] if attempted else self.weights)
