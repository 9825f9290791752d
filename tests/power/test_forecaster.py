import math
from itertools import product

import numpy as np
import pytest

from wasspac.errors import UserError
from wasspac.power.forecaster import Gibbs, forecast


def expectations(gibbs, losses):
    """E Σℓ(ĝ), E F(S_T) and F(E S_T), over every sequence of draws."""
    rounds, n = losses.shape
    loss, energy, mean_scores = 0, 0, np.zeros(n)
    for draws in product(range(n), repeat=rounds):
        chance, scores = 1, np.zeros(n)
        for drawn, row in zip(draws, losses, strict=True):
            chance *= gibbs.posterior(scores)[drawn]
            scores = scores + gibbs.corrected(row, drawn)
        loss += chance * losses[range(rounds), draws].sum()
        energy += chance * gibbs.free_energy(scores)
        mean_scores += chance * scores
    return loss, energy, gibbs.free_energy(mean_scores)


@pytest.mark.parametrize("lam", [0.05, 0.5, 2, 30])
def test_both_inequalities_hold_in_expectation(lam):
    rng = np.random.default_rng(0)
    for _ in range(4):
        gibbs = Gibbs(rng.dirichlet(np.ones(3)), lam)
        loss, energy, bound = expectations(gibbs, rng.normal(0, 2, (4, 3)))
        assert loss <= energy + 1e-9
        assert energy <= bound + 1e-9


def test_the_worked_example_and_the_need_for_the_correction():
    class Uncorrected(Gibbs):
        def corrected(self, losses, drawn):
            return losses

    losses = np.array([[0.0, 1], [1, 0]])
    corrected = expectations(Gibbs([0.5, 0.5], 1), losses)
    assert corrected == pytest.approx((1.220017, 1.428225, 1.493961), abs=1e-6)
    plain = expectations(Uncorrected([0.5, 0.5], 1), losses)
    assert plain == pytest.approx((1.231059, 1, 1), abs=1e-6)


def test_runs_average_to_the_exact_expectations():
    losses, prior = np.random.default_rng(0).random((4, 3)) * 2, [0.6, 0.3, 0.1]
    loss, _, bound = expectations(Gibbs(prior, 2), losses)
    result = forecast(losses, prior, 2, runs=40_000, seed=0)
    assert (result.loss[:, -1].mean(), result.bound[-1]) == pytest.approx((loss, bound), abs=0.02)


def test_the_default_step_and_an_excluded_expert():
    result = forecast(np.tile([0, 1, 1], (8, 1)), prior=[0, 0.5, 0.5], runs=50, seed=0)
    assert result.lam == pytest.approx(math.sqrt(2 * math.log(3) / 8))
    assert set(result.draws.flat) == {1, 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2],), r"shape \(rounds, experts\)"),
        (([[1, 2], [1]],), "equal length"),
        (([[1, math.inf]],), r"losses\[0, 1\] is inf"),
        (([[1, 2]], [1.0]), r"prior must have shape \(2\)"),
        (([[1, 2]], None, -1), "lam"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(UserError, match=message):
        forecast(*arguments)
