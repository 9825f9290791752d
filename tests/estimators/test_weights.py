"""A row's weight is a factor on its loss."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from support import ROOT, compute
from wasspac import (
    OnlineWassersteinClassifier,
    OnlineWassersteinRegressor,
    WassersteinClassifier,
    WassersteinRegressor,
)
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.errors import UserError
from wasspac.learn.algorithm_1 import algorithm_1
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.backends import open_backend
from wasspac.learn.baselines import erm
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network

CASES = ROOT / "tests/fixtures/cases"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2400, 4))
NUMBERS = X[:, 0] + RANDOM.normal(size=2400)
CLASSES = (NUMBERS > 0).astype(int)
KINDS = {
    WassersteinClassifier: CLASSES,
    OnlineWassersteinClassifier: CLASSES,
    WassersteinRegressor: NUMBERS,
    OnlineWassersteinRegressor: NUMBERS,
}


def sample(backend, sizes, rows, row_weights):
    how = Hyperparameters(epochs=3, batch_size=16, cocob_alpha=100, eta=3, inner_steps=3)
    y = (NUMBERS.astype(np.float32) if sizes[-1] == 1 else CLASSES)[rows]
    x = (X[rows] / 4).astype(np.float32)
    return TrainingSet(
        open_backend(backend, Network(sizes, how), how), x, y, 0, None, None, row_weights
    )


@pytest.mark.parametrize("sizes", [(4, 2), (4, 1), (4, 5, 2)])
@pytest.mark.parametrize("backend", ["fused", "stacked"])
def test_the_backends_weigh_rows_alike(backend, sizes):
    def learn(name, row_weights):
        S = sample(name, sizes, np.arange(40), row_weights)
        (posterior, priors), last = algorithm_1(S, 3, 0.5), algorithm_2(Stream(S, np.arange(4)))
        return np.concatenate([posterior.w, [posterior.s], priors[1].w, last.weights().w])

    weights = np.linspace(2, 0, 40)
    found, plain = learn(backend, weights), learn(backend, None)
    assert found == pytest.approx(learn("torch", weights), rel=1e-3, abs=1e-5)
    assert found != pytest.approx(plain, rel=1e-2)
    assert np.array_equal(learn(backend, np.ones(40)), plain)


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_in_one_batch_a_weight_of_two_is_two_copies(backend):
    counts = np.array([2, 0, 1, 3, 1, 0, 0, 1])
    weighed = erm(sample(backend, (4, 2), np.arange(8), counts / counts.mean()))
    copied = erm(sample(backend, (4, 2), np.arange(8).repeat(counts), None))
    assert weighed.w == pytest.approx(copied.w, rel=1e-4) and weighed.s == pytest.approx(
        copied.s, 1e-4
    )


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_ratios_of_the_weights_matter(kind):
    x, y, weights = X[:300], KINDS[kind][:300], np.tile([1.0, 4.0], 150)
    plain, equal, one, other = (
        kind().fit(x, y, w).weights_.w for w in (None, np.full(300, 0.25), weights, weights / 1024)
    )
    assert np.array_equal(plain, equal) and np.array_equal(one, other)
    assert not np.array_equal(plain, one)


@pytest.mark.parametrize("kind", KINDS)
def test_the_heavier_rows_win(kind):
    y, is_flipped = KINDS[kind], np.arange(2400) % 3 > 0
    mixed = np.where(is_flipped, 1 - y, y)
    fitted = kind().fit(X, mixed, sample_weight=np.where(is_flipped, 0.02, 1))
    assert np.corrcoef(fitted.predict(X), y)[0, 1] > 0.3


def test_rows_with_no_weight_leave_the_scale_alone():
    x = np.vstack([X[:300], np.full((1, 4), 1e9)])
    fitted = WassersteinClassifier().fit(x, CLASSES[:301], sample_weight=np.arange(301) < 300)
    assert fitted.score(X, CLASSES) > 0.7


def test_nearly_balanced_classes_change_little():
    rows = np.concatenate([np.flatnonzero(c == CLASSES)[:n] for c, n in ((0, 202), (1, 198))])
    plain, balanced = (
        log_loss(
            CLASSES,
            WassersteinClassifier("nn", class_weight=how)
            .fit(X[rows], CLASSES[rows])
            .predict_proba(X),
        )
        for how in (None, "balanced")
    )
    assert balanced < plain + 0.05


def test_weights_that_sum_to_one_teach_partial_fit():
    table = pd.read_csv(CASES / "small_weights.csv")
    y, weights = table.pop("y"), table.pop("w")
    weighed, plain = OnlineWassersteinClassifier(), OnlineWassersteinClassifier()
    for rows in np.split(np.arange(400), 4):
        weighed.partial_fit(table.iloc[rows], y[rows], [0, 1], sample_weight=weights[rows])
        plain.partial_fit(table.iloc[rows], y[rows], [0, 1])
    assert np.array_equal(weighed.weights_.w, plain.weights_.w)
    assert weighed.score(table[400:], y[400:]) > 0.85 and weighed.certificate_.valid


def test_a_certificate_counts_rows_that_have_no_weight():
    weights = np.abs(NUMBERS) < 1
    fitted = WassersteinRegressor(K=2, second_moment=2.5).fit(X, NUMBERS, sample_weight=weights)
    found = fitted.certificate_.bounds["Theorem 2"].terms["empirical"]
    with pytest.warns(UserWarning, match="outside the ball"):
        assert found == pytest.approx(np.abs(fitted.predict(X) - NUMBERS).mean(), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "methods"), [("own", "erm,batch,logistic,boosting"), ("stream", "online,sgd")]
)
def test_the_workflow_balances_classes(preset, methods, tmp_path):
    """With 4% of positives, a balanced model gives up some accuracy to find them."""
    table = pd.DataFrame(X[:, :1], columns=["a"]).assign(y=NUMBERS > 2.5)
    table.to_csv(path := tmp_path / "t.csv", index=False)
    config = {"preset": preset, "methods": methods, "models": "linear", "data": str(path)}
    plain, balanced = (
        compute(tmp_path, **config, **more)[0].groupby("method").test.mean()
        for more in ({}, {"class_weight": "balanced"})
    )
    assert (balanced > plain + 0.02).all()
    with pytest.raises(UserError, match="class_weight needs classes"):
        compute(
            tmp_path,
            preset=preset,
            data=str(path),
            label="a",
            task="regression",
            class_weight="balanced",
        )
