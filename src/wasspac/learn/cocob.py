"""COCOB-Backprop (Orabona and Tommasi 2017): gradient descent by coin betting."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import ParamsT

from wasspac.config.validation import check
from wasspac.errors import UserError


def new_state(w: torch.Tensor) -> dict[str, torch.Tensor]:
    zeros = {name: torch.zeros_like(w) for name in ("G", "theta", "R")}
    return zeros | {"w1": w.detach().clone(), "L": torch.full_like(w, 1e-9)}


def bet(
    w: torch.Tensor,
    g: torch.Tensor,
    alpha: float,
    w1: torch.Tensor,
    L: torch.Tensor,
    G: torch.Tensor,
    theta: torch.Tensor,
    R: torch.Tensor,
) -> None:
    torch.maximum(L, g.abs(), out=L)
    G += g.abs()
    theta += g
    torch.clamp(R + (w - w1) * g, min=0, out=R)
    w.copy_(w1 + theta / (L * torch.maximum(G + L, alpha * L)) * (R + L))


class COCOB(torch.optim.Optimizer):
    """An optimiser with no learning rate. For an ordinary network give `alpha=100`, as is usual.

    The default, 100,000, is that of the published runs. It makes the early steps so small that a
    network barely trains.

    Each coordinate starts at w₁, with L = 1e-9 and G = θ = R = 0. With g = −gradient::

        L = max(L, |g|);  G += |g|;  θ += g;  R = max(0, R + (w − w₁)·g)
        w = w₁ + θ / (L · max(G + L, α·L)) · (R + L)
    """

    bet: Callable[..., None] = staticmethod(bet)

    def __init__(self, params: ParamsT, alpha: float = 1e5) -> None:
        super().__init__(params, {"alpha": check("alpha", alpha, float, gt=0)})

    def state_of(self, w: torch.Tensor) -> dict[str, torch.Tensor]:
        if not self.state[w]:
            self.state[w] = new_state(w)
        return self.state[w]

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        grads = (w.grad for group in self.param_groups for w in group["params"])
        if any(grad is not None and grad.is_sparse for grad in grads):
            raise UserError("COCOB needs dense gradients: build the embedding with sparse=False")
        with torch.no_grad():
            for group in self.param_groups:
                for w in group["params"]:
                    if w.grad is not None:
                        self.bet(w, -w.grad, group["alpha"], **self.state_of(w))
        return loss
