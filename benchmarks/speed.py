"""Time each kind of step: fused, eager torch, and the machine's limits, all in one run.

    python benchmarks/speed.py [KEY=VALUE ...]     # such as mirror=FOLDER or datasets=adult

Times are CPU time on one thread, the least of several repeats. Prints Markdown.
"""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import timing
import torch

from wasspac.config.hyperparameters import Hyperparameters, number_of_priors
from wasspac.config.settings import Settings, split_setting
from wasspac.data.dataset import Data
from wasspac.data.splits import blocks_of
from wasspac.errors import plain_errors
from wasspac.learn.backends import open_backend
from wasspac.learn.baselines import erm
from wasspac.learn.driver import TrainingSet, batches_of
from wasspac.learn.interface import Backend, BatchLearner, Objective, Proximal
from wasspac.learn.models import Network, margins
from wasspac.render.table import DASH, Table
from wasspac.runs import cost, provenance
from wasspac.runs.grid import Grid
from wasspac.runs.machine import Machine, measure
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import use_one_thread

HYPERPARAMETERS = Hyperparameters()
LATE = {"linear": 15_000, "nn": 3_000}
"""Steps taken before a late step is timed."""


def least(call: Callable[[], object], repeats: int = 3) -> float:
    call()
    return timing.seconds(call, repeats)


