"""The stacked backend against the plain one, which trains one model at a time.

Where there is a GPU, both run on it.
"""

import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from support import ROOT, compute, shell, stamps
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.splits import blocks_of
from wasspac.errors import UserError
from wasspac.learn.algorithm_1 import algorithm_1, learn_priors
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.backends import open_backend
from wasspac.learn.backends.autograd import Module
from wasspac.learn.backends.cuda_graphs import fused
from wasspac.learn.backends.distances import Anchors
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.interface import Objective
from wasspac.learn.models import Network, distance
from wasspac.report.reading import read_runs

HYPERPARAMETERS = Hyperparameters(epochs=4, batch_size=20, cocob_alpha=100)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def rows(seed, n=70):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, 6)).astype(np.float32) / 3, random.integers(3, size=n)


def module():
    torch.manual_seed(0)
    layers = [nn.Unflatten(1, (1, 6)), nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.Tanh()]
    layers[1].bias.requires_grad_(False)
    return Module(nn.Sequential(*layers, nn.Flatten(), nn.Linear(8, 3)), 6, 3)


def branching(w, anchor):
    return (w - anchor).abs().sum() if w.sum() > 0 else (w - anchor).square().sum()


CASES = {
    "linear": (lambda: Network((6, 3), HYPERPARAMETERS), None, None),
    "nn": (lambda: Network((6, 9, 5, 3), HYPERPARAMETERS), None, None),
    "module": (module, cross_entropy, lambda w, anchor: (w - anchor).square().sum()),
    "summed loss": (module, lambda z, y: cross_entropy(z, y, reduction="sum"), branching),
    "weighted loss": (module, lambda z, y: cross_entropy(z, y, z.new_tensor([1, 9, 3])), None),
}


def sample(name, case, x, y, hyperparameters=HYPERPARAMETERS):
    model, *hooks = CASES[case]
    return TrainingSet(open_backend(name, model(), hyperparameters, DEVICE, *hooks), x, y)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("K", [1, 3])
def test_algorithm_1_matches_the_plain_backend(case, K):
    """The first block covers a whole batch, and the last batch is short."""
    found = [algorithm_1(sample(name, case, *rows(0)), K, 0.05) for name in ("stacked", "torch")]
    start = CASES[case][0]().start()
    for ours, oracle in zip(*([posterior, *priors] for posterior, priors in found), strict=True):
        assert distance(ours.w, oracle.w) <= 1e-3 * distance(oracle.w, start)
        assert ours.s == pytest.approx(oracle.s, rel=1e-3)


@pytest.mark.skipif(DEVICE != "cpu", reason="a compiled update rounds differently")
def test_algorithm_2_gives_the_plain_backends_bits():
    streams = [Stream(sample(n, "nn", *rows(0)), np.arange(9, 18)) for n in ("stacked", "torch")]
    ours, oracle = (algorithm_2(stream).weights().w for stream in streams)
    assert np.array_equal(ours, oracle)
    assert all(np.array_equal(v, streams[1].curves[k]) for k, v in streams[0].curves.items())


@pytest.mark.parametrize("case", CASES)
def test_a_prior_is_blind_to_its_block(case):
    hyperparameters, (x, y) = (
        Hyperparameters(epochs=3, batch_size=20, shuffle_batches=True),
        rows(0),
    )
    blocks = blocks_of(70, 35, hyperparameters.full_blocks)  # two stacks
    before = learn_priors(sample("stacked", case, x, y, hyperparameters), blocks)
    x[66:68], y[66:68] = rows(1, 2)
    after = learn_priors(sample("stacked", case, x, y, hyperparameters), blocks)
    same = [np.array_equal(a.w, b.w) and a.s == b.s for a, b in zip(before, after, strict=True)]
    assert np.flatnonzero(same).tolist() == [33]


