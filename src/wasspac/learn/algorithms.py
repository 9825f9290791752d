"""The paper's algorithms, and the driver that owns epochs, row order, checkpoints and curves.

ERM, weight decay, priors and posteriors are `minimise` with different objectives. OGD and
Algorithm 2 are `follow` with different learners.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from wasspac.learn.backend import Backend, Learner, Objective
from wasspac.learn.models import Weights, errors, margins
from wasspac.learn.recipe import Recipe
from wasspac.storage import Arrays


def erm() -> Objective:
    """The loss alone."""
    return Objective()


def weight_decay(size: int, epsilon: float) -> Objective:
    """loss + ε‖w‖₂."""
    return Objective(anchors=[np.zeros(size, np.float32)], pulls=[epsilon])


def prior(block: range) -> Objective:
    """The loss on the rows outside the block. For K = 1 none is left: the prior is the start."""
    return Objective(leave_out=block)


def posterior(
    priors: Iterable[np.ndarray], blocks: Sequence[range], m: int, epsilon: float
) -> Objective:
    """loss + ε Σᵢ (|Sᵢ|/m) ‖w − wᵢ‖₂."""
    return Objective(anchors=priors, pulls=[epsilon * len(block) / m for block in blocks])


class Checkpoint(Protocol):
    """Where one run can be put down and picked up."""

    def load(self) -> Arrays | None: ...

    def offer(self, snapshot: Callable[[], Arrays]) -> None:
        """Save `snapshot()` if it is time to."""


@dataclass
class Sample:
    """Training rows, loaded for a backend."""

    backend: Backend
    x: np.ndarray
    y: np.ndarray
    rows: Any = field(init=False)

    def __post_init__(self) -> None:
        self.rows = self.backend.load(self.x, self.y)


def batches_of(recipe: Recipe, m: int, epochs: range, seed: int) -> np.ndarray:
    """The batches of these epochs, one a line, padded with −1. No earlier epoch affects them."""
    size = min(recipe.batch_size, m)
    order = np.full((len(epochs), recipe.batches_in(m) * size), -1, np.int64)
    order[:, :m] = np.arange(m)
    if recipe.shuffle_batches:
        for line, epoch in zip(order, epochs, strict=True):
            np.random.default_rng([seed, epoch]).shuffle(line[:m])
    return order.reshape(-1, size)


def minimise(
    sample: Sample,
    team: Sequence[Objective],
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    watch: Callable[[int, Weights], None] | None = None,
) -> list[Weights]:
    """Minimise one objective by COCOB, or as many priors' as the backend's `team_size`.

    `watch` is called with the weights after every epoch.
    """
    recipe, m = sample.backend.recipe, len(sample.y)
    epochs, per_epoch = recipe.epochs_on(m), recipe.batches_in(m)
    learner, done = sample.backend.learner(*team), 0
    if checkpoint and (saved := checkpoint.load()):
        learner.restore(saved)
        done = int(saved["done"])

    def snapshot() -> Arrays:
        return {**learner.snapshot(), "done": np.array(done)}

    stretch = 1 if watch else max(1, 500 // per_epoch)
    while done < epochs:
        these = range(done, min(done + stretch, epochs))
        idle = learner.descend(sample.rows, batches_of(recipe, m, these, seed))
        # After a whole epoch with no gradient, no later step can move the weights.
        done = epochs if idle >= per_epoch else these.stop
        if checkpoint:
            checkpoint.offer(snapshot)
        if watch:
            watch(done, learner.weights())
    return [learner.weights(member) for member in range(len(team))]


def algorithm_1(
    sample: Sample, K: int, epsilon: float, seed: int = 0
) -> tuple[Weights, list[Weights]]:
    """Learn K priors, each blind to one block, then the posterior. Returns it and the priors."""
    m = len(sample.y)
    blocks = sample.backend.recipe.blocks(m, K)
    priors, size = [], sample.backend.team_size
    for first in range(0, K, size):
        priors += minimise(sample, [prior(block) for block in blocks[first : first + size]], seed)
    objective = posterior([weights.w for weights in priors], blocks, m, epsilon)
    return minimise(sample, [objective], seed)[0], priors


def follow(
    sample: Sample,
    learner: Learner,
    steps: int,
    probes: np.ndarray,
    checkpoint: Checkpoint | None = None,
    watch: Callable[[int, Weights], None] | None = None,
) -> Arrays:
    """Learn the first len(probes) rows in order; after row i, score row probes[i] as well.

    Returns one entry a row: the errors `before` and `after` learning it, the error on its `probe`,
    its `margin` under f_w after learning it, and the `step` ‖w − w_prev‖₂ of a proximal learner.
    `watch` is called with the weights after every row.
    """
    n, ties = len(probes), sample.backend.recipe.ties
    curves: Arrays = {name: np.zeros(n, bool) for name in ("before", "after", "probe")}
    curves |= {name: np.zeros(n, np.float32) for name in ("margin", "step")}
    done = 0
    if checkpoint and (saved := checkpoint.load()):
        learner.restore(saved)
        curves, done = {name: saved[name] for name in curves}, int(saved["done"])

    def snapshot() -> Arrays:
        return {**learner.snapshot(), **curves, "done": np.array(done)}

    while done < n:
        order = np.arange(done, min(done + (1 if watch else 250), n))
        trace = learner.stream(sample.rows, order, probes[order], steps)
        curves["before"][order] = errors(trace.before, sample.y[order], ties)
        curves["after"][order] = errors(trace.after, sample.y[order], ties)
        curves["probe"][order] = errors(trace.probe, sample.y[probes[order]], ties)
        curves["margin"][order] = margins(trace.after, sample.y[order])
        curves["step"][order] = trace.step
        done += len(order)
        if checkpoint:
            checkpoint.offer(snapshot)
        if watch:
            watch(done, learner.weights())
    return curves
