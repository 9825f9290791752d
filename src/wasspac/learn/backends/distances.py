"""The gradient of Σᵢ cᵢ · distance(w, wᵢ), for all the anchors wᵢ and a stack of w at once."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.func import vmap


class Anchors:
    """For the distance ‖w − wᵢ‖₂, by products with the matrix of anchors.

    ‖w − wᵢ‖² = ‖w‖² − 2 w·wᵢ + ‖wᵢ‖² cancels where the distance is small beside the norms. So all
    is measured from the anchors' mean, and the nearest anchor is taken by subtraction.
    """

    def __init__(self, points: Tensor, coefficients: Tensor) -> None:
        """Shaped (K, size) and (members, K). `points` is overwritten."""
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
    """For a user's distance."""

    def __init__(
        self, points: Tensor, coefficients: Tensor, distance: Callable[..., Tensor]
    ) -> None:
        self.points, self.coefficients = points, coefficients
        self.distances: Callable[[Tensor, Tensor], Tensor] = vmap(distance, in_dims=(None, 0))
        try:
            self.distances(points[0], points[:1])
        except RuntimeError:  # it branches on its values, say
            self.distances = lambda w, points: torch.stack([distance(w, p) for p in points])

    def gradient(self, w: Tensor) -> Tensor:
        w = w.detach().clone().requires_grad_()
        distances = torch.stack([self.distances(member, self.points) for member in w])
        return torch.autograd.grad((self.coefficients * distances).sum(), w)[0]
