"""Simulate the schedule of a plan on a cluster, from the cost model. Queueing time is left out.

python benchmarks/schedule.py [KEY=VALUE ...]     # the whole paper by default
"""

import heapq
import statistics
import sys

from wasspac.errors import plain_errors
from wasspac.report.table import Table
from wasspac.settings import Settings
from wasspac.workflow.launch import split_setting
from wasspac.workflow.plan import Job, Plan
from wasspac.workflow.progress import duration


def simulate(jobs: list[Job], cores: int) -> list[tuple[float, float]]:
    """Each job's start and end, when a free core takes the first job that is ready."""
    waiting, done, now = list(jobs), set[Job](), 0.0
    running: list[tuple[float, str, Job]] = []
    spans = []
    while waiting or running:
        ready = [job for job in waiting if done.issuperset(job.needs)]
        for job in ready[: cores - len(running)]:
            waiting.remove(job)
            heapq.heappush(running, (now + job.seconds, job.key, job))
            spans.append((now, now + job.seconds))
        now, _, finished = heapq.heappop(running)
        done.add(finished)
    return spans


def main() -> None:
    settings = Settings.from_config({"preset": "paper"} | dict(map(split_setting, sys.argv[1:])))
    jobs = list(Plan(settings).jobs.values())
    work, chain = sum(job.seconds for job in jobs), max(end for _, end in simulate(jobs, len(jobs)))
    median = statistics.median(job.seconds for job in jobs)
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
