"""What the algorithms ask of a backend: to advance a state over the rows that it is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from wasspac.errors import UserError
from wasspac.learn.models import Model, Network, Weights
from wasspac.learn.recipe import Recipe
from wasspac.storage import Arrays


@dataclass(frozen=True)
class Objective:
    """loss(the rows outside `leave_out`) + Σᵢ pulls[i] · ‖w − anchors[i]‖₂.

    `anchors` is read once, so that priors can come from disk one at a time.
    """

    leave_out: range = range(0)
    anchors: Iterable[np.ndarray] = ()
    pulls: Sequence[float] = ()


class Trace(NamedTuple):
    """What an online learner saw, one entry a row."""

    before: np.ndarray
    """f_w on the row, before learning it."""
    after: np.ndarray
    """f_w on the row, after learning it."""
    probe: np.ndarray
    """f_w on the row's probe, after learning the row."""
    step: np.ndarray
    """‖w − w_prev‖₂; zero for a learner that is not proximal."""


class Learner(Protocol):
    """Weights and their COCOB state."""

    def descend(self, rows: Any, batches: np.ndarray) -> int:
        """Take a step on each line of `batches`, row numbers padded with −1.

        Returns how many steps at the end are known to have had no gradient.
        """

    def stream(self, rows: Any, order: np.ndarray, probes: np.ndarray, steps: int) -> Trace:
        """Take `steps` steps on each row of `order`, then score the matching row of `probes`."""

    def weights(self, member: int = 0) -> Weights: ...

    def snapshot(self) -> Arrays: ...

    def restore(self, snapshot: Arrays) -> None: ...


class Backend(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def recipe(self) -> Recipe: ...

    @property
    def team_size(self) -> int:
        """How many priors one learner can train at once. A team changes no member's bits."""

    def load(self, x: np.ndarray, y: np.ndarray) -> Any:
        """The rows, in the form that this backend's learners take."""

    def learner(self, *team: Objective) -> Learner:
        """A batch learner at the start: for one objective, or for a team that has no anchors."""

    def online_learner(self, proximal: bool) -> Learner:
        """An online learner at the start. A proximal one is held near its previous weights."""


def open_backend(
    name: str,
    model: Model,
    recipe: Recipe,
    device: str = "cpu",
    loss: Callable[..., Any] | None = None,
    distance: Callable[..., Any] | None = None,
) -> Backend:
    if name == "torch":
        from wasspac.learn.autograd import TorchBackend

        return TorchBackend(model, recipe, device, loss, distance)
    if not isinstance(model, Network) or device != "cpu" or loss or distance:
        raise UserError("a GPU, or your own module, loss or distance, needs backend=torch")
    from wasspac.learn.fused.learner import FusedBackend

    return FusedBackend(model, recipe)
