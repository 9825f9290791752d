"""What a plugin can declare, and what it then gets from the workflow."""

import shlex
import textwrap

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_wine

from support import ROOT, compute, grid_of
from wasspac import OnlineWassersteinClassifier, WassersteinClassifier
from wasspac.cli import main
from wasspac.errors import UserError
from wasspac.report import runs_table
from wasspac.report.build import build
from wasspac.report.reading import read_runs
from wasspac.runs.store import FileCheckpoint
from wasspac.runs.trainer import Trainer

SMALL = {"models": "linear", "protocol": "practical", "K": 2, "epsilons": "1/m", "steps": 150}
TICTACTOE = {"datasets": "tictactoe", **SMALL}
HIDDEN = """
def hidden(features, classes, units):
    return nn.Sequential(nn.Linear(features, units), nn.Tanh(), nn.Linear(units, classes))
METHODS = [Method("mine", model=hidden, optimiser=torch.optim.Adam, keys={"units": 4, "lr": 0.02})]
"""


def plugin(folder, text):
    """Write a plugin. The text starts on its line 5."""
    head = "import torch\nfrom torch import nn\nfrom wasspac import Method\n"
    (path := folder / "plugin.py").write_text(head + textwrap.dedent(text))
    return str(path)


def keys_in_example(name):
    """Return the keys of the command that the example's docstring shows."""
    command = (ROOT / "examples" / name).read_text().split("--config")[1].split('"""')[0]
    keys = dict(word.split("=") for word in shlex.split(command.replace("\\\n", " ")))
    return keys | {"plugin": str(ROOT / keys["plugin"])}


@pytest.mark.slow
def test_the_adam_example(tmp_path):
    keys = keys_in_example("adam.py") | {"datasets": "tictactoe", "steps": 100, "K": 2}
    runs, _ = compute(tmp_path, **keys | {"epsilons": "1/m"})
    ours = runs[runs.method == "batch_adam"].groupby("lr").moved.mean()
    assert ours["0.1"] > 2 * ours["0.01"] and set(runs.lr[runs.method == "batch"]) == {""}
    build(runs, tmp_path / "out", baselines=["erm_adam"])
    compared = pd.read_csv(tmp_path / "out/compare.csv").query("method == 'batch_adam'")
    assert compared.point.tolist() == ["lr=0.01", "lr=0.1", "chosen"] and compared.p.notna().all()
    assert (tmp_path / "out/figures/compare_lr.png").exists()


@pytest.mark.slow
def test_the_cnn_example(tmp_path, mirror):
    keys = keys_in_example("cnn.py") | {"methods": "batch_cnn", "channels": 2, "test_share": 0.9}
    runs, done = compute(tmp_path, **keys | {"steps": 200, "mirror": mirror})
    assert runs.test.item() < 0.4
    assert len(done.trainer.weights(done.runs[0]).w) == 52 + 204 + 1970


@pytest.mark.slow
def test_a_method_of_its_own_sees_the_problem_and_reports_figures(tmp_path):
    path = plugin(
        tmp_path,
        """
        def again(problem, factor):
            shares = [factor * problem.epsilon * len(b) / problem.m for b in problem.blocks]
            w = problem.minimise([prior.w for prior in problem.priors], shares)
            assert problem.x.shape == (problem.m, 9) and len(problem.y) == problem.m
            problem.x[:] = 0
            return w, {"priors_seen": len(problem.priors), "own": problem.risk(w), "same": [w]}
        METHODS = [Method("again", train=again, keys={"factor": 1.0})]
        """,
    )
    runs, done = compute(tmp_path, **TICTACTOE, plugin=path, methods="batch,again", seeds=2)
    ours, theirs = (part.reset_index() for _, part in runs.groupby("method"))
    assert ours.moved.equals(theirs.moved) and ours.test.equals(theirs.test)
    assert (ours.priors_seen == 2).all() and theirs.priors_seen.isna().all()
    assert ours.own.equals(ours.train) and ours.same.equals(ours.test)
    assert done.grid.cells[0].priors() == done.grid.cells[1].priors()

    (saved := tmp_path / "runs.csv").write_text(runs_table.to_text(runs))
    pd.read_csv(saved).to_csv(resaved := tmp_path / "resaved.csv", sep=";", index=False)
    for file in (saved, resaved, tmp_path / "cells"):
        assert runs_table.merge([read_runs(file)]).query("method == 'again'").own.count() >= 2


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "nn"])
def test_a_distance_on_the_fused_kernels_agrees_with_autograd(model, tmp_path):
    path = plugin(
        tmp_path,
        """
        def squared(w, anchor):
            return (w - anchor).square().sum()
        def branching(w, anchor):
            return squared(w, anchor) if (w != anchor).any() else 0 * w.sum()
        METHODS = [Method(f.__name__, distance=f) for f in (squared, branching)]
        """,
    )
    config = TICTACTOE | {"plugin": path, "models": model, "width": 4, "epsilons": 50, "steps": 20}
    found = {}
    for backend in ("fused", "torch"):
        _, done = compute(tmp_path, **config, methods="batch,squared,branching", backend=backend)
        found[backend] = [done.trainer.weights(run).w for run in done.runs]
    plain, squared, branching = found["fused"]
    assert squared == pytest.approx(found["torch"][1], abs=1e-5)
    assert branching == pytest.approx(squared, abs=1e-6)
    assert plain != pytest.approx(squared, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["mine", "kl"])
