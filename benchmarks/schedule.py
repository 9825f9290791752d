"""Simulate the schedule of the cells on a cluster, from the cost model. Queueing time is left out.

python benchmarks/schedule.py [KEY=VALUE ...]     # the whole paper by default
"""

import heapq
import statistics
import sys

from wasspac.config.settings import Settings, split_setting
from wasspac.errors import plain_errors
from wasspac.render.table import Table
from wasspac.runs.cells import Cell
from wasspac.runs.grid import Grid
from wasspac.workflow.jobs import CellJob
from wasspac.workflow.progress import duration


def simulate(seconds: dict[Cell, float], cores: int) -> list[tuple[float, float]]:
    """Return each job's start and end, when a free core takes the first job that is ready."""
    number = {cell: i for i, cell in enumerate(seconds)}
    waiting = {
        number[cell]: (time, {number[p] for p in cell.priors()} if cell.shard is None else set())
        for cell, time in seconds.items()
    }
    running: list[tuple[float, int]] = []
    done, now, spans = set[int](), 0.0, []
    while waiting or running:
        ready = [job for job, (_, needs) in waiting.items() if needs <= done]
        for job in ready[: cores - len(running)]:
            spans.append((now, now + waiting.pop(job)[0]))
            heapq.heappush(running, (spans[-1][1], job))
        now, finished = heapq.heappop(running)
        done.add(finished)
    return spans


def main() -> None:
    settings = Settings.from_config({"preset": "paper"} | dict(map(split_setting, sys.argv[1:])))
    cells = Grid(settings).cells
    cells = [*(prior for cell in cells for prior in cell.priors()), *cells]
    jobs = {cell: CellJob(cell.path, cell).seconds for cell in cells}
    chain = max(end for _, end in simulate(jobs, len(jobs)))
    work, median = sum(jobs.values()), statistics.median(jobs.values())
    print(
        f"{len(jobs):,} jobs, with a median of {duration(median)}. "
        f"Total work: {duration(work)}. Longest chain: {duration(chain)}.\n"
    )
    rows = []
    for cores in (16, 128, 512):
        spans = simulate(jobs, cores)
        end = max(end for _, end in spans)
        full = max((t for t, _ in spans if sum(a <= t < b for a, b in spans) == cores), default=0)
        rows.append([str(cores), duration(end), f"{work / cores / end:.0%}", duration(full)])
    columns = ["Cores", "Time", "Mean use", "Last moment with every core busy"]
    print(Table("Simulated schedule", columns, rows).markdown())


if __name__ == "__main__":
    with plain_errors():
        main()
