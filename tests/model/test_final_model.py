"""The model that a default run ends with, its file, and `predict`."""

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from support import ROOT, default_model, grid_of
from wasspac import load_model
from wasspac.bounds.recipe import certify
from wasspac.data.draws import Draws
from wasspac.errors import UserError
from wasspac.model import archive as model_file
from wasspac.model.averaging import likeliest_weights, nearest_weights
from wasspac.model.certificate import clopper_pearson, interval_on_held_out_rows
from wasspac.report.model_page.losses import compared
from wasspac.runs.model_candidates import members, model_files

CASES = ROOT / "tests/fixtures/cases"


def table(rows, seed=0):
    """Columns that pandas and wasspac read differently: booleans, padding, `?`, and codes."""
    random = np.random.default_rng(seed)
    x, flag, zone = (
        random.normal(size=rows),
        random.random(rows) < 0.5,
        random.integers(3, size=rows),
    )
    frame = pd.DataFrame({"id": [f"{i:04}" for i in range(rows)], "x": x.round(3), "flag": flag})
    frame["zone"] = np.where(random.random(rows) < 0.1, "", zone.astype(str))
    frame["word"] = np.where(zone == 1, " up", " down")
    frame["z"] = np.where(
        random.random(rows) < 0.1, "?", random.normal(size=rows).round(2).astype(str)
    )
    return frame.assign(y=(2 * x + 2 * flag - zone + random.logistic(size=rows) > 0).astype(int))


def exported(folder, data, **config):
    return default_model(folder, data, **config)[0]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A model's file, with no store or training file beside it."""
    folder, elsewhere = tmp_path_factory.mktemp("trained"), tmp_path_factory.mktemp("elsewhere")
    table(1000).to_csv(folder / "t.csv", index=False)
    shutil.copy(exported(folder, folder / "t.csv", categorical="zone"), elsewhere)
    shutil.rmtree(folder)
    table(3000, seed=1).to_csv(elsewhere / "new.csv", index=False)
    return elsewhere / "model.npz"


def test_the_certificate_is_the_bound_on_all_the_test_rows(path):
    model = load_model(path)
    test, parts = model.about["test"], model.about["members"]
    assert (test["rows"], model.about["rows"]) == (300, 700)
    assert model.certificate.value == pytest.approx(clopper_pearson(300 * test["error"], 300, 0.05))
    assert [part["method"] for part in parts] == ["batch", "boosting", "logistic"]
    assert sum(part["weight"] for part in parts) == pytest.approx(1)
    assert all(np.load(path, allow_pickle=False)[name].dtype != object for name in np.load(path))


def test_the_members_are_those_that_the_keys_allow():
    def found(**keys):
        grid = grid_of(preset="own", data=str(CASES / "rare.csv"), **keys)
        groups = members(grid.cells, "rare", grid.settings.given)
        return [(cells[0].method, cells[0].run().architecture, len(cells)) for cells in groups]

    assert [member[:2] for member in found()] == [
        *(("batch", "linear"), ("batch", "nn"), ("boosting", "linear"), ("logistic", "linear"))
    ]
    assert found(methods="batch", models="nn", epsilons="1/m,0.1") == [("batch", "nn", 2)]
    assert found(methods="erm,ogd,online", models="linear") == [("online", "linear", 1)]
    assert found(methods="erm") == [("erm", "linear", 2)]


def test_the_weights():
    chances = np.array([[1.0] * 6 + [0] * 2, [0] * 6 + [1] * 2])
    assert likeliest_weights(chances, np.ones(8)) == pytest.approx([0.7, 0.3])
    assert likeliest_weights(chances, np.repeat([2 / 3, 2], [6, 2])) == pytest.approx([0.5, 0.5])
    predictions = np.random.default_rng(0).normal(size=(3, 200))
    y = np.array([0.25, 0, 0.75]) @ predictions
    y[:5] += 100  # the absolute error is not moved by a few outliers
    assert nearest_weights(predictions, y) == pytest.approx([0.25, 0, 0.75], abs=1e-6)


