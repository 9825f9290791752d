from itertools import product

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from wasspac.errors import UserError
from wasspac.power import switching
from wasspac.power.switching import System, WorkFunction

PAIR = System(1 - np.eye(2))


def random_system(rng, n):
    return System(shortest_path(rng.exponential(size=(n, n)), directed=False), rng.integers(n))


def paid(system, tasks, path):
    moves = system.d[[system.start, *path[:-1]], path]
    return moves.sum() + tasks[range(len(path)), path].sum()


def test_the_optimum_is_that_of_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(5):
        system, tasks = random_system(rng, 3), rng.exponential(0.5, (6, 3))
        best = min(paid(system, tasks, list(path)) for path in product(range(3), repeat=6))
        assert system.optimum(tasks) == pytest.approx(best)
        assert switching.offline(system, tasks).cost(tasks) == pytest.approx(best)


def test_the_work_function_algorithm_is_competitive_on_random_metrics():
    rng = np.random.default_rng(1)
    for n in rng.integers(2, 6, 30):
        system = random_system(rng, n)
        player, tasks = WorkFunction(system), []
        for _ in range(100):  # random tasks alone are too easy: charge the player's state too
            tasks.append(rng.exponential(0.2) * np.eye(n)[player.state] + rng.random(n) ** 20)
            player.serve(tasks[-1])
        bound = (2 * n - 1) * system.optimum(tasks) + (2 * n - 2) * system.d.max()
        assert switching.work_function(system, tasks).cost(tasks) <= bound + 1e-9


def test_the_worked_example():
    tasks = [[0.375, 0]] * 6
    plan = switching.work_function(PAIR, tasks)
    assert (PAIR.optimum(tasks), plan.cost(tasks), plan.switches) == (1, 2.875, 1)


@pytest.mark.parametrize(("n", "ratio"), [(2, 2.96), (3, 4.91)])
def test_a_cruel_adversary_nears_the_competitive_ratio(n, ratio):
    system = System(1 - np.eye(n))
    player, tasks = WorkFunction(system), []
    for _ in range(6000):
        tasks.append(0.03 * np.eye(n)[player.state])
        player.serve(tasks[-1])
    assert switching.work_function(system, tasks).ratio(tasks) == pytest.approx(ratio, abs=0.01)


def test_sampled_paths_average_to_the_exact_cost():
    rng = np.random.default_rng(2)
    system, tasks = random_system(rng, 3), rng.random((10, 3))
    plan = switching.transport(system, tasks, alpha=0.4, lam=1)
    costs = [paid(system, tasks, plan.sample(rng)) for _ in range(3000)]
    assert abs(np.mean(costs) - plan.cost(tasks)) < 4 * np.std(costs) / np.sqrt(len(costs))


def test_transport_on_work_tends_to_the_work_function_algorithm():
    rng = np.random.default_rng(3)
    system, tasks = random_system(rng, 4), rng.exponential(0.5, (60, 4))
    exact = switching.work_function(system, tasks)
    assert exact.switches > 5
    limit = switching.transport_on_work(system, tasks, alpha=1e-7)
    assert limit.occupancy == pytest.approx(exact.occupancy)


def test_the_transport_learner_has_no_competitive_ratio():
    idle, drip = np.zeros((100, 2)), np.tile([0.3, 0], (100, 1))
    restless = switching.transport(PAIR, idle, alpha=0.5)
    assert restless.cost(idle) == pytest.approx(100 / (1 + np.e**2))
    assert restless.ratio(idle) is None
    assert switching.transport(PAIR, drip, alpha=1e-4).ratio(drip) == pytest.approx(30)


def test_the_simple_policies():
    tasks = [[0, 0], [2, 0], [0, 0], [0, 0.5]]
    assert switching.greedy(PAIR, tasks).sample().tolist() == [0, 1, 1, 0]
    assert switching.greedy(PAIR, switching.delayed(tasks)).sample().tolist() == [0, 0, 1, 1]
    assert switching.best_fixed(PAIR, tasks).cost(tasks) == 1.5
    assert switching.stay(PAIR, tasks).cost(tasks) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: System([[0, 1], [2, 0]]), "symmetric"),
        (lambda: System([[0, 1, 3], [1, 0, 1], [3, 1, 0]]), "via 1 is cheaper"),
        (lambda: System(1 - np.eye(2), start=2), "from 0 to 1"),
        (lambda: switching.work_function(PAIR, [[0, -1]]), r"tasks\[0, 1\] is -1"),
        (lambda: switching.transport(PAIR, [[0, np.inf]]), "finite"),
        (lambda: switching.offline(PAIR, [[0, 1, 2]]), r"shape \(rounds, 2\)"),
        (lambda: switching.stay(PAIR, [[0, 1]]).cost([[0, 1]] * 2), r"shape \(1, 2\)"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(UserError, match=message):
        call()


def charging_the_likeliest_state(system, charge, rounds):
    """An oblivious adversary: it knows the player's distribution, and none of its draws."""
    tasks = [charge * np.eye(system.n)[system.start]]
    for _ in range(rounds):
        likeliest = switching.marking(system, tasks).occupancy[-1].argmax()
        tasks.append(charge * np.eye(system.n)[likeliest])
    return np.array(tasks)


@pytest.mark.parametrize(("n", "charge"), [(2, 0.3), (3, 1.0), (8, 1.0), (8, 1e300)])
def test_the_randomised_player_keeps_its_ratio_against_an_adversary(n, charge):
    system, H = System(1 - np.eye(n)), sum(1 / j for j in range(1, n + 1))
    tasks = charging_the_likeliest_state(system, charge, 80)
    cost, optimum = switching.marking(system, tasks).cost(tasks), system.optimum(tasks)
    assert 0.8 * H * optimum < cost <= 2 * H * (optimum + 1)


def test_the_randomised_player_beats_the_work_function_on_its_worst_case():
    system, H = System(1 - np.eye(8)), sum(1 / j for j in range(1, 9))
    player, tasks = WorkFunction(system), []
    for _ in range(3000):
        tasks.append(0.1 * np.eye(8)[player.state])
        player.serve(tasks[-1])
    plan = switching.marking(system, tasks)
    assert plan.ratio(tasks) < 2 * H < switching.work_function(system, tasks).ratio(tasks)
    drawn = [paid(system, np.array(tasks), plan.sample(seed)) for seed in range(40)]
    assert np.mean(drawn) == pytest.approx(plan.cost(tasks), rel=0.05)


def test_the_randomised_player_on_any_metric_is_online_and_bounded():
    rng = np.random.default_rng(0)
    for n in (1, 2, 3, 5):
        system, H = random_system(rng, n), sum(1 / j for j in range(1, n + 1))
        tasks = rng.exponential(size=(200, n)) * (rng.random((200, n)) < 0.7)
        plan, D = switching.marking(system, tasks), system.d.max()
        aspect = D / system.d[system.d > 0].min() if D else 1
        assert plan.kernels.sum(axis=1) == pytest.approx(np.ones((200, n)))
        assert plan.cost(tasks) <= 2 * H * (aspect * system.optimum(tasks) + D)
        assert np.array_equal(switching.marking(system, tasks[:50]).kernels, plan.kernels[:50])
