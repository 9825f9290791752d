import math

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

from wasspac.bounds import certificates
from wasspac.bounds.margins import UNSEEN, margins, ramp_loss
from wasspac.errors import UserError
from wasspac.model.certificate import Budget, clopper_pearson, round_up


def test_ties_and_unseen_labels_are_errors():
    scores = np.array([[3, 1, 2], [3, 1, 2], [2, 2, 0], [0, 0, 9]])
    found = margins(scores, np.array([0, 1, 0, UNSEEN]))
    assert found.tolist() == [1, -2, 0, -np.inf]
    assert ramp_loss(found, 4).tolist() == [0.75, 1, 1, 1]
    assert np.mean(found <= 0) == 0.75


def test_clopper_pearson_inverts_the_binomial_tail():
    assert clopper_pearson(0, 10, 2**-10) == approx(0.5)
    assert clopper_pearson(10, 10, 0.05) == 1
    for level in (0.05, 1e-7, 1e-30):
        assert binom.cdf(30, 500, clopper_pearson(30, 500, level)) / level == approx(1)


def test_paper_certificate_by_hand():
    found = np.repeat([-1.0, 1.0, 5.0], [40, 80, 280])
    budget = Budget(12 * math.exp(-4)).split("λ", 3)  # ln(1/level) = 4 after 2 γ and 2 priors
    certificate = certificates.paper(found, [200, 200], [0.05, 0.15], budget, 2, grid=(0.1, 2))
    assert certificate.chosen == {"γ": 2}
    assert certificate.terms == approx({"empirical": 0.2, "transport": 0.2, "confidence": 0.1})
    assert str(certificate.budget).endswith("/ (3 λ × 2 γ × 2 priors)")
    assert certificate.budget.level == approx(math.exp(-4))


def test_online_certificate_by_hand():
    found = np.repeat([-1.0, 5.0], [40, 360])
    certificate = certificates.online(found, 10, Budget(2 * math.exp(-8)), 2, grid=(0.1, 2))
    assert certificate.terms == approx({"empirical": 0.1, "transport": 0.05, "confidence": 0.2})


@pytest.mark.parametrize(
    ("distances", "prior", "t", "below"),
    [([0.5, 0.5], 1, 1, 10), ([1, 1.01], 0, 1, 25), ([1.5, 2.01], 0, 2, 45)],
)
def test_transfer_rounds_each_distance_up_to_a_threshold(distances, prior, t, below):
    blocks = [np.repeat([0, 1, 2, 9], [5, 20, 20, 55]), np.repeat([0, 2, 9], [10, 50, 40])]
    certificate = certificates.transfer(blocks, distances, Budget(0.04), grid=(2, 1))
    assert certificate.chosen == {"prior": prior, "t": t}
    assert binom.cdf(below, 100, certificate.value) == approx(0.01)
    holdout = certificates.holdout(blocks, Budget(0.04))
    assert binom.cdf(5, 100, holdout.value) == approx(0.02)


def test_transfer_is_1_beyond_the_grid():
    assert certificates.transfer([np.full(50, 99.0)], [21], Budget(0.05)).value == 1


@pytest.mark.parametrize(
    ("bound", "text"),
    [(0.1, "0.100"), (0.1000001, "0.101"), (0.0991, "0.100"), (1e-9, "0.001"), (12.3, "12.300")],
)
def test_printed_bounds_round_up(bound, text):
    assert round_up(bound) == text


@pytest.mark.parametrize(
    "call",
    [
        lambda b: certificates.paper(np.ones(5), [2, 2], [0, 0], b),
        lambda b: certificates.paper(np.ones(4), [2, 2], [0, 0], b, grid=(-1,)),
        lambda b: certificates.transfer([np.ones(4)], [np.nan], b),
        lambda b: certificates.transfer([np.ones(4)], [1, 1], b),
        lambda b: certificates.holdout([np.array([1, np.nan])], b),
        lambda b: certificates.holdout([np.array([])], b),
    ],
)
def test_input_that_would_give_a_false_certificate_is_refused(call):
    with pytest.raises(UserError):
        call(Budget(0.05))
