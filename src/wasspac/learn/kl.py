"""The paper's rival: the classical PAC-Bayes objective of its Equation 3,

    E_{w ~ ρ} loss(w) + KL(ρ, π)/λ,  with 1/λ = ε.

The prior is π = N(w₀, σ²I), where w₀ is trained on the first half of the rows, and σ is `kl_scale`
times the root mean square of w₀. The posterior ρ is Gaussian, with a mean and a deviation for each
weight. This file would work unchanged as a plugin.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wasspac import Method, Problem, Weights
from wasspac.learn.kl_bound import kl_inverse, pac_bayes_budget

SAMPLES = 100
"""The Gibbs risks are the mean risks of this many draws from the posterior."""
BOUND_SAMPLES, BOUND_ROWS = 5000, 20
"""The bound scores this many draws, each on so many random rows."""
DELTA, CHOICES = 0.05, 100
"""The bound holds with probability 1 − δ for this many values of the keys at once."""


def train(problem: Problem, kl_scale: float) -> tuple[Weights, dict[str, Any]]:
    """Return the posterior's mean, with its Gibbs risks, its divergence and its bound."""
    import torch

    unseen = range(problem.m // 2, problem.m)
    prior = problem.minimise(leave_out=unseen)
    centre = torch.tensor(prior.w)
    sigma = kl_scale * (float(centre.square().mean().sqrt()) or 1)

    # theta has two rows: the shift of the posterior's mean in units of σ, and the logarithm of its
    # deviations over σ.
    def divergence(theta: torch.Tensor) -> torch.Tensor:
        return (theta[0] ** 2 + torch.expm1(2 * theta[1]) - 2 * theta[1]).sum() / 2

    def draw(theta: torch.Tensor) -> torch.Tensor:
        return centre.to(theta) + sigma * (theta[0] + theta[1].exp() * torch.randn_like(theta[0]))

    def objective(theta: torch.Tensor, loss: Callable[..., torch.Tensor]) -> torch.Tensor:
        return loss(draw(theta), prior.s) + problem.epsilon * divergence(theta)

    theta = problem.descend(objective, start=torch.zeros(2, len(centre))).cpu()
    torch.manual_seed(problem.seed)
    draws, kl = [draw(theta) for _ in range(SAMPLES)], float(divergence(theta))
    gibbs_train = sum(map(problem.risk, draws)) / SAMPLES
    figures = {"gibbs_train": gibbs_train, "gibbs_test": draws, "prior_test": [prior], "kl": kl}
    if problem.y.dtype.kind != "f":  # a regression's loss has no upper limit
        figures["kl_bound"] = gibbs_bound(problem, lambda: draw(theta), unseen, kl)
    return Weights((centre + sigma * theta[0]).numpy(), prior.s), figures


def gibbs_bound(problem: Problem, draw: Callable[[], Any], unseen: range, kl: float) -> float:
    """Return the PAC-Bayes-kl bound on the Gibbs risk, from the rows that the prior did not see.

    Half of δ pays for estimating the Gibbs risk on those rows by Monte Carlo.
    """
    level = DELTA / 2 / CHOICES
    batches = np.random.default_rng(problem.seed).choice(unseen, (BOUND_SAMPLES, BOUND_ROWS))
    estimate = float(np.mean([problem.risk(draw(), rows) for rows in batches]))
    empirical = kl_inverse(estimate, math.log(1 / level) / BOUND_SAMPLES)
    return kl_inverse(empirical, pac_bayes_budget(kl, len(unseen), level))


METHODS = [Method("kl", base="l2", train=train, keys={"kl_scale": 1.0})]
