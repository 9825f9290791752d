"""The estimate before a run, and progress during it, both weighted by work."""

import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from wasspac import cost
from wasspac.store import Store
from wasspac.workflow.plan import Job


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def work_left(jobs: Iterable[Job], store: Store) -> dict[Path, float]:
    """Estimated seconds, by the file whose arrival will show that they have been spent."""
    work: dict[Path, float] = {}
    for job in jobs:
        work |= {store.run_path(run.key, ".json"): cost.seconds(run) for run in job.runs}
        if job.task:
            work[store.task_path(job.task.key)] = job.seconds
    return {path: seconds for path, seconds in work.items() if not path.exists()}


def estimate(pending: list[Job], total_runs: int, store: Store) -> str:
    runs = [run for job in pending for run in job.runs if not store.has_run(run)]
    others = [job for job in pending if not job.runs]
    seconds = max(1, sum(map(cost.seconds, runs)) + sum(job.seconds for job in others))
    prepared = {job.data.key for job in others if job.data}
    disk = sum(map(cost.disk_bytes, runs))
    disk += sum({r.data.key: cost.data_bytes(r) for r in runs if r.data.key in prepared}.values())
    tasks = sum(job.task is not None for job in others)
    counts = [f"{len(runs):,} of {total_runs:,} runs"] if total_runs else []
    counts += [f"{tasks} tasks"] if tasks else []
    size = f"{disk / 1e9:.1f} GB" if disk > 1e9 else f"{max(1, disk / 1e6):.0f} MB"
    return (
        f"To do: {' and '.join(counts)}, in {len(pending):,} jobs. Roughly {duration(seconds)} on "
        f"one core, plus a few seconds to start each job, and {size} of disk."
    )


def time_left(history: list[tuple[float, float]]) -> float | None:
    """Seconds to go, from readings of the seconds spent and the share of the work done.

    The pace counts from the first work seen: compiling and queueing come before it, and only once.
    """
    spent, share = history[-1]
    since, start = next((reading for reading in history if reading[1] > 0), history[-1])
    if share - start < 0.01 or share == 1:
        return None
    return (spent - since) * (1 - share) / (share - start)


class Progress(threading.Thread):
    """Watches the store, so it works wherever the jobs run."""

    def __init__(self, work: dict[Path, float]) -> None:
        super().__init__(daemon=True)
        self.work, self.finished = work, threading.Event()

    def run(self) -> None:
        began, total, count = time.monotonic(), sum(self.work.values()), len(self.work)
        left, history = self.work, []
        while left and not self.finished.wait(min(60, 5 + (time.monotonic() - began) / 10)):
            left = {path: seconds for path, seconds in left.items() if not path.exists()}
            share, spent = 1 - sum(left.values()) / total, time.monotonic() - began
            line = f"{share:4.0%} of the work, {count - len(left):,} of {count:,} done"
            line += f", {duration(spent)} spent"
            history.append((spent, share))
            if (to_go := time_left(history)) is not None:
                line += f", about {duration(to_go)} left"
            print(line, file=sys.stderr, flush=True)
