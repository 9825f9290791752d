"""What surrounds every rule's script: one thread, its log, a lock, and its outputs' checksums."""

import gc
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wasspac.errors import describe
from wasspac.files import locked

FAILED = "wasspac: error in "
"""Begins the last part of a failed job's log."""


def use_one_thread() -> None:
    """The bits of a threaded sum depend on how many threads share it."""
    from threadpoolctl import threadpool_limits

    for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{name}_NUM_THREADS"] = "1"  # for libraries that are yet to load
    threadpool_limits(1)


@contextmanager
def running(snakemake: Any) -> Iterator[Any]:
    """Yields the rule's job."""
    job, terminal = snakemake.params.job, os.dup(sys.stderr.fileno())
    with Path(snakemake.log[0]).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    outputs = [Path(path) for path in snakemake.output]
    use_one_thread()
    gc.set_threshold(100_000)  # imports make many objects, and none is garbage
    try:
        # Waits for a twin, such as one that a killed Snakemake left, and finds its work done.
        with locked(job.lock), job.writing(outputs):
            yield job
            job.finish(outputs)
    except Exception as error:
        message = f"{FAILED}{snakemake.rule} ({job.output}): {describe(error)}\n"
        try:
            print(traceback.format_exc(), message, sep="", end="")
        except OSError:  # the disk is full
            os.write(terminal, message.encode())
        raise SystemExit(1) from None
    gc.freeze()  # spares a last collection as Python exits
