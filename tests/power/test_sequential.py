from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from scipy.stats import kstest
from torch import nn

from wasspac.errors import UserError
from wasspac.power import architectures, forecaster, mcmc, networks, sequential, xnor
from wasspac.power.batches import cross_entropy
from wasspac.power.prior import Prior, penalty
from wasspac.power.weights import assign, flatten

TAU, LAM = 0.5, 3.0
GRID = np.array(list(product(np.linspace(-4, 4, 161), repeat=2)))
PRIOR = softmax(Prior(TAU).log_pi(GRID).sum(axis=1))


def logistic(scores, signs):
    return nn.functional.softplus(-signs * scores[:, 0])


def two_weights(w=(0.0, 0.0)):
    model = nn.Linear(2, 1, bias=False).double()
    assign([model.weight], np.array(w))
    return model


@pytest.fixture(scope="module")
def stream():
    """The signed rows, and a run on them."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((200, 2))
    y = np.where(rng.random(200) < expit(x @ [3, 0]), 1.0, -1.0)
    options = {"lam": LAM, "tau": TAU, "moves": 12, "loss": logistic, "seed": 0}
    return y[:, None] * x, sequential.forecast(two_weights(), x, y, **options)


@pytest.mark.slow
def test_the_draws_are_the_exact_forecasters_on_the_grid(stream):
    """Given the past, a draw's loss has a uniform rank under the exact ρ_t."""
    signed, run = stream
    losses, gibbs = np.logaddexp(0, -signed @ GRID.T), forecaster.Gibbs(PRIOR, LAM)

    def p_of_uniform_ranks(added):
        scores = np.cumsum(added, axis=0) - added
        ranks = np.sum(gibbs.posterior(scores) * (losses < run.losses[:, None]), axis=1)
        return kstest(ranks, "uniform").pvalue

    assert p_of_uniform_ranks(forecaster.corrected(losses, run.losses[:, None], LAM)) > 0.01
    assert p_of_uniform_ranks(losses) < 1e-6
    exact = forecaster.forecast(losses, PRIOR, LAM, runs=6, seed=0).loss[:, -1]
    assert run.losses.sum() == pytest.approx(exact.mean(), rel=0.1)


def test_the_bound_is_that_of_the_grid_and_above_its_free_energy(stream):
    signed, run = stream
    w = np.array([2.0, 0.0])
    bound = replace(run, tau=TAU / 5).bound(two_weights(w), draws=2000, seed=0)
    assert bound.penalty == pytest.approx(penalty(w, TAU / 5) / LAM)
    assert bound.loss == pytest.approx(np.logaddexp(0, -signed @ w).cumsum())

    def scores(points):
        losses = np.logaddexp(0, -signed @ points.T)
        return forecaster.corrected(losses, run.losses[:, None], LAM).sum(axis=0)

    expected = PRIOR @ scores(GRID / 5 + w) - bound.loss[-1]
    assert abs(bound.remainder[-1] - expected) < 4 * bound.standard_error[-1] < 0.3 * expected
    least = forecaster.Gibbs(PRIOR, LAM).free_energy(scores(GRID))
    assert run.bound(two_weights(w), seed=0).value[-1] > least


@pytest.mark.parametrize(
    "make", [networks.small, lambda: networks.small(binary=True), architectures.resizable]
)
def test_a_round_is_blind_to_its_own_label_and_to_later_rows(make):
    x, y = np.random.default_rng(0).standard_normal((6, 1, 8, 8)), np.arange(6)
    first, second = (
        sequential.forecast(make(), x, labels, lam=20, moves=20, seed=0).losses
        for labels in (y, [0, 1, 2, 9, 4, 5])
    )
    assert (first == second).tolist() == [True] * 3 + [False] * 3


def test_a_binary_comparator_keeps_its_signs_and_a_resizable_one_pays_for_its_size():
    model = networks.small(binary=True, seed=0)
    near = sequential._translated(model, Prior(1e-4), np.random.default_rng(0))
    (signs, scales), (same, moved) = (xnor.binarise(m[1].weight.detach()) for m in (model, near))
    assert torch.equal(signs, same) and 0 < (scales - moved).abs().max() < 0.01

    model = architectures.resizable(depths=[1], widths=[1, 2], prior=[[0.5, 0.5]])
    run = sequential.forecast(model, np.zeros((2, 1, 8, 8)), [0, 1], lam=2, tau=0.1, seed=0)
    assert 2 * run.bound(model, 2).penalty == pytest.approx(
        xnor.model_penalty(model, 0.1) + np.log(2)
    )


def visits(model, x, y, lam, sweeps):
    (size,), rng = architectures.sizes_in(model), np.random.default_rng(0)
    chain = mcmc.Chain(model, ["layer"], mcmc.Tuning(lam=lam, tau=1, scale=0.1), cross_entropy, rng)
    counts = np.zeros(size.prior.shape)
    with mcmc.frozen(model):
        chain.batch.use(x, y)
        for _ in range(sweeps):
            chain.run(4, adapt=False)
            counts[tuple(size.place.tolist())] += 1
    return counts / sweeps


@pytest.mark.slow
def test_with_no_data_each_size_is_visited_as_often_as_its_prior_says():
    prior = [[0.1, 0.4, 0.05], [0.25, 0, 0.2]]
    model = architectures.resizable(depths=[1, 2], widths=[1, 2, 3], prior=prior)
    found = visits(model, torch.zeros(0, 1, 8, 8), torch.zeros(0, dtype=torch.long), 1, 6000)
    assert found == pytest.approx(np.array(prior), abs=0.06) and found[1, 1] == 0


def test_unused_weights_are_redrawn_and_change_no_output():
    model, x = architectures.resizable(seed=0), torch.randn(5, 1, 8, 8)
    (size,), rng = architectures.sizes_in(model), np.random.default_rng(0)
    size.place += torch.tensor([1, 2])
    before, outputs = flatten(list(model.parameters())), model(x)
    architectures.redraw_unused(model, Prior(0.1), rng)
    assert torch.equal(model(x), outputs)
    kept = np.sum(flatten(list(model.parameters())) == before)
    assert kept == 3 * (16 + 1) + 3 * (3 * 9 + 1) + 10 * (4 * 3 + 1)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sequential.forecast(two_weights(), [[0.0, 1]], [0], "jump"), "takes layer"),
        (lambda: sequential.forecast(two_weights(), [[0.0, 1]], [0], lam=0), "lam must be"),
        (lambda: architectures.resizable(prior=[[1.0]]), r"shape \(3, 8\)"),
        (lambda: architectures.resizable(widths=[0]), "a width must be"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(UserError, match=words):
        call()
