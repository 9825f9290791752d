"""What a run costs in time, memory and disk: the one model behind estimates and resource requests.

`benchmarks/speed.py` holds it against measurements.
"""

from dataclasses import dataclass
from itertools import pairwise

from wasspac.data.dataset import Shape
from wasspac.learn.models import Network
from wasspac.runs.run import Run

ACTIVE = 0.4
"""The share of rows with an active hinge, averaged over a typical run."""


@dataclass(frozen=True)
class Machine:
    """The rates of one core. The defaults are a Xeon's with AVX-512."""

    flops: float = 150e9
    cache_bytes: float = 24e9
    """Bytes a second from the last level of cache."""
    memory_bytes: float = 11e9


TYPICAL = Machine()


def _stored(network: Network) -> int:
    """The number of weights, padded as the fused kernels keep them."""
    return sum((i + 1) * -(-o // 16) * 16 for i, o in pairwise(network.sizes))


def step_seconds(
    network: Network,
    rows: int,
    anchors: int = 0,
    density: float = 1.0,
    active: float = ACTIVE,
    stack: int = 1,
    machine: Machine = TYPICAL,
) -> float:
    """One fused step: matrix products, COCOB's seven arrays, the anchors, and each row's hinge.

    The small factors say how far the kernels stay from the machine's rates.
    """
    size, classes = _stored(network), network.sizes[-1]
    if len(network.sizes) > 2:
        first = network.sizes[0] * network.sizes[1]
        products = 2.7 * rows * (size + active * (2 * size - first)) / machine.flops
        update = 4 * 11 * size / machine.cache_bytes
    else:  # one vector of outputs keeps the loads busy, not the multipliers; a stack shares it
        lanes = -(-stack * classes // 16) * 16
        pace = 1.5 if lanes > 16 else min(2, 6 * density)
        shared = (network.sizes[0] + 1) * lanes / stack
        products = 2 * pace * rows * shared * (1 + active) / machine.flops
        update = 4 * 4 * shared / machine.cache_bytes
    distances = 4.0 * size * anchors
    distances /= machine.memory_bytes if distances > 25e6 else machine.cache_bytes
    return products + update + distances + rows * 2000 * -(-classes // 16) / machine.flops


def _work(run: Run) -> tuple[int, int]:
    """The number of steps, and the rows in each."""
    recipe, m = run.recipe, run.data.m
    steps = 0 if run.is_prior and run.K == 1 else run.algorithm.steps(recipe, m)
    return steps, 1 if run.is_online else min(m, recipe.batch_size)


def _anchors(run: Run) -> int:
    return run.algorithm.anchors(run.K or 0)


def seconds(run: Run, machine: Machine = TYPICAL) -> float:
    (steps, rows), network, shape = _work(run), run.network(), run.data.shape
    stack = network.stack_size if run.is_prior else 1
    step = step_seconds(network, rows, _anchors(run), shape.density, ACTIVE, stack, machine)
    if run.engine == "torch":
        step = 4 * step + 500e-6 + 70e-6 * _anchors(run)
    scoring = 0 if run.is_prior else 4 * shape.rows * network.size / machine.flops
    return steps * step + scoring + 0.005


def macs_per_row(network: Network) -> int:
    """Forward, and backward to the weights and to every layer's inputs but the first's."""
    products = [i * o for i, o in pairwise(network.sizes)]
    return 3 * sum(products) - products[0]


def macs(run: Run, network: Network) -> int:
    """Multiply-accumulates of plain dense training: a proxy, which skipped work does not lower."""
    steps, rows = _work(run)
    return steps * rows * macs_per_row(network)


def data_bytes(shape: Shape) -> int:
    return (shape.rows + shape.test_rows) * (4 * shape.features + 8)


def disk_bytes(run: Run) -> int:
    return 4 * run.network().size + 8192 + (11 * run.data.m if run.is_online else 0)


def memory_mb(run: Run) -> int:
    """Python and its libraries, the rows twice over, and the weights with their anchors."""
    libraries = 350 if run.model == "linear" and run.engine == "fused" else 600
    copies = 30 + _anchors(run) * (3 if run.engine == "torch" else 1)
    return (
        libraries
        + int(2.2 * data_bytes(run.data.shape) + 4.2 * _stored(run.network()) * copies) // 10**6
    )
