"""How a rule's script starts: `SCRIPT CONFIG GOAL [KEY]`, with the configuration as JSON."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from threadpoolctl import threadpool_limits

from wasspac.errors import UserError, describe, plain_errors
from wasspac.settings import Settings
from wasspac.storage import write_text
from wasspac.workflow import session
from wasspac.workflow.locks import lock
from wasspac.workflow.plan import Job, Plan


def use_one_thread() -> None:
    """Every job asks for one thread: the bits of a threaded sum depend on how many share it."""
    for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{name}_NUM_THREADS"] = "1"  # for libraries that are yet to load
    threadpool_limits(1)


@contextmanager
def plan() -> Iterator[Plan]:
    use_one_thread()
    with plain_errors():
        yield Plan(Settings.from_config(json.loads(sys.argv[1]), sys.argv[2]), sys.argv[2])


@contextmanager
def job() -> Iterator[tuple[Job, Plan]]:
    """Yield the job to do, then write its receipt, or its error into its log."""
    with plan() as whole:
        store, found = whole.store, whole.jobs.get(sys.argv[3])
        if found is None:
            raise UserError(
                "a data file, the plugin or wasspac changed during the run: repeat the command"
            )
        try:
            # Waits for a twin that a killed Snakemake left running, and then finds its work done.
            with lock(store.root / "locks" / found.key, wait=True) or nullcontext():
                yield found, whole
            write_text(session.receipt(store, whole.goal, found), f"{found.label}\n")
        except Exception as error:
            with suppress(OSError):
                message = f"wasspac: error in {found.stage} ({found.label}): {describe(error)}\n"
                write_text(session.log(store, whole.goal, found), message)
            raise
