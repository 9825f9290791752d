"""Each bound against values worked by hand. δ is chosen to make its logarithm a whole number."""

import doctest
import math

import numpy as np
import pytest
from pytest import approx

from wasspac.bounds import theorems, transport
from wasspac.bounds.lipschitz import margin_distance
from wasspac.bounds.transport import wasserstein
from wasspac.errors import UserError

# m = 500, ln(K/δ) = 8, and T = 2 · 3 · (0.2 · 0.5 + 0.8 · 0.25) = 1.8.
BATCH = {"lipschitz": 3, "sizes": [100, 400], "distances": [0.5, 0.25], "delta": 2 * math.exp(-8)}


def test_theorem_1():
    bound = theorems.theorem_1(
        **BATCH, lambdas=[0.5, 0.1], empirical_variances=[30, 150], variances=[50, 250]
    )
    # (8/0.5 + 8/0.1) / 500 and (0.25 · 80 + 0.05 · 400) / 500
    assert bound.terms == approx({"transport": 1.8, "confidence": 0.192, "variance": 0.08})
    assert bound.value == approx(2.072)


def test_theorem_2():
    # (√1600 + √6400) / 500
    assert theorems.theorem_2(**BATCH).terms == approx({"transport": 1.8, "confidence": 0.24})


@pytest.mark.parametrize("bound", [theorems.theorem_6, theorems.corollary_7])
def test_theorem_6_and_corollary_7(bound):
    # (√400 + √1600) / 500
    assert bound(**BATCH).terms == approx({"transport": 1.8, "confidence": 0.12})


def test_theorem_3():
    bound = theorems.theorem_3(
        lipschitz=3,
        distances=[0.1, 0, 0.4],
        lambda_=0.5,
        empirical_variances=[1, 2, 3],
        variances=[4, 4, 6],
        delta=math.exp(-2),
    )
    assert bound.terms == approx({"transport": 3, "confidence": 4, "variance": 5})


def test_theorem_4():
    bound = theorems.theorem_4(lipschitz=3, path_length=10, m=400, delta=math.exp(-8))
    assert bound.terms == approx({"transport": 0.15, "confidence": 0.2})


def test_corollary_5():
    bound = theorems.corollary_5(
        lipschitz=3, distance=0.5, hypotheses=10, m=400, delta=2 * math.exp(-4)
    )
    # 4|H|²/δ = 200 e⁴, so the root is √(2 · 9.298317 / 400) = 0.215619.
    assert bound.terms == approx({"transport": 0.323429, "confidence": 0.2}, abs=1e-6)


def test_corollary_5_takes_a_class_too_large_for_a_float():
    bound = theorems.corollary_5(lipschitz=1, distance=1, hypotheses=2**5000, m=10**6, delta=0.5)
    assert bound.terms["transport"] == approx(math.sqrt(2 * 10003 * math.log(2) / 1e6))


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"delta": 0}, "delta"),
        ({"delta": 1}, "delta"),
        ({"delta": math.nan}, "delta"),
        ({"sizes": [100, 0]}, "sizes holds 0"),
        ({"sizes": []}, "at least one"),
        ({"distances": [0.5]}, "list of 2"),
        ({"distances": [0.5, -1]}, "distances holds -1"),
        ({"distances": [0.5, math.nan]}, "distances holds nan"),
        ({"lipschitz": -1}, "lipschitz"),
    ],
)
def test_arguments_that_would_give_a_false_bound_are_refused(wrong, message):
    with pytest.raises(UserError, match=message):
        theorems.theorem_2(**BATCH | wrong)


def test_wasserstein_by_hand():
    assert wasserstein([[0, 0]], [[3, 4]]) == approx(5)
    # A quarter of the mass must cross from 0 to 10; the independent coupling would cost 5.
    assert wasserstein([0, 10], [0, 10], [0.75, 0.25], [0.5, 0.5]) == approx(2.5)


def test_wasserstein_on_a_line_matches_sorted_samples():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    assert wasserstein(a, b) == approx(np.abs(np.sort(a) - np.sort(b)).mean())


def test_wasserstein_in_the_margin_metric():
    zero, moved = np.zeros((2, 3)), np.array([[3, 4, 1], [0, 0, -1]])
    assert wasserstein([zero, moved], [zero], metric=margin_distance) == approx(7 / 2)


@pytest.mark.parametrize(
    "arguments",
    [
        ([0, 1], [0], [0.5, 0.6]),
        ([0, 1], [0], [2, -1]),
        ([[0, 1]], [[0]]),
        ([np.nan], [0]),
        ([], [0]),
    ],
)
def test_wasserstein_refuses_what_is_not_a_distribution(arguments):
    with pytest.raises(UserError):
        wasserstein(*arguments)


@pytest.mark.parametrize("module", [theorems, transport])
def test_docstring_examples(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed
