"""A torch model seen as layers of weights: reading, writing, pruning, and how far they moved."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.errors import UserError


def layers(model: nn.Module) -> dict[str, list[nn.Parameter]]:
    """Return the trainable parameters, grouped by the module that owns them."""
    groups: dict[str, list[nn.Parameter]] = {}
    for name, w in model.named_parameters():
        if w.requires_grad:
            groups.setdefault(name.rpartition(".")[0], []).append(w)
    if not groups:
        raise UserError("the model has nothing to train: give a parameter requires_grad=True")
    return groups


def flatten(tensors: Sequence[Tensor]) -> np.ndarray:
    return torch.cat([w.detach().flatten() for w in tensors]).cpu().numpy().astype(np.float64)


def assign(parameters: Sequence[Tensor], values: np.ndarray) -> None:
    """Copy a flat vector into the parameters. This is the inverse of `flatten`."""
    parts = torch.from_numpy(values).split([w.numel() for w in parameters])
    with torch.no_grad():
        for w, part in zip(parameters, parts, strict=True):
            w.copy_(part.view(w.shape))


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Switch off dropout and freeze BatchNorm's statistics, for the length of the block."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


def prunable(model: nn.Module) -> list[nn.Parameter]:
    """Return the matrices and filters, without the biases and normalisation gains."""
    return [w for w in model.parameters() if w.ndim > 1]


def prune(model: nn.Module, fraction: float, spare: tuple[type, ...] = ()) -> nn.Module:
    """Return a copy of the model with that fraction of its weights, the smallest, set to zero.

    Weights are ranked by magnitude across all layers. Modules of the types in `spare` are left out.
    """
    if not 0 <= fraction <= 1:
        raise UserError(f"the pruned fraction must be between 0 and 1, not {fraction}")
    pruned = copy.deepcopy(model)
    spared = {w for m in pruned.modules() if isinstance(m, spare) for w in m.parameters()}
    if parameters := [w for w in prunable(pruned) if w not in spared]:
        w = flatten(parameters)
        w[np.argsort(abs(w), kind="stable")[: round(fraction * len(w))]] = 0
        assign(parameters, w)
    return pruned


@dataclass
class Trace:
    """The record of a training run: how far the weights moved, and the work that it took."""

    start: list[np.ndarray]
    movement: list[list[float]] = field(default_factory=list)
    """Laziness: ‖w_t − w_0‖/‖w_0‖ for each layer after each epoch; NaN where w_0 = 0."""
    proposed: int = 0
    accepted: int = 0
    macs: int = 0

    def record(self, weights: Sequence[np.ndarray]) -> None:
        norms = [
            (float(np.linalg.norm(w - w0)), float(np.linalg.norm(w0)))
            for w, w0 in zip(weights, self.start, strict=True)
        ]
        self.movement.append([moved / size if size else np.nan for moved, size in norms])

    def count(self, accepted: bool) -> None:
        self.proposed += 1
        self.accepted += accepted

    @property
    def acceptance(self) -> float | None:
        return self.accepted / self.proposed if self.proposed else None