@pytest.mark.parametrize(("spread", "gap"), [(1e-3, 1e-3), (1, 1e-4), (1, 0)])
def test_distances_that_are_tiny_beside_the_norms(spread, gap):
    random = np.random.default_rng(0)
    points = (random.normal(size=5000) + spread * random.normal(size=(6, 5000))).astype(np.float32)
    w = (points[[2, 4]] + gap * random.normal(size=(2, 5000))).astype(np.float32)
    c = random.random((2, 6), np.float32)
    apart = w[:, None].astype(float) - points
    exact = np.einsum("mk,mks->ms", c / np.linalg.norm(apart, axis=2).clip(1e-30), apart)
    found = Anchors(torch.tensor(points), torch.tensor(c)).gradient(torch.tensor(w)).numpy()
    assert np.linalg.norm(found - exact) < 1e-3 * np.linalg.norm(exact)


def test_a_step_reads_nothing_back_from_the_device():
    """A CUDA graph could not record it otherwise. On the `meta` device, any wait would raise."""
    network = Network((6, 5, 3), HYPERPARAMETERS)
    backend = open_backend("stacked", network, HYPERPARAMETERS, "meta")
    learner = backend.learner(Objective(range(3), [network.start()] * 2, [0.1, 0.1]))
    backend.loss = cross_entropy  # the margin loss has no kernel for `meta`
    learner.descend(backend.load(*rows(0)), np.arange(8).reshape(2, 4))
    assert learner.W.is_meta and learner.W._version == 2


def test_a_lost_prior_is_retrained_with_its_whole_stack(tmp_path):
    config = {"datasets": "tictactoe", "models": "linear", "methods": "prior_mean", "priors": 35}
    _, done = compute(tmp_path, **config, epochs=1, backend="stacked")
    priors, times = done.runs[0].priors(), stamps(tmp_path / "store")
    before = done.trainer.weights(priors[33]).w
    done.stored(priors[33]).files[1].unlink()
    assert np.array_equal(done.trainer.weights(priors[33]).w, before)
    redone = {path.stem for path, time in stamps(tmp_path / "store").items() if time != times[path]}
    assert redone == {prior.key for prior in priors[32:]}


def test_a_gpu_that_is_not_there_is_a_plain_error(tmp_path):
    with pytest.raises(UserError, match="finds no such GPU"):
        compute(tmp_path, datasets="tictactoe", methods="erm", device="cuda:99")


@pytest.mark.slow
def test_the_gpu_benchmark_runs_small_on_a_cpu(tmp_path):
    command = [sys.executable, ROOT / "benchmarks/gpu.py", "device=cpu"]
    text = shell(command, tmp_path)
    assert "10 short runs agree" in text and text.count("× |") == 3 and "projected" in text
    shell([*command, "datasets=tictactoe", "methods=batch", "alphas=0.2", "epochs=1"], tmp_path)
    runs = read_runs(tmp_path / "results/cells")
    assert list(runs.backend) == ["stacked"] * 4 and set(runs.alpha) == {0.2}


def test_the_callers_precision_is_restored():
    backend = open_backend("stacked", Network((2, 2), HYPERPARAMETERS), HYPERPARAMETERS)
    backend.device, convolution = "cuda", torch.backends.cudnn.conv
    usual = convolution.fp32_precision
    with pytest.raises(KeyboardInterrupt), backend.precision():
        assert convolution.fp32_precision == "ieee" != usual
        raise KeyboardInterrupt
    assert convolution.fp32_precision == usual


@pytest.mark.slow
def test_an_update_that_cannot_be_compiled_runs_as_it_is(monkeypatch, capsys):
    def no_headers(graph, inputs):
        raise RuntimeError("Python.h: No such file or directory")

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=no_headers))
    double, w = fused(lambda w: w.mul_(2), "cuda"), torch.ones(3)
    double(w), double(w)
    assert w.tolist() == [4, 4, 4] and capsys.readouterr().err.count("runs unfused") == 1
