"""What earlier releases stored still opens. Never regenerate these fixtures."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from support import ROOT
from wasspac import load_model
from wasspac.data.own import Encoder, load_features
from wasspac.model.certificate import digits_up

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle", "ignore:.*outside the ball")


def test_estimators_pickled_by_release_0_1_still_predict():
    saved = pickle.loads((ROOT / "tests/fixtures/release-0.1/estimators.pickle").read_bytes())
    X, y = load_iris(return_X_y=True)
    for estimator, scores in saved:
        np.testing.assert_allclose(estimator.decision_function(X[::30]), scores, rtol=1e-6)
    online, path = saved[1][0], saved[1][0].path_length_
    assert online.partial_fit(X, y).path_length_ > path


def test_estimators_pickled_by_release_0_2_still_predict_and_train():
    saved = pickle.loads((ROOT / "tests/fixtures/release-0.2/estimators.pickle").read_bytes())
    X, y = load_iris(return_X_y=True)
    assert str(saved[3][0].certificate_).startswith("Certified. From 100 rows")
    for estimator, expected in saved:
        apply = getattr(estimator, "predict_proba", estimator.predict)
        np.testing.assert_allclose(apply(X[::30]), expected, rtol=1e-6)
        assert estimator.fit(X, y).predict(X).shape == y.shape


def test_online_estimators_pickled_by_release_0_2_carry_on_with_their_certificates():
    saved = pickle.loads((ROOT / "tests/fixtures/release-0.2/estimators.pickle").read_bytes())
    X, y = load_iris(return_X_y=True)
    online = [estimator for estimator, _ in saved if hasattr(estimator, "partial_fit")]
    assert len(online) == 2
    for estimator in online:
        before = estimator.certificate_
        after = estimator.partial_fit(X[::3] + 0.01, y[::3]).certificate_
        assert after.valid and after.m == 50 + before.m * before.valid
        assert np.abs(estimator.predict(X) - y).mean() < 0.6


def test_encoders_of_release_0_2_read_files_as_they_were_trained_to():
    """Their dates were categories, and their durations and coded categories were numbers."""
    saved = json.loads((ROOT / "tests/fixtures/release-0.2/readings.json").read_bytes())
    for name, model in saved.items():
        encoder = Encoder.from_json(model["encoder"])
        frame, _, _ = load_features(
            str(ROOT / "tests/fixtures/cases" / name), encoder, model["schema"]
        )
        np.testing.assert_allclose(encoder.transform(frame)[:6], model["rows"], atol=1e-5)


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_the_pickled_results_of_certify_still_predict(release):
    path = ROOT / f"tests/fixtures/release-{release}/certified.pickle"
    X, _ = load_iris(return_X_y=True)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(e=np.where(X[:, 1] > 3, "wide", "narrow"))
    saved = pickle.loads(path.read_bytes())
    assert len(saved) == 7
    for name, (result, expected) in pickle.loads(pickle.dumps(saved)).items():
        for kind, (bound, predictions) in expected.items():
            model, rows = getattr(result, kind), frame if name == "frame" else X
            assert model.predict(rows).tolist() == predictions
            assert model.certificate.value == bound and "error ≤" in str(model.certificate)
            assert model.error(rows, predictions) == 0


def test_estimators_pickled_by_release_0_3_still_predict_and_train():
    saved = pickle.loads((ROOT / "tests/fixtures/release-0.3/estimators.pickle").read_bytes())
    X, y = load_iris(return_X_y=True)
    for estimator, expected, certificate in saved:
        apply = getattr(estimator, "predict_proba", estimator.predict)
        np.testing.assert_allclose(apply(X[::30]), expected, rtol=1e-6)
        for bound in re.findall(r"≤ [\d.]+", certificate)[:2]:
            bounds = estimator.certificate_.bounds.values()
            assert bound in [f"≤ {digits_up(one.value)}" for one in bounds]
        learn = getattr(estimator, "partial_fit", estimator.fit)
        assert learn(X + 0.01, y).predict(X).shape == y.shape


def test_the_model_of_release_0_3_predicts_as_it_did():
    folder = ROOT / "tests/fixtures/release-0.3"
    rows, expected = pd.read_csv(folder / "parts.csv"), pd.read_csv(folder / "predictions.csv")
    pickled = pickle.loads((folder / "model.pickle").read_bytes())
    for model in (load_model(folder / "results/own/model.npz"), pickled):
        assert model.predict(rows).tolist() == expected.prediction.tolist()
        np.testing.assert_allclose(model.predict_proba(rows), expected.iloc[:, 2:], atol=1e-6)
        assert "error ≤ 0.188" in str(model.certificate)
