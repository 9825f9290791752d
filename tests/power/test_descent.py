import math

import numpy as np
import pytest
from scipy.optimize import minimize

from wasspac.errors import UserError
from wasspac.power.descent import Entropic, Euclidean, ball, descend, linear, simplex

GEOMETRIES = {"ball": Euclidean(ball(1)), "simplex": Euclidean(simplex), "entropic": Entropic()}


def quadratic(matrix, centre):
    def loss(x):
        residual = matrix @ (x - centre)
        return residual @ residual / 2, matrix.T @ residual

    return loss


@pytest.mark.parametrize("name", GEOMETRIES)
@pytest.mark.parametrize("kind", ["linear", "quadratic"])
def test_the_regret_bound_holds(name, kind):
    rng = np.random.default_rng(0)
    for _ in range(15):
        n = rng.integers(2, 6)
        losses = [
            linear(rng.normal(0.3, 1, n))
            if kind == "linear"
            else quadratic(rng.normal(size=(n, n)), rng.normal(size=n))
            for _ in range(rng.integers(1, 30))
        ]
        run = descend(losses, rng.dirichlet(np.ones(n)), 10 ** rng.uniform(-3, 1), GEOMETRIES[name])
        for y in [*np.eye(n), *rng.dirichlet(np.ones(n), 2)]:
            assert run.regret(y) <= run.bound(y) + 1e-9


def test_the_euclidean_bound_is_attained():
    run = descend([linear([2.0])], [0.0], 0.25, Euclidean())
    assert run.regret([-0.5]) == run.bound([-0.5]) == 1


@pytest.mark.parametrize("name", GEOMETRIES)
def test_a_step_is_the_argmin(name):
    rng, geometry = np.random.default_rng(1), GEOMETRIES[name]
    constraint = {"type": "ineq", "fun": lambda x: 1 - x @ x}
    if name != "ball":
        constraint = {"type": "eq", "fun": lambda x: x.sum() - 1}
    for _ in range(5):
        start, g = rng.dirichlet(np.full(4, 3)), rng.normal(size=4)
        numerical = minimize(
            lambda x, start=start, g=g: 0.7 * g @ x + geometry.divergence(x, start),
            start,
            bounds=None if name == "ball" else [(1e-12, 1)] * 4,
            constraints=constraint,
            tol=1e-13,
        )
        step = descend([linear(g)], start, 0.7, geometry).points[1]
        assert step == pytest.approx(numerical.x, abs=1e-5)


def test_a_parabola_is_descended_geometrically():
    run = descend([lambda x: (x**2 / 2, x)] * 9, [3.0], 0.2, Euclidean())
    assert run.points[:, 0] == pytest.approx(3 * 0.8 ** np.arange(10))


def test_the_entropic_step_by_hand_and_as_bayes_rule():
    run = descend([linear([1, 0])], [0.5, 0.5], math.log(2), Entropic())
    assert run.points[1] == pytest.approx([1 / 3, 2 / 3])
    prior, likelihood = np.array([0.2, 0.3, 0.5]), np.array([0.9, 0.1, 0.4])
    run = descend([linear(-np.log(likelihood))], prior, 1, Entropic())
    assert run.points[1] == pytest.approx(prior * likelihood / (prior @ likelihood))


def test_a_weight_recovers_from_underflow():
    run = descend([linear([2000, 0]), linear([0, 2000])], [0.5, 0.5], 1, Entropic())
    assert run.points[1:].tolist() == [[0, 1], pytest.approx([0.5, 0.5])]


def test_the_default_steps_give_the_textbook_rates():
    rounds, uniform = 50, np.full(4, 0.25)
    eta = Entropic.step_size(4, 3, rounds)
    run = descend([linear([3, -3, 0, 1])] * rounds, uniform, eta, Entropic())
    assert run.bound([0, 1, 0, 0]) == pytest.approx(3 * math.sqrt(2 * rounds * math.log(4)))
    run = descend(
        [linear([3.0])] * rounds, [1], Euclidean.step_size(2, 3, rounds), Euclidean(ball(1))
    )
    assert run.bound([-1]) == pytest.approx(2 * 3 * math.sqrt(rounds))


@pytest.mark.parametrize(
    ("losses", "start", "eta", "geometry", "message"),
    [
        ([linear([1, 0])], [0.5, 0.6], 1, Entropic(), "sum to 1"),
        ([linear([1, 0])], [2, 0], 1, Euclidean(ball(1)), "outside"),
        ([linear([1, 0])], [0, 0], 0, Euclidean(), "eta"),
        ([linear([1, 0, 0])], [0, 0], 1, Euclidean(), r"shape \(2\)"),
        ([lambda x: (math.nan, x)], [0, 0], 1, Euclidean(), "round 1's loss"),
        ([lambda x: (0, [0, math.inf])], [0, 0], 1, Euclidean(), r"gradient\[1\] is inf"),
        ([], [0, 0], 1, Euclidean(), "empty"),
    ],
)
def test_bad_input_is_explained(losses, start, eta, geometry, message):
    with pytest.raises(UserError, match=message):
        descend(losses, start, eta, geometry)
