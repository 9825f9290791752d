import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from support import ROOT, compute, grid_of
from wasspac.cli import main
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data import own
from wasspac.data.own._sparse_frame import SparseFrame
from wasspac.data.own._stream_encoding import encode_stream
from wasspac.data.scaling import as_dense
from wasspac.errors import UserError
from wasspac.learn.algorithm_1 import algorithm_1
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.backends import open_backend
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network
from wasspac.report import runs_table
from wasspac.report.build import build
from wasspac.studies import certify

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1000, 2))
Y = 5e5 + 1e5 * (X[:, 0] + RANDOM.standard_t(3, 1000) / 5)
ANGLE = np.linspace(0, np.pi, 1000)
TURNING = X[:, 0] * np.cos(ANGLE) + X[:, 1] * np.sin(ANGLE)


def table(folder, y, x=X, **keys):
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": y}).to_csv(folder / "t.csv", index=False)
    return {"preset": "own", "models": "linear", "data": str(folder / "t.csv"), **keys}


def certificates(done, folder):
    tasks = certify.tasks(done.grid.settings)
    certify.publish([(task, task.result(done.trainer)) for task in tasks], folder)
    return pd.read_csv(folder / "certificates.csv")


@pytest.mark.parametrize("backend", ["fused", "stacked"])
@pytest.mark.parametrize("hidden", [(), (5,)])
def test_the_backends_agree_with_autograd(backend, hidden):
    hyperparameters = Hyperparameters(
        epochs=3, batch_size=16, cocob_alpha=100, eta=3, radius=0.02, inner_steps=3
    )
    x, y = (X[:40] / 4).astype(np.float32), X[:40, 0].astype(np.float32)

    def learn(name):
        S = TrainingSet(
            open_backend(name, Network((2, *hidden, 1), hyperparameters), hyperparameters), x, y
        )
        stream = Stream(S, np.arange(4))
        last = algorithm_2(stream).weights()
        posterior, priors = algorithm_1(S, 3, 0.5)
        return np.concatenate([posterior.w, priors[1].w, last.w, *stream.curves.values()])

    assert learn(backend) == pytest.approx(learn("torch"), rel=1e-3, abs=1e-5)


@pytest.mark.slow
def test_a_regression_from_a_file_to_its_predictions(tmp_path, capsys):
    config = table(tmp_path, Y, task="regression", seeds=3, steps=500, second_moment=3e11)
    runs, done = compute(tmp_path, **config)
    risks = runs.groupby("method").test.mean()
    assert {"least_squares", "huber"} < set(risks.index)
    assert risks.drop(["ogd", "ogd10", "online"]).between(20_000, 25_000).all()
    assert runs.train[runs.method == "online"].isna().all()
    build(runs, tmp_path / "own", baselines=["huber"])
    assert "always answering the median" in (tmp_path / "own/report.html").read_text()
    main(["predict", config["data"], "--from", str(tmp_path / "own"), "--out", f"{tmp_path}/p.csv"])
    error = np.abs(pd.read_csv(tmp_path / "p.csv").prediction - Y).mean()
    assert 20_000 < error < 25_000 and f"{error:.5g}" in capsys.readouterr().err
    found = certificates(done, tmp_path)
    assert set(found.kind) == {"Theorem 1", "Theorem 2", "cross-validated", "trivial"}
    assert found.valid.all() and (found.bound > found.test_error).all()


