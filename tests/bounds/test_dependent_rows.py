"""How often a certificate is wrong, for a learner that memorises, on rows of several kinds.

Each population gives a table and fresh rows, on which the true error is measured. Run this file as
a script for the manual's figures.
"""

import sys
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from support import ROOT
from wasspac import WassersteinRegressor
from wasspac.bounds.choices import KINDS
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


def oversampled(random, with_common_pattern=False):
    """A rare class that the features hardly predict, whose rows were each copied 30 times."""

    def rows(n):
        x = random.normal(size=(n, WIDTH))
        x[random.random(n) < 0.4 * with_common_pattern] = 0
        return x, (x[:, 0] + 2 * random.normal(size=n) > 4.2) & (x[:, 0] != 0)

    x, y = rows(600)
    order = random.permutation(np.arange(len(y)).repeat(1 + 29 * y))
    return (x[order], y[order]), rows(FRESH)


def clusters(random, count, has_features=True, is_sorted=False):
    """Each value of `nr` shifts the label. Fresh rows have known values, or else new ones."""
    names, shifts = random.permutation(count + FRESH), 2 * random.normal(size=count + FRESH)
    centres = random.normal(size=(count + FRESH, WIDTH)) * has_features

    def rows(nr):
        x = random.normal(size=(len(nr), WIDTH))
        y = x[:, 0] + shifts[nr] + random.normal(size=len(nr)) > 0
        return pd.DataFrame(x * (0.3 if has_features else 1) + centres[nr]).add_prefix("x").assign(
            nr=names[nr]
        ), y

    nr = random.integers(count, size=ROWS)
    known, new = rows(random.integers(count, size=FRESH)), rows(count + np.arange(FRESH))
    return rows(np.sort(nr) if is_sorted else nr), known, new


INDEPENDENT = {
    "independent": independent,
    "independent, sorted by the label": sorted_by_label,
    "independent, 40% one noisy pattern": one_common_pattern,
    "independent, patterns by Zipf's law": zipf_patterns,
    "independent, an informative category": partial(clusters, count=20, has_features=False),
    "the same, sorted by it": partial(clusters, count=20, has_features=False, is_sorted=True),
}
DEPENDENT = {
    "four copies of each row": four_copies,
    "one class copied six times": one_class_copied,
    "subjects with an id, shuffled": subjects_with_an_id,
    "subjects in runs, spread 0.1": partial(subjects_in_runs, spread=0.1),
    "subjects in runs, spread 0.3": partial(subjects_in_runs, spread=0.3),
    "subjects in runs, spread 0.5": partial(subjects_in_runs, spread=0.5),
    "a rare class copied 30 times": oversampled,
    "the same, with a common pattern": partial(oversampled, with_common_pattern=True),
    "150 clusters named nr": partial(clusters, count=150),
    "30 clusters named nr": partial(clusters, count=30),
}


def trials(population, count, learner, **options):
    """The bound, the true error, and whether a bound on recall is wrong, in each trial.

    The truth is that of the rows which the certificate says that it covers.
    """
    random, found = np.random.default_rng(0), []
    for seed in range(count):
        (x, y), *fresh = population(random)
        x = (
            x.drop(columns="patient_id")
            if options and "patient_id" in getattr(x, "columns", ())
            else x
        )
        with warnings.catch_warnings(action="ignore"):
            model = certify(x, y, model=learner, seed=seed, **options).holdout
            certificate = model.certificate
            fresh_x, fresh_y = fresh[-1 if "of a new" in certificate.covers else 0]
            right = model.predict(fresh_x) == fresh_y
        misses = any(right[fresh_y == c].mean() < low for c, low in certificate.recalls.items())
        found.append((certificate.value, 1 - right.mean(), misses))
    return np.array(found).T


@pytest.mark.slow
@pytest.mark.parametrize("name", [*INDEPENDENT, *DEPENDENT])
def test_the_miss_rate_is_about_delta(name):
    population = (INDEPENDENT | DEPENDENT)[name]
    count = 15 if getattr(population, "func", None) is clusters else 40
    bounds, errors, misses = trials(population, count, DecisionTreeClassifier())
    assert max(np.sum(bounds < errors), misses.sum()) <= binom.isf(0.01, count, 0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", list(DEPENDENT)[:5])
def test_the_simulation_catches_rows_that_are_dealt_one_by_one(name):
    bounds, errors, _ = trials(DEPENDENT[name], 10, KNeighborsClassifier(1), independent=True)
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
            assert 0.3 < bound < np.mean(model.predict(fresh_x)[fresh_y == label] == label)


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
    assert "237 draws" in str(found)


if __name__ == "__main__":
    count, learners = int(sys.argv[1]), (DecisionTreeClassifier(), KNeighborsClassifier(1))
    for name, population in (INDEPENDENT | DEPENDENT).items():
        cells = []
        for learner, keys in product(learners, ({"independent": True}, {})):
            bounds, errors, misses = trials(population, count, learner, **keys)
            cells.append(
                f"{np.mean(bounds < errors):.0%}, {misses.mean():.0%} ({np.median(bounds):.3f})"
            )
        print("|", " | ".join([name, *cells]), "|", flush=True)
