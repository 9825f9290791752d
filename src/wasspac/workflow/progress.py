"""The estimate before a run, and progress during it, both weighted by work."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from wasspac.workflow.jobs import WorkItem


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(1, count / 1e6):.0f} MB"


def time_left(history: list[tuple[float, float]], at_most: float = math.inf) -> float | None:
    """Estimate the seconds left, from readings of the seconds spent and the share of work done.

    The pace is measured from the first finished work, since compiling and queueing happen once,
    before that. A long job shows no progress until it ends, so the result is None until a further
    tenth of the work is done.
    """
    spent, share = history[-1]
    since, start = next((reading for reading in history if reading[1] > 0), history[-1])
    if share - start < 0.1 or share == 1:
        return None
    return min(at_most, (spent - since) * (1 - share) / (share - start))


def written(path: Path) -> int:
    """Return when the file was last written, in nanoseconds, or 0 if it does not exist."""
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return 0


class Progress(threading.Thread):
    """Watches the files that the jobs will write, so it works wherever they run."""

    def __init__(
        self, work: Sequence[WorkItem], say: Callable[[str], None], is_local: bool
    ) -> None:
        super().__init__(daemon=True)
        self.is_local = is_local
        self.work = {item.file: item.seconds for item in work}
        self.before = {path: written(path) for path in self.work}
        self.say, self.finished = say, threading.Event()

    def run(self) -> None:
        began, total = time.monotonic(), sum(self.work.values())
        left, history = self.work, []
        while left and not self.finished.wait(min(60, 5 + (time.monotonic() - began) / 10)):
            left = {p: seconds for p, seconds in left.items() if written(p) in (0, self.before[p])}
            share, spent = 1 - sum(left.values()) / total, time.monotonic() - began
            line = f"{share:4.0%} of the work, {duration(spent)} spent"
            history.append((spent, share))
            # A local run has no queue, so the rest should take at most twice its one-core estimate.
            at_most = 2 * sum(left.values()) if self.is_local else math.inf
            if (to_go := time_left(history, at_most)) is not None:
                line += f", about {duration(to_go)} left"
            self.say(line)
