"""Set up a rule's script: read the settings, use one thread, open the log, and report errors."""

import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from wasspac.config.settings import Settings
from wasspac.errors import describe
from wasspac.garbage import collect_rarely
from wasspac.runs.folder import OutputFolder

FAILED = "wasspac: error in "
"""The last part of a failed job's log begins with this."""


def use_one_thread() -> None:
    """Limit the numerical libraries to one thread, as a sum's rounding depends on the threads."""
    from threadpoolctl import threadpool_limits

    for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{name}_NUM_THREADS"] = "1"  # for libraries that are yet to load
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"  # Apple's Accelerate, which threadpoolctl cannot set
    threadpool_limits(1)


@contextmanager
def running(snakemake: Any, writes: Sequence[str] = ()) -> Iterator[tuple[Settings, Path]]:
    """Yield the run's settings, and the path of the job's first output.

    A job that declares no output names its files in `writes`.
    """
    terminal = os.dup(sys.stderr.fileno())
    outputs = [Path(path) for path in writes or snakemake.output]
    with Path(snakemake.log[0]).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    use_one_thread()
    collect_rarely()
    try:
        settings = Settings.from_config(snakemake.config)
        with ExitStack() as around:
            if outputs[0].is_relative_to(settings.output):
                folder = OutputFolder(settings.output)
                # `onstart` does not run if another workflow imports these rules as a module.
                folder.begin_run(settings)
                around.enter_context(folder.writing("run"))
            yield settings, outputs[0]
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except Exception as error:
        message = f"{FAILED}{snakemake.rule} ({outputs[0]}): {describe(error)}\n"
        try:
            print(traceback.format_exc(), message, sep="", end="")
        except OSError:  # the disk is full
            os.write(terminal, message.encode())
        raise SystemExit(1) from None
