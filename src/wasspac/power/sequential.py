"""The Gibbs forecaster over a network's weights, by MCMC, and the talk's sparsity theorem.

Round t needs a draw ĝ_t from π exp(−λS_{t−1}), where S is the corrected loss of `forecaster`. Here
it is the end of a short chain that starts at ĝ_{t−1}. For exact draws and every w,

    E Σ ℓ_t(ĝ_t) ≤ L_T(w) + pen(w)/λ + Δ,   Δ = E_{g ∼ π_w} E S_T(g) − L_T(w),

where π_w is the prior translated to w. Nothing is proved for a chain that has not mixed.
"""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.errors import UserError
from wasspac.power import _checks, mcmc
from wasspac.power.architectures import sizes_in
from wasspac.power.batches import Loss, cross_entropy, examples
from wasspac.power.forecaster import corrected
from wasspac.power.prior import Prior
from wasspac.power.weights import assign, flatten
from wasspac.power.xnor import binarise, binary_weights, model_penalty


@dataclass(frozen=True)
class SparsityBound:
    """The theorem's terms for one w, after each round."""

    loss: np.ndarray
    """The comparator's cumulative loss L_t(w)."""
    penalty: float
    """The penalty pen(w)/λ. A resizable model also pays log(1/prior) for its size."""
    remainder: np.ndarray
    """The remainder Δ, estimated by sampling. One run's losses stand for their expectation."""
    standard_error: np.ndarray
    """The standard error of Δ, over the draws from π_w."""

    @property
    def value(self) -> np.ndarray:
        return self.loss + self.penalty + self.remainder


@dataclass(frozen=True)
class NetworkForecast:
    x: Tensor
    y: Tensor
    loss: Loss
    lam: float
    tau: float
    losses: np.ndarray
    """The forecaster's loss ℓ_t(ĝ_t) in each round."""
    acceptance: float | None

    def bound(
        self, comparator: nn.Module, draws: int = 100, seed: _checks.Seed = None
    ) -> SparsityBound:
        """Return the bound at `comparator`, a model of the same architecture with any weights."""
        examples(comparator, self.x, self.y, self.loss)
        rng, lam, count = np.random.default_rng(seed), self.lam, _checks.count("draws", draws, 2)
        near = (_translated(comparator, Prior(self.tau), rng) for _ in range(count))
        scores = np.cumsum([corrected(self._losses(g), self.losses, lam) for g in near], axis=1)
        own, penalty = self._losses(comparator).cumsum(), model_penalty(comparator, self.tau)
        penalty -= sum(size.log_prior(size.place) for size in sizes_in(comparator))
        error = scores.std(axis=0, ddof=1) / np.sqrt(draws)
        return SparsityBound(own, penalty / lam, scores.mean(axis=0) - own, error)

    def _losses(self, model: nn.Module) -> np.ndarray:
        with mcmc.frozen(model):
            return self.loss(model(self.x), self.y).double().numpy(force=True)


def _translated(model: nn.Module, prior: Prior, rng: np.random.Generator) -> nn.Module:
    """Draw a model from π_w. Real weights and scales move, while signs and sizes stay."""
    drawn = copy.deepcopy(model)
    binary = binary_weights(drawn)
    for w in drawn.parameters():
        if any(w is own for own in binary):
            signs, scales = (part.detach().numpy(force=True) for part in binarise(w))
            assign([w], (signs.T * (scales + prior.sample_pi(rng, len(w)))).T.ravel())
        elif w.requires_grad:
            assign([w], flatten([w]) + prior.sample_pi(rng, w.numel()))
    return drawn


def forecast(
    model: nn.Module,
    x: Any,
    y: Any,
    proposal: str = "langevin",
    *,
    lam: float = 0.5,
    tau: float = 0.1,
    moves: int = 10,
    loss: Loss = cross_entropy,
    seed: _checks.Seed = None,
) -> NetworkForecast:
    """Play one round for each row, in order.

    The model starts at a draw from the prior, and ends at ĝ_T+1. `proposal` moves the real layers,
    and `xnor` moves the binary layers. Each of a round's `moves` reads every row so far, so the
    time grows as the square of the number of rows.
    """
    if proposal not in ("layer", "block", "langevin"):
        raise UserError(f"proposal is {proposal!r}: the forecaster takes layer, block or langevin")
    lam, moves = _checks.positive("lam", lam), _checks.count("moves", moves)
    settings = mcmc.Tuning(lam=lam, tau=tau, scale=tau / 4)
    x, y = examples(model, x, y, loss)
    suffered = torch.zeros(len(x), dtype=torch.float64, device=x.device)

    def score(outputs: Tensor, targets: Tensor) -> Tensor:
        return corrected(loss(outputs, targets), suffered[: len(targets)], lam)

    proposals = [proposal, "xnor"] if binary_weights(model) else [proposal]
    chain = mcmc.Chain(model, proposals, settings, score, np.random.default_rng(seed))
    with mcmc.frozen(model):
        for t in range(len(x)):
            suffered[t] = loss(model(x[t : t + 1]), y[t : t + 1])[0]
            chain.batch.use(x[: t + 1], y[: t + 1])
            chain.run(moves, adapt=True)
    return NetworkForecast(x, y, loss, lam, tau, suffered.numpy(force=True), chain.trace.acceptance)