def test_the_interval_is_the_least_that_holds_nine_rows_in_ten():
    def width(errors):
        found = interval_on_held_out_rows(errors, Draws.separate(len(errors)), 0.05)
        return found and found.value

    assert (width(np.arange(28.0)), width(np.arange(29.0))) == (None, 28)
    assert width(np.arange(100.0)) == 95  # four misses give a bound of 0.089, and five of 0.102
    widths = np.array([width(row) for row in np.random.default_rng(0).random((1000, 200))])
    assert 0.01 < np.mean(widths < 0.9) < 0.065


def test_a_regression_has_an_interval_and_predict_writes_both_ends(tmp_path, predict):
    table(1000).to_csv(tmp_path / "t.csv", index=False)
    table(3000, seed=1).to_csv(tmp_path / "new.csv", index=False)
    path, said, page = default_model(tmp_path, tmp_path / "t.csv", task="regression", label="x")
    assert "at least 90% of the time" in said and "ridge regression" in page
    written, said = predict(tmp_path / "new.csv", "--model", path)
    new = pd.read_csv(tmp_path / "new.csv")
    assert 0.89 < new.x.between(written.low, written.high).mean() < 0.96 and "certified" in said
    assert load_model(path).predict_interval(new) == pytest.approx(written[["low", "high"]])


def test_predict_finds_a_member_and_says_how_to_get_another_method(tmp_path, predict, capsys):
    exported(tmp_path, CASES / "flag.csv")
    words = [CASES / "flag.csv", "--from", tmp_path / "own"]
    assert "by boosting" in predict(*words, "method=boosting")[1]
    with pytest.raises(SystemExit):
        predict(*words, "method=erm")
    assert "methods=erm" in capsys.readouterr().err


def test_a_data_frame_in_any_order_gives_the_files_predictions(path, predict):
    new, model = pd.read_csv(path.with_name("new.csv")), load_model(path)
    words = [path.with_name("new.csv"), "--model", path, "--probabilities", "--copy", "id"]
    written, said = predict(*words)
    assert list(written) == ["row", "prediction", "id", "probability_0", "probability_1"]
    assert written.id[7] == "0007" and "that the error is at most" in said and "δ" not in said
    shuffled = new[["z", "word", "flag", "x", "zone"]].set_index(np.arange(3000)[::-1])
    assert model.predict(shuffled).tolist() == written.prediction.tolist()
    assert model.predict_proba(shuffled)[:, 1] == pytest.approx(written.probability_1, abs=1e-6)
    assert model.error(new, new.y) < model.certificate.value < 0.3
    with pytest.raises(UserError, match="lacks the training file's 'x'"):
        model.predict(new.drop(columns="x"))


def test_the_probabilities_are_calibrated(path):
    new = pd.read_csv(path.with_name("new.csv"))
    shares = load_model(path).predict_proba(new)[:, 1]
    for low in (0, 1 / 3, 2 / 3):
        rows = (low <= shares) & (shares < low + 1 / 3)
        assert new.y[rows].mean() == pytest.approx(shares[rows].mean(), abs=0.08)


def test_labels_that_contradict_the_certificate_are_reported(path, predict, tmp_path):
    new = table(300, seed=2)
    new.assign(y=1 - new.y).to_csv(tmp_path / "flipped.csv", index=False)
    _, said = predict(tmp_path / "flipped.csv", "--model", path)
    assert "does not describe these rows" in said and "It is certified" not in said


def test_the_test_rows_choose_nothing(tmp_path):
    table(400).to_csv(tmp_path / "t.csv", index=False)
    models = []
    for seed in (1, 2):
        table(200, seed).to_csv(tmp_path / "test.csv", index=False)
        models.append(
            load_model(exported(tmp_path, tmp_path / "t.csv", test_data=tmp_path / "test.csv"))
        )
    first, second = (model.predict_proba(table(50, 3)) for model in models)
    assert np.array_equal(first, second) and models[0].certificate != models[1].certificate


@pytest.mark.parametrize("name", ["visits", "panel", "copies"])
def test_random_labels_get_no_low_error_and_no_low_bound(name, tmp_path):
    model = load_model(exported(tmp_path, CASES / f"{name}.csv"))
    assert model.about["test"]["error"] > 0.3 and model.certificate.value > 0.5


