"""The speed of a core. Cluster requests assume a typical core; estimates measure this machine."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path
from threadpoolctl import threadpool_limits

from wasspac.errors import UserError
from wasspac.files import digest, read_json, write_json
from wasspac.runs import provenance


class Machine(NamedTuple):
    """The speed of one core. The defaults describe a 2.6 GHz Xeon with AVX-512."""

    flops: float = 150e9
    cache_bytes: float = 24e9
    """Bytes a second from the last level of cache."""
    memory_bytes: float = 11e9
    import_seconds: float = 0.4
    """The time to start Python and import numba. Interpreted work is assumed to scale with it."""


TYPICAL = Machine()
PYTHON = sys.executable
"""The interpreter's path, saved before `workarounds.quote_python` puts it in quotes."""


def _median_seconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        began = time.thread_time()
        call()
        times.append(time.thread_time() - began)
    return float(np.median(times))


def measure() -> Machine:
    """Measure one core of this machine, which takes a second or two."""
    square = np.ones((1000, 1000), "f")
    near, far = np.ones(2_000_000, "f"), np.ones(50_000_000, "f")
    with threadpool_limits(1):
        flops = 2e9 / _median_seconds(lambda: square @ square, 7)
        cached = near.nbytes / _median_seconds(lambda: near @ near, 51)
        streamed = far.nbytes / _median_seconds(lambda: far @ far, 5)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([PYTHON, "-c", "import numba"], env=environment, check=True)
    importing = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Machine(flops, cached, streamed, importing)


@cache
def this_machine() -> Machine:
    """Return this machine's speed. It is measured once, and kept in the user's cache folder."""
    path = user_cache_path("wasspac") / f"machine-{digest(provenance.processor())[:8]}.json"
    with suppress(OSError, UserError):
        return Machine(*read_json(path))
    machine = measure()
    with suppress(OSError):
        write_json(path, machine)
    return machine


def check_memory(mem_mb: int, what: str) -> None:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if mem_mb * 1e6 > total:
        raise UserError(
            f"{what} needs about {mem_mb / 1e3:,.0f} GB of memory, and this machine has "
            f"{total / 1e9:,.0f} GB: lower width, depth or the number of priors, or use a cluster"
        )
