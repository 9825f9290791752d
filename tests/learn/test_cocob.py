"""COCOB on both backends, against steps worked by hand."""

import copy

import numba
import numpy as np
import pytest
import torch

from wasspac import COCOB
from wasspac.learn.backends.fused.layout import new_coin
from wasspac.learn.backends.fused.simd import LANES, zeros
from wasspac.learn.backends.fused.update import bet


def with_torch(gradients, alpha):
    w = torch.ones(1, requires_grad=True)
    optimiser = COCOB([w], alpha)
    for gradient in gradients:
        w.grad = torch.tensor([float(gradient)])
        optimiser.step()
    return w.item()


@numba.njit
def _one_bet(w, coin, gradient, alpha):
    bet(w, coin, 0, zeros(LANES) + gradient, alpha)


def with_fused(gradients, alpha):
    w = np.ones(LANES, np.float32)
    coin = new_coin(w)
    for gradient in gradients:
        _one_bet(w, coin, np.float32(gradient), np.float32(alpha))
    return w[0]


@pytest.mark.parametrize("steps", [with_torch, with_fused])
@pytest.mark.parametrize(
    ("gradients", "alpha", "expected"),
    [
        ([0, 0], 10, 1),
        # L = G = θ = 2, and α·L = 20 beats G + L = 4: 2 / (2·20) · 2.
        ([-2], 10, 1.1),
        # G + L = 4 beats α·L = 2: 2 / (2·4) · 2.
        ([-2], 1, 1.5),
        # R = 0.5·2 = 1 and θ = G = 4: 4 / (2·6) · 3.
        ([-2, -2], 1, 2),
        # R would be −0.5, and is floored; θ = 1 and G = 3: 1 / (2·5) · 2. Unfloored gives 1.15.
        ([-2, 1], 1, 1.2),
        # L grows to 4, θ = −2, G = 6, R floored: −2 / (4·10) · 4.
        ([-2, 4], 1, 0.8),
    ],
)
def test_steps_worked_by_hand(steps, gradients, alpha, expected):
    assert steps(gradients, alpha) == pytest.approx(expected, rel=1e-6)


def test_it_is_an_ordinary_optimiser():
    def optimise(w, optimiser, steps):
        def closure():
            optimiser.zero_grad()
            (loss := (w - 3).abs().sum()).backward()
            return loss

        return [optimiser.step(closure).item() for _ in range(steps)]

    w = torch.zeros(2, requires_grad=True)
    first = COCOB([w], alpha=10)
    optimise(w, first, 10)
    twin = w.detach().clone().requires_grad_()
    second = COCOB([twin])
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    losses = optimise(w, first, 500)
    assert losses == optimise(twin, second, 500)
    assert min(losses) < 0.1 < losses[0]
