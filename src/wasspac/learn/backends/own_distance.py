"""A user's distance on the fused kernels: torch gives its gradient, and they do all the rest."""

from collections.abc import Callable

import numpy as np
import torch

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn.backends.distances import MeasuredAnchors
from wasspac.learn.backends.fused.layout import Inputs, aligned
from wasspac.learn.backends.fused.learner import FusedBackend, FusedLearner
from wasspac.learn.interface import Objective
from wasspac.learn.models import Network


class OwnDistanceBackend(FusedBackend):
    """A backend for batch learning only."""

    def __init__(
        self,
        model: Network,
        hyperparameters: Hyperparameters,
        distance: Callable[..., torch.Tensor],
    ) -> None:
        super().__init__(model, hyperparameters)
        self.distance = distance

    def learner(self, *stack: Objective) -> FusedLearner:
        if not stack[0].coefficients:
            return super().learner(*stack)
        return OwnDistanceLearner(self, *stack)


class OwnDistanceLearner(FusedLearner):
    def __init__(self, backend: OwnDistanceBackend, objective: Objective) -> None:
        # The kernels visit every weight if there is an anchor, so they get one that has no pull.
        super().__init__(backend, [Objective(objective.leave_out, [backend.start], [0])])
        self.reg = self.reg._replace(given=aligned(self.layout.size))
        points = torch.stack([torch.tensor(anchor) for anchor in objective.anchors])
        coefficients = torch.tensor([objective.coefficients], dtype=torch.float32)
        self.gradient = MeasuredAnchors(points, coefficients, backend.distance).traced()

    def descend(self, rows: Inputs, batches: np.ndarray) -> int:
        places = self.layout.places[0]
        for step in range(len(batches)):
            w = torch.from_numpy(self.state.w[places])
            self.reg.given[places] = self.gradient(w).numpy()
            super().descend(rows, batches[step : step + 1])
        return 0
