"""Simulations in which the true risk is known and the posterior is chosen after seeing the sample.

Each asserts that a bound fails no more often than δ, and that with a wrong constant planted in it,
it fails significantly more often: the simulation is sharp enough to tell.
"""

import math

import numpy as np
import pytest
from scipy import stats

from wasspac.bounds import certificates, theorems
from wasspac.bounds.transport import wasserstein
from wasspac.model.certificate import Budget


def check(gaps, bounds, delta, **planted):
    """`gaps` is (trials, posteriors) and `bounds` broadcasts to it. `planted` scales some terms."""

    def failures(factors):
        def value(bound):
            return sum(term * factors.get(name, 1) for name, term in bound.terms.items())

        return int((gaps > np.vectorize(value)(bounds)).any(axis=1).sum())

    assert failures({}) <= delta * len(gaps)
    assert stats.binomtest(failures(planted), len(gaps), delta, "greater").pvalue < 1e-3


def theorem_4(*, lipschitz, sizes, distances, delta):
    """Theorem 4 with the arguments of a batch bound: every row's posterior is equally far."""
    m = sizes[0]
    return theorems.theorem_4(lipschitz=lipschitz, path_length=m * distances[0], m=m, delta=delta)


@pytest.mark.parametrize(
    ("theorem", "p", "height"),
    [
        (theorems.theorem_6, 0.5, 1),
        (theorems.corollary_7, 0.5, 1),
        (theorems.theorem_2, 0.02, 0.02**-0.5),
        (theorem_4, 0.02, 0.02**-0.5),
    ],
)
def test_confidence_terms_cannot_lose_a_factor_2_under_the_root(theorem, p, height):
    """The loss is `height` with probability p, else 0: the worst case that each theorem allows."""
    m, delta = 100_000, 0.002
    losses = height * np.random.default_rng(0).binomial(m, p, (100_000, 1))
    bound = theorem(lipschitz=1, sizes=[m], distances=[0], delta=delta)
    check(height * p - losses / m, bound, delta, confidence=0.5**0.5)


@pytest.mark.parametrize("name", ["1", "2", "3", "4", "6"])
def test_transport_terms_need_their_factor_2(name):
    """A model is a table of losses, in the sup metric (L = 1). The posterior memorises the sample.

    It lowers the prior's loss by 0.4 on the rows that it has seen and raises it on all others.
    """
    rng, size, m, delta = np.random.default_rng(1), 50_000, 400, 0.05
    prior = rng.uniform(0.4, 0.6, size)
    batch = {"lipschitz": 1, "sizes": [m], "distances": [0.4], "delta": delta}
    gaps, bounds = [], []
    for _ in range(40):
        rows = rng.integers(size, size=m)
        posterior = prior + 0.4
        posterior[rows] = prior[rows] - 0.4
        gaps.append([(posterior.mean() - posterior[rows].mean()) * (m if name == "3" else 1)])
        v_hat, v = (prior[rows] - prior.mean()) ** 2, np.full(m, prior.var())
        if name == "1":
            variances = {"empirical_variances": [v_hat.sum()], "variances": [v.sum()]}
            bound = theorems.theorem_1(**batch, lambdas=[1], **variances)
        elif name == "3":
            variances = {"empirical_variances": v_hat, "variances": v, "delta": delta}
            bound = theorems.theorem_3(lipschitz=1, distances=[0.4] * m, lambda_=1, **variances)
        else:
            bound = {"2": theorems.theorem_2, "4": theorem_4, "6": theorems.theorem_6}[name](
                **batch
            )
        bounds.append([bound])
    check(np.array(gaps), bounds, delta, transport=0.5)


class Pareto:
    """z ≥ 0 with P(z > t) = (1 + t)^−3: no third moment."""

    mean, second_moment = 0.5, 1.0

    def draw(self, rng, shape):
        return rng.pareto(3, shape)

    def risk(self, h):
        """E|h − z|"""
        return np.where(h > 0, h - 0.5 + (1 + np.abs(h)) ** -2.0, 0.5 - h)


class Student:
    """Student's t with 3 degrees of freedom, scaled to variance 1: no third moment."""

    mean, second_moment = 0.0, 1.0

    def draw(self, rng, shape):
        return rng.standard_t(3, shape) / math.sqrt(3)

    def risk(self, h):
        return 2 / math.pi * (h * np.arctan(h) + 1)


def second_moment(law, h):
    """E|h − z|², at most 1 for the priors below."""
    return h**2 - 2 * h * law.mean + law.second_moment


LAWS = pytest.mark.parametrize("law", [Pareto(), Student()], ids=["Pareto", "Student"])


@LAWS
def test_the_simulations_know_the_true_risk(law):
    z, h = law.draw(np.random.default_rng(0), (400_000, 1)), np.array([-0.5, 0, 0.3, 2])
    assert np.abs(h - z).mean(axis=0) == pytest.approx(law.risk(h), abs=0.005)


