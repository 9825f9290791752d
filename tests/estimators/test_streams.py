"""The online estimators, called as people call them: row by row, in epochs, and with many looks."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from support import ROOT
from wasspac import OnlineWassersteinClassifier, OnlineWassersteinRegressor
from wasspac.bounds.streams import at_all_times
from wasspac.errors import UserError

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1200, 5))
NUMBERS = X @ [3, 1, 0, 0, -2] + RANDOM.normal(size=1200) / 10
CLASSES = (NUMBERS > 0).astype(int)


def streamed(x, y, step=1, first=1, model=None):
    model = model or OnlineWassersteinClassifier()
    known = {"classes": np.unique(y)} if isinstance(model, OnlineWassersteinClassifier) else {}
    model.partial_fit(x[:first], y[:first], **known)
    for start in range(first, len(y), step):
        model.partial_fit(x[start : start + step], y[start : start + step])
    return model


def test_one_row_at_a_time_learns_as_fit_does():
    table = pd.read_csv(ROOT / "tests/fixtures/cases/row_by_row.csv").to_numpy()
    x, y = table[:, :-1], table[:, -1]
    assert streamed(x[:400], y[:400]).score(x[400:], y[400:]) > 0.9


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1e-3), (0, 1e6)])
def test_a_regressor_finds_its_units_one_row_at_a_time(offset, unit):
    y = offset + unit * np.append(1e-4, NUMBERS[1:])
    model = streamed(1e3 + X[:1000] / 100, y[:1000], model=OnlineWassersteinRegressor())
    assert model.score(1e3 + X[1000:] / 100, y[1000:]) > 0.98


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_a_column_that_first_varies_late_is_learned(size, form):
    valve = (X[:, 1] > 0) & (np.arange(1200) >= 400)
    x = np.column_stack([X[:, 0], size * valve])
    y = np.where(np.arange(1200) < 400, np.arange(1200) == 0, valve)
    assert streamed(form(x[:1000]), y[:1000], 50, 100).score(form(x[1000:]), y[1000:]) > 0.97


def test_one_wild_row_does_not_end_the_learning():
    x, y = X.copy(), NUMBERS.copy()
    y[60] = 1e12
    model = streamed(x[:1000], y[:1000], 20, 50, OnlineWassersteinRegressor())
    assert model.score(x[1000:], y[1000:]) > 0.98


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("kind", [OnlineWassersteinClassifier, OnlineWassersteinRegressor])
def test_the_cuts_between_calls_do_not_matter(kind, form):
    y = (CLASSES if kind is OnlineWassersteinClassifier else NUMBERS)[:300]
    one, *others = (streamed(form(X[:300]), y, step, 3, kind()) for step in (300, 7, 1))
    for other in others:
        assert np.array_equal(one.predict(X), other.predict(X))
        assert one.certificate_.value == pytest.approx(other.certificate_.value)


def test_each_row_is_scored_as_predict_would_have_scored_it():
    model, wrong = streamed(X[:2], CLASSES[:2] * 0 + [0, 1], first=2), 0
    row = np.empty((1, 5))
    for i in range(2, 300):
        row[:] = X[i]  # one array for all rows, as a careful caller would have it
        wrong += model.predict(row)[0] != CLASSES[i]
        model.partial_fit(row, CLASSES[[i]])
    found = model.certificate_
    assert found.m == 298 and found.valid and not found.stopped
    assert found.bounds["prequential"].terms["empirical"] == pytest.approx(wrong / 298)
    assert found.value == found.bounds["prequential"].value


@pytest.mark.parametrize("step", [200, 32, 1])
def test_an_epoch_loop_certifies_nothing(step):
    random = np.random.default_rng(1)
    x, y = random.normal(size=(200, 100)), random.integers(2, size=200)
    model = OnlineWassersteinClassifier().partial_fit(x, y, [0, 1])
    for _ in range(5):
        order = random.permutation(200)
        for rows in np.split(order, range(step, 200, step)):
            model.partial_fit(x[rows], y[rows])
    assert model.score(x, y) > 0.7
    assert not model.certificate_.valid and "replaying" in model.certificate_.reason


@pytest.mark.parametrize("kind", [OnlineWassersteinClassifier, OnlineWassersteinRegressor])
def test_after_a_replay_the_certificate_stays_where_it_was(kind):
    y = CLASSES if kind is OnlineWassersteinClassifier else NUMBERS
    model = streamed(X[:400], y[:400], 10, 100, kind())
    before, weights = model.certificate_, model.weights_.w
    for i in [*RANDOM.permutation(400)[:100], *range(400, 450)]:
        model.partial_fit(X[[i]], y[[i]])
    after = pickle.loads(pickle.dumps(model)).certificate_
    assert (after.m, after.valid) == (300, before.valid)
    assert after.value == pytest.approx(before.value)
    assert after.stopped.startswith("after 400 rows the stream was replaying")
    assert not np.array_equal(weights, model.weights_.w)


def test_repeats_by_chance_still_count():
    table = pd.read_csv(ROOT / "tests/fixtures/cases/few_kinds.csv")
    x, y = pd.get_dummies(table.iloc[:, :-1]).to_numpy(float), table.iloc[:, -1].to_numpy()
    found = streamed(x, y, 25, 50).certificate_
    assert found.valid and not found.stopped and found.m == len(y) - 50


def test_the_bound_may_be_read_after_every_row():
    """Hoeffding's bound, which is for a single look, fails the same test."""
    m = np.arange(1, 10_001)
    flips = np.random.default_rng(0).random((1000, len(m))) < 0.5
    shortfall = m / 2 - flips.cumsum(axis=1)
    ours = np.array([at_all_times(rows / 4, 1 / 4, 0.05) for rows in m])
    assert (shortfall > ours).any(axis=1).mean() < 0.05
    assert (shortfall > np.sqrt(m * math.log(20) / 2)).any(axis=1).mean() > 0.1
    terms = streamed(X, CLASSES, 1000, 200).certificate_.bounds["prequential"].terms
    assert terms["confidence"] == pytest.approx(math.sqrt(1200 * math.log(6 / 0.05**2)) / 2000)


