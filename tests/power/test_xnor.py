import math

import numpy as np
import pytest
import torch
from scipy.special import rel_entr
from scipy.stats import kstest
from torch import nn

from wasspac.errors import UserError
from wasspac.power import mcmc, networks, operations, packed, xnor
from wasspac.power.prior import penalty
from wasspac.power.weights import flatten


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("m", [1, 63, 64, 65, 150, 256])
def test_a_sign_product_is_a_popcount(m):
    a, b = np.random.default_rng(m).choice([-1, 1], (2, 5, m))
    products = packed.sign_products(packed.pack(a > 0), packed.pack(b > 0).T.copy(), m)
    assert products.tolist() == (a @ b.T).tolist()


@pytest.mark.parametrize("shape", [(6, 16, 5, 1), (16, 3, 2, 1), (7, 5, 3, 2), (120, 4, 1, 1)])
def test_the_packed_layer_equals_the_float_layer(shape):
    layer, x = xnor.XnorConv2d(*shape), torch.randn(3, shape[0], 9, 8) + 1
    layer(x)  # moves BatchNorm's statistics
    layer.eval()
    layer.norm.running_mean[0] = x[:, 0, 0] = layer.weight.data[0, 0] = 0  # sign(0) = +1
    assert torch.equal(packed.pack_model(layer)(x), layer(x))
    with pytest.raises(UserError, match="must have shape"):
        packed.pack_model(layer)(x[:, 1:])


def test_a_packed_network_holds_no_float_filter_and_agrees():
    model, x = networks.xnor_lenet(seed=0), torch.randn(8, 1, 32, 32)
    model(x)
    deployed = packed.pack_model(model)
    assert len(flatten(list(deployed.parameters()))) == 156 + 850
    assert torch.equal(deployed(x), model.eval()(x))


def test_binarising_minimises_the_squared_error():
    w = torch.randn(1, 8, dtype=torch.float64)
    signs, scale = xnor.binarise(w)
    every = torch.cartesian_prod(*[torch.tensor([-1.0, 1], dtype=w.dtype)] * 8)
    fitted = (every @ w.T / 8) * every  # each sign pattern, at its least-squares scale
    best = ((w - fitted) ** 2).sum(dim=1).min()
    assert ((w - scale * signs) ** 2).sum().item() == pytest.approx(best.item())


def test_gradients_pass_straight_through():
    x = torch.tensor([-2, -0.5, 0, 3.0], requires_grad=True)
    assert xnor.sign(x).tolist() == [-1, -1, 1, 1]
    assert torch.autograd.grad(xnor.sign(x).sum(), x)[0].tolist() == [0, 1, 1, 0]
    layer = xnor.XnorConv2d(4, 1, 1).eval()
    layer(x.view(1, 4, 1, 1)).backward()
    assert layer.weight.grad.flatten().tolist() == pytest.approx([-1, -1, 1, 1])


def test_penalty_bits_and_operations():
    model = nn.Sequential(nn.Conv2d(1, 2, 1), xnor.XnorConv2d(2, 1, 2))
    point_mass = np.eye(2**8)[0]
    signs = rel_entr(point_mass, 2.0**-8).sum()
    assert signs == pytest.approx(8 * math.log(2))
    real, scale = flatten(list(model[0].parameters())), model[1].weight.abs().mean().item()
    assert xnor.model_penalty(model, 0.1) == pytest.approx(
        penalty(real, 0.1) + penalty([scale], 0.1) + signs
    )
    assert xnor.model_bits(model) == 8 + 32 * (4 + 1 + 2)
    spent = operations.inference(model, torch.zeros(1, 3, 3))
    assert (spent.macs, spent.binary) == (9 * 2 + 4, 4 * 8)


def test_flips_change_signs_and_nothing_else():
    model = nn.Sequential(xnor.XnorConv2d(8, 6, 1), nn.Flatten(), nn.Linear(6, 2))
    x = torch.randn(60, 8, 1, 1)
    y = (x[:, 0, 0, 0] > 0).long()
    before = {name: value.clone() for name, value in model.state_dict().items()}
    start = nn.functional.cross_entropy(model.eval()(x), y)
    mcmc.optimise(model.train(), x, y, "flip", epochs=1, seed=0)
    after = model.state_dict()
    assert [name for name in before if not torch.equal(before[name], after[name])] == ["0.weight"]
    assert torch.equal(before["0.weight"].abs(), after["0.weight"].abs())
    assert nn.functional.cross_entropy(model.eval()(x), y) < start


@pytest.mark.slow
def test_with_no_loss_the_scales_follow_their_prior():
    model = nn.Sequential(xnor.XnorConv2d(2, 150, 1), nn.Flatten())
    nn.init.constant_(model[0].weight, 0.3)
    options = {"lam": 0, "tau": 1.0, "scale": 0.5, "adapt": False, "epochs": 1, "moves": 12_000}
    mcmc.optimise(model, torch.zeros(1, 2, 1, 1), [0], "xnor", seed=0, **options)
    signs, scales = xnor.binarise(model[0].weight.detach())
    assert kstest(scales, lambda s: 1 - (1 + s) ** -3).pvalue > 0.01
    assert abs(signs.mean()) < 0.2