@LAWS
@pytest.mark.parametrize(("name", "factor"), [("1", 1 / 6), ("2", 1 / 8)])
def test_batch_bounds_on_heavy_tails(law, name, factor):
    """ℓ = |h − z| / 1.1. Each of two priors is fitted to the other block.

    The posteriors: each prior, their mixture, their mean, and the empirical risk minimiser.
    """
    rng, n, delta = np.random.default_rng(2), 200, 0.05
    gaps, bounds = [], []
    for _ in range(300):
        z = law.draw(rng, (2, n))
        priors = np.clip(np.median(z, axis=1)[::-1], law.mean - 0.4, law.mean + 0.4)
        assert (second_moment(law, priors) <= 1.1**2).all()
        deviations = np.abs(priors[:, None] - z) - law.risk(priors)[:, None]
        theorem, extra = theorems.theorem_2, {}
        if name == "1":
            theorem = theorems.theorem_1
            extra = {
                "lambdas": [0.2, 0.2],
                "empirical_variances": (deviations**2).sum(axis=1) / 1.1**2,
                "variances": n * (second_moment(law, priors) - law.risk(priors) ** 2) / 1.1**2,
            }
        gaps.append([])
        bounds.append([])
        for atoms in map(
            np.array, ([priors[0]], [priors[1]], priors, [priors.mean()], [np.median(z)])
        ):
            gap = law.risk(atoms).mean() - np.abs(atoms[:, None] - z.ravel()).mean()
            distances = np.abs(atoms[:, None] - priors).mean(axis=0)
            gaps[-1].append(gap / 1.1)
            bounds[-1].append(
                theorem(lipschitz=1 / 1.1, sizes=[n, n], distances=distances, delta=delta, **extra)
            )
    # Sizeable transport terms would hide a wrong confidence term, so the plant takes those too.
    check(np.array(gaps), bounds, delta, confidence=factor, variance=factor, transport=factor)


@LAWS
@pytest.mark.parametrize("name", ["3", "4"])
def test_online_bounds_on_a_dependent_heavy_tailed_stream(law, name):
    """Row i is noise shifted by the row before. ℓ = |h − z| / 1.1, and h steps toward each row."""
    trials, m, delta = 400, 300, 0.05
    noise = law.draw(np.random.default_rng(3), (m, trials))
    h, z, rows = np.full(trials, law.mean), np.zeros(trials), []
    for innovation in noise:
        shift = 0.2 * np.tanh(z)
        z = shift + innovation
        prior, h = h, np.clip(h + 0.002 * np.sign(z - h), law.mean - 0.2, law.mean + 0.2)
        mean, square = law.risk(prior - shift), second_moment(law, prior - shift)
        assert (square <= 1.1**2).all()
        gap = (law.risk(h - shift) - np.abs(h - z)) / 1.1
        v_hat, v = (np.abs(prior - z) - mean) ** 2 / 1.1**2, (square - mean**2) / 1.1**2
        rows.append([gap, np.abs(h - prior), v_hat, v])
    gaps, steps, v_hats, vs = np.transpose(rows, (1, 2, 0))
    common = {"lipschitz": 1 / 1.1, "delta": delta}
    if name == "3":
        gaps = gaps.sum(axis=1, keepdims=True)
        bounds = [
            [
                theorems.theorem_3(
                    distances=w, lambda_=0.15, empirical_variances=a, variances=b, **common
                )
            ]
            for w, a, b in zip(steps, v_hats, vs, strict=True)
        ]
    else:
        gaps = gaps.mean(axis=1, keepdims=True)
        bounds = [[theorems.theorem_4(path_length=w.sum(), m=m, **common)] for w in steps]
    check(gaps, bounds, delta, confidence=1 / 5, variance=1 / 5)


def test_corollary_5_pays_for_the_choice_among_hypotheses():
    """Each hypothesis has an independent fair coin for a loss, so they are 1 apart."""
    size, m, delta = 300, 100, 0.05
    gaps = 0.5 - np.random.default_rng(4).binomial(m, 0.5, (300, size)) / m
    atoms = np.eye(2) / math.sqrt(2)
    distances = [0] + [wasserstein(atoms[:1], atoms[1:])] * (size - 1)
    bounds = [
        theorems.corollary_5(lipschitz=1, distance=d, hypotheses=size, m=m, delta=delta)
        for d in distances
    ]
    check(gaps, bounds, delta, transport=1 / 6, confidence=1 / 6)


@pytest.mark.parametrize("kind", ["transfer", "holdout"])
def test_certificates_need_their_split_of_delta(kind):
    """Every prior's margin is N(1, 1), so the worst model within t of one errs with Φ(t − 1)."""
    rng, k, grid, delta, trials = np.random.default_rng(5), 8, (0.25, 0.5, 1, 2), 0.05, 300

    def fails(margins, budget):
        if kind == "holdout":
            return certificates.holdout(margins, budget).value < stats.norm.cdf(-1)
        bounds = [certificates.transfer(margins, [t] * k, budget, grid).value for t in grid]
        return (bounds < stats.norm.cdf(np.array(grid) - 1)).any()

    class Undivided(Budget):
        def split(self, name, count):
            return self

    samples = rng.normal(1, 1, (trials, k, 200))
    assert sum(fails(margins, Budget(delta)) for margins in samples) <= delta * trials
    planted = sum(fails(margins, Undivided(delta)) for margins in samples)
    assert planted > 3 * delta * trials
