"""The model that a default run ends with, its file, and `predict`."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from support import ROOT, grid_of
from wasspac import load_model
from wasspac.bounds.recipe import certify
from wasspac.cli import main
from wasspac.errors import UserError
from wasspac.files import write_arrays
from wasspac.model import archive as model_file
from wasspac.model.archive import as_arrays
from wasspac.model.certificate import clopper_pearson
from wasspac.report import model_section
from wasspac.report.page import Origin, join
from wasspac.runs.final_model import final_model
from wasspac.runs.model_candidates import baselines, candidates, model_files
from wasspac.runs.trainer import Trainer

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
    grid = grid_of(preset="own", results=folder, data=data, models="linear", steps=500, **config)
    name = grid.datasets[0].name
    model = final_model(
        candidates(grid.cells, name), baselines(grid.cells, name), Trainer(grid.settings)
    )
    write_arrays(folder / "own/model.npz", as_arrays(model))
    return folder / "own/model.npz"


def page_of(path):
    model_section.write([path], path.parent, Origin(["f"], {}))
    join(path.parent, Origin(["f"], {}))
    return (path.parent / "report.html").read_text()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A model's file, with no store or training file beside it."""
    folder, elsewhere = tmp_path_factory.mktemp("trained"), tmp_path_factory.mktemp("elsewhere")
    table(1000).to_csv(folder / "t.csv", index=False)
    shutil.copy(exported(folder, folder / "t.csv", categorical="zone"), elsewhere)
    shutil.rmtree(folder)
    table(3000, seed=1).to_csv(elsewhere / "new.csv", index=False)
    return elsewhere / "model.npz"


def predict(capsys, *words):
    main(["predict", *map(str, words)])
    out, said = capsys.readouterr()
    return pd.read_csv(io.StringIO(out), dtype={"id": str}), said


def test_the_certificate_is_the_bound_on_all_the_test_rows(path):
    model = load_model(path)
    test, choice = model.about["test"], model.about["choice"]
    assert (test["rows"], choice["rows"], choice["among"]) == (300, 700, 4)
    wrong = sum(count for true, predicted, count in test["confusion"] if true != predicted)
    assert model.certificate.value == pytest.approx(clopper_pearson(wrong, 300, 0.05))
    (found,) = (count for true, predicted, count in test["confusion"] if true == predicted == 1)
    ones = sum(count for true, _, count in test["confusion"] if true == 1)
    assert model.certificate.recalls["1"] == pytest.approx(
        1 - clopper_pearson(ones - found, ones, 0.025)
    )
    assert list(test["baselines"]) == ["logistic", "boosting"]
    assert all(np.load(path, allow_pickle=False)[name].dtype != object for name in np.load(path))


def test_a_data_frame_in_any_order_gives_the_files_predictions(path, capsys):
    new, model = pd.read_csv(path.with_name("new.csv")), load_model(path)
    words = [path.with_name("new.csv"), "--model", path, "--probabilities", "--copy", "id"]
    written, said = predict(capsys, *words)
    assert list(written) == ["row", "prediction", "id", "probability_0", "probability_1"]
    assert written.id[7] == "0007" and "It is certified: error ≤" in said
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


def test_labels_that_contradict_the_certificate_are_reported(path, capsys, tmp_path):
    new = table(300, seed=2)
    new.assign(y=1 - new.y).to_csv(tmp_path / "flipped.csv", index=False)
    _, said = predict(capsys, tmp_path / "flipped.csv", "--model", path)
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
    errors = [model.about["test"]["error"], *model.about["test"]["baselines"].values()]
    assert min(errors) > 0.3 and model.certificate.value > 0.5


def test_the_page_names_a_missed_class_and_a_better_baseline(tmp_path):
    page = page_of(exported(tmp_path / "a", CASES / "rare.csv"))
    assert "never predicts &#39;1&#39;" in page and "confusion matrix" in page
    x = np.random.default_rng(0).normal(size=(600, 2))
    rings = pd.DataFrame(x).add_prefix("x").assign(y=np.where(np.hypot(*x.T) > 1.2, "<b>", "in"))
    rings.to_csv(tmp_path / "rings.csv", index=False)
    page = page_of(exported(tmp_path / "b", tmp_path / "rings.csv"))
    assert "So gradient boosting is better than this model." in page and "&lt;b&gt;" in page


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"task": "regression", "label": "x"}, "no upper limit"),
        ({"protocol": "published"}, "in the file's order"),
        ({"test_data": "t.csv"}, "shares a draw"),
        ({"data": "walk.csv"}, "smooth recording"),
    ],
)
def test_a_model_that_cannot_be_certified_says_why(config, reason, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(300).to_csv("t.csv", index=False)
    walk = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)).cumsum(axis=0))
    walk.add_prefix("x").assign(y=walk[0] > walk[0].median()).to_csv("walk.csv", index=False)
    path = exported(tmp_path, **{"data": "t.csv"} | config)
    assert load_model(path).certificate is None and reason in load_model(path).about["remark"]
    assert "There is no certificate" in page_of(path)


def test_each_of_several_files_has_a_model_and_a_stream_has_none(tmp_path):
    def files(**config):
        return [
            str(path) for path in model_files(grid_of(results=tmp_path, **config).cells).values()
        ]

    both = [str(CASES / "rare.csv"), str(CASES / "copies.csv")]
    assert files(preset="own", data=both) == ["models/rare.npz", "models/copies.npz"]
    assert files(preset="own", data=both[0]) == ["model.npz"]
    assert files(preset="stream", data=both[0]) == files(data=both[0], methods="boosting") == []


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
