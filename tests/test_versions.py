"""A golden test for each version number that is raised by hand.

If one fails on purpose, raise its version, so that stored work is not reused, and then renew the
values here. The test for training is in `learn/test_fused.py`, and the test for the power study is
in `studies/test_power.py`.
"""

import hashlib
import json

import numpy as np
import pytest

from support import ROOT, compute, grid_of
from wasspac import files
from wasspac.bounds.recipe import certify as certify_rows
from wasspac.config.settings import Settings
from wasspac.data.dataset import PREPARATION_VERSION, READING_VERSION
from wasspac.data.draws import DRAWS_VERSION
from wasspac.data.own import Encoder, Source, load
from wasspac.data.own_rows import OwnRows
from wasspac.learn.methods import BUILT_IN, OUTSIDE
from wasspac.model.archive import MODEL_VERSION, as_arrays
from wasspac.model.steps import STORED
from wasspac.runs.run import NUMERICS_VERSION
from wasspac.runs.trainer import Trainer
from wasspac.studies import certify, theory

SHAPES = {"data": ROOT / "tests/fixtures/release-0.1/shapes.csv", "label": "shape"}
CASES = ROOT / "tests/fixtures/cases"


def prepared(tmp_path, **config):
    grid, checksum = grid_of(results=tmp_path, seeds=2, **config), hashlib.sha256()
    for cell in {cell.dataset: cell for cell in grid.cells}.values():
        for data in cell.variant.data(cell.dataset):
            x, y = Trainer(grid.settings).rows(data)
            checksum.update(x.tobytes() + y.astype(np.int64).tobytes())
    return PREPARATION_VERSION, checksum.hexdigest()[:12]


def test_every_method_of_our_own(tmp_path):
    """A new method fails here until the distance that it moves the weights is pinned too."""
    short = {"steps": 50, "online_rows": 30, "alphas": 0.2, "epsilons": "1/m", "models": "linear"}
    methods = [name for name in BUILT_IN if name not in OUTSIDE]
    runs, _ = compute(
        tmp_path, datasets="tictactoe", protocol="practical", methods=methods, **short
    )
    golden = {
        "batch": 0.0286135,
        "erm": 0.028578,
        "l2": 0.0287349,
        "ogd": 0.0131746,
        "ogd10": 0.0272189,
        "online": 0.0283599,
        "prior_mean": 0.0272988,
    }
    moved = runs.set_index("method").moved.to_dict()
    assert moved.pop("kl") == pytest.approx(0.02842, rel=0.01)  # torch's rounding may vary
    assert (NUMERICS_VERSION, moved) == (1, pytest.approx(golden, rel=1e-5))


def test_preparation(tmp_path):
    assert prepared(tmp_path, datasets="tictactoe") == (1, "3c191951df8b")
    assert prepared(tmp_path, **SHAPES) == (1, "a2e13dc53473")


def test_preparation_of_the_real_tables(tmp_path, mirror):
    names = "letter,mushrooms,nursery,pendigits,phishing,satimage,segmentation,yeast"
    assert prepared(tmp_path, datasets=names, mirror=mirror) == (1, "6cfdb92ecdf2")
    assert prepared(tmp_path, datasets=names, mirror=mirror, protocol="corrected") == (
        1,
        "c87c526bbbff",
    )


def reading(name):
    """Return a checksum of the columns, labels and encoded cells that a user's file gives."""
    frame, labels = load(Source(str(CASES / name))).all_rows()
    cells = Encoder.fit(frame).encode(frame).astype(float).round(4) + 0.0  # no negative zeros
    content = [list(frame.columns), labels.tolist(), cells.tolist()]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:12]


def test_reading():
    expected = {
        "column_01.csv": "d87aeda8cbf0",
        "commented.arff": "856af43907d0",
        "durations.xlsx": "a8419f3db9f2",
        "filtered_index.csv": "0c54bd210391",
        "missing_label.csv": "f886196cca38",
        "na_region.csv": "c364f0f76d6f",
        "openml_quotes.csv": "557059bd646d",
        "pl_cp1250.csv": "8118089c4186",
        "r_write_table.txt": "4d47833fe6e2",
        "stamp_first.csv": "74fae2e4d6d3",
        "versions.csv": "f00ccfa12843",
    }
    assert (READING_VERSION, {name: reading(name) for name in expected}) == (4, expected)


def draws(name):
    """Return the number of draws in a user's file, and a checksum of each row's draw."""
    found = OwnRows.read(Source(str(CASES / name))).draws
    return found.count, hashlib.sha256(found.codes.astype(np.int64).tobytes()).hexdigest()[:12]


def test_draws():
    """The files have subjects, runs of similar rows, copies, and rows that are alike by chance."""
    expected = {
        "visits.csv": (50, "4a9427e71120"),
        "panel.csv": (59, "ea5ddb301d49"),
        "copies.csv": (120, "c7a9078285ad"),
        "few_kinds.csv": (1500, "5241f75c571d"),
    }
    assert (DRAWS_VERSION, {name: draws(name) for name in expected}) == (2, expected)


