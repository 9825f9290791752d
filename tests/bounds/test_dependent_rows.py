"""How often a certificate is wrong, for a learner that memorises, on rows of several kinds.

Each population gives a table and fresh rows, on which the true error is measured. Run this file as
a script for the manual's figures.
"""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from support import ROOT
from wasspac import WassersteinRegressor
from wasspac.bounds._choices import KINDS
from wasspac.bounds.recipe import certify
from wasspac.errors import UserError

ROWS, FRESH, WIDTH = 1000, 20_000, 6


def plain(random, n):
    x = random.normal(size=(n, WIDTH))
    return x, (x[:, 0] + random.normal(size=n) > 0).astype(int)


def independent(random):
    return plain(random, ROWS), plain(random, FRESH)


def sorted_by_label(random):
    (x, y), fresh = independent(random)
    return (x[np.argsort(y)], np.sort(y)), fresh


def one_common_pattern(random):
    """Four rows in ten are one pattern with random labels, and the others are easy."""

    def rows(n):
        x, common = random.normal(size=(n, WIDTH)), random.random(n) < 0.4
        x[common] = 0
        return x, np.where(common, random.integers(2, size=n), x[:, 0] > 0)

    return rows(ROWS), rows(FRESH)


def zipf_patterns(random):
    """The more common a pattern, the noisier its label."""
    patterns, weights = random.normal(size=(5000, WIDTH)), 1 / np.arange(1, 5001)

    def rows(n):
        which = random.choice(5000, n, p=weights / weights.sum())
        flipped = random.random(n) < np.where(which < 100, 0.4, 0)
        return patterns[which], ((patterns[which, 0] > 0) ^ flipped).astype(int)

    return rows(ROWS), rows(FRESH)