def test_a_missed_class_suggests_class_weight_which_is_then_judged_by_mean_recall(tmp_path):
    _, said, page = default_model(tmp_path / "a", CASES / "rare.csv")
    assert "never predicted '1'" in said and "class_weight=balanced" in said and "Precision" in page
    _, said, page = default_model(tmp_path / "b", CASES / "rare_class.csv", class_weight="balanced")
    assert "mean recall of 0.8" in said and "It beats always answering" in said


def test_a_baseline_is_called_better_only_beyond_sampling_error(tmp_path):
    x = np.random.default_rng(0).normal(size=(600, 2))
    rings = pd.DataFrame(x).add_prefix("x").assign(y=np.where(np.hypot(*x.T) > 1.2, "<b>", "in"))
    rings.to_csv(tmp_path / "rings.csv", index=False)
    _, said, page = default_model(tmp_path / "a", tmp_path / "rings.csv")
    assert "not clearly beaten" in said and "&lt;b&gt;" in page and "<b></" not in page
    assert page.count("<img") == 2 and "δ" not in page
    tested = SimpleNamespace(draws=Draws.separate(100))
    verdicts = [compared(np.zeros(100), np.arange(100) < n, tested) for n in (5, 6)]
    assert verdicts == ["no clear difference", "better"]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"task": "regression", "label": "x", "test_share": 0.05}, "too few of the test rows"),
        ({"protocol": "published"}, "in the file's order"),
        ({"test_data": "t.csv"}, "is a copy of a training row"),
        ({"data": "walk.csv"}, "smooth recording"),
    ],
)
def test_a_model_that_cannot_be_certified_says_why(config, reason, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(300).to_csv("t.csv", index=False)
    walk = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)).cumsum(axis=0))
    walk.add_prefix("x").assign(y=walk[0] > walk[0].median()).to_csv("walk.csv", index=False)
    path, said, _ = default_model(tmp_path, **{"data": "t.csv"} | config)
    assert load_model(path).certificate is None and reason in load_model(path).about["remark"]
    assert "There is no certificate" in said


def test_each_of_several_files_has_a_model_and_a_stream_has_none(tmp_path):
    def files(**config):
        return [
            str(path) for path in model_files(grid_of(results=tmp_path, **config).cells).values()
        ]

    both = [str(CASES / "rare.csv"), str(CASES / "copies.csv")]
    assert files(preset="own", data=both) == ["models/rare.npz", "models/copies.npz"]
    assert files(preset="own", data=both[0]) == ["model.npz"]
    assert files(preset="stream", data=both[0]) == []


def test_a_file_that_is_no_model_is_refused(path, tmp_path, monkeypatch):
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:500])
    np.savez(tmp_path / "other.npz", x=[1], format=1)
    for name in ("cut.npz", "other.npz", "absent.npz"):
        with pytest.raises(UserError, match=name):
            load_model(tmp_path / name)
    monkeypatch.setattr(model_file, "MODEL_VERSION", 1)
    with pytest.raises(UserError, match="upgrade"):
        load_model(path)


def test_a_trained_model_is_certified_on_all_the_rows_given():
    x = np.random.default_rng(0).normal(size=(700, 3))
    y = (x[:, 0] + x[:, 1] * x[:, 2] > 0).astype(int)
    trained, module = LogisticRegression().fit(x[:300], y[:300]), torch.nn.Linear(3, 2, bias=False)
    module.weight.data = torch.tensor([[0.0, 0, 0], [1, 0, 0]])
    for options, predicted in [
        ({"model": trained, "aside": 0}, trained.predict(x)),
        ({"model": FrozenEstimator(trained)}, trained.predict(x)),
        ({"model": module, "aside": 0}, x[:, 0] > 0),
    ]:
        model, wrong = certify(x[300:], y[300:], **options).holdout, np.sum((predicted != y)[300:])
        assert model.certificate.value == pytest.approx(clopper_pearson(wrong, 400, 0.05))
        assert np.array_equal(model.predict(x), predicted)
    with pytest.raises(UserError, match="trained already"):
        certify(x, y, model=LogisticRegression(), aside=0)