def simulation(name, **smaller):
    (task,) = (task for task in theory.tasks(Settings()) if task.name == name)
    task.options.update(smaller)
    return task.perform(task, None)


def simulations():
    """Return a few figures from each kind of simulation. A bound is paired with the true risk."""
    found = {}
    for noise in ("student", "lomax"):
        trial = simulation(f"{noise}2.5_m200_K4", trials=1)["bounds"]
        found[noise] = [*trial["Theorem 1"][0], trial["Theorem 2"][0][0], trial["Catoni"][0][0]]
    narrowing = simulation("narrowing")
    found["narrowing"] = [narrowing["KL"][0], narrowing["KL"][-1], narrowing["W"][-1]]
    stream = simulation("drift", rows=500, streams=1)["learners"]["Algorithm 2, r = 1"]["bounds"]
    found["drift"] = [*stream["Theorem 3"][0], stream["Theorem 4"][0][0], *stream["prequential"][0]]
    return found


def test_the_simulations():
    expected = {
        "student": [3.4225, 0.54343, 2.7395, 2.2894],
        "lomax": [3.1567, 0.36156, 2.4138, 2.126],
        "narrowing": [1.1726, 4.3888, 1.3848],
        "drift": [1.8095, 0.526, 1.5888, 1.1337, 0.52846],
    }
    close = {name: pytest.approx(figures, rel=1e-3) for name, figures in expected.items()}
    assert (theory.VERSION, simulations()) == (2, close)


def bounds(tmp_path):
    short = {"models": "linear", "alphas": 0.2, "epsilons": "1/m", "epochs": 20, "online_rows": 50}
    grid = grid_of(results=tmp_path, datasets="tictactoe", cocob_alpha=100, **short)
    return [
        [row["bound"] for row in task.result(Trainer(grid.settings))["certificates"]]
        for task in certify.tasks(grid.settings)
    ]


def test_certificates_and_diagnostics(tmp_path):
    recipe, batch, online = bounds(tmp_path)
    assert (certify.RECIPE_VERSION, recipe) == (
        2,
        pytest.approx([0.7281, 0.1013, 0.0717], abs=0.005),
    )
    assert (certify.DIAGNOSTICS_VERSION, batch + online) == (
        2,
        pytest.approx([1.2135, 0.5444, 0.4151, 1.5356], rel=0.01),
    )


def test_the_stores_format(tmp_path):
    files.write_json(tmp_path / "a.json", {"b": [1, 0.5]})
    assert (tmp_path / "a.json").read_text() == (
        '{"format": 1, "checksum": "173714bb27b65de5309a", "content": {"b": [1, 0.5]}}\n'
    )
    files.write_arrays(tmp_path / "a.npz", {"w": np.float32(2)})
    assert dict(np.load(tmp_path / "a.npz")) == {"format": 1, "w": 2}


def test_the_encoders_format():
    saved = Encoder.fit(load(Source(str(SHAPES["data"]), "shape")).frame).to_json()
    assert (saved["format"], list(saved), list(saved["columns"][0])) == (
        3,
        ["format", "columns", "max_cells", "notes", "warnings"],
        ["name", "fill", "categories", "mean", "deviation", "part", "limits"],
    )


def model_format():
    """Return the names in a certified model's file: of its arrays, its record and its steps."""
    x = np.random.default_rng(0).normal(size=(300, 2))
    certified = certify_rows(x, x[:, 0] > 0, features="plain", blocks=[2], penalties=[0.1])
    arrays = as_arrays(certified.holdout)
    record = json.loads(arrays["record"].tobytes())
    return {
        "arrays": " ".join(arrays),
        "record": " ".join(record),
        "certificate": " ".join(record["certificate"]),
        "steps": record["steps"],
    }


def test_the_models_format():
    expected = {
        "arrays": "step_0 step_1 step_2 step_3 record",
        "record": "version wasspac encoder width classes schema subject familiar steps certificate "
        "sharpness half_width about",
        "certificate": "source terms budget chosen rows grouped covers recalls never_predicted "
        "measure bounds reason contradicted stopped",
        "steps": [["dense", 0], ["standardise", 2], ["add", 1], ["to_sphere", 0], ["linear", 1]],
    }
    assert (MODEL_VERSION, model_format()) == (3, expected)
    known_steps = [
        "add",
        "compress",
        "dense",
        "edges",
        "fourier",
        "in_label_units",
        "into_ball",
        "learned",
        "linear",
        "network",
        "project",
        "standardise",
        "to_sphere",
        "trees",
        "weighted_mean",
    ]
    assert (MODEL_VERSION, sorted(STORED)) == (3, known_steps)