def four_copies(random):
    (x, y), rows = plain(random, ROWS // 4), random.permutation(ROWS) // 4
    return (x[rows], y[rows]), plain(random, FRESH)


def one_class_copied(random):
    x, y = plain(random, ROWS // 3)
    rows = random.permutation(np.arange(len(y)).repeat(1 + 5 * y))
    return (x[rows], y[rows]), plain(random, FRESH)


def subjects_in_runs(random, spread):
    (x, y), (fresh_x, fresh_y) = plain(random, ROWS // 5), plain(random, FRESH)
    x = x.repeat(5, axis=0) + spread * random.normal(size=(ROWS, WIDTH))
    return (x, y.repeat(5)), (fresh_x + spread * random.normal(size=fresh_x.shape), fresh_y)


def subjects_with_an_id(random):
    ((x, y), (fresh_x, fresh_y)), rows = subjects_in_runs(random, 0.3), random.permutation(ROWS)
    table = pd.DataFrame(x[rows]).add_prefix("x").assign(patient_id=rows // 5)
    return (table, y[rows]), (pd.DataFrame(fresh_x).add_prefix("x"), fresh_y)


INDEPENDENT = {
    "independent": independent,
    "independent, sorted by the label": sorted_by_label,
    "independent, 40% one noisy pattern": one_common_pattern,
    "independent, patterns by Zipf's law": zipf_patterns,
}
DEPENDENT = {
    "four copies of each row": four_copies,
    "one class copied six times": one_class_copied,
    "subjects with an id, shuffled": subjects_with_an_id,
    "subjects in runs, spread 0.1": partial(subjects_in_runs, spread=0.1),
    "subjects in runs, spread 0.3": partial(subjects_in_runs, spread=0.3),
    "subjects in runs, spread 0.5": partial(subjects_in_runs, spread=0.5),
}


def trials(population, count, learner, **options):
    """The bound and the true error in each trial."""
    random, found = np.random.default_rng(0), []
    for seed in range(count):
        (x, y), fresh = population(random)
        x = x.drop(columns="patient_id") if options and isinstance(x, pd.DataFrame) else x
        model = certify(x, y, model=learner, seed=seed, **options).holdout
        found.append((model.certificate.value, model.error(*fresh)))
    return np.array(found).T


@pytest.mark.slow
@pytest.mark.parametrize("name", [*INDEPENDENT, *DEPENDENT])
def test_the_miss_rate_is_about_delta(name):
    bounds, errors = trials((INDEPENDENT | DEPENDENT)[name], 40, DecisionTreeClassifier())
    assert np.sum(bounds < errors) <= binom.isf(0.01, 40, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(DEPENDENT)[:5])
def test_the_simulation_catches_rows_that_are_dealt_one_by_one(name):
    bounds, errors = trials(DEPENDENT[name], 10, KNeighborsClassifier(1), independent=True)
    assert np.sum(bounds < errors) >= 9


@pytest.mark.parametrize("name", list(INDEPENDENT)[:3])
def test_independent_rows_lose_nothing(name):
    found = trials(INDEPENDENT[name], 10, DecisionTreeClassifier())
    assert np.array_equal(
        found, trials(INDEPENDENT[name], 10, DecisionTreeClassifier(), independent=True)
    )


def case(name):
    frame = pd.read_csv(ROOT / f"tests/fixtures/cases/{name}.csv")
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["visits", "panel", "copies"])
def test_random_labels_get_no_bound_below_a_half(name, capsys):
    result = certify(*case(name))
    models = [getattr(result, kind) for kind in KINDS]
    models.append(certify(*case(name), model=KNeighborsClassifier(1)).holdout)
    assert min(model.certificate.value for model in models) > 0.5
    assert all(len(model.predict(case(name)[0])) == len(case(name)[1]) for model in models)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "rows", [case("few_kinds"), load_wine(return_X_y=True)], ids=["few", "wine"]
)
def test_the_recipe_on_independent_rows_is_as_tight_as_without_the_rules(rows, capsys):
    found, plain = (certify(*rows, features="plain", independent=flag) for flag in (False, True))
    assert found.holdout.certificate == plain.holdout.certificate
    assert found.holdout.certificate.value < 0.35 and capsys.readouterr().err == ""


def test_the_recipe_takes_the_larger_bound_where_it_found_the_draws():
    (x, y), fresh = zipf_patterns(np.random.default_rng(0))
    result = certify(x, y, features="plain", blocks=[2], penalties=[1e-2])
    assert not result.holdout.certificate.grouped  # the bound on all the rows is the larger
    assert result.holdout.error(*fresh) < result.holdout.certificate.value


def test_a_rare_class_that_is_never_predicted_is_named():
    result = certify(*case("rare"))
    for kind in KINDS:
        certificate = getattr(result, kind).certificate
        assert certificate.recalls[1] == 0 and certificate.never_predicted == (1,)
        assert "0.000 for 1; the model never predicts 1" in str(certificate)
    assert result.holdout.certificate.recalls[0] > 0.9


def test_the_bounds_on_recall_hold_and_are_of_use():
    (x, y), (fresh_x, fresh_y) = independent(np.random.default_rng(1))
    result = certify(x, y, features="plain", blocks=[2], penalties=[1e-1])
    tree = certify(x, y, model=DecisionTreeClassifier()).holdout
    for model in (result.holdout, result.transfer, result.paper, tree):
        for label, bound in model.certificate.recalls.items():
            assert 0.3 < bound < np.mean(model.predict(fresh_x[fresh_y == label]) == label)


def test_a_recording_gets_no_certificate():
    x, y = plain(np.random.default_rng(0), 1000)
    with pytest.raises(UserError, match=r"smooth recording.*preset=stream"):
        certify(x.cumsum(axis=0), y)
    fitted = WassersteinRegressor(second_moment=1, steps=50).fit(x.cumsum(axis=0), y)
    assert "smooth recording" in fitted.certificate_.reason


def test_the_regressor_counts_copies_once():
    (x, y), _ = four_copies(np.random.default_rng(0))
    found, apart = (
        WassersteinRegressor(K=2, second_moment=1, steps=50, independent=flag)
        .fit(x, y)
        .certificate_
        for flag in (False, True)
    )
    assert (found.m, apart.m) == (237, 950) and found.value > apart.value and found.valid
    assert "not a copy" in str(found)


if __name__ == "__main__":
    for learner in (DecisionTreeClassifier(), KNeighborsClassifier(1)):
        for name, population in (INDEPENDENT | DEPENDENT).items():
            both = (
                trials(population, 300, learner, **keys) for keys in ({"independent": True}, {})
            )
            print(learner, name, *(f"{np.mean(b < e):.0%} ({np.median(b):.3f})" for b, e in both))
