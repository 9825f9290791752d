"""Forward and backward passes of many models of one shape. Row i of `w` belongs to member i."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap

from wasspac.learn.models import Network


def _parts(w: Tensor, shapes: list[tuple[int, ...]]) -> list[Tensor]:
    """Split w into views, each shaped (members, *shape)."""
    parts = w.split([torch.Size(shape).numel() for shape in shapes], dim=1)
    return [part.view(len(w), *shape) for part, shape in zip(parts, shapes, strict=True)]


class NetworkStack:
    """A stack of built-in networks.

    The backward pass is explicit, so that each product lands in `g`, where autograd would copy it.
    """

    def __init__(self, network: Network, w: Tensor, g: Tensor) -> None:
        shapes: list[tuple[int, ...]] = []
        for fan_in, fan_out in pairwise(network.sizes):
            shapes += [(fan_out, fan_in), (1, fan_out)]
        self.slope, self.w, self.g = (
            network.hyperparameters.slope,
            _parts(w, shapes),
            _parts(g, shapes),
        )
        self.inputs: list[Tensor] = []

    def outputs(self, x: Tensor) -> Tensor:
        """Return outputs shaped (members, rows, classes)."""
        h, self.inputs = x.expand(len(self.w[0]), -1, -1), []
        for matrix, bias in zip(self.w[::2], self.w[1::2], strict=True):
            self.inputs.append(nn.functional.leaky_relu_(h, self.slope) if self.inputs else h)
            h = torch.bmm(self.inputs[-1], matrix.mT).add_(bias)
        return h

    def backward(self, slopes: Tensor) -> None:
        """Write the gradient for w into g, given the gradient for the latest outputs."""
        delta = slopes
        for depth, h in reversed(list(enumerate(self.inputs))):
            torch.bmm(delta.mT, h, out=self.g[2 * depth])
            torch.sum(delta, dim=1, keepdim=True, out=self.g[2 * depth + 1])
            if depth:
                delta = torch.bmm(delta, self.w[2 * depth])
                delta = torch.ops.aten.leaky_relu_backward(delta, h, self.slope, True)


class ModuleStack:
    """A stack of copies of a user's module, with the interface of `NetworkStack`."""

    def __init__(self, module: nn.Module, w: Tensor, g: Tensor) -> None:
        shapes = {name: p.shape for name, p in module.named_parameters() if p.requires_grad}
        leaves = (part.detach().requires_grad_() for part in _parts(w, list(shapes.values())))
        self.module, self.w, self.g = module, dict(zip(shapes, leaves, strict=True)), g

    def outputs(self, x: Tensor) -> Tensor:
        self.last: Tensor = vmap(lambda one: functional_call(self.module, one, x))(self.w)
        return self.last.detach()

    def backward(self, slopes: Tensor) -> None:
        found = torch.autograd.grad(self.last, [*self.w.values()], slopes, materialize_grads=True)
        self.g.copy_(torch.cat([part.reshape(len(part), -1) for part in found], dim=1))
