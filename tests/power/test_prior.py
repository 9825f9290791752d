import math
from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy import integrate, stats

from wasspac.errors import UserError
from wasspac.power.prior import Prior, penalty


def integral(f, *kinks):
    return sum(integrate.quad(f, a, b)[0] for a, b in pairwise([-np.inf, *kinks, np.inf]))


@pytest.mark.parametrize(
    ("w", "kl", "pen"),
    [(0.1, 0.040942, 0.381241), (1, 1.498045, 2.772589), (10, 8.244373, 9.591581)],
)
def test_the_penalty_only_bounds_the_divergence(w, kl, pen):
    log_pi = Prior(1).log_pi
    divergence = integral(lambda u: np.exp(log_pi(u - w)) * (log_pi(u - w) - log_pi(u)), 0, w)
    assert (divergence, penalty([w], 1)) == pytest.approx((kl, pen), abs=1e-6)


def test_the_penalty_by_hand_and_against_the_sum():
    assert penalty([3, 1, 0], 1) == pytest.approx(8 * math.log(3))
    assert penalty([0, 0], 1) == 0
    for w in Prior(0.3, 0.5).sample(np.random.default_rng(0), 600).reshape(-1, 6):
        assert 4 * np.log1p(abs(w) / 0.3).sum() <= penalty(w, 0.3) + 1e-9


def test_the_density_has_the_stated_moments():
    moments = [
        integral(lambda w, k=k: abs(w) ** k * np.exp(Prior(0.4).log_pi(w)), 0) for k in range(3)
    ]
    assert moments == pytest.approx([1, 0.2, 0.16])


def test_samples_follow_the_prior():
    draws = Prior(2, 0.3).sample(np.random.default_rng(0), 30_000)
    assert np.mean(draws != 0) == pytest.approx(0.3, abs=0.01)
    test = stats.kstest(
        draws[draws != 0], lambda w: 0.5 + np.sign(w) * (1 - (1 + abs(w) / 2) ** -3) / 2
    )
    assert test.pvalue > 0.001


def test_the_gradient_is_the_derivative_for_arrays_and_tensors():
    prior, w = Prior(0.3), np.array([-2, -0.1, 0, 0.5])
    slope = (prior.log_pi(w + 1e-6) - prior.log_pi(w - 1e-6)) / 2e-6
    assert prior.grad_log_pi(w) == pytest.approx(slope)
    assert prior.grad_log_pi(torch.from_numpy(w)).numpy() == pytest.approx(slope)


@pytest.mark.parametrize(("tau", "p"), [(0, 1), (math.nan, 1), ("1", 1), (1, 0), (1, 1.5)])
def test_bad_settings_are_refused(tau, p):
    with pytest.raises(UserError):
        Prior(tau, p)
