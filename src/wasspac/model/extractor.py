"""The network whose last hidden layer gives the `learned` features."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.func import functional_call

WIDTH = 128
"""The number of learned features."""


@cache
def _skeleton(shape: tuple[int, ...]) -> nn.Module:
    return extractor(shape).eval()


def extractor(shape: tuple[int, ...]) -> nn.Module:
    """Return an untrained network for rows of this shape: (columns,) or (height, width)."""
    layers: list[nn.Module] = []
    if len(shape) == 2:
        layers.append(nn.Unflatten(1, (1, *shape)))
        for fan_in, fan_out in pairwise((1, 32, 64, 128)):
            layers.append(nn.Conv2d(fan_in, fan_out, 3, padding=1, bias=False))
            layers += [nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(fan_out), nn.ReLU()]
        layers += [nn.Flatten(), nn.Dropout(0.2)]
        sizes = [128 * math.prod(-(-side // 8) for side in shape), WIDTH]
    else:
        sizes = [shape[0], 256, 256, WIDTH]
    for fan_in, fan_out in pairwise(sizes):
        layers += [nn.Linear(fan_in, fan_out, bias=False), nn.BatchNorm1d(fan_out), nn.SiLU()]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def features(shape: tuple[int, ...], state: Sequence[np.ndarray], x: np.ndarray) -> np.ndarray:
    module = _skeleton(shape)
    tensors = dict(zip(module.state_dict(), map(torch.tensor, state), strict=True))
    with torch.no_grad():
        return functional_call(module, tensors, torch.tensor(x).float()).numpy()
