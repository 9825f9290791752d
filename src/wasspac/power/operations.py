"""Counting multiply-accumulates (MACs), a proxy for energy that is never converted to it.

A dense layer or a convolution spends one MAC for each output value and each weight of its filter.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from wasspac.power.weights import evaluating
from wasspac.power.xnor import XnorConv2d

_REAL = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)


@dataclass
class Operations:
    macs: int = 0
    """The floating-point MACs, zero weights included: a dense kernel saves nothing on zeros."""
    nonzero_macs: int = 0
    """The MACs whose weight is not zero, which are all that an ideal sparse kernel would spend."""
    binary: int = 0
    """The number of sign products, counted bit by bit."""


def _positions(module: Any, output: Tensor) -> int:
    return output.numel() // len(module.weight)


@contextmanager
def _watching(model: nn.Module, hook: Any) -> Iterator[None]:
    with ExitStack() as stack:
        for module in model.modules():
            if isinstance(module, (*_REAL, XnorConv2d)):
                stack.enter_context(module.register_forward_hook(hook))
        yield


def inference(model: nn.Module, example: Tensor) -> Operations:
    """Count the operations that classify one example, which is given without a batch axis."""
    total = Operations()

    def add(module: Any, _inputs: Any, output: Tensor) -> None:
        positions = _positions(module, output)
        if isinstance(module, XnorConv2d):
            total.binary += positions * module.weight.numel()
            total.macs += output.numel()  # the scales
            total.nonzero_macs += output.numel()
        else:
            total.macs += positions * module.weight.numel()
            total.nonzero_macs += positions * int(torch.count_nonzero(module.weight))

    with evaluating(model), torch.no_grad(), _watching(model, add):
        model(example[None])
    return total


@contextmanager
def training(model: nn.Module) -> Iterator[Operations]:
    """Count in `macs` every pass through the model, forward and backward, inside the block.

    A gradient, for the weights or for the input, costs as much as the forward pass. Binary layers
    train in floats, and are counted so.
    """
    total = Operations()

    def add(module: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        gradients = module.weight.requires_grad + inputs[0].requires_grad
        passes = 1 + gradients if torch.is_grad_enabled() else 1
        total.macs += passes * _positions(module, output) * module.weight.numel()

    with _watching(model, add):
        yield total
