"""Minimise a method's own objective, over parameters of its own, in the usual batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call

from wasspac.files import Arrays
from wasspac.learn.backends.autograd import Optimised, Rows, TorchBackend, module_at, weighted
from wasspac.learn.interface import Backend
from wasspac.learn.models import Model, Network, Weights


def torch_backend_of(backend: Backend) -> TorchBackend:
    if isinstance(backend, TorchBackend):
        return backend
    return TorchBackend(backend.model, backend.hyperparameters)


def forward_of(model: Model, device: str) -> Callable[[Tensor, Tensor], Tensor]:
    """Return f_w(x) as a function of the flat w and of x."""
    if isinstance(model, Network):

        def network(w: Any, x: Tensor) -> Tensor:
            layers: Any = model.layers(w)
            for depth, (matrix, bias) in enumerate(layers):
                x = torch.nn.functional.leaky_relu(x, model.hyperparameters.slope) if depth else x
                x = torch.nn.functional.linear(x, matrix, bias)
            return x

        return network
    module = module_at(model, model.start()).to(device)
    shapes = {name: p.shape for name, p in module.named_parameters() if p.requires_grad}

    def own(w: Tensor, x: Tensor) -> Tensor:
        parts = zip(shapes, w.split([shape.numel() for shape in shapes.values()]), strict=True)
        return functional_call(module, {name: part.view(shapes[name]) for name, part in parts}, x)

    return own


class ObjectiveLearner(Optimised):
    def __init__(
        self, backend: TorchBackend, objective: Callable[..., Tensor], start: Any, seed: int
    ) -> None:
        self.theta = torch.as_tensor(start).to(backend.device, torch.float32).detach().clone()
        super().__init__(backend, [self.theta.requires_grad_()])
        self.objective, self.f = objective, forward_of(backend.model, backend.device)
        self.seed, self.steps = seed, 0
        self.latest = torch.tensor(np.nan)

    @property
    def value(self) -> float:
        """The objective on the latest batch."""
        return float(self.latest.detach())

    def evaluate(self, loss: Callable[..., Tensor]) -> Tensor:
        self.latest = self.objective(self.theta, loss)
        return self.latest

    def loss(self, x: Tensor, y: Tensor, row_weights: Tensor, w: Tensor, s: Any = 0.0) -> Tensor:
        scale = self.backend.hyperparameters.eta * torch.exp(torch.as_tensor(s))
        return self.backend.loss(weighted(scale * self.f(w, x), row_weights), y)

    def descend(self, rows: Rows, batches: np.ndarray) -> int:
        torch.manual_seed(self.seed * 2**32 + self.steps)  # so a resumed run draws the same numbers
        with self.backend.precision():
            for batch in self.backend.batches(batches):
                loss = partial(self.loss, *(part[batch] for part in rows))
                self.step(partial(self.evaluate, loss))
        self.steps += len(batches)
        return 0

    def weights(self, member: int = 0) -> Weights:
        return Weights(self.theta.detach().cpu().numpy().ravel())

    def snapshot(self) -> Arrays:
        return super().snapshot() | {"steps": np.array(self.steps)}

    def restore(self, snapshot: Arrays) -> None:
        super().restore(snapshot)
        self.steps = int(snapshot["steps"])
