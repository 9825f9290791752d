"""Online learning with an optimal-transport price on changing model.

    W(ρ, π) = min ⟨C, Λ⟩ − αH(Λ), over couplings Λ with row sums ρ and column sums π.

When ρ is free, only the column sums bind Λ, and min_ρ ⟨ρ, ℓ⟩ + W(ρ, π)/λ splits into one Gibbs
problem per column. Everything here is that closed form: no Sinkhorn iteration is needed.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, logsumexp, softmax

from wasspac.errors import UserError
from wasspac.power import _checks


class Transport:
    """The formulas for a cost C, an entropy weight α and a step λ. Losses may have leading axes."""

    def __init__(self, cost: ArrayLike, alpha: float, lam: float) -> None:
        self.cost = _checks.cost_matrix("cost", cost)
        self.alpha, self.lam = _checks.positive("alpha", alpha), _checks.positive("lam", lam)

    def _exponent(self, loss: np.ndarray) -> np.ndarray:
        return -(self.cost + self.lam * loss[..., None]) / self.alpha

    def gibbs(self, loss: np.ndarray) -> np.ndarray:
        """Return G(ℓ)_ij = exp(−(C_ij + λℓ_i)/α)/Z_j(ℓ). Column j is where model j's mass goes."""
        return softmax(self._exponent(loss), axis=-2)

    def log_partition(self, loss: np.ndarray) -> np.ndarray:
        """Return log Z_j(ℓ) for each column j."""
        return logsumexp(self._exponent(loss), axis=-2)

    @property
    def kappa(self) -> np.ndarray:
        """κ_j = log Z_j(0)."""
        return self.log_partition(np.zeros(len(self.cost)))

    def coupling(self, loss: np.ndarray, rho: np.ndarray) -> np.ndarray:
        """Return the optimal coupling Λ_ij = G(ℓ)_ij ρ_j. Its row sums are the minimiser."""
        return self.gibbs(loss) * rho[..., None, :]

    def value(self, loss: np.ndarray, rho: np.ndarray) -> float:
        """Return the minimum, V(ℓ, ρ) = −(α/λ)(H(ρ) + Σ ρ_j log Z_j(ℓ))."""
        return float(-self.alpha / self.lam * (entr(rho).sum() + rho @ self.log_partition(loss)))

    def smooth(self, rho: np.ndarray) -> np.ndarray:
        """Return the smoothed distribution Π(ρ) = Kρ/ΣKρ, with K = exp(−C/α)."""
        mass = rho @ np.exp(-self.cost / self.alpha).T
        return mass / mass.sum(axis=-1, keepdims=True)

    def iterate(self, losses: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Return the states ρ_1 = start and ρ_{t+1} = G(ℓ_t)ρ_t, as rows."""
        states = [start]
        for kernel in self.gibbs(losses):
            states.append(kernel @ states[-1])
        return np.array(states)


@dataclass(frozen=True)
class Play:
    """A finished run of T rounds."""

    transport: Transport
    prior: np.ndarray
    losses: np.ndarray
    plays: np.ndarray
    """Row t is the distribution from which round t's model is drawn, before ℓ_t is seen."""

    @property
    def loss(self) -> float:
        """The expected cumulative loss."""
        return float(np.sum(self.plays * self.losses))

    @property
    def regret(self) -> float:
        """The regret against the best single model."""
        return self.loss - float(self.losses.sum(axis=0).min())

    def _hoeffding(self) -> float:
        """Return λT/(8α), the term that Hoeffding's lemma adds for losses in [0, 1]."""
        _checks.unit_interval("losses", self.losses)
        return self.transport.lam * len(self.losses) / (8 * self.transport.alpha)


@dataclass(frozen=True)
class Recursive(Play):
    states: np.ndarray
    """The learner's states ρ_1, …, ρ_{T+1}."""

    def bounds(self) -> np.ndarray:
        """Return a bound on `loss` for each model g. It grows linearly in T and is usually vacuous.

        The bound is L_T(g) + Σ_t [Σ_j ρ_t(j)(C_gj + ακ_j)/λ + λ/(8α) + TV(Π(ρ_t), G(0)ρ_t)].
        """
        ot, rho = self.transport, self.states[:-1]
        carriage = (ot.cost + ot.alpha * ot.kappa) @ rho.sum(axis=0) / ot.lam
        mismatch = abs(self.plays - rho @ ot.gibbs(np.zeros(len(ot.cost))).T).sum() / 2
        return self.losses.sum(axis=0) + carriage + self._hoeffding() + mismatch

    def movement(self) -> np.ndarray:
        """Return each round's transport cost ⟨C, Λ_t⟩, at most λ⟨ρ_t − ρ_{t+1}, ℓ_t⟩ + α log n."""
        couplings = self.transport.coupling(self.losses, self.states[:-1])
        return np.sum(self.transport.cost * couplings, axis=(1, 2))


@dataclass(frozen=True)
class Anchored(Play):
    def bound(self) -> float:
        """Return V(L_T, π) + (α/λ)(H(π) + Σ π_j κ_j) + λT/(8α), which bounds `loss`."""
        ot, total = self.transport, self.losses.sum(axis=0)
        offset = -ot.value(np.zeros_like(total), self.prior)
        return ot.value(total, self.prior) + offset + self._hoeffding()

    def oracle_bound(self) -> float:
        """Return Σ_j π_j [min_g {L_T(g) + C_gj/λ} + (α/λ)κ_j] + λT/(8α), which bounds `bound`.

        For π the point mass at g*, this is the Err + η·Env corollary.
        """
        ot = self.transport
        oracle = np.min(self.losses.sum(axis=0)[:, None] + ot.cost / ot.lam, axis=0)
        return float(self.prior @ (oracle + ot.alpha / ot.lam * ot.kappa)) + self._hoeffding()


def _problem(
    losses: ArrayLike, cost: ArrayLike, prior: ArrayLike | None, alpha: float, lam: float | None
) -> tuple[Transport, np.ndarray, np.ndarray]:
    n = len(_checks.cost_matrix("cost", cost))
    table = _checks.finite("losses", losses, "rounds", n)
    lam = _checks.positive("alpha", alpha) * math.sqrt(8 / len(table)) if lam is None else lam
    return Transport(cost, alpha, lam), _checks.distribution("prior", prior, n), table


def recursive(
    losses: ArrayLike,
    cost: ArrayLike,
    prior: ArrayLike | None = None,
    alpha: float = 1.0,
    lam: float | None = None,
) -> Recursive:
    """Run the talk's learner, ρ_{t+1} = argmin_ρ ⟨ρ, ℓ_t⟩ + W(ρ, ρ_t)/λ. It plays Π(ρ_t).

    The talk bounds its loss by V(L_T, π) + Σδ_t + Δ, where δ_t corrects the loss. The learner
    forgets, so Σδ_t + Δ can have to grow linearly in T. The arguments are those of `anchored`.
    """
    ot, pi, table = _problem(losses, cost, prior, alpha, lam)
    states = ot.iterate(table, pi)
    return Recursive(ot, pi, table, ot.smooth(states[:-1]), states)


def anchored(
    losses: ArrayLike,
    cost: ArrayLike,
    prior: ArrayLike | None = None,
    alpha: float = 1.0,
    lam: float | None = None,
) -> Anchored:
    """Play argmin_ρ ⟨ρ, L_{t−1}⟩ + W(ρ, π)/λ = G(L_{t−1})π, where L is the cumulative loss.

    `losses` has shape (rounds, models). The prior π defaults to uniform, and λ to α√(8/T), which
    makes the regret O(√T).
    """
    ot, pi, table = _problem(losses, cost, prior, alpha, lam)
    past = np.vstack([np.zeros_like(pi), table[:-1].cumsum(axis=0)])
    return Anchored(ot, pi, table, ot.gibbs(past) @ pi)


def relative(env: ArrayLike) -> np.ndarray:
    """Return the environmental costs, scaled so that the most expensive model costs 1."""
    costs = _checks.nonnegative("env", env, "models")
    if not costs.any():
        raise UserError("env is zero for every model: give each its energy, or a proxy for it")
    return costs / costs.max()


def frugal(errors: ArrayLike, env: ArrayLike, eta: float) -> int:
    """Return g* = argmin Err + η·Env, from validation errors. Ties go to the cheaper model."""
    costs = relative(env)
    price = _checks.positive("eta", eta, or_zero=True) * costs
    score = _checks.finite("errors", errors, len(costs)) + price
    return int(np.argmin(np.where(score <= score.min() + 1e-12, costs, np.inf)))


def frugal_problem(errors: ArrayLike, env: ArrayLike, eta: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the corollary's cost C_ij = |Env_i − Env_j|, and its prior, the point mass at g*."""
    costs = relative(env)
    return abs(costs[:, None] - costs), np.eye(len(costs))[frugal(errors, env, eta)]
