"""The moves, against densities written out again here, and against quadrature."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from wasspac.errors import UserError
from wasspac.power.moves import (
    Block,
    Flip,
    Jump,
    Langevin,
    Nudge,
    Vector,
    Walk,
    log_acceptance,
    step,
)
from wasspac.power.prior import Prior

MARGINS = np.array([[1, 0.5], [-1, 0.5], [0.5, -1], [2, 1]]) * np.array([[1], [-1], [-1], [1]])
LAM, TAU, P, SCALE = 1.3, 0.7, 0.3, 0.6
SLAB, SPIKED = Prior(TAU), Prior(TAU, P)


def loss(w):
    return np.logaddexp(0, -MARGINS @ w).sum(axis=0)


def gradient(w):
    return -expit(-MARGINS @ w) @ MARGINS


def pi(w, tau=TAU):
    return np.prod(1.5 / tau * (1 + abs(w) / tau) ** -4)


def spike_and_slab(w):
    return math.prod(P * pi(u) if u else 1 - P for u in w)


def drift(w):
    return w - SCALE**2 / 2 * (LAM * gradient(w) + 4 * np.sign(w) / (TAU + abs(w)))


def one_cauchy(w, v, choices):
    return stats.cauchy.pdf((v - w)[v != w].item(), scale=SCALE) / choices


def birth_or_death(w, v, tau, choices):
    born = v[v != w]
    return (pi(born, tau) if born.any() else 1) / choices


CASES = {  # a move, some starts, the prior's density, and the proposal's
    "layer": (Walk(SLAB, SCALE), [[1, -2]], pi, lambda w, v: stats.norm.pdf(v, w, SCALE).prod()),
    "block": (Block(SLAB, SCALE, 1), [[1, -2]], pi, lambda w, v: one_cauchy(w, v, 2)),
    "nudge": (
        Nudge(SPIKED, SCALE),
        [[1, 0], [1, -2]],
        spike_and_slab,
        lambda w, v: one_cauchy(w, v, np.count_nonzero(w)),
    ),
    "langevin": (
        Langevin(SLAB, SCALE, LAM),
        [[1, -2]],
        pi,
        lambda w, v: stats.norm.pdf(v, drift(w), SCALE).prod(),
    ),
    "flip": (Flip(), [[1, -1], [-1, -1]], lambda w: 1 / 4, lambda w, v: 1 / 2),
    "jump": (Jump(SPIKED), [[1, 0]], spike_and_slab, lambda w, v: birth_or_death(w, v, TAU, 2)),
    "jump from another q": (
        Jump(SPIKED, births=Prior(2)),
        [[1, 0]],
        spike_and_slab,
        lambda w, v: birth_or_death(w, v, 2, 2),
    ),
    "filter": (
        Jump(SPIKED, births=Prior(2), groups=np.array([[0, 1]])),
        [[0, 0], [1, -2]],
        lambda w: P * pi(w) if w.any() else 1 - P,
        lambda w, v: birth_or_death(w, v, 2, 1),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_detailed_balance(name):
    move, starts, prior, proposal = CASES[name]
    rng = np.random.default_rng(0)

    def flow(w, index, v):
        acceptance = log_acceptance(Vector(loss, w, gradient), move, (index, v[index]), LAM)
        return math.exp(acceptance - LAM * loss(w)) * prior(w) * proposal(w, v)

    for w in np.repeat(np.array(starts, float), 10, axis=0):
        index, value = move.draw(Vector(loss, w, gradient), rng)
        v = w.copy()
        v[index] = value
        assert flow(w, index, v) == pytest.approx(flow(v, index, w), rel=1e-9, abs=0)


@pytest.mark.parametrize("name", ["layer", "block", "nudge", "langevin"])
def test_proposals_are_drawn_from_the_density_that_balance_assumes(name):
    w, rng = np.array([1.0, -2]), np.random.default_rng(0)
    centre = drift(w) if name == "langevin" else w
    changes = [CASES[name][0].draw(Vector(loss, w, gradient), rng) for _ in range(2000)]
    noise = np.hstack([value - centre[index] for index, value in changes]) / SCALE
    assert stats.kstest(noise, "cauchy" if name in ("block", "nudge") else "norm").pvalue > 0.001


def test_a_nudge_is_uniform_on_the_support_however_sparse():
    w, rng, move = np.zeros(200), np.random.default_rng(0), Nudge(SPIKED, SCALE)
    assert move.draw(Vector(np.sum, w), rng) is None
    w[[0, 199]] = 1
    layer = Vector(np.sum, w)
    picks = Counter(move.draw(layer, rng)[0] for _ in range(1000))
    assert picks.keys() == {0, 199}
    assert picks[0] == pytest.approx(500, abs=60)


def support_shares(jump, moves):
    """How often a chain visits ∅, {1}, {2} and {1, 2}, for λ = τ = 1 and p = 0.3."""
    rows = MARGINS.tolist()

    def fast_loss(w):
        a, b = w.tolist()
        return sum([math.log1p(math.exp(min(-a * u - b * v, 700))) for u, v in rows])

    layer, rng, visits = Vector(fast_loss, [0, 0]), np.random.default_rng(0), [0] * 4
    nudge = Nudge(Prior(1, P), 1, np.random.Generator.standard_normal)
    for _ in range(moves):
        step(layer, jump if rng.random() < 0.5 else nudge, 1, rng)
        a, b = layer.weights.tolist()
        visits[(a != 0) + 2 * (b != 0)] += 1
    return np.array(visits) / moves


@pytest.mark.slow
def test_the_jump_chain_matches_quadrature():
    u = (np.arange(200) + 0.5) / 200
    nodes = np.concatenate([u**-3 - 1, 1 - u**-3])  # |w| = u⁻³ − 1 has density 9u⁸ in u
    mass, zero = np.tile(9 * u**8, 2) / 400, np.zeros(400)
    grid = np.stack(np.meshgrid(nodes, nodes)).reshape(2, -1)
    masses = np.array(
        [
            (1 - P) ** 2 * np.exp(-loss(np.zeros(2))),
            P * (1 - P) * mass @ np.exp(-loss(np.stack([nodes, zero]))),
            P * (1 - P) * mass @ np.exp(-loss(np.stack([zero, nodes]))),
            P**2 * np.outer(mass, mass).ravel() @ np.exp(-loss(grid)),
        ]
    )
    masses /= masses.sum()
    assert masses == pytest.approx([0.4660, 0.2267, 0.2072, 0.1001], abs=2e-4)
    assert support_shares(Jump(Prior(1, P)), 400_000) == pytest.approx(masses, abs=0.01)
    without_odds = Jump(Prior(1, 0.5))
    assert support_shares(without_odds, 40_000)[0] == pytest.approx(0.23, abs=0.02)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_loss_that_is_not_finite_is_rejected(bad):
    layer, rng = Vector(lambda w: 0.0 if w[0] == 1 else bad, [1.0]), np.random.default_rng(0)
    assert not any(step(layer, Walk(SLAB, 1e-3), 1, rng) for _ in range(20))
    assert layer.weights.tolist() == [1]
    with pytest.raises(UserError, match="loss at the start"):
        Vector(lambda w: bad, [1.0])


@pytest.mark.parametrize(("move", "rate"), [(Walk(SLAB, 9), 0.25), (Langevin(SLAB, 9, 1), 0.57)])
def test_adapting_reaches_the_target_acceptance(move, rate):
    layer, rng, history = Vector(loss, [1, 1], gradient), np.random.default_rng(0), []
    for _ in range(2000):
        history.append(step(layer, move, 1, rng))
        move.adapt(history[-1])
    assert np.mean(history[500:]) == pytest.approx(rate, abs=0.03)
