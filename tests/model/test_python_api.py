"""The API, as a user of scikit-learn would try it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibrationDisplay
from sklearn.datasets import load_iris
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import RocCurveDisplay

import wasspac
from support import ROOT, default_model
from wasspac import UserError, certify, load_model
from wasspac.bounds import certificates
from wasspac.model.certificate import clopper_pearson

FLAG = ROOT / "tests/fixtures/cases/flag.csv"
X = pd.read_csv(FLAG)
Y = X.pop("target")


@pytest.fixture(scope="module", params=["run", "recipe", "own"])
def model(request, tmp_path_factory):
    if request.param == "run":
        return load_model(default_model(tmp_path_factory.mktemp("run"), FLAG)[0])
    options = {"model": LogisticRegression()} if request.param == "own" else {"features": "plain"}
    return certify(X, Y, **options).holdout


def test_it_works_with_scikit_learns_tools(model):
    assert model.classes_.tolist() == ["drop", "keep"]
    assert model.score(X, Y) == pytest.approx(1 - model.error(X, Y)) and model.score(X, Y) > 0.75
    assert permutation_importance(model, X, Y, n_repeats=2).importances_mean.max() > 0.1
    assert RocCurveDisplay.from_estimator(model, X, Y).roc_auc > 0.8
    assert len(CalibrationDisplay.from_estimator(model, X, Y).prob_true) > 1
    with pytest.raises(UserError, match="void its certificate"):
        model.fit(X, Y)


def test_no_rows_and_one_row(model):
    assert model.predict(X[:0]).shape == (0,) and model.predict_proba(X[:0]).shape == (0, 2)
    for row in (X.iloc[3].to_dict(), X.iloc[3], [X.iloc[3].to_dict()]):
        assert model.predict(row).tolist() == [model.predict(X)[3]]


def test_a_model_of_ours_saves_to_the_file_that_a_run_writes(model, tmp_path, predict):
    if model.model is not None:
        with pytest.raises(UserError, match="pickle"):
            model.save(tmp_path / "m.npz")
        return
    model.save(tmp_path / "m.npz")
    again = load_model(tmp_path / "m.npz")
    assert again.certificate == model.certificate
    assert np.array_equal(again.predict_proba(X), model.predict_proba(X))
    written, said = predict(FLAG, "--model", tmp_path / "m.npz")
    assert written.prediction.tolist() == model.predict(X).tolist() and "certified" in said
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="would be replaced"):
        model.save(tmp_path / "notes.txt")


def test_a_result_prints_in_a_few_lines(model):
    result = certify(*load_iris(return_X_y=True))
    assert len(repr(result)) < 600 and str(result).count("\n") == 3 and len(repr(model)) < 250


def test_a_file_loads_by_its_path():
    loaded = wasspac.data.own.load(FLAG, label="paid")
    assert list(loaded.frame) == ["x", "target"]
    with pytest.raises(UserError, match="not a file"):
        wasspac.data.own.load("absent.csv")


def test_a_hold_out_bound_takes_delta():
    margins = [np.array([1.0] * 95 + [-1.0] * 5)]
    assert certificates.holdout(margins, delta=0.01).value == clopper_pearson(5, 100, 0.01)
    assert certificates.holdout(margins).delta == 0.05