def test_labels_that_are_numbers(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;y\n1;2,5\n2;\n3;high\n4;-999\n5;1\n")
    with pytest.raises(UserError, match=r"line 4.*must be a number"):
        own.load(own.Source(str(path), task="regression"))
    loaded = own.load(own.Source(str(path), task="regression", unlabelled="high,-999"))
    assert loaded.labels.tolist() == [2.5, 1]
    with pytest.raises(UserError, match="task=regression"):
        grid_of(results=str(tmp_path), **table(tmp_path, Y))


@pytest.mark.parametrize(("preset", "key"), [("own", "boosting_l2"), ("stream", "sgd_alpha")])
def test_a_presets_methods_take_their_keys(preset, key, tmp_path):
    keys = table(tmp_path, Y, preset=preset, task="regression", **{key: 0.5})
    grid = grid_of(results=str(tmp_path), **keys)
    assert {cell.run().options for cell in grid.cells} == {(), ((key, 0.5),)}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_stream_follows_its_drift(task, tmp_path):
    y = TURNING if task == "regression" else TURNING > 0
    runs, done = compute(
        tmp_path, **table(tmp_path, y, preset="stream", task=task, second_moment=1)
    )
    assert set(runs.method) == {"online", "ogd10", "sgd"}
    assert (runs.test[runs.method != "sgd"] < 0.1).all()
    assert (set(runs.m), set(runs.test_rows)) == ({1000}, {950})
    build(runs, tmp_path / "out")
    found = certificates(done, tmp_path).query("method == 'online'").set_index("kind")
    assert list(found.index) == ["Theorem 3", "Theorem 4", "prequential", "trivial"]
    assert found.empirical["prequential"] == pytest.approx(
        runs.test[runs.method == "online"].item(), 1e-5
    )


@pytest.mark.parametrize("name", ["stream_newcat", "stream_valve"])
def test_what_first_varies_after_the_warm_up_is_learned(name, tmp_path, capsys):
    path = str(ROOT / f"tests/fixtures/cases/{name}.csv")
    runs, _ = compute(tmp_path, preset="stream", data=path, label="state", methods="online")
    assert runs.test.item() < 0.06
    (tmp_path / "stream").mkdir()
    (tmp_path / "stream/runs.csv").write_text(runs_table.to_text(runs))
    main(["predict", path, "--from", str(tmp_path / "stream")])
    assert float(capsys.readouterr().err.split("labelled rows: ")[1]) < 0.06


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_streams_rows_are_encoded_without_its_future(is_sparse):
    def encoded(later):
        frame = pd.DataFrame({"a": 1e9 + X[:400, 0], "b": X[:400, 1], "c": [np.nan, *X[:399, 0]]})
        frame.loc[:99, "b"] = 0 if is_sparse else np.nan
        frame.loc[300:] *= later
        if is_sparse:
            frame = SparseFrame(csr_array(frame.fillna(0).to_numpy()), list(frame))
        else:
            common = "x" if later > 1 else "y"
            frame["kind"] = [None, "x", "y", "x"] * 10 + [None] * 260 + [common] * 100
        return as_dense(encode_stream(frame, 20, 10**6)[0])

    one, two = encoded(1), encoded(1000)
    assert np.array_equal(one[:300], two[:300]) and not np.array_equal(one[300], two[300])
    assert np.linalg.norm(two, axis=1).max() <= 1 + 1e-6 and one[200:, 1].std() > 0.05


def test_a_streams_past_does_not_depend_on_its_future(tmp_path):
    def errors(x, y):
        config = table(tmp_path, y, x, preset="stream", task="regression", methods="online")
        _, done = compute(tmp_path, **config)
        return done.stored(done.runs[0]).arrays()["before"]

    later = np.arange(1000) >= 300
    one, two = errors(X, TURNING), errors(X + 9 * later[:, None], TURNING + 50 * later)
    assert np.array_equal(one[:300], two[:300]) and one[300] != two[300]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preset": "stream", "methods": "erm"}, "needs online ones"),
        ({"preset": "stream", "shuffle": True}, "leave out shuffle"),
        ({"preset": "stream", "online_rows": 10}, "first scored row"),
        ({"methods": "huber"}, "task=regression"),
    ],
)
def test_refusals(keys, message, tmp_path):
    with pytest.raises(UserError, match=message):
        grid_of(results=str(tmp_path), **table(tmp_path, TURNING > 0, **keys))


@pytest.mark.slow
def test_whoever_asks_for_file_order_gets_it_on_every_seed(tmp_path):
    config = table(tmp_path, TURNING > 0, methods="online", seeds=3, eta=100, cocob_alpha=1000)
    runs, _ = compute(tmp_path, **config, shuffle=False)
    assert runs.before.nunique() == 1 and runs.before.max() < 0.15
    runs, _ = compute(tmp_path, **config, protocol="published")
    build(runs, tmp_path / "out")
    assert "the other seeds shuffle it" in (tmp_path / "out/tables/table1.md").read_text()


def test_a_stream_of_many_categories_is_encoded_alike_when_held_sparse():
    frame = pd.DataFrame({"a": 5 + X[:, 0], "kind": [f"k{i % 40}" for i in range(1000)]})
    (dense, encoder, radius), (sparse, *_) = (encode_stream(frame, 20, n) for n in (10**6, 5000))
    assert not isinstance(sparse, np.ndarray) and as_dense(sparse) == pytest.approx(dense, abs=1e-6)
    assert encoder.transform(frame[-1:]) / radius == pytest.approx(dense[-1:], abs=0.01)
