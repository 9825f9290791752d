"""A model of what a run costs in time, memory and disk, for estimates and resource requests.

`benchmarks/speed.py` compares the model with measurements.
"""

from itertools import pairwise

from wasspac.config.backend_choice import FUSED_AND_TORCH
from wasspac.data.dataset import Data, Shape
from wasspac.learn.interface import SCIKIT_LEARN, STACK_SIZE
from wasspac.learn.models import Network
from wasspac.runs.machine import TYPICAL, Machine
from wasspac.runs.run import Run

ACTIVE = 0.4
"""The share of rows with an active hinge, averaged over a typical run."""
ACTIVE_IF_REGULARISED = 0.9
"""The share of active rows under a regulariser, which keeps the margins small."""
GPU = Machine(flops=10e12, cache_bytes=0.7e12, memory_bytes=0.7e12)
"""A modest card, so that a cluster's job asks for enough time. An H100 takes a fifth as long."""


def _stored(network: Network) -> int:
    """Return the number of weights, padded as the fused kernels keep them."""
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
    """Estimate the time of one step on the fused backend.

    It counts the matrix products, COCOB's seven arrays, the anchors, and each row's hinge. The
    small factors say how much slower the kernels are than the machine's rates.
    """
    size, classes = float(_stored(network)), network.sizes[-1]
    if len(network.sizes) > 2:
        first = network.sizes[0] * network.sizes[1]
        products = 2.7 * rows * (size + active * (2 * size - first)) / machine.flops
        update = 4 * 11 * size / machine.cache_bytes
    else:  # one vector of outputs keeps the loads busy, not the multipliers; a stack shares it
        lanes = -(-stack * classes // 16) * 16
        pace = 1.5 if lanes > 16 and density > 0.05 else min(2, 6 * density)
        shared = (network.sizes[0] + 1) * lanes / stack
        products = 2 * pace * rows * shared * (1 + active) / machine.flops
        touched = 1 if anchors > 0 and rows > 1 else min(1, 4 * rows * density)
        size, update = touched * size, 4 * 4 * touched * shared
        update /= machine.memory_bytes / 2 if shared > 100_000 else machine.cache_bytes
    distances = 4.0 * size * anchors
    distances /= machine.memory_bytes if distances > 25e6 else machine.cache_bytes
    return products + update + distances + rows * 2000 * -(-classes // 16) / machine.flops


def _work(run: Run) -> tuple[int, int]:
    """Return the number of steps, and the number of rows in each step."""
    hyperparameters, m = run.hyperparameters, run.data.m
    steps = 0 if run.is_prior and run.K == 1 else run.definition.steps(hyperparameters, m)
    return steps, 1 if run.is_online else min(m, hyperparameters.batch_size)


def _anchors(run: Run) -> int:
    return run.definition.anchors(run.K or 0)


def _step_of(run: Run, rows: int, machine: Machine) -> float:
    network, anchors, pace = run.network(), _anchors(run), machine.import_seconds
    if run.engine == "fused":
        stack = network.stack_size if run.is_prior else 1
        active = ACTIVE_IF_REGULARISED if anchors else ACTIVE
        return step_seconds(network, rows, anchors, run.data.shape.density, active, stack, machine)
    if run.plugin and run.plugin.roles == {"distance"} and run.engine == FUSED_AND_TORCH:
        return pace * 150e-6 + step_seconds(network, rows, 8 * anchors, machine=machine)
    if run.engine == SCIKIT_LEARN:  # it checks its arguments on every call, for every class
        calls = pace * 400e-6 * (3 + network.classes) if run.is_online else 0.0
        return calls + 3 * step_seconds(network, rows, machine=machine)
    # Torch skips no row, and each of its operations has a fixed cost.
    operations = pace * 600e-6 * len(network.sizes)
    if run.engine == "torch":
        operations += pace * 175e-6 * anchors
    if run.device != "cpu" and run.engine == "stacked":
        operations /= 10
    arithmetic = step_seconds(
        network, rows, anchors, 1, 1, 1, machine if run.device == "cpu" else GPU
    )
    members = min(run.K or 1, STACK_SIZE) if run.is_prior and run.engine == "stacked" else 1
    return operations / members + (3 if network.size > 10_000 else 6) * arithmetic


def seconds(run: Run, machine: Machine = TYPICAL) -> float:
    """Estimate a run's time: its steps, its scoring, and reading and writing its files."""
    steps, rows = _work(run)
    scoring = 0 if run.is_prior else 4 * run.data.shape.rows * run.network().size / machine.flops
    files = machine.import_seconds * (0.01 if run.is_prior else 0.02 + 0.003 * (run.K or 0))
    return steps * _step_of(run, rows, machine) + scoring + files


def macs_per_row(network: Network) -> int:
    """Count the multiply-accumulates of one row's forward and backward passes.

    The backward pass reaches every layer's weights, and the inputs of every layer but the first.
    """
    products = [i * o for i, o in pairwise(network.sizes)]
    return 3 * sum(products) - products[0]


def macs(run: Run, network: Network) -> int:
    """Count the multiply-accumulates of plain dense training, including any that are skipped."""
    if run.engine == SCIKIT_LEARN or run.has_own_model:
        return 0
    steps, rows = _work(run)
    return steps * rows * macs_per_row(network)


def data_bytes(shape: Shape) -> int:
    row = 8 * shape.density * shape.features if shape.sparse else 4 * shape.features
    return int((shape.rows + shape.test_rows) * (row + 8))


def preparing_seconds(data: Data) -> float:
    return data_bytes(data.shape) / (2e7 if data.source else 12e7)


def disk_bytes(run: Run) -> int:
    return 4 * run.network().size + 8192 + (11 * run.data.m if run.is_online else 0)


def memory_mb(run: Run) -> int:
    """Estimate a run's memory: the libraries, two copies of the rows, the weights and anchors."""
    libraries = 350 if run.model == "linear" and run.engine == "fused" else 600
    if run.device != "cpu":
        libraries += 2500  # CUDA's libraries
    members = len(run.stack())
    copies = 30 + 14 * (members - 1) + _anchors(run) * (1 if run.engine == "fused" else 3)
    reads_sparse = run.engine in ("fused", SCIKIT_LEARN) and run.kind not in ("fit", "boosting")
    stays_sparse = run.architecture == "linear" and reads_sparse
    shape = run.data.shape._replace(sparse=run.data.shape.sparse and stays_sparse)
    rows = (6 if run.engine == SCIKIT_LEARN else 2.2) * data_bytes(shape)
    return libraries + int(rows + 4.2 * _stored(run.network()) * copies) // 10**6
