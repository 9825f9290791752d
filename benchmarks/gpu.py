"""Check the stacked backend against the CPU, time it, and train cells, all without Snakemake.

    python benchmarks/gpu.py                 # the check and the table, with no download
    python benchmarks/gpu.py device=cpu      # the same code, small
    python benchmarks/gpu.py datasets=mnist models=nn methods=batch alphas=0.4,1 mirror=FOLDER

With `datasets=`, the check is followed by training those cells of the paper into
`<results>/cells/`, which `wasspac merge` takes. Times are wall time, the least of three repeats.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.settings import Settings, split_setting
from wasspac.data.splits import blocks_of
from wasspac.errors import UserError, plain_errors
from wasspac.learn.backends import open_backend
from wasspac.learn.interface import STACK_SIZE, Objective, Proximal
from wasspac.learn.models import Network
from wasspac.render.table import Table
from wasspac.runs import cost, provenance
from wasspac.runs.cells import Cell
from wasspac.runs.grid import Grid
from wasspac.runs.records import write_cell
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer
from wasspac.workflow.progress import duration
from wasspac.workflow.script import use_one_thread

SHORT: dict[str, Any] = {
    "datasets": "tictactoe",
    "alphas": 0.2,
    "epsilons": "1/sqrt(m)",
    "epochs": 5,
    "online_rows": 5,
    "preset": "paper",
}
SMALL = {"width": 16, "datasets": "pendigits"}
TOLERANCE = 1e-3
ROWS = 3200
STREAMS = 8
"""The number of CUDA streams, which equals CUDA's default number of hardware queues."""


def check(device: str) -> str:
    """Compare the stacked and fused backends on short runs of every method and both models."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for engine in ({"backend": "fused"}, {"backend": "stacked", "device": device}):
            grid = Grid(Settings.from_config(SHORT | engine | {"results": folder}))
            stored = (Trainer(grid.settings).train(cell.runs())[0] for cell in grid.cells)
            found.append([[s.record()[name] for name in ("moved", "loss")] for s in stored])
    worst = float(np.abs(np.divide(found[1], found[0]) - 1).max())
    if not worst < TOLERANCE:
        raise UserError(f"short runs on {device} differ from the CPU's by {worst:.1e}: {found}")
    return f"{len(found[0])} short runs agree with the fused backend to {worst:.0e}, relative."


def least(call: Callable[[], object], device: str) -> float:
    """Return the least time of three calls, after a first call that compiles and records."""
    times = []
    for _ in range(4):
        began = time.perf_counter()
        call()
        if device != "cpu":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - began)
    return min(times[1:])


@cache
def step_seconds(
    name: str,
    device: str,
    network: Network,
    members: int = 1,
    anchors: int = 0,
    online: bool = False,
    loss: Callable[..., Any] | None = None,
) -> float:
    """Time one step of all the members of a stack, on random rows."""
    random, hyperparameters = np.random.default_rng(0), network.hyperparameters
    x = random.random((ROWS, network.sizes[0]), np.float32) / network.sizes[0] ** 0.5
    backend = open_backend(name, network, hyperparameters, device, loss)
    rows = backend.load(x, random.integers(network.classes, size=ROWS))
    if online:
        order, steps = np.arange(8), hyperparameters.inner_steps if anchors else 1
        learner = backend.online_learner(Proximal(hyperparameters.barrier_t) if anchors else None)
        return least(partial(learner.stream, rows, order, order, steps), device) / 8 / steps
    points = [network.start() + np.float32(1e-3)] * anchors
    blocks = blocks_of(ROWS, ROWS // 25)[:members]
    stack = [Objective(block, points, [1e-4] * anchors) for block in blocks]
    batches = np.arange(ROWS).reshape(-1, 100)
    descend = partial(backend.learner(*stack).descend, rows, batches)
    return least(descend, device) / len(batches)


def projected(run: Run, device: str, most: int) -> float:
    """Project a run's time. A step is taken as linear in the stack size, and in K up to `most`."""
    step = partial(step_seconds, "stacked", device, run.network())
    steps = run.definition.steps(run.hyperparameters, run.data.m)
    anchors = run.definition.anchors(run.K or 0)
    if run.is_online:
        return steps * step(anchors=anchors, online=True)
    if run.is_prior:
        members = len(run.stack())
        stack_step = np.interp(members, [1, STACK_SIZE], [step(), step(members=STACK_SIZE)])
        return steps * float(stack_step) / members
    ends = [step(anchors=2), step(anchors=most)] if anchors else [step()] * 2
    return steps * float(np.interp(anchors, [2, most], ends))


