"""Sparse data stays sparse from the file to the kernels, and gives the dense result."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from support import compute, grid_of
from wasspac.cli import main
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.own import Encoder, Source, load
from wasspac.data.scaling import into_unit_ball, radius_of
from wasspac.learn.algorithm_1 import algorithm_1
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.backends import open_backend
from wasspac.learn.backends.fused.layout import Layout
from wasspac.learn.baselines import erm, ogd
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network
from wasspac.report import runs_table
from wasspac.runs.trainer import Trainer


def words(rows, columns, each, classes=2):
    """Each row has one of its class's first ten columns, among others at random."""
    random = np.random.default_rng(0)
    y = random.integers(classes, size=rows)
    places = random.integers(10 * classes, columns, size=(rows, each))
    places[:, 0] = 10 * y + random.integers(10, size=rows)
    values = random.uniform(0.2, 0.4, places.size).astype(np.float32)
    at = np.repeat(np.arange(rows, dtype=np.int32), each), places.ravel().astype(np.int32)
    return sparse.csr_array((values, at), (rows, columns)), y


@pytest.mark.parametrize("classes", [2, 11, 20, 40])
def test_skipping_zeros_changes_no_bit(classes, monkeypatch):
    x, y = words(300, 1_000, 6, classes)
    hyperparameters = Hyperparameters(epochs=3, cocob_alpha=100, batch_size=20)

    def weights(rows):
        S = TrainingSet(
            open_backend("fused", Network((1_000, classes), hyperparameters), hyperparameters),
            rows,
            y,
        )
        posterior, priors = algorithm_1(S, 3, 0.01)
        online = [learn(Stream(S, np.arange(300))).weights() for learn in (algorithm_2, ogd)]
        return np.array([model.w for model in (erm(S), posterior, *priors, *online)])

    skipped = weights(x)
    assert np.abs(skipped).max(axis=1).all() and (weights(x.toarray()) == skipped).all()
    monkeypatch.setattr(Layout, "skips_zeros", lambda *_: False)
    np.testing.assert_array_equal(weights(x), skipped)


@pytest.mark.slow
def test_a_wide_file_trains_and_predicts_without_its_zeros(tmp_path, capsys):
    x, y = words(4_000, 70_000, 5)
    dump_svmlight_file(x, y, str(path := tmp_path / "wide.svm"), zero_based=False)
    config = {"data": path, "models": "linear", "epochs": 5, "cocob_alpha": 100}
    runs, _ = compute(tmp_path, methods="erm", **config)
    assert runs.test.item() < 0.05 and '"centred": false' in runs.settings.item()
    assert sum(file.stat().st_size for file in tmp_path.glob("store/data/*.npz")) < 500_000

    (tmp_path / "own").mkdir()
    (tmp_path / "own/runs.csv").write_text(runs_table.to_text(runs))
    main(["predict", str(path), "--from", str(tmp_path / "own"), "--out", str(tmp_path / "p.csv")])
    assert (pd.read_csv(tmp_path / "p.csv").prediction == y).mean() > 0.95
    assert "indices not trained on" in capsys.readouterr().err


def test_a_small_sparse_file_is_centred_unless_asked_otherwise(tmp_path):
    x, y = words(60, 40, 3)
    dump_svmlight_file(x, y, str(path := tmp_path / "small.svm"), zero_based=False)
    grids = [grid_of(results=tmp_path, data=path, sparse=answer) for answer in (None, "no", "yes")]
    auto, centred, kept = (grid.datasets[0] for grid in grids)
    assert auto.key == centred.key != kept.key
    assert Trainer(grids[0].settings).rows(auto).x.min() < 0
    rows = Trainer(grids[2].settings).rows(kept, replica=1).x
    assert sparse.issparse(rows) and rows.min() == 0
    frame = load(Source(path, sparse="yes")).frame
    assert set(Encoder.fit(frame).transform(frame).max(axis=0)) == {1}


def test_many_categories_give_the_bits_of_their_dense_twin():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=900), "c": random.integers(300, size=900)})
    frame = frame.astype({"c": str}).assign(b=random.normal(size=900))
    dense = Encoder.fit(frame[:500]).encode(frame)
    lean = Encoder.fit(frame[:500], max_cells=10_000, dense=False).encode(frame)
    for x in (dense, lean):
        into_unit_ball(x, radius_of(x[:500]))
    assert lean.nnz == 2_700
    np.testing.assert_array_equal(lean.toarray(), dense)
