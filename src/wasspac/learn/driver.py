"""The training loops that all algorithms share: epochs, row order, checkpoints and curves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix
from wasspac.files import Arrays
from wasspac.learn.interface import (
    Backend,
    BatchLearner,
    Learner,
    Objective,
    OnlineLearner,
    OnlineTrace,
)
from wasspac.learn.models import Weights, errors, margins


class Checkpoint(Protocol):
    """A store for one run's state, from which an interrupted run resumes."""

    def load(self) -> Arrays | None: ...

    def offer(self, snapshot: Callable[[], Arrays]) -> None:
        """Save `snapshot()` if it is time to."""


Watch = Callable[[int, Weights | float], None]
"""A callback that gets the weights after every epoch or, online, after every row.

While a method descends on an objective of its own, the callback gets that objective's value.
"""


@dataclass
class TrainingSet:
    """The sample S, with the backend, checkpoint and callback that train on it."""

    backend: Backend
    x: Matrix
    y: np.ndarray
    seed: int = 0
    """The seed for the order of the rows, if batches are shuffled."""
    checkpoint: Checkpoint | None = None
    watch: Watch | None = None
    row_weights: np.ndarray | None = None
    """A factor on each row's loss, or None if they are all 1."""

    @property
    def m(self) -> int:
        return len(self.y)

    @property
    def hyperparameters(self) -> Hyperparameters:
        return self.backend.hyperparameters

    @cached_property
    def rows(self) -> Any:
        return self.backend.load(self.x, self.y, self.row_weights)

    def resume(self, learner: Learner) -> Arrays:
        """Restore the learner from the checkpoint, if any, and return all the saved arrays."""
        saved = self.checkpoint and self.checkpoint.load()
        if saved:
            learner.restore(saved)
        return saved or {"done": np.array(0)}

    def reached(self, done: int, learner: Learner, **extras: np.ndarray) -> None:
        if self.checkpoint:
            self.checkpoint.offer(lambda: learner.snapshot() | extras | {"done": np.array(done)})
        if self.watch:
            self.watch(done, learner.weights())


def batches_of(hyperparameters: Hyperparameters, m: int, epochs: range, seed: int) -> np.ndarray:
    """Return these epochs' batches, one per row, padded with −1. No earlier epoch affects them."""
    size = min(hyperparameters.batch_size, m)
    order = np.full((len(epochs), hyperparameters.batches_in(m) * size), -1, np.int64)
    order[:, :m] = np.arange(m)
    if hyperparameters.shuffle_batches:
        for line, epoch in zip(order, epochs, strict=True):
            np.random.default_rng([seed, epoch]).shuffle(line[:m])
    return order.reshape(-1, size)


def minimise(S: TrainingSet, *objectives: Objective) -> list[Weights]:
    """Minimise one objective, or up to `stack_size` priors' objectives at once."""
    learner = S.backend.learner(*objectives)
    run_epochs(S, learner)
    return [learner.weights(member) for member in range(len(objectives))]


def run_epochs(S: TrainingSet, learner: BatchLearner) -> None:
    epochs, per_epoch = S.hyperparameters.epochs_on(S.m), S.hyperparameters.batches_in(S.m)
    done = int(S.resume(learner)["done"])
    stretch = 1 if S.watch else max(1, min(500 // per_epoch, 2_000_000 // S.m))
    while done < epochs:
        these = range(done, min(done + stretch, epochs))
        idle = learner.descend(S.rows, batches_of(S.hyperparameters, S.m, these, S.seed))
        # After a whole epoch with no gradient, no later step can move the weights.
        done = epochs if idle >= per_epoch else these.stop
        S.reached(done, learner)


def curves_of(trace: OnlineTrace, y: np.ndarray, ties: str = "argmax") -> Arrays:
    """Return an online learner's curves, which have an entry for each row.

    They are the errors `before` and `after` learning the row, and the `step` ‖w − w_prev‖₂. A
    classifier also has the `margin` under f_w after learning the row, and the `margin_before`. A
    regression has the `norm` of w after the row.
    """
    found = {
        "before": errors(trace.before, y, ties),
        "after": errors(trace.after, y, ties),
        "step": trace.step,
    }
    if trace.before.shape[1] == 1:
        return found | {"norm": np.sqrt(trace.square)}
    return found | {"margin": margins(trace.after, y), "margin_before": margins(trace.before, y)}


class Stream:
    """One pass over the first len(probes) rows of S, in order; row probes[i] is scored after row i.

    `curves` has those of `curves_of`, and the error on each row's `probe`.
    """

    def __init__(self, S: TrainingSet, probes: np.ndarray) -> None:
        self.S, self.probes = S, probes
        nothing = OnlineTrace.empty(0, S.backend.model.classes)
        kinds = self._measures(probes[:0], nothing).items()
        self.curves: Arrays = {name: np.zeros(len(probes), none.dtype) for name, none in kinds}

    def rows_for(self, learner: Learner) -> Iterator[np.ndarray]:
        """Yield the rows that the learner has yet to see, in chunks, checkpointing between them."""
        saved = self.S.resume(learner)
        self.curves = {name: saved.get(name, curve) for name, curve in self.curves.items()}
        n, stretch = len(self.probes), 1 if self.S.watch else 250
        for first in range(int(saved["done"]), n, stretch):
            yield np.arange(first, end := min(first + stretch, n))
            self.S.reached(end, learner, **self.curves)

    def learn(self, learner: OnlineLearner, rows: np.ndarray, steps: int) -> None:
        """Take `steps` steps on each of the rows in turn."""
        trace = learner.stream(self.S.rows, rows, self.probes[rows], steps)
        for name, values in self._measures(rows, trace).items():
            self.curves[name][rows] = values

    def _measures(self, rows: np.ndarray, trace: OnlineTrace) -> Arrays:
        y, ties = self.S.y, self.S.hyperparameters.ties
        probe = errors(trace.probe, y[self.probes[rows]], ties)
        return curves_of(trace, y[rows], ties) | {"probe": probe}
