"""Learned features, a user's own model, groups, and the certified model in the store."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from wasspac.bounds import _any_model, _network_training, recipe
from wasspac.bounds.choices import FEATURES, KINDS
from wasspac.bounds.recipe import certify
from wasspac.cli import main
from wasspac.config.settings import Settings
from wasspac.data.splits import blocks_of, divide
from wasspac.errors import UserError
from wasspac.model.certificate import clopper_pearson, round_up
from wasspac.runs.trainer import Trainer
from wasspac.studies import certify as study

X, Y = (part[:600] for part in load_digits(return_X_y=True))
NEW_X, NEW_Y = (part[600:] for part in load_digits(return_X_y=True))
HEAD = {"blocks": [2], "penalties": [1e-2]}


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(_network_training, "MOST_STEPS", 40)
    monkeypatch.setattr(_any_model, "FEWEST_STEPS", 40)


def module(inputs=64, outputs=10):
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Linear(inputs, 64),
        torch.nn.Dropout(0.1),
        torch.nn.ReLU(),
        torch.nn.Linear(64, outputs),
    )


PATHS = {
    "learned table": {"features": "learned"},
    "learned images": {"features": "learned", "image_shape": (8, 8)},
    "module": {"extractor": module()},
    "frozen module": {"extractor": module().requires_grad_(False)},
    "transformer": {"extractor": LinearDiscriminantAnalysis()},
    "frozen transformer": {"extractor": FrozenEstimator(PCA(20).fit(NEW_X))},
    "groups": {"features": "plain", "aside": 0.3, "groups": np.arange(600) // 3},
}


@pytest.mark.parametrize("path", PATHS)
def test_a_changed_block_leaves_its_prior_the_same(path, monkeypatch):
    options, found = PATHS[path], []
    monkeypatch.setattr(recipe.Search, "certify", lambda self, *_: found.append(self.candidates[0]))
    certify(X, Y, **options, **HEAD)
    block = found[0].sample.division.rows[blocks_of(sum(found[0].sizes), 2)[1]]
    if "groups" in options:
        block = np.flatnonzero(np.isin(options["groups"], options["groups"][block]))
    x, y = X.copy(), Y.copy()
    x[block], y[block] = 300 - x[block], np.resize([-5, 3], len(block))
    certify(x, y, **options, **HEAD)
    before, after = (candidate.priors for candidate in found)
    assert [a.tobytes() == b.tobytes() for a, b in zip(before, after, strict=True)] == [False, True]


@pytest.mark.parametrize("path", ["learned table", "module", "frozen transformer"])
def test_all_three_kinds_certify_a_head(path):
    result = certify(X, Y, **PATHS[path], **HEAD)
    assert result.holdout.certificate.value <= result.transfer.certificate.value
    assert result.holdout.certificate.value < 0.25 and result.paper.error(NEW_X, NEW_Y) < 0.3
    assert result.transfer.nearest_prior > 0


@pytest.mark.parametrize("model", [KNeighborsClassifier(1), module()], ids=["sklearn", "torch"])
def test_a_model_never_learns_the_rows_that_certify_it(model):
    rows, y = divide(np.arange(600), 0, 0.75, Y).rows, Y.copy()
    held = certify(X, Y, model=model, aside=0.75).holdout
    wrong = np.sum(held.predict(X[rows]) != Y[rows])
    assert held.certificate.value == pytest.approx(clopper_pearson(wrong, 150, 0.05))
    assert (
        "from 150 rows, for a new row" in str(held.certificate) and held.error(NEW_X, NEW_Y) < 0.25
    )
    y[rows] = (y[rows] + 1) % 10
    again = certify(X, y, model=model, aside=0.75).holdout
    assert np.array_equal(again.predict(NEW_X), held.predict(NEW_X))
    assert again.certificate.value > 0.9 and not hasattr(model, "classes_")


def test_a_pipeline_gets_raw_columns_and_a_cnn_its_images():
    frame = pd.DataFrame({"word": np.array(list("abcdefghij"))[Y], "who": np.arange(600) // 2})
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["word"])), DecisionTreeClassifier()
    )
    held = certify(frame, Y, model=pipeline, groups="who").holdout
    assert "from 120 draws" in str(held.certificate) and held.error(frame[["word"]], Y) == 0
    cnn = torch.nn.Sequential(
        torch.nn.Conv2d(1, 8, 3), torch.nn.Flatten(), torch.nn.Linear(288, 10)
    )
    held = certify(X.reshape(-1, 1, 8, 8) / 16, Y, model=cnn).holdout
    assert held.error(NEW_X.reshape(-1, 1, 8, 8) / 16, NEW_Y) < 0.4


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"features": "learned"}, {"extractor": module(20, 8)}, {"model": KNeighborsClassifier(1)}],
    ids=["learned", "extractor", "model"],
)
def test_on_pure_noise_the_bounds_seldom_miss(options):
    """Every model's true error is 1/2. At δ = 0.05, four misses in twenty have odds of 1.6%."""
    random, misses = np.random.default_rng(0), 0
    for _ in range(20):
        x, y = random.normal(size=(150, 20)), random.integers(2, size=150)
        result = certify(x, y, **options, **HEAD, posterior="mean")
        models = filter(None, (getattr(result, kind) for kind in KINDS))
        misses += min(model.certificate.value for model in models) < 0.5
    assert misses < 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": PCA()}, "no fit and predict"),
        ({"model": module(5)}, "failed on rows of shape"),
        ({"model": module(64, 3)}, "3 scores"),
        ({"model": module(), "extractor": PCA()}, "not both"),
        ({"aside": 1}, "between 0 and 1"),
        ({"groups": np.arange(600) % 4}, "4 independent draws, too few"),
        ({"groups": [1, 2]}, "each of the 600 rows"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(UserError, match=message):
        certify(X, Y, **options)


def certified(folder, **config):
    settings = Settings.from_config({"results": folder / "out", "methods": "erm", **config})
    done = [(task, task.result(Trainer(settings))) for task in study.tasks(settings)]
    study.publish(done, settings.output)
    return pd.read_csv(settings.output / "certificates.csv").set_index("kind")


@pytest.mark.slow
@pytest.mark.parametrize("features", FEATURES)
def test_predict_uses_the_very_model_that_was_certified(features, tmp_path, capsys):
    for name, rows in (("train", slice(300)), ("test", slice(300, 600))):
        frame = pd.DataFrame(X[rows, 16:32]).add_prefix("x").assign(label=Y[rows] % 3)
        frame.assign(kind=np.where(X[rows, 36] > 8, "a", "b")).to_csv(tmp_path / name, index=False)
    files = {"data": str(tmp_path / "train"), "test_data": str(tmp_path / "test")}
    rows = certified(tmp_path, **files, certify_features=features)
    words = ["predict", files["test_data"], "--from", str(tmp_path / "out/own")]
    for kind, row in rows.iterrows():
        main([*words, f"certificate={kind}"])
        said = capsys.readouterr().err
        assert round_up(row.bound) in said or "errors contradict it" in said
        assert f"labelled rows: {row.test_error:.4f}" in said
    if features == "plain":
        shutil.rmtree(tmp_path / "out/store/certified")
        with pytest.raises(SystemExit):
            main([*words, "certificate=paper"])
        assert "run `certify` again" in capsys.readouterr().err
        certified(tmp_path, **files, certify_features=features)
        main([*words, "certificate=paper"])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_groups_in_a_file(task, tmp_path, capsys):
    random, who = np.random.default_rng(0), np.arange(200).repeat(5)
    frame = pd.DataFrame(random.normal(size=(200, 150))[who]).add_prefix("x")
    frame.assign(patient=who, label=random.integers(2, size=200)[who]).to_csv(
        tmp_path / "t.csv", index=False
    )
    config = {
        "data": str(tmp_path / "t.csv"),
        "task": task,
        "certify_features": "plain",
        "second_moment": 1,
    }
    for keys in ({"groups": "patient"}, {"ignore": "patient"}, {}):
        rows = certified(tmp_path, **config, **keys)
        assert (rows.bound > 0.5).all() and (rows.test_error > 0.35).all() and rows.m.max() < 140
        assert "new patient" in (tmp_path / "out/own/tables/certificates.md").read_text()
    frame.to_csv(tmp_path / "new.csv", index=False)
    main(["predict", f"{tmp_path}/new.csv", "certificate=paper", "--from", f"{tmp_path}/out/own"])
    assert re.search(r"error is (at most )?\d", capsys.readouterr().err)
