import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network
from wasspac.learn.outside import ScikitBackend, SGDLearner, boosting, linear
from wasspac.learn.trees import Trees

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
    for i in range(39):
        factor = float(np.mean(np.square(X[: i + 1], dtype=float)) ** -0.5)
        sgd.partial_fit(factor * x[[i]], Y[[i]], [0, 1, 2])
        wrong.append(sgd.predict(factor * x[[i + 1]])[0] != Y[i + 1])
    first = Stream(sample(x[:25], Y[:25]), np.arange(25))
    second = Stream(sample(x[25:], Y[25:40]), np.arange(15))
    stopped, learner = (SGDLearner(first.S.backend.model, 1e-4) for _ in range(2))
    first.learn(stopped, np.arange(25), steps=1)
    learner.restore(stopped.snapshot())
    second.learn(learner, np.arange(15), steps=1)
    assert [*first.curves["before"][1:], *second.curves["before"]] == wrong


@pytest.mark.parametrize("radius", [5, 500])
def test_sgd_learns_a_regression_however_small_its_rows(radius):
    x = np.random.default_rng(0).normal(size=(1000, 4)).astype(np.float32)
    y = x[:, 0] - x[:, 1]
    stream = Stream(sample(x / radius, y, classes=1), np.arange(1000))
    stream.learn(SGDLearner(stream.S.backend.model, 1e-4), np.arange(1000), steps=1)
    assert stream.curves["before"][-200:].mean() < 0.1 * np.abs(y).mean()


@pytest.mark.parametrize("labels", [[0, 1], [0, 1, 2], [1, 3], [0, 2, 3], None])
def test_stored_trees_predict_as_scikit_learn_does(labels):
    random = np.random.default_rng(0)
    x = random.normal(size=(900, 5)).round(1).astype(np.float32)
    signal = x[:, 0] * x[:, 1] + random.normal(size=900)
    if labels is None:
        fitted = HistGradientBoostingRegressor("absolute_error").fit(x[:500], signal[:500])
        assert Trees.of(fitted)(x) == pytest.approx(fitted.predict(x), abs=1e-12)
        return
    y = np.take(labels, np.digitize(signal, [0, 1][: len(labels) - 1]))
    fitted = HistGradientBoostingClassifier(max_iter=20).fit(x[:500], y[:500])
    shares = softmax(Trees.of(fitted).with_outputs(5).outputs(x), axis=1)
    assert shares[:, labels] == pytest.approx(fitted.predict_proba(x), abs=1e-12)


def test_a_class_of_one_row_does_not_make_boosting_diverge():
    x = np.random.default_rng(1).integers(3, size=(4000, 8)).astype(np.float32)
    y = np.digitize(x[:, :4].sum(axis=1), [3, 5, 6])
    y[0] = 4
    outputs = boosting(x, y, 0, boosting_l2=1.0).outputs(x)
    assert np.abs(outputs).max() < 50 and np.mean(outputs.argmax(axis=1) != y) < 0.01
