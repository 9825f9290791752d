import pickle

import numpy as np
import pytest
import torch
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from wasspac import (
    COCOB,
    OnlineWassersteinClassifier,
    OnlineWassersteinRegressor,
    WassersteinClassifier,
    WassersteinRegressor,
)
from wasspac.bounds.lipschitz import network_margin_distance
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.errors import UserError
from wasspac.learn.backends import open_backend
from wasspac.learn.interface import Objective, Proximal
from wasspac.learn.models import Network

WINE = train_test_split(*load_wine(return_X_y=True), random_state=0)


@parametrize_with_checks(
    [
        WassersteinClassifier(steps=500),
        OnlineWassersteinClassifier(),
        WassersteinRegressor(steps=300),
        OnlineWassersteinRegressor(),
        WassersteinRegressor(),
    ],
    expected_failed_checks=lambda estimator: {
        f"check_sample_weight_equivalence_on_{form}_data": "a weight is a factor, not a count"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
@pytest.mark.parametrize("kind", [WassersteinClassifier, OnlineWassersteinClassifier])
def test_the_defaults_learn(kind, load):
    x, new_x, y, new_y = train_test_split(*load(return_X_y=True), random_state=0)
    assert kind().fit(x, y).score(new_x, new_y) > 0.88


def test_a_network_in_a_pipeline_and_a_grid_search():
    x, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(PCA(20), WassersteinClassifier("nn", K=2, width=32))
    search = GridSearchCV(pipeline, {"wassersteinclassifier__steps": [1, 600]}, cv=2).fit(x, y)
    assert search.best_params_ == {"wassersteinclassifier__steps": 600} and search.best_score_ > 0.8


@pytest.mark.slow
def test_a_users_own_module_is_trained_as_a_copy():
    x, new_x, y, new_y = WINE
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(13, 8), torch.nn.Tanh(), torch.nn.Linear(8, 3))
    before = module[0].weight.clone()
    fitted = WassersteinClassifier(module, K=2, steps=150).fit(x, y)
    assert fitted.score(new_x, new_y) > 0.9 and torch.equal(module[0].weight, before)


@pytest.mark.parametrize("backend", ["fused", "torch"])
def test_partial_fit_carries_on_across_a_pickle(backend):
    x, _, y, _ = WINE
    whole, pieces = (OnlineWassersteinClassifier(backend=backend) for _ in range(2))
    whole.partial_fit(x[:20], y[:20], [0, 1, 2]).partial_fit(x[20:40], y[20:40])
    pieces = pickle.loads(pickle.dumps(pieces.partial_fit(x[:20], y[:20], [0, 1, 2])))
    for i in range(20, 40):
        pieces.partial_fit(x[i : i + 1], y[i : i + 1])
    assert np.array_equal(whole.weights_.w, pieces.weights_.w)
    with pytest.raises(UserError, match="outside classes_"):
        pieces.partial_fit(x[:1], [7])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"K": 1000}, "lower K"),
        ({"model": "liner"}, "did you mean 'linear'"),
        ({"device": "gpu"}, "cannot use device='gpu'"),
        ({"device": "cuda:x"}, "device=cuda:x"),
        ({"device": "cuda:99"}, "finds no such GPU"),
        ({"epsilon": -1}, "out of range"),
        ({"model": torch.nn.Linear(13, 5)}, "3 scores each"),
        ({"backend": "fused", "device": "cuda"}, "backend=fused runs on CPUs"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(UserError, match=message):
        WassersteinClassifier(**options).fit(WINE[0], WINE[2])


def test_a_step_reads_nothing_back_from_the_device():
    """Tensors on the `meta` device have no values, so any wait for one would raise."""
    network = Network((4, 5, 3), Hyperparameters())
    loss = torch.nn.functional.cross_entropy  # the margin loss has no kernel for `meta`
    backend = open_backend("torch", network, network.hyperparameters, "meta", loss)
    rows = backend.load(np.ones((9, 4), np.float32), np.zeros(9, int))
    batch, online = (
        backend.learner(Objective(anchors=[network.start()], coefficients=[0.1])),
        backend.online_learner(Proximal(100)),
    )
    batch.descend(rows, np.arange(8).reshape(2, 4))
    online._learn_row(rows, 0, 1, steps=2)
    for learner in (batch, online):
        assert all(p.grad.device.type == "meta" for p in learner.parameters)


@pytest.mark.parametrize("kind", [WassersteinClassifier, OnlineWassersteinClassifier])
def test_they_fit_in_with_scikit_learn(kind):
    x, new_x, y, new_y = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    fitted = kind().fit(x, y)
    assert x @ fitted.coef_[0] + fitted.intercept_ == pytest.approx(fitted.decision_function(x))
    assert log_loss(new_y, fitted.predict_proba(new_x)) < 0.2
    voting = VotingClassifier([("ours", kind()), ("theirs", GaussianNB())], voting="soft")
    encoded = make_pipeline(KBinsDiscretizer(strategy="uniform"), kind())
    for model in (voting, RFE(kind(), step=0.25), encoded):
        assert model.fit(x, y).score(new_x, new_y) > 0.88
    cautious = kind(class_weight={0: 30}).fit(x[:, 1:2], y)
    assert cautious.predict(new_x[:, 1:2]).mean() < 0.4 < new_y.mean()


def test_the_trained_module_is_given():
    x, new_x, y, _ = WINE
    fitted = WassersteinClassifier(torch.nn.Linear(13, 3), K=2, steps=100).fit(x, y)
    scores = fitted.module_(torch.as_tensor(fitted.preprocess(new_x))).detach().numpy()
    assert scores == pytest.approx(fitted.decision_function(new_x), abs=1e-5)


def test_a_networks_layers_can_be_measured():
    fitted = WassersteinClassifier("nn", K=2, steps=50, width=8).fit(WINE[0], WINE[2])
    ours, prior = (list(fitted.model_.layers(w.w)) for w in (fitted.weights_, fitted.priors_[0]))
    joined = ([np.column_stack(layer) for layer in layers] for layers in (ours, prior))
    assert network_margin_distance(ours, prior) == network_margin_distance(*joined) > 0


def test_a_failed_refit_changes_nothing():
    x, new_x, y, _ = WINE
    fitted = WassersteinClassifier(steps=100).fit(x, y)
    before = fitted.predict(new_x)
    with pytest.raises(UserError, match="lower K"):
        fitted.set_params(K=1000).fit(100 * x[:, :5], y + 10)
    assert np.array_equal(fitted.predict(new_x), before)


def test_cocob_refuses_sparse_gradients():
    embedding = torch.nn.Embedding(3, 2, sparse=True)
    embedding(torch.tensor([1])).sum().backward()
    with pytest.raises(UserError, match="sparse=False"):
        COCOB(embedding.parameters()).step()
