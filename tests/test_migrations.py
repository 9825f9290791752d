"""What earlier releases stored still opens. Never regenerate these fixtures."""

import json
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris

from support import ROOT
from wasspac.data.own import Encoder, load_features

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
