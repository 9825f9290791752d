"""Online mirror descent, in the Euclidean and entropic geometries, with its regret bound.

    x_{t+1} = argmin_{x ∈ K} η ∇f_t(x_t)·x + B_Φ(x, x_t)

For convex f_t, every y ∈ K has Σ f_t(x_t) − f_t(y) ≤ B_Φ(y, x_1)/η + (η/2) Σ ‖∇f_t(x_t)‖²_*.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, rel_entr

from wasspac.errors import UserError
from wasspac.power import _checks

Projection = Callable[[np.ndarray], np.ndarray]
Loss = Callable[[np.ndarray], tuple[float, ArrayLike]]
"""A loss with its gradient: x ↦ (f(x), ∇f(x))."""


def ball(radius: float) -> Projection:
    """Return the Euclidean projection onto the ball of this radius about the origin."""
    _checks.positive("radius", radius)
    return lambda x: x * (radius / max(radius, float(np.linalg.norm(x))))


def simplex(x: np.ndarray) -> np.ndarray:
    """Project x onto the simplex: return (x − θ)₊, for the θ that makes it sum to one."""
    theta = np.max((np.cumsum(np.sort(x)[::-1]) - 1) / np.arange(1, len(x) + 1))
    return np.maximum(x - theta, 0)


@dataclass(frozen=True)
class Euclidean:
    """Φ = ‖x‖²/2: gradient descent, projected on K. By default K is the whole space."""

    project: Projection = np.asarray

    @staticmethod
    def step_size(diameter: float, gradient_bound: float, rounds: int) -> float:
        """Return η = D/(G√T), which gives a regret of at most DG√T."""
        scale = _checks.positive("diameter", diameter)
        scale /= _checks.positive("gradient_bound", gradient_bound)
        return scale / math.sqrt(_checks.count("rounds", rounds))

    def member(self, name: str, x: ArrayLike, n: int | str) -> np.ndarray:
        point = _checks.finite(name, x, n)
        if not np.allclose(
            _checks.finite("the projection", self.project(point), len(point)), point
        ):
            raise UserError(f"{name} lies outside the convex set: project it first")
        return point

    def to_dual(self, x: np.ndarray) -> np.ndarray:
        return x

    def to_primal(self, dual: np.ndarray) -> np.ndarray:
        return dual

    def project_dual(self, dual: np.ndarray) -> np.ndarray:
        return self.project(dual)

    def divergence(self, y: np.ndarray, x: np.ndarray) -> float:
        return float(np.sum((y - x) ** 2) / 2)

    def dual_norm(self, g: np.ndarray) -> np.ndarray:
        return np.linalg.norm(g, axis=-1)


@dataclass(frozen=True)
class Entropic:
    """Φ = Σ x log x on the simplex: exponential weights.

    The dual point is log x, so a weight too small for a float can still recover.
    """

    @staticmethod
    def step_size(n: int, gradient_bound: float, rounds: int) -> float:
        """Return η = √(2 log n / T)/G, for regret at most G√(2T log n) from the uniform start."""
        rate = math.sqrt(2 * math.log(_checks.count("n", n, 2)) / _checks.count("rounds", rounds))
        return rate / _checks.positive("gradient_bound", gradient_bound)

    def member(self, name: str, x: ArrayLike, n: int | str) -> np.ndarray:
        return _checks.distribution(name, x, n)

    def to_dual(self, x: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(x)

    def to_primal(self, dual: np.ndarray) -> np.ndarray:
        return np.exp(dual)

    def project_dual(self, dual: np.ndarray) -> np.ndarray:
        return log_softmax(dual)

    def divergence(self, y: np.ndarray, x: np.ndarray) -> float:
        return float(rel_entr(y, x).sum())

    def dual_norm(self, g: np.ndarray) -> np.ndarray:
        return abs(g).max(axis=-1)


Geometry = Euclidean | Entropic


@dataclass(frozen=True)
class Descent:
    """A finished run of T rounds."""

    geometry: Geometry
    eta: float
    losses: list[Loss]
    points: np.ndarray
    """The iterates x_1, …, x_{T+1}."""
    values: np.ndarray
    """The losses f_t(x_t)."""
    gradients: np.ndarray

    def regret(self, y: ArrayLike) -> float:
        """Return the regret against the point y, Σ f_t(x_t) − f_t(y)."""
        point = self.geometry.member("y", y, self.points.shape[1])
        return float(self.values.sum() - sum(f(point)[0] for f in self.losses))

    def bound(self, y: ArrayLike) -> float:
        """Return the bound on the regret against y, B_Φ(y, x_1)/η + (η/2) Σ ‖g_t‖²_*."""
        point = self.geometry.member("y", y, self.points.shape[1])
        distance = self.geometry.divergence(point, self.points[0])
        variation = np.sum(self.geometry.dual_norm(self.gradients) ** 2)
        return float(distance / self.eta + self.eta / 2 * variation)


def descend(losses: Iterable[Loss], start: ArrayLike, eta: float, geometry: Geometry) -> Descent:
    """Play one round against each loss.

    >>> run = descend([linear([1, 0])], [0.5, 0.5], math.log(2), Entropic())
    >>> run.points[-1].round(3).tolist()
    [0.333, 0.667]
    """
    _checks.positive("eta", eta)
    x = geometry.member("start", start, "n")
    dual = geometry.to_dual(x)
    seen, points, values, gradients = [], [x], [], []
    for t, f in enumerate(losses, start=1):
        value, gradient = f(x)
        g = _checks.finite(f"round {t}'s gradient", gradient, len(x)).copy()
        dual = geometry.project_dual(dual - eta * g)
        x = geometry.to_primal(dual)
        seen.append(f)
        points.append(x)
        values.append(_checks.finite(f"round {t}'s loss", np.ravel(value), 1)[0])
        gradients.append(g)
    if not seen:
        raise UserError("losses is empty: give one function x ↦ (value, gradient) per round")
    return Descent(geometry, eta, seen, np.array(points), np.array(values), np.array(gradients))


def linear(coefficients: ArrayLike) -> Loss:
    """Return the linear loss x ↦ g·x."""
    g = _checks.finite("coefficients", coefficients, "n")
    return lambda x: (float(_checks.finite("coefficients", g, len(x)) @ x), g)
