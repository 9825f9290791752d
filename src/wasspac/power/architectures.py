"""A mixture of sparsity priors over the depths and widths of a CNN.

One model holds the weights of the largest architecture, and its `Size` says which of them are in
use. The others are drawn afresh from their prior before each jump, which is then accepted by the
change in loss and the odds of the two sizes. This is the product-space form of a reversible jump
(Carlin and Chib, 1995; Godsill, 2001).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from wasspac.power import _checks
from wasspac.power.moves import Change, Layer
from wasspac.power.networks import fan_in_start
from wasspac.power.prior import Prior

BRANCH_GAIN = 0.125
"""The gain is small, so that a newly drawn level changes little and can be accepted."""


class Size(nn.Module):
    """The depth and width in use. By default, each step up in either halves the prior."""

    place: Tensor
    """The row and column of `prior` that give the current depth and width."""

    def __init__(
        self, depths: Sequence[int], widths: Sequence[int], prior: ArrayLike | None
    ) -> None:
        super().__init__()
        self.depths = [_checks.count("a depth", depth) for depth in depths]
        self.widths = [_checks.count("a width", width) for width in widths]
        if prior is None:
            halving = 0.5 ** np.add.outer(range(len(depths)), range(len(widths)))
            prior = halving / halving.sum()
        self.prior = _checks.finite(
            "prior", prior, len(depths) or "depths", len(widths) or "widths"
        )
        _checks.distribution("prior", self.prior.ravel(), "n")
        self.register_buffer("place", torch.zeros(2, dtype=torch.long))

    @property
    def depth(self) -> int:
        return self.depths[self.place[0]]

    @property
    def width(self) -> int:
        return self.widths[self.place[1]]

    def log_prior(self, place: Any) -> float:
        mass = self.prior[int(place[0]), int(place[1])]
        return math.log(mass) if mass else -math.inf

    def draw_from_prior(self, rng: np.random.Generator) -> None:
        drawn = rng.choice(self.prior.size, p=self.prior.ravel() / self.prior.sum())
        self.place.copy_(torch.tensor(np.unravel_index(drawn, self.prior.shape)))


def sizes_in(model: nn.Module) -> list[Size]:
    return [module for module in model.modules() if isinstance(module, Size)]


class Resize:
    """Propose the next depth or width, up or down. A step beyond the range is not proposed."""

    def __init__(self, size: Size) -> None:
        self.size = size

    def draw(self, layer: Layer, rng: np.random.Generator) -> Change | None:
        place, axis = layer.weights.copy(), rng.integers(2)
        place[axis] += rng.choice([-1, 1])
        return (slice(None), place) if 0 <= place[axis] < self.size.prior.shape[axis] else None

    def log_ratio(self, layer: Layer, index: Any, value: Any) -> float:
        return self.size.log_prior(value) - self.size.log_prior(layer.weights)


class _Level(nn.Module):
    """A convolution on the channels in use.

    Every level but the first is residual: it adds to its input, or adds nothing if it is unused.
    """

    def __init__(self, size: Size, level: int, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.size, self.level, self.convolution = size, level, convolution

    def forward(self, x: Tensor) -> Tensor:
        z = self.convolution(x)
        if self.level:
            gain = BRANCH_GAIN if self.level < self.size.depth else 0.0
            z = x + z * gain
        return z.relu() * (torch.arange(z.shape[1]) < self.size.width)[:, None, None]

    def in_use(self) -> list[tuple[Any, Any]]:
        outputs = slice(self.size.width if self.level < self.size.depth else 0)
        inputs = slice(self.size.width if self.level else None)
        return [(self.convolution.weight, (outputs, inputs)), (self.convolution.bias, outputs)]


class _Head(nn.Module):
    """A dense layer on the means of each channel's four quarters."""

    def __init__(self, size: Size, classes: int) -> None:
        super().__init__()
        self.size, self.dense = size, nn.Linear(4 * max(size.widths), classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(nn.functional.avg_pool2d(x, 2).flatten(1))

    def in_use(self) -> list[tuple[Any, Any]]:
        return [(self.dense.weight, np.s_[:, : 4 * self.size.width])]


def redraw_unused(model: nn.Module, prior: Prior, rng: np.random.Generator) -> None:
    """Redraw the unused weights from the prior. This exact Gibbs step changes no output."""
    for module in model.modules():
        if not isinstance(module, _Level | _Head):
            continue
        for w, used in module.in_use():
            drawn = torch.from_numpy(prior.sample(rng, w.numel())).to(w).view(w.shape)
            drawn[used] = w.detach()[used]
            w.detach().copy_(drawn)


def resizable(
    channels: int = 1,
    classes: int = 10,
    seed: _checks.Seed = None,
    depths: Sequence[int] = (1, 2, 3),
    widths: Sequence[int] = range(1, 9),
    prior: ArrayLike | None = None,
) -> nn.Sequential:
    """Build a CNN for 8 × 8 images: `depth` convolutions of `width` channels and a dense layer.

    `prior` has a row for each depth and a column for each width. The model starts at the first
    depth and the first width.
    """
    size = Size(depths, widths, prior)
    width, depth = max(size.widths), max(size.depths)
    model = nn.Sequential(
        _Level(size, 0, nn.Conv2d(channels, width, 4, stride=2, padding=1)),
        *(_Level(size, level, nn.Conv2d(width, width, 3, padding=1)) for level in range(1, depth)),
        _Head(size, classes),
    )
    fan_in_start(model, seed)
    return model