def test_a_printed_bound_names_its_model():
    model = OnlineWassersteinRegressor(second_moment=15)
    text = str(streamed(X[:150], NUMBERS[:150], 50, 50, model).certificate_)
    assert "for the models that predicted each row" in text
    assert "trivial: mean absolute error ≤ 3.873 for a model that always predicts 0" in text
    assert "(prequential) is of no use" in text and "not the error on new rows" in text
    unpromised = streamed(X[:150], NUMBERS[:150], 50, 50, OnlineWassersteinRegressor())
    assert "≤" not in str(unpromised.certificate_)
    assert "of no use" not in str(streamed(X, CLASSES, 1000, 200).certificate_)


@pytest.mark.parametrize(
    ("x", "y"),
    [([[np.nan] * 5], [0]), ([[0.0] * 4], [0]), ([[0.0] * 5], [2]), ([[0.0] * 5], [0, 1])],
)
def test_a_bad_row_changes_nothing(x, y):
    model, twin = (streamed(X[:50], CLASSES[:50], first=10) for _ in range(2))
    with pytest.raises((ValueError, UserError)):
        model.partial_fit(x, y)
    for either in (model, twin):
        either.partial_fit(X[50:60], CLASSES[50:60])
    assert np.array_equal(model.predict_proba(X), twin.predict_proba(X))
    assert model.certificate_ == twin.certificate_


def test_a_setting_can_change_along_the_stream():
    model = streamed(X[:50], CLASSES[:50], first=10)
    slowed = copy.deepcopy(model).set_params(radius=1e-3, inner_steps=1)
    live = copy.copy(model).set_params(radius=1e-3, inner_steps=1)
    for either in (model, slowed, live):
        either.partial_fit(X[50:90], CLASSES[50:90])
    assert live.path_length_ == slowed.path_length_ < model.path_length_
