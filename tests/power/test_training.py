"""SGD and the MCMC optimiser on torch models, with pruning and the count of operations."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from wasspac.errors import UserError
from wasspac.power import mcmc, networks, operations, sgd
from wasspac.power.batches import accuracy, cross_entropy
from wasspac.power.weights import Trace, assign, flatten, layers, prune

X = np.random.default_rng(0).normal(size=(120, 4))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)


def mlp():
    model = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Dropout(0.1), nn.Linear(6, 2))
    networks.fan_in_start(model, 0)
    return model


class Residual(nn.Sequential):
    """A Sequential in name only: its stages cannot be rerun from the middle."""

    def forward(self, x):
        return super().forward(x) + x[:, :2]


@pytest.mark.parametrize(
    ("build", "grey", "colour", "macs"),
    [(networks.lenet, 61_706, 62_006, 416_520), (networks.shallow, 48_778, 64_266, 536_576)],
)
def test_the_sizes_of_the_networks(build, grey, colour, macs):
    assert [len(flatten(list(build(c).parameters()))) for c in (1, 3)] == [grey, colour]
    assert operations.inference(build(), torch.zeros(1, 32, 32)).macs == macs


def test_zeros_are_counted_apart():
    model = networks.shallow(seed=0)
    model[0].weight.data[0] = model[3].weight.data[:, :5] = 0
    spent = operations.inference(model, torch.zeros(1, 32, 32))
    assert (spent.macs, spent.nonzero_macs) == (536_576, 536_576 - 64 * 121 - 50)


@pytest.mark.slow
def test_training_operations_agree_with_torch():
    model = networks.lenet(seed=0)
    with FlopCounterMode(display=False) as flops, operations.training(model) as spent:
        model(torch.zeros(3, 1, 32, 32)).sum().backward()
    assert 2 * spent.macs == flops.get_total_flops()


def test_pruning_is_global_spares_biases_and_copies():
    model = nn.Sequential(nn.Linear(2, 1), nn.Linear(1, 2))
    values = [1, -2, 0.1, -3, 4, 0.2, 0.3]
    assign(list(model.double().parameters()), np.array(values))
    assert flatten(list(prune(model, 0.5).parameters())).tolist() == [0, 0, *values[2:]]
    assert flatten(list(model.parameters())).tolist() == values


def test_laziness_is_relative_to_the_start():
    trace = Trace([np.array([3.0, 4]), np.zeros(2)])
    trace.record([np.array([3.0, 14]), np.ones(2)])
    assert trace.movement == [pytest.approx([2, np.nan], nan_ok=True)]


@pytest.mark.parametrize("tau", [None, 0.2])
def test_sgd_follows_its_objective_and_schedule(tau):
    model = nn.Linear(4, 2).double()
    expected = copy.deepcopy(model)
    for rate in (0.3, 0.3, 0.3, 0.15):
        objective = cross_entropy(expected(torch.tensor(X)), torch.tensor(Y)).mean()
        for w in expected.parameters() if tau else ():
            objective = objective + 4 * torch.log1p(w.abs() / tau).sum() / (5 * len(X))
        expected.zero_grad()
        objective.backward()
        torch.optim.SGD(expected.parameters(), rate).step()
    sgd.train(model, X, Y, rate=0.3, epochs=4, tau=tau, lam=5)
    assert flatten(list(model.parameters())) == pytest.approx(flatten(list(expected.parameters())))


@pytest.mark.parametrize("model", [mlp(), Residual(*mlp())])
def test_cached_inputs_give_the_true_changes_and_gradients(model):
    model, x, y = model.double().eval(), torch.tensor(X), torch.tensor(Y)
    reference, rng = copy.deepcopy(model), np.random.default_rng(0)
    batch = mcmc.BatchLoss(model, cross_entropy)
    sites = [mcmc.ModelLayer(batch, group, smooth=True) for group in layers(model).values()]
    model.requires_grad_(False)
    batch.use(x, y)

    def exact(weights, k):
        assign(list(reference.parameters()), np.concatenate(weights))
        loss = cross_entropy(reference(x), y).sum()
        return loss.item(), flatten(torch.autograd.grad(loss, list(layers(reference).values())[k]))

    for k in rng.integers(2, size=20):
        weights, site = [site.weights for site in sites], sites[k]
        before, slope = exact(weights, k)
        assert site.gradient() == pytest.approx(slope)
        weights[k] = site.weights + rng.normal(0, 0.1, len(site.weights))
        after, slope = exact(weights, k)
        assert site.attempt(slice(None), weights[k]) == pytest.approx(after - before)
        assert site.gradient(attempted=True) == pytest.approx(slope)
        if rng.random() < 0.5:
            site.accept()
        assert flatten(site.parameters).tolist() == site.weights.tolist()


@pytest.mark.parametrize("proposal", ["layer", "block", "langevin", "jump", "filter"])
def test_every_proposal_learns_a_simple_rule(proposal):
    model = nn.Sequential(nn.Dropout(0.5), nn.Linear(4, 2))
    networks.fan_in_start(model, 0)
    trace = mcmc.optimise(model, X, Y, proposal, epochs=4, seed=0)
    assert accuracy(model, X, Y) > 0.9
    assert (trace.proposed, len(trace.movement)) == (800, 4)
    assert model.training and all(w.requires_grad for w in model.parameters())


def test_filters_live_and_die_whole():
    model = nn.Sequential(nn.Linear(4, 30), nn.Linear(30, 2))
    mcmc.optimise(model, X, Y, "filter", epochs=1, seed=0)
    alive = torch.column_stack([model[0].weight, model[0].bias]).count_nonzero(dim=1)
    assert set(alive.tolist()) == {0, 5}


def test_a_regression_of_the_users_own_with_a_frozen_bias():
    model = nn.Linear(4, 1)
    model.bias.requires_grad_(False).fill_(0.5)
    targets = 2 * X[:, 0] + 0.5

    def squared(outputs, y):
        return (outputs[:, 0] - y) ** 2

    mcmc.optimise(model, X, targets, epochs=5, loss=squared, scale=0.1, seed=0)
    assert model.weight[0].tolist() == pytest.approx([2, 0, 0, 0], abs=0.05)
    assert (model.bias.item(), model.bias.requires_grad) == (0.5, False)


@pytest.mark.parametrize("train", [sgd.train, mcmc.optimise])
@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X[:, :3], Y, {}, "do not fit"),
        (X, Y[1:], {}, "120 rows and y has 119"),
        (X[:0], Y[:0], {}, "one row per example"),
        (X, Y + 1, {}, "number the classes"),
        (X, Y.astype(str), {}, "numbers"),
        (np.where(X > 2, np.nan, X), Y, {}, "NaN"),
        (X, Y, {"loss": nn.CrossEntropyLoss()}, "one value for each row"),
        (X, Y, {"loss": lambda out, y: out[:, 0] / 0}, "the (batch's )?loss"),
        (X, Y, {"epochs": 0}, "epochs"),
    ],
)
def test_bad_input_is_explained(train, x, y, options, message):
    with pytest.raises(UserError, match=message):
        train(mlp(), x, y, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"proposal": "langevine"}, "did you mean 'langevin'"),
        ({"lamda": 1}, "did you mean 'lam'"),
        ({"start": "warm"}, "unknown start"),
        ({"p": 0.5}, "cannot make zeros"),
        ({"proposal": "jump", "p": 1}, "p below 1"),
        ({"proposal": "flip"}, "XnorConv2d"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(UserError, match=message):
        mcmc.optimise(mlp(), X, Y, **options)
