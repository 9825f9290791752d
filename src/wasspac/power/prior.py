"""The sparsity prior, and the penalty that bounds its Kullback–Leibler divergence."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wasspac.errors import UserError
from wasspac.power import _checks


@dataclass(frozen=True)
class Prior:
    """Independent weights: zero with probability 1 − p, else from π(w) = (3/2τ)(1 + |w|/τ)⁻⁴.

    The methods named after π describe the non-zero part alone.
    """

    tau: float
    p: float = 1.0

    def __post_init__(self) -> None:
        _checks.positive("tau", self.tau)
        if _checks.positive("p", self.p) > 1:
            raise UserError(f"p is the share of non-zero weights, so at most 1, not {self.p}")

    def log_pi(self, w: Any) -> Any:
        """Return log π(w), elementwise."""
        return math.log(1.5 / self.tau) - 4 * np.log1p(abs(w) / self.tau)

    def grad_log_pi(self, w: Any) -> Any:
        """Return (log π)′(w), elementwise and zero at zero, for an array or a torch tensor."""
        sign = w.sign() if hasattr(w, "sign") else np.sign(w)
        return -4 * sign / (self.tau + abs(w))

    def sample_pi(self, rng: np.random.Generator, size: int | None = None) -> Any:
        """Draw from π as ±τ(U^(−1/3) − 1), which inverts the tail P(|w| > x) = (1 + x/τ)⁻³."""
        magnitude = self.tau * ((1 - rng.random(size)) ** (-1 / 3) - 1)
        return magnitude * (1 - 2 * (rng.random(size) < 0.5))

    def sample(self, rng: np.random.Generator, size: int) -> np.ndarray:
        return np.where(rng.random(size) < self.p, self.sample_pi(rng, size), 0.0)


def penalty(weights: ArrayLike, tau: float) -> float:
    """Return the penalty pen(w) = 4‖w‖₀ log(1 + ‖w‖₁/(τ‖w‖₀)).

    With π_w the prior translated to w, KL(π_w, π) ≤ 4 Σ log(1 + |w_j|/τ) ≤ pen(w).

    >>> math.isclose(penalty([3, 1, 0], tau=1), 8 * math.log(3))
    True
    """
    _checks.positive("tau", tau)
    w = _checks.finite("weights", weights)
    support = int(np.count_nonzero(w))
    return 4 * support * math.log1p(abs(w).sum() / (tau * support)) if support else 0.0