def table(device: str, small: dict[str, Any]) -> Table:
    paper = {"preset": "paper", "models": "nn", "backend": "stacked"}
    grid = Grid(Settings.from_config(paper | small))
    most = {cell.dataset: cell.K for cell in grid.cells if cell.K}
    cells = {*grid.cells, *(prior for cell in grid.cells for prior in cell.priors())}
    total = sum(projected(run, device, most[c.dataset]) for c in cells for run in c.runs())

    linear, loss = Network((16, 10), Hyperparameters()), torch.nn.functional.cross_entropy
    alone = step_seconds("torch", "cpu", linear, loss=loss)
    together = step_seconds("stacked", "cpu", linear, STACK_SIZE, loss=loss) / STACK_SIZE
    rows = [
        ("32 linear priors with a plugin's loss, on one core", "one at a time", alone, together)
    ]
    for data in grid.datasets:
        if data.name in ("pendigits", "mnist"):
            network = next(c for c in grid.cells if c.dataset == data.name).run().network()
            stacked = step_seconds("stacked", device, network, members=STACK_SIZE) / STACK_SIZE
            what = f"a network prior on {data.name}, on {device}"
            rows.append((what, "one at a time", step_seconds("torch", device, network), stacked))
            rows.append((what, "one core, fused", step_seconds("fused", "cpu", network), stacked))
    shown = [[a, b, f"{c * 1e6:,.0f}", f"{d * 1e6:,.1f}", f"{c / d:.1f}×"] for a, b, c, d in rows]
    what = "The network's half" + (
        f" on {small['datasets']}, at width {small['width']}" if small else " of the paper"
    )
    return Table(
        f"A prior's step on {provenance.processor(device)}",
        ["Step", "Against", "Its µs", "Stacked µs", "Gain"],
        shown,
        f"{what}, projected from measured steps: {duration(total)}.",
        text_columns=2,
    )


def train(settings: Settings) -> None:
    """Train the priors, then the cells that need none, and then the rest.

    One model leaves most of a GPU idle, so it takes several cells at once, each on its own stream.
    """
    trainer, folder, device = Trainer(settings), settings.cells, settings.device
    cells = Grid(settings).cells
    priors = {prior.path: prior for cell in cells for prior in cell.priors()}

    def size(cell: Cell) -> float:
        return sum(map(cost.seconds, cell.runs()))

    def work(cell: Cell, needs: list[Future[None]]) -> None:
        for job in needs:
            job.result()
        write_cell(folder / cell.path, cell, trainer)
        print(f"{time.perf_counter() - began:6.0f} s  {folder / cell.path}", flush=True)

    def own_stream() -> None:
        allow_recompiling()  # the limit is kept for each thread
        if device != "cpu":
            torch.cuda.set_stream(torch.cuda.Stream(device))

    began, jobs = time.perf_counter(), dict[Path, Future[None]]()
    with ThreadPoolExecutor(1 if device == "cpu" else STREAMS, initializer=own_stream) as pool:
        for prior in sorted(priors.values(), key=size, reverse=True):
            jobs[prior.path] = pool.submit(work, prior, [])
        for cell in sorted(cells, key=lambda cell: (bool(cell.priors()), -size(cell))):
            jobs[cell.path] = pool.submit(work, cell, [jobs[p.path] for p in cell.priors()])
    for job in jobs.values():
        job.result()


def allow_recompiling() -> None:
    torch._dynamo.config.recompile_limit = 64  # each shape of model compiles COCOB's update


def main() -> None:
    use_one_thread()
    torch.set_num_threads(1)
    allow_recompiling()
    given = {"preset": "paper", "backend": "stacked", "device": "cuda"}
    settings = Settings.from_config(given | dict(map(split_setting, sys.argv[1:])))
    device = settings.device
    print(check(device), flush=True)
    if "datasets" in settings.given:
        train(settings)
    else:
        print(table(device, SMALL if device == "cpu" else {}).markdown())


if __name__ == "__main__":
    with plain_errors():
        main()
