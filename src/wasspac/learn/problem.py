"""`Problem`: what a method's `train` function is given, and what it may return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from wasspac.data.scaling import as_dense
from wasspac.errors import UserError
from wasspac.files import Arrays
from wasspac.learn.driver import Checkpoint, Stream, TrainingSet, minimise, run_epochs
from wasspac.learn.interface import Objective
from wasspac.learn.models import Weights, errors


@dataclass(frozen=True)
class Problem:
    """All that a method may learn from.

    Attributes:
        x, y: The m training rows, in the unit ball, and their classes, numbered from 0. A
            regression's labels are centred and scaled.
        blocks: Algorithm 1's blocks Sᵢ, as ranges of row numbers.
        priors: The priors wᵢ, each trained without its block. A model is a `Weights`: a flat
            vector `w`, and the logarithm `s` of its output scale.
        epsilon: The cell's ε.
        seed: The run's seed.
    """

    S: TrainingSet
    stream: Stream
    """The rows of S in order, with a test row to score after each of them."""
    blocks: Sequence[range]
    priors: Sequence[Weights]
    epsilon: float
    _loops: "count[int]" = field(default_factory=count)

    @cached_property
    def x(self) -> np.ndarray:
        return as_dense(self.S.x).copy()

    @cached_property
    def y(self) -> np.ndarray:
        return self.S.y.copy()

    @property
    def m(self) -> int:
        return self.S.m

    @property
    def seed(self) -> int:
        return self.S.seed

    def minimise(
        self,
        anchors: Sequence[np.ndarray] = (),
        coefficients: Sequence[float] = (),
        leave_out: range = range(0),
    ) -> Weights:
        """Minimise loss(the rows outside `leave_out`) + Σᵢ coefficients[i] · d(w, anchors[i])."""
        points = [np.asarray(anchor, np.float32) for anchor in anchors]
        shapes = {point.shape for point in points} - {(self._size,)}
        if shapes or len(points) != len(coefficients):
            raise UserError("give one coefficient for each anchor, and anchors shaped as w is")
        S = self._next_loop()
        S.watch = None if leave_out else S.watch  # a prior is not the model being watched
        return minimise(S, Objective(leave_out, points, list(coefficients)))[0]

    def descend(self, objective: Callable[..., Any], start: Any) -> Any:
        """Minimise `objective(theta, loss)` over a tensor theta, by the method's optimiser.

        `loss(w, s=0)` is the mean loss of the model with the flat weights w on the step's batch.
        torch's random numbers follow the run's seed. Returns the last theta.
        """
        from wasspac.learn.backends.own_objective import ObjectiveLearner, torch_backend_of

        S = self._next_loop()
        backend = torch_backend_of(S.backend)
        learner = ObjectiveLearner(backend, objective, start, self.seed)
        outer = S.watch
        watch = (lambda epoch, _: outer(epoch, learner.value)) if outer else None
        run_epochs(replace(S, backend=backend, watch=watch), learner)
        return learner.theta.detach()

    def risk(self, model: Any, rows: Any = slice(None)) -> float:
        """Return a model's error on the training rows, or on `rows` of them, such as a block."""
        outputs = self.S.backend.model.outputs(self.weights_of(model).w, self.S.x[rows])
        return float(errors(outputs, self.S.y[rows], self.S.hyperparameters.ties).mean())

    def weights_of(self, model: Any) -> Weights:
        """Convert a `Weights`, a flat vector, or a torch module with the model's layers."""
        w: Any = model.w if isinstance(model, Weights) else model
        s = model.s if isinstance(model, Weights) else 0.0
        if hasattr(w, "parameters"):
            from wasspac.learn.backends.autograd import flat_weights

            w = flat_weights(w)
        w, size = w.detach().cpu().numpy() if hasattr(w, "detach") else w, self._size
        if not (isinstance(w, np.ndarray) and w.shape == (size,)):
            raise UserError(
                f"train must return the model's {size:,} weights, as a flat vector, a Weights or "
                "a torch module. For other layers give `model`, and for anything else use `fit`"
            )
        return Weights(w.astype(np.float32), float(s))

    def outcome_of(self, returned: Any) -> tuple[Weights, Mapping[str, Any]]:
        """Split what `train` returned into the model and the figures."""
        has_figures = isinstance(returned, tuple) and isinstance(returned[-1], Mapping)
        model, figures = returned if has_figures else (returned, {})
        return self.weights_of(model), figures

    @cached_property
    def _size(self) -> int:
        return len(self.S.backend.model.start())

    def _next_loop(self) -> TrainingSet:
        checkpoint = self.S.checkpoint and _Loop(self.S.checkpoint, next(self._loops))
        return replace(self.S, checkpoint=checkpoint)


@dataclass
class _Loop:
    """One of a run's several loops, which share its checkpoint. Earlier loops are run again."""

    shared: Checkpoint
    number: int
    is_passed: bool = False

    def load(self) -> Arrays | None:
        saved = self.shared.load()
        reached = int(saved["loop"]) if saved else -1
        self.is_passed = reached > self.number
        return saved if reached == self.number else None

    def offer(self, snapshot: Callable[[], Arrays]) -> None:
        if not self.is_passed:
            self.shared.offer(lambda: snapshot() | {"loop": np.array(self.number)})
