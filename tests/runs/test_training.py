"""Runs in the store: checkpoints, damage, divergence, replicas and seeds."""

import numpy as np
import pytest

from support import NUMBERS, compute, flip_a_bit, stamps
from wasspac.report.paper import diff
from wasspac.report.paper.tables import PaperTables
from wasspac.runs.store import FileCheckpoint

SMALL = {"datasets": "tictactoe", "models": "linear", "alphas": 0.2, "epochs": 20}


class KilledError(Exception):
    pass


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [
        {"methods": "batch", "epsilons": "1/m", "epochs": 250, "shuffle_batches": True},
        {"methods": "online", "models": "nn", "width": 8},
        {"methods": "l2", "epsilons": "1/m", "epochs": 120, "backend": "torch"},
        {"methods": "ogd", "backend": "torch"},
        {"methods": "batch", "epsilons": "1/m", "epochs": 120, "backend": "stacked"},
    ],
)
def test_a_run_resumes_from_its_checkpoint_to_the_same_bits(config, tmp_path, monkeypatch):
    config = SMALL | config | {"checkpoint_seconds": 0}
    _, whole = compute(tmp_path / "whole", **config)
    offer = FileCheckpoint.offer

    def save_and_die(self, snapshot):
        offer(self, snapshot)
        raise KilledError

    monkeypatch.setattr(FileCheckpoint, "offer", save_and_die)
    for attempt in range(10):  # each gains one checkpoint, so only resuming can ever finish
        try:
            _, resumed = compute(tmp_path / "resumed", **config)
            break
        except KilledError:
            assert attempt < 9
    assert attempt >= 2
    run = whole.runs[0]
    for name, array in whole.stored(run).arrays().items():
        assert np.array_equal(array, resumed.stored(run).arrays()[name]), name
    assert not list((resumed.trainer.store.root / "checkpoints").iterdir())


def flip(path):
    flip_a_bit(path, path.read_bytes().find(b"moved") + 12 if path.suffix == ".json" else 180)


@pytest.mark.parametrize("suffix", [".json", ".npz"])
@pytest.mark.parametrize("damage", [flip, lambda path: path.write_bytes(path.read_bytes()[:99])])
def test_a_damaged_file_is_named_and_recomputed(suffix, damage, tmp_path, capsys):
    before, plan = compute(tmp_path, **SMALL)
    times, prior = stamps(plan.trainer.store.root), plan.runs[0].priors()[1]
    damage(path := plan.stored(prior).stem.with_suffix(suffix))
    after, _ = compute(tmp_path, **SMALL)
    assert f"{path} is damaged" in capsys.readouterr().err
    assert after[NUMBERS].equals(before[NUMBERS])
    redone = [
        path.stem for path, time in stamps(plan.trainer.store.root).items() if times[path] != time
    ]
    assert redone == [prior.key]


def test_a_diverged_run_is_never_a_risk(tmp_path):
    config = SMALL | {
        "methods": "erm",
        "models": "nn",
        "width": 8,
        "init_std": 1e25,
        "init_clip": 1e25,
    }
    runs, _ = compute(tmp_path, **config)
    assert list(runs.status) == ["diverged"] and runs.test.isna().all()
    assert "diverged" in PaperTables(runs).tables()[1][0].markdown()
    cells = diff.compare(runs.assign(settings=""))
    assert list(cells.verdict[cells.status == "diverged"]) == ["differs", "differs"]


def test_a_cell_does_not_depend_on_what_else_is_asked_for(tmp_path):
    few, _ = compute(tmp_path / "few", **SMALL, methods="batch", epsilons="1/m")
    many, _ = compute(tmp_path / "many", **SMALL | {"alphas": "1,0.2,0", "replicas": 2})
    assert len(few[NUMBERS].merge(many[NUMBERS])) == 1


def test_replicas_differ_by_rounding_alone(tmp_path):
    runs, _ = compute(tmp_path, **SMALL, methods="erm", replicas=3)
    assert runs.moved.nunique() > 1
    assert runs.moved.tolist() == pytest.approx([runs.moved[0]] * 4, rel=1e-5)


@pytest.mark.parametrize("model", ["linear", "nn"])
def test_equal_seeds_give_equal_weights_and_different_seeds_different_ones(model, tmp_path):
    config = SMALL | {
        "models": model,
        "width": 8,
        "methods": "erm",
        "protocol": "corrected",
        "seeds": 2,
    }
    plans = [compute(tmp_path / name, **config)[1] for name in "ab"]
    (a0, a1), (b0, b1) = ([plan.trainer.weights(run).w for run in plan.runs] for plan in plans)
    assert np.array_equal(a0, b0) and np.array_equal(a1, b1) and not np.array_equal(a0, a1)


def test_the_controls(tmp_path):
    runs, plan = compute(tmp_path, **SMALL, protocol="corrected", inner_steps=1)
    by_method = {run.method: run for run in plan.runs}
    priors = [plan.trainer.weights(prior).w for prior in by_method["batch"].priors()]
    mean = plan.trainer.weights(by_method["prior_mean"]).w
    np.testing.assert_allclose(mean, np.mean(priors, axis=0), atol=1e-9)
    ogd, ogd10 = (runs[runs.method == name].iloc[0] for name in ("ogd", "ogd10"))
    assert ogd.moved == ogd10.moved and ogd.before > ogd.train


@pytest.mark.slow
@pytest.mark.parametrize(
    "switch",
    [
        *["depth=1", "width=9", "slope=0.2", "init_std=0.1", "init_clip=0.04", "init_bias=0"],
        *["biased_layers=hidden", "output_scale=no", "eta=3", "cocob_alpha=1e4", "epochs=3"],
        *["batch_size=50", "shuffle_batches=yes", "full_blocks=yes", "online_rows=9", "priors=3"],
        *["inner_steps=2", "barrier_t=1", "online_distance=no", "train_half=first"],
        *["test_share=0.3", "validation=0.1", "epsilons=0.5"],
    ],
)
def test_every_switch_reaches_the_runs_that_it_reruns(switch, tmp_path):
    base = SMALL | {"models": "nn", "width": 8, "epochs": 2, "online_rows": 20, "epsilons": "1/m"}
    before, _ = compute(tmp_path, **base)
    after, _ = compute(tmp_path / "fresh", **base | dict([switch.split("=")]))
    rerun = before.key != after.key
    assert rerun.any()
    assert list((before.moved != after.moved) | (before.loss != after.loss)) == list(rerun)
