"""The paper's rival: the classical PAC-Bayes objective of its Equation 3,

    E_{w ~ ρ} loss(w) + KL(ρ, π)/λ,  with 1/λ = ε.

The prior is π = N(w₀, σ²I), where w₀ is trained on the first half of the rows. The posterior ρ is
Gaussian, with a mean and a deviation for each weight. This file would work unchanged as a plugin.
"""

from collections.abc import Callable
from typing import Any

from wasspac import Method, Problem, Weights

SAMPLES = 100
"""The Gibbs risk is the mean risk of this many draws from the posterior."""


def train(problem: Problem, kl_sigma: float) -> tuple[Weights, dict[str, Any]]:
    """Return the posterior's mean, with its Gibbs risks and its divergence from the prior."""
    import torch

    if not kl_sigma > 0:
        raise ValueError("kl_sigma must be above 0")
    prior = problem.minimise(leave_out=range(problem.m // 2, problem.m))
    centre = torch.tensor(prior.w)

    # theta has two rows: the posterior's mean, and the logarithm of its deviations over σ.
    def divergence(theta: torch.Tensor) -> torch.Tensor:
        shift, log_ratio = (theta[0] - centre.to(theta)) / kl_sigma, theta[1]
        return (shift**2 + torch.expm1(2 * log_ratio) - 2 * log_ratio).sum() / 2

    def draw(theta: torch.Tensor) -> torch.Tensor:
        return theta[0] + kl_sigma * torch.exp(theta[1]) * torch.randn_like(theta[0])

    def objective(theta: torch.Tensor, loss: Callable[..., torch.Tensor]) -> torch.Tensor:
        return loss(draw(theta), prior.s) + problem.epsilon * divergence(theta)

    theta = problem.descend(objective, start=torch.stack([centre, 0 * centre])).cpu()
    torch.manual_seed(problem.seed)
    draws = [draw(theta) for _ in range(SAMPLES)]
    gibbs_train = sum(map(problem.risk, draws)) / SAMPLES
    figures = {"gibbs_train": gibbs_train, "gibbs_test": draws, "kl": divergence(theta)}
    return Weights(theta[0].numpy(), prior.s), figures


METHODS = [Method("kl", base="l2", train=train, keys={"kl_sigma": 1.0})]
