import math

import numpy as np
import ot
import pytest
from scipy.special import entr, softmax

from wasspac.errors import UserError
from wasspac.power.transport import Transport, anchored, frugal, frugal_problem, recursive
from wasspac.studies.power.experiments.synthetic import counterexample


def instances(count):
    """Losses, an asymmetric cost, a prior, α and λ."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        n = rng.integers(2, 6)
        losses = rng.random((rng.integers(1, 40), n)) ** rng.uniform(0.2, 5, n)
        cost = rng.exponential(10 ** rng.uniform(-2, 1), (n, n)) * (1 - np.eye(n))
        yield losses, cost, rng.dirichlet(np.ones(n)), *10 ** rng.uniform(-2, 1, 2)


def test_the_recursive_learner_obeys_its_loss_and_movement_bounds():
    for losses, cost, prior, alpha, lam in instances(200):
        run = recursive(losses, cost, prior, alpha, lam)
        assert np.all(run.loss <= run.bounds() + 1e-9)
        gain = np.sum((run.states[:-1] - run.states[1:]) * losses, axis=1)
        assert np.all(run.movement() / lam <= gain + alpha / lam * math.log(len(cost)) + 1e-9)


def test_the_recursive_bound_by_hand():
    run = recursive([[1, 0]], 1 - np.eye(2), [1, 0], alpha=1, lam=2)
    kappa = math.log(1 + math.exp(-1))
    assert run.bounds() == pytest.approx([1 + kappa / 2 + 0.25, (1 + kappa) / 2 + 0.25])


def test_the_anchored_learner_obeys_its_bounds():
    slack = []
    for problem in instances(200):
        run = anchored(*problem)
        slack.append(run.bound() - run.loss)
        assert run.bound() <= run.oracle_bound() + 1e-9
    assert -1e-9 <= min(slack) < 0.01  # it holds, and is not vacuous


def test_the_corollary():
    rng = np.random.default_rng(1)
    for losses, _, _, alpha, lam in instances(100):
        errors, env, eta = *rng.random((2, losses.shape[1])), rng.exponential()
        star = np.argmin(errors + eta * env / env.max())
        cost = abs(env - env[star]) / env.max()
        kappa = np.log(np.exp(-cost / alpha).sum())
        bound = min(losses.sum(axis=0) + cost / lam) + alpha / lam * kappa
        bound += lam * len(losses) / (8 * alpha)
        run = anchored(losses, *frugal_problem(errors, env, eta), alpha, lam)
        assert run.loss <= bound + 1e-9
        assert run.oracle_bound() == pytest.approx(bound)


def test_a_tie_goes_to_the_cheaper_model():
    assert frugal([0.1, 0.3, 0.2], [10, 0, 5], eta=0.2) == 1
    assert frugal([0.1, 0.3, 0.2], [10, 0, 5], eta=0.1) == 0


def test_the_closed_form_is_sinkhorn_and_the_minimum():
    rng = np.random.default_rng(2)
    cost, alpha, lam = rng.random((4, 4)) * (1 - np.eye(4)), 0.4, 1.5
    loss, rho = rng.random(4), rng.dirichlet(np.ones(4))

    def objective(candidate):
        plan = ot.sinkhorn(candidate, rho, cost, alpha, stopThr=1e-13)
        return candidate @ loss + (np.sum(cost * plan) - alpha * entr(plan).sum()) / lam

    transport = Transport(cost, alpha, lam)
    coupling = transport.coupling(loss, rho)
    best = coupling.sum(axis=1)
    assert coupling == pytest.approx(ot.sinkhorn(best, rho, cost, alpha, stopThr=1e-13), abs=1e-9)
    assert objective(best) == pytest.approx(transport.value(loss, rho), abs=1e-9)
    for other in rng.dirichlet(np.ones(4), 10):
        assert objective(0.95 * best + 0.05 * other) > objective(best)


def test_the_worked_example():
    run = recursive([[1, 0]], 1 - np.eye(2), [0.75, 0.25], alpha=1, lam=1)
    assert (run.states[1, 0], run.plays[0, 0]) == pytest.approx((0.404801, 0.615529), abs=1e-6)


def test_a_free_move_forgets_the_state():
    loss = np.array([0.2, 0.9, 0.5])
    for rho in ([1, 0, 0], [0.1, 0.2, 0.7]):
        run = recursive([loss], np.zeros((3, 3)), rho, alpha=0.5, lam=2)
        assert run.states[1] == pytest.approx(softmax(-4 * loss))


def test_the_counterexample():
    regrets = [(row["recursive"], row["anchored"]) for row in counterexample([1000, 4000])]
    assert np.ravel(regrets) == pytest.approx([245.328, 15.402, 980.439, 30.091], abs=1e-3)


def test_a_tiny_alpha_does_not_underflow():
    run = anchored([[1, 0]] * 3, 1 - np.eye(2), [1, 0], alpha=1e-9, lam=0.7)
    assert run.plays.tolist() == [[1, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: anchored([[0, 1]], [[0, -1], [1, 0]]), r"cost\[0, 1\] is -1"),
        (lambda: anchored([[0, 1]], [[0, 1], [1, 2]]), "diagonal"),
        (lambda: anchored([[0, 1]], [[0, 1, 1], [1, 0, 1]]), "square"),
        (lambda: recursive([[0, 1, 1]], 1 - np.eye(2)), r"shape \(rounds, 2\)"),
        (lambda: recursive([[0, math.nan]], 1 - np.eye(2)), "finite"),
        (lambda: recursive([[0, 1]], 1 - np.eye(2), alpha=0), "alpha"),
        (lambda: anchored([[0, 2]], 1 - np.eye(2)).bound(), r"in \[0, 1\]"),
        (lambda: frugal([0.1, 0.2], [0, 0], 1), "zero for every model"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(UserError, match=message):
        call()
