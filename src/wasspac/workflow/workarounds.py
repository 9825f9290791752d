"""Every use of Snakemake's internals, each with the fault or the gap that makes it necessary.

`tests/workflow/test_workarounds.py` has a test of each fault, which fails once Snakemake fixes it.
"""

import os
import shlex
import sys
import threading
from itertools import pairwise
from pathlib import Path
from typing import Any

import platformdirs


def quote_python() -> None:
    """Fault: `script:` starts Python by its path without quoting it."""
    if Path(sys.executable).exists():
        sys.executable = shlex.quote(sys.executable)


def bound_threads(workflow: Any) -> None:
    """Fault: the scheduler starts a timer on every pass, and each timer causes another pass.

    So the number of threads grows with the finished jobs. This gives the scheduler one timer at a
    time, which keeps the limit on a cluster's submissions working.
    """
    scheduler, is_waiting = workflow.scheduler, threading.Event()

    def wake() -> None:
        is_waiting.clear()
        scheduler._open_jobs.release()

    def wake_later(delay: float) -> None:
        if not is_waiting.is_set():
            is_waiting.set()
            timer = threading.Timer(delay, wake)
            timer.daemon = True
            timer.start()

    scheduler._schedule_reevalutation = wake_later  # sic


def written_config() -> dict[str, str]:
    """Fault: `--config` reads `01` as 1 and `1.10` as 1.1. This gives the values as typed."""
    values, is_config = {}, False
    for word in sys.argv[1:]:
        if word.startswith("-"):
            is_config = word in ("--config", "-C")
        elif is_config:
            key, _, value = word.partition("=")
            values[key] = value
    return values


def written_paths() -> list[str]:
    """Gap: a Snakefile is read before its targets are known. This gives the paths as typed."""
    pairs = pairwise(sys.argv)
    return [word for before, word in pairs if "/" in word and not before.startswith("--report")]


def targets(workflow: Any) -> list[str]:
    """Gap: an input function has no documented way to see what the command asked for."""
    return sorted(map(str, workflow.dag_settings.targets or ()))


def outputs_to_make(workflow: Any) -> list[Path]:
    """Gap: a handler is not told which jobs will run. This gives each job's first output."""
    jobs = workflow.dag.needrun_jobs(exclude_finished=False)
    return [Path(job.output[0]) for job in jobs if job.output]


def files_to_replace(workflow: Any) -> list[Path]:
    """Gap: a handler is not told which outputs and logs Snakemake will delete before the jobs."""
    jobs = workflow.dag.needrun_jobs(exclude_finished=False)
    return [Path(name) for job in jobs for name in (*job.output, *job.log)]


def runs_as_a_module(workflow: Any) -> bool:
    """Gap: a module's handlers are never called, and it is not told that it is a module."""
    return not (workflow.modifier.is_main_snakefile() or workflow.dryrun)


def makes_report() -> bool:
    """Gap: a Snakefile is not told that `--report` was given."""
    return any(word.partition("=")[0] == "--report" for word in sys.argv)


def use_a_writable_cache(instead: Path) -> None:
    """Fault: Snakemake ends in a traceback if it cannot make its cache in the home folder."""
    try:
        cache = platformdirs.user_cache_path("snakemake", ensure_exists=True)
    except (OSError, RuntimeError):
        cache = None
    if not (cache and os.access(cache, os.W_OK)):
        os.environ["XDG_CACHE_HOME"] = str(instead.absolute())


def will_run(workflow: Any) -> bool:
    """Gap: an input function is not told whether jobs will run, or will only be shown."""
    return workflow.executor_plugin is not None and not workflow.dryrun
