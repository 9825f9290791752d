"""The classifiers of the experiments. All but `small` take standardised 32×32 images."""

import math

import numpy as np
import torch
from torch import nn

from wasspac.power import _checks
from wasspac.power.xnor import XnorConv2d

SIDE = 32


def fan_in_start(model: nn.Module, seed: _checks.Seed = None) -> None:
    """Draw weights from Normal(0, 1/fan-in), and zero the biases."""
    rng = np.random.default_rng(seed)
    with torch.no_grad():
        for name, w in model.named_parameters():
            if w.ndim > 1:
                w.copy_(torch.from_numpy(rng.standard_normal(w.shape) / math.sqrt(w[0].numel())))
            elif name.endswith("bias"):
                w.zero_()


def _network(seed: _checks.Seed, *modules: nn.Module) -> nn.Sequential:
    model = nn.Sequential(*modules)
    fan_in_start(model, seed)
    # On a CPU, convolution and pooling are much faster with the channels innermost.
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _pool() -> list[nn.Module]:
    """Return max-pooling, then ReLU. They commute, and pooling first saves 3/4 of ReLU's work."""
    return [nn.MaxPool2d(2), nn.ReLU()]


def shallow(channels: int = 1, classes: int = 10, seed: _checks.Seed = None) -> nn.Sequential:
    """Build the talk's network: 64 filters of 11×11 at stride 3, then one dense layer."""
    convolution = nn.Conv2d(channels, 64, 11, stride=3)
    return _network(seed, convolution, nn.ReLU(), nn.Flatten(), nn.Linear(4096, classes))


def lenet(channels: int = 1, classes: int = 10, seed: _checks.Seed = None) -> nn.Sequential:
    """Build LeNet-5, with ReLU and max-pooling."""
    return _network(
        seed,
        *(nn.Conv2d(channels, 6, 5), *_pool()),
        *(nn.Conv2d(6, 16, 5), *_pool(), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU()),
        *(nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, classes),
    )


def xnor_lenet(channels: int = 1, classes: int = 10, seed: _checks.Seed = None) -> nn.Sequential:
    """Build LeNet-5 with three binary inner layers. The two dense ones become convolutions."""
    return _network(
        seed,
        *(nn.Conv2d(channels, 6, 5), *_pool()),
        *(XnorConv2d(6, 16, 5), *_pool()),
        *(XnorConv2d(16, 120, 5), nn.ReLU()),
        *(XnorConv2d(120, 84, 1), nn.ReLU(), nn.Flatten()),
        nn.Linear(84, classes),
    )


def small(
    channels: int = 1, classes: int = 10, seed: _checks.Seed = None, binary: bool = False
) -> nn.Sequential:
    """Build two convolutions and a dense layer for 8 × 8 images. The second may be binary."""
    inner = [XnorConv2d(8, 16, 3)] if binary else [nn.ReLU(), nn.Conv2d(8, 16, 3, bias=False)]
    first = nn.Conv2d(channels, 8, 4, stride=2, padding=1)
    model = nn.Sequential(first, *inner, nn.ReLU(), nn.Flatten(), nn.Linear(64, classes))
    fan_in_start(model, seed)
    return model


def pooled_linear(
    channels: int = 1, classes: int = 10, seed: _checks.Seed = None, side: int = SIDE
) -> nn.Sequential:
    """Build a linear classifier on the image averaged down to side × side pixels."""
    pool = nn.AvgPool2d(SIDE // side) if side < SIDE else nn.Identity()
    return _network(seed, pool, nn.Flatten(), nn.Linear(channels * side**2, classes))
