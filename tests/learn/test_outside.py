import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn.baselines import ogd
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network
from wasspac.learn.outside import ScikitBackend, linear

X, Y = (part[np.random.default_rng(0).permutation(150)] for part in load_iris(return_X_y=True))
X = X.astype(np.float32)


def sample(x, y, classes=3):
    return TrainingSet(
        ScikitBackend(Network((4, classes), Hyperparameters()), Hyperparameters()), x, y
    )


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("y", [Y, 3 * (Y == 2), 1 + Y], ids=["all", "two", "one absent"])
def test_logistic_weights_predict_as_scikit_learn_does(form, y):
    S = sample(form(X), y, classes=4)
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y).predict(X)
    ours = linear(S, "LogisticRegression")
    assert list(S.backend.model.outputs(ours.w, X).argmax(axis=1)) == list(theirs)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_sgd_is_scored_before_it_learns_and_can_be_resumed(form):
    x, sgd, wrong = form(X[:40]), SGDClassifier(), []
    for i in range(40):
        wrong += [sgd.predict(x[[i]])[0] != Y[i]] if i else []
        sgd.partial_fit(x[[i]], Y[[i]], [0, 1, 2])
    first = Stream(sample(x[:25], Y[:25]), np.arange(25))
    second = Stream(sample(x[25:], Y[25:40]), np.arange(15))
    learner = second.S.backend.online_learner(None)
    learner.restore(ogd(first).snapshot())
    second.learn(learner, np.arange(15), steps=1)
    assert [*first.curves["before"][1:], *second.curves["before"]] == wrong
