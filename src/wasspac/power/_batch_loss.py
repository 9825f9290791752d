"""A torch model's loss on a batch, seen as layers on which `moves` act."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.errors import UserError
from wasspac.power.batches import Loss
from wasspac.power.weights import assign, flatten


class Pass(NamedTuple):
    """The model's state on the batch."""

    loss: float
    inputs: list[Tensor]
    """The input of each stage."""
    gradients: dict["ModelLayer", np.ndarray]


class BatchLoss:
    """A model's summed loss on one batch.

    The stages of an `nn.Sequential` keep their inputs, so a change in one stage reruns only that
    stage and the later ones. Any other model is a single stage.
    """

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        self.stages = [model]
        if isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward:
            self.stages = list(model)
        self.loss = loss

    def use(self, x: Tensor, y: Tensor) -> None:
        self.y = y
        total, inputs = self.run([x], 0)
        if not total.isfinite():
            raise UserError(f"the batch's loss is {total:g}: rescale the inputs or the weights")
        self.current = Pass(total.item(), inputs, {})

    def run(self, inputs: list[Tensor], first: int) -> tuple[Tensor, list[Tensor]]:
        inputs = inputs[: first + 1]
        for stage in self.stages[first:]:
            inputs.append(stage(inputs[-1]))
        return self.loss(inputs.pop(), self.y).sum(dtype=torch.float64), inputs


class ModelLayer:
    """One module's parameters, as a `moves.SmoothLayer`."""

    def __init__(self, batch: BatchLoss, parameters: Sequence[Tensor], smooth: bool) -> None:
        self.batch, self.parameters, self.smooth = batch, parameters, smooth
        self.weights = flatten(parameters)
        self.first = next(
            i
            for i, stage in enumerate(batch.stages)
            if any(w is parameters[0] for w in (*stage.parameters(), *stage.buffers()))
        )

    def _evaluate(self, differentiate: bool) -> Pass:
        for w in self.parameters:
            w.requires_grad_(differentiate)
        with torch.set_grad_enabled(differentiate):
            total, inputs = self.batch.run(self.batch.current.inputs, self.first)
        gradients = {}
        if differentiate:
            parts = torch.autograd.grad(total, self.parameters, materialize_grads=True)
            gradients[self] = flatten(parts)
        for w in self.parameters:
            w.requires_grad_(False)
        return Pass(total.item(), [_detach(x) for x in inputs], gradients)

    def attempt(self, index: Any, value: Any) -> float:
        self._candidate = self.weights.copy()
        self._candidate[index] = value
        assign(self.parameters, self._candidate)
        try:
            self._attempt = self._evaluate(self.smooth)
        finally:
            assign(self.parameters, self.weights)
        return self._attempt.loss - self.batch.current.loss

    def accept(self) -> None:
        self.weights, self.batch.current = self._candidate, self._attempt
        assign(self.parameters, self.weights)

    def gradient(self, attempted: bool = False) -> np.ndarray:
        known = (self._attempt if attempted else self.batch.current).gradients
        if self not in known:
            known.update(self._evaluate(True).gradients)
        return known[self]


def _detach(x: Any) -> Any:
    return x.detach() if isinstance(x, Tensor) else x
