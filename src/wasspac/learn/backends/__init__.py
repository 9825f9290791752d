"""Choose a backend. Backends are slow to import, so only the chosen one is imported."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.errors import UserError
from wasspac.learn.interface import FUSED_AND_TORCH, SCIKIT_LEARN, Backend
from wasspac.learn.models import Model, Network
from wasspac.learn.outside import ScikitBackend


def open_backend(
    name: str,
    model: Model,
    hyperparameters: Hyperparameters,
    device: str = "cpu",
    loss: Callable[..., Any] | None = None,
    distance: Callable[..., Any] | None = None,
    optimiser: Callable[..., Any] | None = None,
) -> Backend:
    if model.classes == 1:  # a regression's output has the label's scale
        hyperparameters = replace(hyperparameters, output_scale=False)
    if name == "torch" or (name == "stacked" and optimiser):
        from wasspac.learn.backends.autograd import TorchBackend

        return TorchBackend(model, hyperparameters, device, loss, distance, optimiser)
    if name == "stacked":
        from wasspac.learn.backends.stacked import StackedBackend

        return StackedBackend(model, hyperparameters, device, loss, distance)
    if name == SCIKIT_LEARN:
        return ScikitBackend(model, hyperparameters)
    needs_torch = device != "cpu" or loss or optimiser or (distance and name != FUSED_AND_TORCH)
    if needs_torch or not isinstance(model, Network):
        raise UserError(
            "a GPU, or your own module, loss, distance or optimiser, needs backend=torch or stacked"
        )
    if distance:
        from wasspac.learn.backends.own_distance import OwnDistanceBackend

        return OwnDistanceBackend(model, hyperparameters, distance)
    from wasspac.learn.backends.fused.learner import FusedBackend

    return FusedBackend(model, hyperparameters)
