"""The gradient of Σᵢ cᵢ · distance(w, wᵢ), for all the anchors wᵢ and a stack of w at once."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.func import vmap


class Anchors:
    """Anchors under the distance ‖w − wᵢ‖₂, which is computed by matrix products.

    ‖w − wᵢ‖² = ‖w‖² − 2 w·wᵢ + ‖wᵢ‖² loses digits where the distance is small beside the norms. So
    all points are measured from the anchors' mean, and the distance to the nearest anchor is
    computed by direct subtraction.
    """

    def __init__(self, points: Tensor, coefficients: Tensor) -> None:
        """`points` has shape (K, size) and is overwritten. `coefficients` is (members, K)."""
        self.coefficients, self.centre = coefficients, points.mean(dim=0)
        self.points = points.sub_(self.centre)
        self.squares = torch.stack([point.square().sum() for point in points])

    def gradient(self, w: Tensor) -> Tensor:
        v = w - self.centre
        squares = v.square().sum(dim=1, keepdim=True) - 2 * v @ self.points.T + self.squares
        nearest = squares.argmin(dim=1, keepdim=True)
        apart = v - self.points[nearest[:, 0]]
        least = apart.square().sum(dim=1, keepdim=True)
        distances = torch.maximum(squares, least).scatter(1, nearest, least).sqrt()
        factors = torch.where(distances > 0, self.coefficients / distances, 0)
        others = factors.scatter(1, nearest, 0)
        rest = others.sum(dim=1, keepdim=True) * v - others @ self.points
        return factors.gather(1, nearest) * apart + rest


class MeasuredAnchors:
    """Anchors under a user's distance, which autograd differentiates."""

    def __init__(
        self, points: Tensor, coefficients: Tensor, distance: Callable[..., Tensor]
    ) -> None:
        self.points, self.coefficients = points, coefficients
        self.distances: Callable[[Tensor, Tensor], Tensor] = vmap(distance, in_dims=(None, 0))
        try:
            self.distances(points[0], points[:1])
        except RuntimeError:  # for example, the distance branches on its values
            self.distances = lambda w, points: torch.stack([distance(w, p) for p in points])

    def gradient(self, w: Tensor) -> Tensor:
        w = w.detach().clone().requires_grad_()
        distances = torch.stack([self.distances(member, self.points) for member in w])
        return torch.autograd.grad((self.coefficients * distances).sum(), w)[0]

    def traced(self) -> Callable[[Tensor], Tensor]:
        """Return `gradient` for a single w, as a straight list of torch's operations.

        That spares each step the cost of autograd and of `vmap`, which is most of a small model's.
        """
        from torch.fx.experimental.proxy_tensor import make_fx

        def gradient(w: Tensor) -> Tensor:
            return self.gradient(w[None])[0]

        try:
            graph = make_fx(gradient)(self.points[0].clone())
        except RuntimeError:  # the distance branches on its values, or reads them
            return gradient
        for node in graph.graph.nodes:
            if node.target is torch.ops.aten.detach.default:
                node.replace_all_uses_with(node.args[0])
        graph.graph.eliminate_dead_code()
        graph.recompile()
        return graph.forward
