"""A golden test for each version number that is raised by hand.

If one fails on purpose, raise its version, so that stored work is not reused, and then renew the
values here. Training's is in `learn/test_fused.py`, and power's in `power/test_study.py`.
"""

import hashlib

import numpy as np
import pytest

from support import ROOT, grid_of
from wasspac import files
from wasspac.data.dataset import PREPARATION_VERSION
from wasspac.data.own import Encoder, Source, load
from wasspac.runs.trainer import Trainer
from wasspac.studies import certify

SHAPES = {"data": ROOT / "tests/fixtures/release-0.1/shapes.csv", "label": "shape"}


def prepared(tmp_path, **config):
    grid, checksum = grid_of(results=tmp_path, seeds=2, **config), hashlib.sha256()
    for cell in {cell.dataset: cell for cell in grid.cells}.values():
        for data in cell.variant.data(cell.dataset):
            x, y = Trainer(grid.settings).rows(data)
            checksum.update(x.tobytes() + y.astype(np.int64).tobytes())
    return PREPARATION_VERSION, checksum.hexdigest()[:12]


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
        1,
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
        1,
        ["format", "columns", "max_cells", "notes", "warnings"],
        ["name", "fill", "categories", "mean", "deviation"],
    )
