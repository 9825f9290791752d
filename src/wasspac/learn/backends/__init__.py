"""Open the backend that `choose_backend` names. Each is slow to import, so only that one is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn.interface import SCIKIT_LEARN, Backend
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
    if name == "torch":
        from wasspac.learn.backends.autograd import TorchBackend

        return TorchBackend(model, hyperparameters, device, loss, distance, optimiser)
    if name == "stacked":
        from wasspac.learn.backends.stacked import StackedBackend

        return StackedBackend(model, hyperparameters, device, loss, distance)
    if name == SCIKIT_LEARN:
        return ScikitBackend(model, hyperparameters)
    assert isinstance(model, Network)
    if distance:
        from wasspac.learn.backends.own_distance import OwnDistanceBackend

        return OwnDistanceBackend(model, hyperparameters, distance)
    from wasspac.learn.backends.fused.learner import FusedBackend

    return FusedBackend(model, hyperparameters)
