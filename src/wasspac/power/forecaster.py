"""Audibert's sequential Gibbs forecaster over finitely many experts.

Round t draws ĝ_t from ρ_t ∝ π exp(−λS_{t−1}), sees the losses, and adds to each expert's score

    S_t(g) − S_{t−1}(g) = ℓ_t(g) + (λ/2)(ℓ_t(g) − ℓ_t(ĝ_t))².

For any losses and λ > 0, in expectation over the draws though not in each run,

    E Σ ℓ_t(ĝ_t) ≤ E F(S_T) ≤ F(E S_T),   F(S) = min_ρ ⟨ρ, S⟩ + KL(ρ, π)/λ.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from wasspac.power import _checks


def corrected(losses: Any, suffered: Any, lam: float) -> Any:
    """Return the corrected loss ℓ(g) + (λ/2)(ℓ(g) − ℓ(ĝ))², for arrays or tensors."""
    return losses + lam / 2 * (losses - suffered) ** 2


class Gibbs:
    """The forecaster's formulas. Scores may have leading axes, one entry for each run."""

    def __init__(self, prior: ArrayLike, lam: float) -> None:
        self.lam = _checks.positive("lam", lam)
        with np.errstate(divide="ignore"):
            self.log_prior = np.log(_checks.distribution("prior", prior, "n"))

    def posterior(self, scores: np.ndarray) -> np.ndarray:
        """Return the posterior ρ ∝ π exp(−λS)."""
        return softmax(self.log_prior - self.lam * scores, axis=-1)

    def corrected(self, losses: np.ndarray, drawn: int | np.ndarray) -> np.ndarray:
        """Return the amount that a round adds to the scores, given the expert that was drawn."""
        return corrected(losses, losses[drawn][..., None], self.lam)

    def free_energy(self, scores: np.ndarray) -> np.ndarray:
        """Return the free energy F(S) = −(1/λ) log Σ π exp(−λS)."""
        return -logsumexp(self.log_prior - self.lam * scores, axis=-1) / self.lam


@dataclass(frozen=True)
class Forecast:
    lam: float
    draws: np.ndarray
    """The drawn experts ĝ_t, of shape (runs, rounds)."""
    loss: np.ndarray
    """The cumulative loss of each run after each round."""
    bound: np.ndarray
    """F(E S_t) after each round, with the mean over runs standing for E."""
    posterior: np.ndarray
    """Each run's ρ_{T+1}."""


def draw(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one index from each distribution along the last axis."""
    cumulative = probabilities.cumsum(axis=-1)
    level = rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]
    return (cumulative <= level).sum(axis=-1)


def forecast(
    losses: ArrayLike,
    prior: ArrayLike | None = None,
    lam: float | None = None,
    runs: int = 1,
    seed: _checks.Seed = None,
) -> Forecast:
    """Run the forecaster, `runs` times independently, on losses of shape (rounds, experts).

    The prior defaults to uniform, and λ to √(2 log n / T), which suits losses in [0, 1].
    """
    table = _checks.finite("losses", losses, "rounds", "experts")
    rounds, n = table.shape
    lam = math.sqrt(2 * math.log(max(n, 2)) / rounds) if lam is None else lam
    gibbs = Gibbs(_checks.distribution("prior", prior, n), lam)
    rng = np.random.default_rng(seed)
    scores = np.zeros((_checks.count("runs", runs), n))
    draws, bound = np.empty((runs, rounds), dtype=int), np.empty(rounds)
    for t, loss in enumerate(table):
        draws[:, t] = draw(gibbs.posterior(scores), rng)
        scores += gibbs.corrected(loss, draws[:, t])
        bound[t] = gibbs.free_energy(scores.mean(axis=0))
    suffered = table[np.arange(rounds), draws].cumsum(axis=1)
    return Forecast(lam, draws, suffered, bound, gibbs.posterior(scores))
