"""Choose a backend. Backends are slow to import, so only the chosen one is imported."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.errors import UserError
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
) -> Backend:
    if model.classes == 1:  # a regression's output has the label's scale
        hyperparameters = replace(hyperparameters, output_scale=False)
    if name == "torch":
        from wasspac.learn.backends.autograd import TorchBackend

        return TorchBackend(model, hyperparameters, device, loss, distance)
    if name == "stacked":
        from wasspac.learn.backends.stacked import StackedBackend

        return StackedBackend(model, hyperparameters, device, loss, distance)
    if name == SCIKIT_LEARN:
        return ScikitBackend(model, hyperparameters)
    if not isinstance(model, Network) or device != "cpu" or loss or distance:
        raise UserError(
            "a GPU, or your own module, loss or distance, needs backend=torch or stacked"
        )
    from wasspac.learn.backends.fused.learner import FusedBackend

    return FusedBackend(model, hyperparameters)