def show(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


class Bench:
    def __init__(self, data: Data, model: str, trainer: Trainer, machine: Machine) -> None:
        self.data, self.model, self.machine, self.m = data, model, machine, data.m
        x, y = (part[: self.m] for part in trainer.rows(data))
        self.network = Network.named(model, x.shape[1], data.shape.classes, HYPERPARAMETERS)
        self.fused, self.eager = (
            TrainingSet(open_backend(name, self.network, HYPERPARAMETERS), x, y)
            for name in ("fused", "torch")
        )
        self.batches = batches_of(
            HYPERPARAMETERS, self.m, range(HYPERPARAMETERS.epochs_on(self.m)), 0
        )
        self.count = 700 if model == "linear" else 12

    def step(self, sample: TrainingSet, learner: BatchLearner, count: int, first: int = 0) -> float:
        # The least of many short timings is the fairest on a shared machine.
        batches = self.batches[first : first + count]
        return least(partial(learner.descend, sample.rows, batches), 9) / count

    def line(self, step: str, fused: float, eager: float, limit: str, **shape: float) -> list[str]:
        rows, anchors = int(shape.get("rows", 100)), int(shape.get("anchors", 0))
        density, active = self.data.shape.density, shape.get("active", cost.ACTIVE)
        stack = int(shape.get("stack", 1))
        modelled = cost.step_seconds(
            self.network, rows, anchors, density, active, stack, self.machine
        )
        modelled *= shape.get("steps", 1)
        figures = [
            show(fused),
            show(eager),
            f"{eager / fused:.1f}×",
            limit,
            f"{modelled / fused:.2f}",
        ]
        return [self.data.name, step, *figures]

    def priors(self) -> list[list[str]]:
        size = self.fused.backend.stack_size
        blocks = blocks_of(self.m, int(self.m**0.5), full=False)
        stack = [Objective(leave_out=block) for block in blocks[-size:]]
        eager = self.step(self.eager, self.eager.backend.learner(stack[0]), self.count // 5)
        products = (
            cost.macs_per_row(self.network) * 2 * HYPERPARAMETERS.batch_size / self.machine.flops
        )
        learner, lines = self.fused.backend.learner(*stack), []
        for name, skip in (("prior, early", 0), ("prior, late", LATE[self.model])):
            learner.descend(self.fused.rows, self.batches[: max(skip, 1)])
            fused = self.step(self.fused, learner, self.count, skip) / size
            w, s = learner.weights()
            x, y = self.fused.x[:3000], self.fused.y[:3000]
            active = float(np.mean(np.exp(s) * margins(self.network.outputs(w, x), y) < 1))
            name, limit = f"{name} ({active:.0%} active)", f"{fused / products:.2f} × SGEMM"
            lines.append(self.line(name, fused, eager, limit, active=active, stack=size))
        return lines

    def posteriors(self) -> list[list[str]]:
        anchor, lines = self.network.start() + np.float32(1e-3), []
        plain = self.step(self.fused, self.fused.backend.learner(Objective()), self.count)
        for alpha in (0.2, 1.0):
            K = number_of_priors(alpha, self.m)
            objective = Objective(anchors=[anchor] * K, coefficients=[1e-4 / K] * K)
            fused = self.step(self.fused, self.fused.backend.learner(objective), self.count // 3)
            eager = self.step(
                self.eager, self.eager.backend.learner(objective), max(1, self.count // 100)
            )
            reads = (fused - plain) / K / (anchor.nbytes / self.machine.memory_bytes)
            limit = f"{reads:.2f} reads a prior" if self.model == "nn" else DASH
            lines.append(self.line(f"posterior, K = {K}", fused, eager, limit, anchors=K, active=1))
        return lines

    def online(self) -> list[list[str]]:
        times = []
        for sample, count in (
            (self.fused, self.count // 2),
            (self.eager, max(2, self.count // 70)),
        ):
            learner, order = sample.backend.online_learner(Proximal(100)), np.arange(count)
            times.append(least(partial(learner.stream, sample.rows, order, order, 10)) / count)
        passes = times[0] / 10 / (7 * 4 * self.network.size / self.machine.cache_bytes)
        limit = f"{passes:.2f} reads of the state" if self.model == "nn" else DASH
        return [self.line("online row", times[0], times[1], limit, rows=1, anchors=1, steps=10)]


def _epoch(backend: Backend, x: np.ndarray, y: np.ndarray) -> None:
    erm(TrainingSet(backend, x, y))


def growth(model: str) -> list[str]:
    """Measure how an ERM epoch's time and memory grow with ten times as many synthetic rows."""
    found, hyperparameters = [], Hyperparameters(epochs=1, width=64)
    for n in (100_000, 1_000_000):
        random = np.random.default_rng(0)
        x, y = random.random((n, 50), np.float32) / 8, random.integers(5, size=n)
        backend = open_backend(
            "fused", Network.named(model, 50, 5, hyperparameters), hyperparameters
        )

        epoch = partial(_epoch, backend, x, y)
        seconds = least(epoch, 1)
        tracemalloc.start()
        epoch()
        found.append((seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    return [model, *(f"{large / small:.1f}×" for small, large in zip(*found, strict=True))]


def main() -> None:
    use_one_thread()
    torch.set_num_threads(1)
    defaults = {"preset": "paper", "datasets": "pendigits,adult,mnist,fashionmnist"}
    settings = Settings.from_config(defaults | dict(map(split_setting, sys.argv[1:])))
    machine = measure()
    print(
        f"{provenance.processor()}, one thread: SGEMM {machine.flops / 1e9:.0f} GFLOP/s, "
        f"last-level cache {machine.cache_bytes / 1e9:.0f} GB/s, "
        f"memory {machine.memory_bytes / 1e9:.0f} GB/s.\n"
    )
    for model in settings.models:
        rows = []
        for data in Grid(settings).datasets:
            bench = Bench(data, model, Trainer(settings), machine)
            rows += bench.priors() + bench.posteriors() + bench.online()
        columns = [
            "Dataset",
            "Step",
            "Fused",
            "Eager torch",
            "Gain",
            "Against the limit",
            "Model / fused",
        ]
        print(
            Table(f"Steps of the {model} model", columns, rows, text_columns=2).markdown(),
            flush=True,
        )
    rows = [growth(model) for model in settings.models]
    print(Table("At ten times the rows", ["Model", "Time", "Peak memory"], rows).markdown())


if __name__ == "__main__":
    with plain_errors():
        main()
