"""The fused kernels behind the interface of `wasspac.learn.interface`."""

from collections.abc import Sequence

import numpy as np

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix
from wasspac.errors import UserError
from wasspac.files import Arrays
from wasspac.learn.backends.fused import kernel_steps as kernels
from wasspac.learn.backends.fused.layout import (
    CHUNK,
    STRIP,
    Constants,
    Inputs,
    Layout,
    Regulariser,
    Stack,
    State,
    aligned,
    new_coin,
)
from wasspac.learn.backends.fused.simd import LANES
from wasspac.learn.interface import Objective, OnlineTrace, Proximal
from wasspac.learn.models import Network, Weights, distance


class FusedBackend:
    def __init__(self, model: Network, hyperparameters: Hyperparameters) -> None:
        self.model, self.hyperparameters = model, hyperparameters
        self.start, self.stack_size = model.start(), model.stack_size
        self.constants = Constants(
            np.float32(hyperparameters.cocob_alpha),
            np.float32(hyperparameters.eta),
            np.float32(model.hyperparameters.slope),
            hyperparameters.output_scale,
        )

    def load(self, x: Matrix, y: np.ndarray, row_weights: np.ndarray | None = None) -> Inputs:
        d, classes = self.model.sizes[0], self.model.sizes[-1]
        labels = y.tolist()
        strays = classes > 1 and (min(labels) < 0 or max(labels) >= classes)
        if x.shape != (len(y), d) or strays:  # kernels check nothing
            raise UserError(f"give rows of {d} numbers, each with a label from 0 to {classes - 1}")
        return Inputs(x, y, row_weights)

    def outputs(self, w: np.ndarray, x: Matrix) -> np.ndarray:
        """Return f_w(x) from the kernels, since BLAS rounds differently on each processor."""
        layout, found = Layout(self.model), np.empty((x.shape[0], self.model.classes), np.float32)
        packed, work = layout.pack(w), layout.work(100)
        for first in range(0, len(found), 4096):  # spares a second copy of x
            part = found[first : first + 4096]
            rows = Inputs(x[first : first + 4096], np.zeros(len(part))).for_layout(layout)
            kernels.score(work, rows, packed, self.constants, part)
        return found

    def learner(self, *stack: Objective) -> "FusedLearner":
        return FusedLearner(self, stack)

    def online_learner(self, proximal: Proximal | None) -> "FusedLearner":
        if proximal is None:
            return self.learner(Objective())
        learner = self.learner(Objective(anchors=[self.start], coefficients=[0]))
        learner.constants = self.constants._replace(
            barrier_t=float(proximal.barrier_t),
            online_distance=proximal.with_distance,
            radius=float(proximal.radius),
        )
        return learner


class FusedLearner:
    def __init__(self, backend: FusedBackend, stack: Sequence[Objective]) -> None:
        members, K = len(stack), len(stack[0].coefficients)
        assert members == 1 or (
            members <= backend.stack_size and not any(o.coefficients for o in stack)
        )
        self.layout = layout = Layout(backend.model, members)
        self.constants, self.work = backend.constants, layout.work(2)
        w, s = layout.pack(backend.start), aligned(LANES)
        self.state = State(w, new_coin(w), s, new_coin(s), np.zeros(K))
        anchors = aligned(layout.size // CHUNK, K, CHUNK)
        for k, anchor in zip(range(K), stack[0].anchors, strict=True):
            anchors[:, k] = layout.pack(anchor).reshape(-1, CHUNK)
            self.state.squares[k] = np.square(distance(backend.start, anchor))
        coefficients = np.array(stack[0].coefficients, np.float32)
        self.reg = Regulariser(
            anchors, coefficients, aligned(K), aligned(K), aligned(K, LANES), aligned(0)
        )
        blocks = np.array([(o.leave_out.start, o.leave_out.stop) for o in stack], np.int64)
        self.stack = Stack(
            blocks, aligned(members), aligned(members), aligned(members, LANES), aligned(LANES)
        )

    def _arguments(self, rows: Inputs) -> tuple[object, ...]:
        form = rows.for_layout(self.layout)
        return self.work, form, self.state, self.reg, self.stack, self.constants

    def descend(self, rows: Inputs, batches: np.ndarray) -> int:
        if len(self.work.batch) < batches.shape[1] + STRIP:
            self.work = self.layout.work(batches.shape[1])
        return kernels.descend(*self._arguments(rows), batches)

    def stream(
        self, rows: Inputs, order: np.ndarray, probes: np.ndarray, steps: int
    ) -> OnlineTrace:
        trace = OnlineTrace.empty(len(order), self.layout.classes)
        kernels.stream(*self._arguments(rows), order, probes, steps, trace)
        return trace

    def weights(self, member: int = 0) -> Weights:
        return Weights(self.state.w[self.layout.places[member]], float(self.state.s[member]))

    def snapshot(self) -> Arrays:
        return {name: array.copy() for name, array in zip(State._fields, self.state, strict=True)}

    def restore(self, snapshot: Arrays) -> None:
        for name, array in self.state._asdict().items():
            array[:] = snapshot[name]
