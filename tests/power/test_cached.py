import copy

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from wasspac.errors import UserError
from wasspac.power import cached, networks
from wasspac.power.batches import accuracy, cross_entropy
from wasspac.power.moves import Nudge, step
from wasspac.power.prior import Prior
from wasspac.power.weights import assign, flatten, prune
from wasspac.studies.power.experiments import images


def small(dtype=torch.float64, rows=30):
    """Two channels, unequal strides and a class with no example."""
    rng = np.random.default_rng(0)
    convolution = nn.Conv2d(2, 3, (3, 2), stride=(2, 1))
    model = nn.Sequential(convolution, nn.ReLU(), nn.Flatten(), nn.Linear(36, 4)).to(dtype)
    assign(list(model.parameters()), Prior(0.5, 0.5).sample(rng, 39 + 148))
    x = torch.tensor(rng.normal(size=(rows, 2, 7, 5)), dtype=dtype)
    return model, x, torch.tensor(rng.choice([0, 1, 3], rows))


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-3)])
def test_every_cached_change_equals_recomputation(dtype, tolerance):
    model, x, y = small(dtype)
    cache, rng = cached.Cache(model, x, y), np.random.default_rng(1)
    layers, reference = [cache.convolution, cache.dense], copy.deepcopy(model).double()

    def loss(w):
        assign(list(reference.parameters()), w)
        return cross_entropy(reference(x.double()), y).sum().item()

    sites = [(layer, i) for layer in layers for i in range(len(layer.weights))]
    for position in rng.permutation(len(sites)):
        layer, index = sites[position]
        before = np.concatenate([each.weights for each in layers])
        after = before.copy()
        after[position] = rng.choice([0, rng.normal(0, 0.3)])
        expected = loss(after) - loss(before)
        assert layer.attempt(index, after[position]) == pytest.approx(expected, abs=tolerance)
        if rng.random() < 0.5:
            layer.accept()
    updated = cache.p.copy()
    cache.rebuild()
    assert updated == pytest.approx(cache.p, abs=tolerance)
    cache.store()
    fresh = cached.Cache(model, x, y)
    assert fresh.z == pytest.approx(cache.z, abs=tolerance)
    assert fresh.p == pytest.approx(cache.p, abs=tolerance)


def test_the_shallow_network_is_cached_despite_its_memory_layout():
    model, x = networks.shallow(3, seed=0), torch.randn(5, 3, 32, 32)
    expected = model(x).softmax(dim=1).detach().numpy()
    assert pytest.approx(expected, abs=1e-5) == cached.Cache(model, x, torch.arange(5)).p.T


def test_a_rejection_changes_nothing():
    cache, rng = cached.Cache(*small(torch.float32)), np.random.default_rng(0)
    layers = [cache.convolution, cache.dense]

    def state():
        return [a.tobytes() for a in (cache.z, cache.p, *(layer.weights for layer in layers))]

    before = state()
    with np.errstate(all="ignore"):
        for layer in layers * 20:
            assert not step(layer, Nudge(Prior(0.1), 1e9), 2, rng)
    assert state() == before


def test_without_data_the_chain_forgets_its_start_and_keeps_the_prior(monkeypatch):
    monkeypatch.setattr(Prior, "sample", lambda self, rng, size: np.full(size, 0.05))
    model = nn.Sequential(nn.Conv2d(1, 10, 1), nn.ReLU(), nn.Flatten(), nn.Linear(160, 10))
    x, y = torch.randn(1, 1, 4, 4), [0]
    cached.sample(model, x, y, moves=30_000, lam=0, tau=0.1, p=0.3, seed=0)
    w = flatten(list(model.parameters()))
    assert np.mean(w != 0) == pytest.approx(0.3, abs=0.04)
    assert stats.kstest(abs(w[w != 0]), lambda u: 1 - (1 + u / 0.1) ** -3).pvalue > 0.001


def test_a_seed_fixes_the_chain_and_no_jumps_leave_no_zeros():
    def run(seed):
        model, x, y = small()
        trace = cached.sample(model, x, y, moves=600, p=1, rebuild_every=250, seed=seed)
        assert (trace.proposed, len(trace.movement)) == (600, 3)
        return flatten(list(model.parameters()))

    assert run(0).all()
    assert run(0).tolist() == run(0).tolist() != run(1).tolist()


def test_other_networks_and_bad_data_are_refused():
    model, x, y = small()
    padded = nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), *model[1:])
    for other in (networks.lenet(), padded, nn.Linear(2, 2)):
        with pytest.raises(UserError, match=r"use mcmc\.optimise"):
            cached.sample(other, x, y)
    with pytest.raises(UserError, match="do not fit"):
        cached.sample(model, x[:, :1], y)
    with pytest.raises(UserError, match="number the classes from 0 to 3"):
        cached.sample(model, x, y + 1)


@pytest.mark.slow
def test_the_jump_sampler_learns_fashion_mnist_and_bears_pruning(mirror):
    data = images.Images(images.read("fashionmnist", mirror / "fashionmnist"), 2000, seed=0)
    model = networks.shallow()
    cached.sample(model, *data.train, moves=40_000, seed=0)
    whole = accuracy(model, *data.test)
    assert whole > 0.65
    assert whole - accuracy(prune(model, 0.9), *data.test) < 0.01