def test_an_interrupted_run_resumes_with_the_same_bits(method, tmp_path, monkeypatch):
    keys = TICTACTOE | {"plugin": plugin(tmp_path, HIDDEN), "methods": method, "steps": 1200}
    _, done = compute(tmp_path, **keys, checkpoint_seconds=0)
    (run,), offer, offers = done.runs, FileCheckpoint.offer, []
    whole, total = done.trainer.weights(run).w, 6 if method == "kl" else 3

    def interrupting(self, snapshot):
        offer(self, snapshot)
        offers.append(int(snapshot()["done"]))
        if len(offers) == total - 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(FileCheckpoint, "offer", interrupting)
    done.stored(run).files[0].unlink()
    with pytest.raises(KeyboardInterrupt):
        Trainer(done.grid.settings).train([run])
    assert np.array_equal(Trainer(done.grid.settings).train([run])[0].arrays()["w"], whole)
    assert len(offers) == total  # the second attempt took only the steps that were left


@pytest.mark.slow
def test_a_plugins_model_predicts(tmp_path, capsys):
    load_wine(as_frame=True).frame.to_csv(data := tmp_path / "wine.csv", index=False)
    keys = SMALL | {"preset": "own", "data": str(data), "plugin": plugin(tmp_path, HIDDEN)}
    runs, _ = compute(tmp_path / "results", **keys, methods="mine", units="3,5", independent=True)
    build(runs, folder := tmp_path / "results/own")
    command = ["predict", str(data), "units=5.0", "--from", str(folder), "--probabilities"]
    main(command)
    assert float(capsys.readouterr().err.split("labelled rows: ")[1]) < 0.1
    moved = (tmp_path / "plugin.py").rename(tmp_path / "moved.py")
    with pytest.raises(SystemExit):
        main(command)
    assert "name that file with plugin=FILE" in capsys.readouterr().err
    main([*command[:3], f"plugin={moved}", *command[3:]])
    assert len(capsys.readouterr().out.splitlines()) == 1 + 178


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ny = z", r"failed to load, at line 5 of plugin.py, `y = z`: NameError"),
        ("def f(:", r"SyntaxError.*line 4"),
        ("METHODS = [Method('a', base='bach', loss=abs)]", "line 4.*did you mean 'batch'"),
        ("METHODS = [Method('erm', loss=abs)]", "line 4.*needs a new name"),
        ("METHODS = [Method('a', loss=abs, keys={'lr': 1})]", "has a parameter 'lr'"),
        ("METHODS = [Method('a', model=nn.Linear(2, 2))]", "model must be a function"),
        ("METHODS = [Method('a', train=lambda p, eta: 0, keys={'eta': 1})]", "uses already"),
        ("def f(w, a):\n    return w[:3] - a\nMETHODS = [Method('a', distance=f)]", "line 5"),
        ("METHODS = [\n    Method('a', train=lambda: 0),\n]", "line 5.*TypeError"),
        ("METHODS = [Method('a', train=lambda p: 'w')]", "line 4.*the model's 20 weights"),
        ("METHODS = [Method('a', model=lambda d, c: nn.Linear(d, 7))]", "line 4.*2 scores each"),
        ("METHODS = [Method('a', optimiser=list)]", "line 4.*to a torch optimiser"),
        ("METHODS = [Method('a', train=lambda p: (p.priors[0], {'test': 0}))]", "figure 'test'"),
    ],
)
def test_a_mistake_is_shown_with_its_line(text, message, tmp_path):
    with pytest.raises(UserError, match=message):
        compute(tmp_path, **TICTACTOE, plugin=plugin(tmp_path, text), methods="a")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"optimiser": "adam"}, r"unknown config key 'optimiser'.* `wasspac keys`"),
        ({"unit": 3}, "did you mean 'units'"),
        ({"units": 2.5}, "units=2.5 is out of range: give a whole number"),
        ({"kl_scale": 2}, "key of the method kl: add it to methods"),
        ({"methods": "kl", "kl_scale": "1,0"}, "kl_scale=0 is out of range.* above 0"),
        ({"methods": "sgd", "sgd_alpha": 0}, "sgd_alpha=0 is out of range.* above 0"),
        ({"methods": "boosting", "boosting_l2": -1}, "boosting_l2=-1 is out of range.* at least 0"),
    ],
)
def test_bad_keys(keys, message, tmp_path):
    with pytest.raises(UserError, match=message):
        grid_of(plugin=plugin(tmp_path, HIDDEN), **keys)


@pytest.mark.slow
def test_the_estimators_take_an_optimiser():
    x, y = load_wine(return_X_y=True)
    x, y = x[(order := np.random.default_rng(0).permutation(178))], y[order]

    def adam(parameters):
        return torch.optim.Adam(parameters, lr=0.05)

    def still(parameters):
        return torch.optim.SGD(parameters, lr=0)

    assert WassersteinClassifier(K=2, steps=100, optimiser=adam).fit(x, y).score(x, y) > 0.95
    assert not WassersteinClassifier(K=2, steps=5, optimiser=still).fit(x, y).coef_.any()
    whole, pieces = (OnlineWassersteinClassifier(optimiser=adam, inner_steps=2) for _ in range(2))
    whole.partial_fit(x[:20], y[:20], [0, 1, 2]).partial_fit(x[20:60], y[20:60])
    pieces.partial_fit(x[:20], y[:20], [0, 1, 2]).partial_fit(x[20:30], y[20:30])
    del pieces._engine  # as pickling does
    assert np.array_equal(whole.coef_, pieces.partial_fit(x[30:60], y[30:60]).coef_)
