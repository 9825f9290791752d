"""Check examples against a torch model, and score the model on them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wasspac.errors import UserError
from wasspac.power.weights import evaluating

Loss = Callable[[Tensor, Tensor], Tensor]
"""A function from (outputs, targets) to one loss for each row."""


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, reduction="none")


def examples(model: nn.Module, x: Any, y: Any, loss: Loss = cross_entropy) -> tuple[Tensor, Tensor]:
    """Check that x and y fit the model, and return them in its precision and on its device."""
    weight = next(model.parameters(), torch.empty(0))

    def convert(name: str, values: Any) -> Tensor:
        try:
            tensor = torch.as_tensor(values, device=weight.device)
        except (TypeError, ValueError, RuntimeError):
            raise UserError(f"{name} must be an array or a tensor of numbers") from None
        if tensor.ndim == 0 or tensor.numel() == 0:
            raise UserError(f"{name} has shape {tuple(tensor.shape)}: give one row per example")
        if not tensor.is_floating_point():
            return tensor.long()
        tensor = tensor.detach().to(weight.dtype)
        if not all(extreme.isfinite() for extreme in tensor.aminmax()):
            raise UserError(f"{name} holds NaN or infinity: remove or impute those rows")
        return tensor

    inputs, targets = convert("x", x), convert("y", y)
    if len(inputs) != len(targets):
        raise UserError(f"x has {len(inputs)} rows and y has {len(targets)}: they must match")
    rows = min(2, len(inputs))
    try:
        with evaluating(model), torch.no_grad():
            outputs = model(inputs[:rows])
            if loss is cross_entropy and not targets.is_floating_point():
                _check_labels(targets, outputs.shape[1])
            losses = loss(outputs, targets[:rows])
    except (RuntimeError, IndexError) as error:
        given = f"x {tuple(inputs.shape)} of {inputs.dtype} and y {tuple(targets.shape)}"
        raise UserError(f"the model and loss do not fit {given}: {error}") from None
    if losses.shape != (rows,):
        raise UserError(
            f"the loss of {rows} rows has shape {tuple(losses.shape)}: it must return one value "
            "for each row, as torch's losses do with reduction='none'"
        )
    return inputs, targets


def _check_labels(labels: Tensor, classes: int) -> None:
    low, high = labels.aminmax()
    if low < 0 or high >= classes:
        raise UserError(f"y runs from {low} to {high}: number the classes from 0 to {classes - 1}")


def correct(model: nn.Module, x: Any, y: Any) -> Tensor:
    """Return whether the model's largest output is at the label, for each example."""
    inputs, labels = examples(model, x, y)
    with evaluating(model), torch.no_grad():
        return torch.cat([model(part).argmax(dim=1) for part in inputs.split(256)]) == labels


def accuracy(model: nn.Module, x: Any, y: Any) -> float:
    return correct(model, x, y).double().mean().item()
