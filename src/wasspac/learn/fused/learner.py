"""The fused kernels behind the interface of `wasspac.learn.backend`."""

import numpy as np

from wasspac.errors import UserError
from wasspac.learn.backend import Objective, Trace
from wasspac.learn.fused import steps as kernels
from wasspac.learn.fused.layout import (
    CHUNK,
    STRIP,
    Constants,
    Layout,
    Pull,
    Rows,
    State,
    aligned,
    new_coin,
)
from wasspac.learn.fused.simd import LANES
from wasspac.learn.models import Network, Weights, distance
from wasspac.learn.recipe import Recipe
from wasspac.storage import Arrays


class FusedBackend:
    def __init__(self, model: Network, recipe: Recipe) -> None:
        self.model, self.recipe = model, recipe
        self.layout, self.start = Layout(model), model.start()
        self.work = self.layout.work(2)
        self.constants = Constants(
            np.float32(recipe.cocob_alpha),
            np.float32(recipe.eta),
            np.float32(model.recipe.slope),
            recipe.output_scale,
            recipe.barrier_t,
            recipe.online_distance,
        )

    def load(self, x: np.ndarray, y: np.ndarray) -> Rows:
        d, classes = self.model.sizes[0], self.model.sizes[-1]
        if x.shape != (len(y), d) or y.min() < 0 or y.max() >= classes:  # kernels check nothing
            raise UserError(f"give rows of {d} numbers, each with a label from 0 to {classes - 1}")
        return self.layout.rows(x, y)

    def learner(self, objective: Objective) -> "FusedLearner":
        return FusedLearner(self, objective)

    def online_learner(self, proximal: bool) -> "FusedLearner":
        return self.learner(Objective(anchors=[self.start], pulls=[0]) if proximal else Objective())


class FusedLearner:
    def __init__(self, backend: FusedBackend, objective: Objective) -> None:
        self.backend = backend
        self.leave_out = (objective.leave_out.start, objective.leave_out.stop)
        layout, K = backend.layout, len(objective.pulls)
        w, s = layout.pack(backend.start), aligned(LANES)
        self.state = State(w, new_coin(w), s, new_coin(s), np.zeros(K))
        anchors = aligned(layout.size // CHUNK, K, CHUNK)
        for k, anchor in zip(range(K), objective.anchors, strict=True):
            anchors[:, k] = layout.pack(anchor).reshape(-1, CHUNK)
            self.state.squares[k] = distance(backend.start, anchor) ** 2
        pulls = np.array(objective.pulls, np.float32)
        self.pull = Pull(anchors, pulls, aligned(K), aligned(K), aligned(K, LANES))

    def descend(self, rows: Rows, batches: np.ndarray) -> int:
        backend = self.backend
        if len(backend.work.batch) < batches.shape[1] + STRIP:
            backend.work = backend.layout.work(batches.shape[1])
        return kernels.descend(
            backend.work, rows, self.state, self.pull, backend.constants, batches, self.leave_out
        )

    def stream(self, rows: Rows, order: np.ndarray, probes: np.ndarray, steps: int) -> Trace:
        backend, n = self.backend, len(order)
        outputs = np.empty((3, n, backend.model.sizes[-1]), np.float32)
        trace = Trace(outputs[0], outputs[1], outputs[2], np.empty(n, np.float32))
        kernels.stream(
            backend.work,
            rows,
            self.state,
            self.pull,
            backend.constants,
            order,
            probes,
            steps,
            trace,
        )
        return trace

    def weights(self) -> Weights:
        return Weights(self.state.w[self.backend.layout.place], float(self.state.s[0]))

    def snapshot(self) -> Arrays:
        return {name: array.copy() for name, array in self.state._asdict().items()}

    def restore(self, snapshot: Arrays) -> None:
        for name, array in self.state._asdict().items():
            array[:] = snapshot[name]
