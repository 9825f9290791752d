"""XNOR layers: y = conv(sign(BatchNorm(x)), w_bin) ⊙ w_scale, with w_bin ∈ {±1}."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from wasspac.power.prior import penalty


def sign(x: Tensor) -> Tensor:
    """Return the sign as ±1, with sign(0) = +1. The gradient passes straight through if |x| < 1."""
    hard = (x >= 0).to(x.dtype) * 2 - 1
    if not x.requires_grad:
        return hard
    soft = functional.hardtanh(x)
    return hard + (soft - soft.detach())


def binarise(filters: Tensor) -> tuple[Tensor, Tensor]:
    """Return sign(w) and mean|w| for each filter: the signs and scale nearest in squared error."""
    return sign(filters), filters.abs().flatten(1).mean(dim=1)


class XnorConv2d(nn.Module):
    """An unpadded binary convolution, computed in floats so that it can be trained.

    `weight` is real, and matters only through `binarise`. Negating one entry thus flips one sign
    and leaves the scale alone, which is the `flip` move.
    """

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride
        self.norm = nn.BatchNorm2d(inputs, affine=False)
        fan_in = inputs * kernel**2
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel) / math.sqrt(fan_in))

    def forward(self, x: Tensor) -> Tensor:
        w = self.weight
        signs, scale = binarise(w.detach())
        # This term is zero, but gives w the gradient of scale·signs, so the learning rates of real
        # layers suit binary layers too.
        through = (w - w.detach()) / scale.clamp_min(1e-12)[:, None, None, None]
        product = functional.conv2d(sign(self.norm(x)), signs + through, stride=self.stride)
        return product * scale[:, None, None]


def binary_weights(model: nn.Module) -> list[nn.Parameter]:
    return [module.weight for module in model.modules() if isinstance(module, XnorConv2d)]


def _parts(model: nn.Module) -> tuple[list[float], list[float], int]:
    """Return a model's real weights, its scales, and its number of signs."""
    binary = binary_weights(model)
    real = [w for w in model.parameters() if not any(w is b for b in binary)]
    return (
        [value for w in real for value in w.flatten().tolist()],
        [value for w in binary for value in binarise(w)[1].tolist()],
        sum(w.numel() for w in binary),
    )


def model_penalty(model: nn.Module, tau: float) -> float:
    """Return pen(w_real) + pen(w_scale) + p_bin log 2. With no binary layer, this is pen(w)."""
    real, scales, signs = _parts(model)
    return penalty(real, tau) + penalty(scales, tau) + signs * math.log(2)


def model_bits(model: nn.Module) -> int:
    """Return the model's size in bits.

    A sign takes one bit. A real weight, a scale and a binary layer's input threshold take 32 each.
    """
    real, scales, signs = _parts(model)
    thresholds = sum(m.norm.num_features for m in model.modules() if isinstance(m, XnorConv2d))
    return signs + 32 * (len(real) + len(scales) + thresholds)
