"""The interface between the algorithms and the backends, which take steps on given rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix
from wasspac.files import Arrays
from wasspac.learn.models import Model, Weights

STACK_SIZE = 32
"""The number of priors that the `stacked` backend trains at once."""
SCIKIT_LEARN = "scikit-learn"
"""The name of the backend that runs scikit-learn's baselines."""


@dataclass(frozen=True)
class Objective:
    """The objective loss(the rows outside `leave_out`) + Σᵢ coefficients[i] · ‖w − anchors[i]‖₂.

    `anchors` is read once, so that priors can come from disk one at a time.
    """

    leave_out: range = range(0)
    anchors: Iterable[np.ndarray] = ()
    coefficients: Sequence[float] = ()


@dataclass(frozen=True)
class Proximal:
    """The term D + B(D − r) of Algorithm 2: D = ‖w − w_prev‖₂, and B is the log barrier."""

    barrier_t: float
    with_distance: bool = True
    """Whether the term includes D. If not, the term is the barrier alone."""
    radius: float = 1.0

    @classmethod
    def of(cls, hyperparameters: Hyperparameters) -> "Proximal":
        return cls(
            hyperparameters.barrier_t, hyperparameters.online_distance, hyperparameters.radius
        )


class OnlineTrace(NamedTuple):
    """The outputs and step lengths of an online learner, with one entry for each row."""

    before: np.ndarray
    """f_w on the row, before learning it."""
    after: np.ndarray
    """f_w on the row, after learning it."""
    probe: np.ndarray
    """f_w on the row's probe, after learning the row."""
    step: np.ndarray
    """‖w − w_prev‖₂; zero for a learner with no proximal term."""
    square: np.ndarray
    """‖w‖², after learning the row. Only a regression needs it."""

    @classmethod
    def empty(cls, rows: int, outputs: int) -> "OnlineTrace":
        return cls(*np.zeros((3, rows, outputs), np.float32), *np.zeros((2, rows), np.float32))

    @classmethod
    def joined(cls, traces: Sequence["OnlineTrace"]) -> "OnlineTrace":
        if len(traces) == 1:
            return traces[0]
        return cls(*map(np.concatenate, zip(*traces, strict=True)))


class Learner(Protocol):
    """Weights and their optimiser's state."""

    def weights(self, member: int = 0) -> Weights: ...

    def snapshot(self) -> Arrays: ...

    def restore(self, snapshot: Arrays) -> None: ...


class BatchLearner(Learner, Protocol):
    def descend(self, rows: Any, batches: np.ndarray) -> int:
        """Take a step on each row of `batches`, which lists row numbers and is padded with −1.

        Returns how many steps at the end are known to have had no gradient.
        """


class OnlineLearner(Learner, Protocol):
    def stream(self, rows: Any, order: np.ndarray, probes: np.ndarray, steps: int) -> OnlineTrace:
        """Take `steps` steps on each row of `order`, then score the matching row of `probes`."""


class Backend(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def hyperparameters(self) -> Hyperparameters: ...

    @property
    def stack_size(self) -> int:
        """The number of priors that one learner can train at once."""

    def load(self, x: Matrix, y: np.ndarray, row_weights: np.ndarray | None = None) -> Any:
        """Return the rows in the form that this backend's learners take.

        A row's weight is a factor on its loss. By default every weight is 1.
        """

    def learner(self, *stack: Objective) -> BatchLearner:
        """Return a new batch learner, for one objective or for a stack that has no anchors."""

    def online_learner(self, proximal: Proximal | None) -> OnlineLearner:
        """Return a new online learner, which minimises each row's loss plus the proximal term."""
