"""The run as a whole: which outputs are out of date, its lock, its progress, and how it ends."""

import os
import sys
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wasspac.config.presets import PROTOCOLS
from wasspac.errors import UserError, plain_errors, warn, write_line
from wasspac.files import locked, sweep, write_text
from wasspac.learn.methods import FIT
from wasspac.runs.folder import RESERVED, OutputFolder
from wasspac.runs.machine import check_memory, this_machine
from wasspac.wording import listing
from wasspac.workflow.jobs import CellJob, Job, SummaryJob, TaskJob, WorkItem, begin_run, origin_of
from wasspac.workflow.progress import Progress, duration, size, written
from wasspac.workflow.script import FAILED
from wasspac.workflow.wildcards import Jobs

NOW = Path(".snakemake/now")
"""Written afresh by each command, and so newer than every output."""


class Review(NamedTuple):
    job: Job
    due: bool
    work: list[WorkItem]


class Monitor:
    def __init__(self, jobs: Jobs, say: Callable[[str], None]) -> None:
        self.jobs, self.settings, self.say = jobs, jobs.settings, say
        self.reviews: dict[Path, Review] = {}
        """Of every job that the targets need, by its output."""
        self.folder = OutputFolder(self.settings.output)
        self._held = ExitStack()
        self._logs: dict[Path, int] = {}

    def check_grid(self) -> None:
        """Check the output folder and the grid, and say how the user's files were read."""
        with plain_errors():
            self.folder.check_run(self.settings.inputs)
        if not self.jobs.has_grid:
            return
        grid = self.jobs.grid
        for note in grid.notes:
            self.say(note)
        if unused := [name for name in grid.plugins if name not in grid.methods]:
            warn(
                f"methods={','.join(grid.methods)} leaves out the plugin's {', '.join(unused)}: "
                "list them there to run them"
            )

    @cached_property
    def now(self) -> str:
        write_text(NOW, uuid.uuid4().hex)  # Snakemake ignores a newer file with the same content
        return str(NOW)

    @plain_errors()
    def is_due(self, job: Job) -> bool:
        if job.output not in self.reviews:
            self.reviews[job.output] = Review(job, *job.review(this_machine()))
        return self.reviews[job.output].due

    def _due(self) -> list[Job]:
        return [review.job for review in self.reviews.values() if review.due]

    def _work(self, kind: type[Job] = Job) -> list[WorkItem]:
        work = (item for r in self.reviews.values() if isinstance(r.job, kind) for item in r.work)
        return list({item.files[0]: item for item in work}.values())

    def _all_work(self) -> list[WorkItem]:
        unit = this_machine().import_seconds
        return [WorkItem([job.output], job.startup * unit) for job in self._due()] + self._work()

    def estimate(self) -> str:
        counts = {"run": len(self._work(CellJob)), "task": len(self._work(TaskJob))}
        named = [f"{n:,} {name}{'s' * (n > 1)}" for name, n in counts.items() if n]
        if not named:
            return f"Nothing to train. The results are in {self.settings.results}{os.sep}"
        work = self._all_work()
        time = duration(sum(item.seconds for item in work))
        disk = size(sum(item.disk_bytes for item in work))
        memory = size(1e6 * max(job.mem_mb for job in self._due()))
        runs = (job.cell.run() for job in self._due() if isinstance(job, CellJob))
        fits = " plus your own `fit`" * any(run.definition is FIT for run in runs)
        where = "one core" if self.settings.device == "cpu" else "a modest GPU"
        return (
            f"To do: {' and '.join(named)}. Roughly {time} on {where}{fits}, {disk} of disk, "
            f"and {memory} of memory for the largest job."
        )

    @plain_errors()
    def start(self, is_local: bool) -> None:
        for review in self.reviews.values():
            if is_local and review.work:
                check_memory(review.job.mem_mb, str(review.job.output))
        if not self._held.enter_context(locked(self.jobs.store.root / "run.lock", wait=False)):
            raise UserError(
                f"another run is using {self.settings.results}: wait for it, stop it, "
                "or set results=FOLDER"
            )
        self._sweep()
        writes_summaries = any(isinstance(job, SummaryJob) for job in self._due())
        if writes_summaries and (stale := begin_run(self.settings)):
            self.say(f"Removed from {self.folder.path}, as made from other data: {listing(stale)}")
        self._logs = self._log_times()
        progress = Progress(self._all_work(), self.say)
        progress.start()
        self._held.callback(progress.finished.set)

    def _sweep(self) -> None:
        """With results=. these folders may hold the user's files too, so names are matched."""
        studies = "|".join([*PROTOCOLS, "certify", "theory", "power"])
        sweep(self.jobs.store.root, r"(raw|data|starts|runs|checkpoints|tasks|certified)/.+")
        sweep(self.settings.cells, rf"({studies})(-[0-9a-f]{{8}})?/.+")
        sweep(self.folder.path, RESERVED)

    def _log_times(self) -> dict[Path, int]:
        return {path: written(path) for path in self.settings.logs.rglob("*.log")}

    def _new_logs(self) -> dict[Path, str]:
        paths = [path for path, time in self._log_times().items() if time != self._logs.get(path)]
        return {path: path.read_text(encoding="utf-8", errors="replace") for path in sorted(paths)}

    def succeed(self) -> None:
        """The jobs that write the report leave its summary in their logs."""
        with self._held:
            folder = self.settings.logs / self.settings.output.name
            texts = [text for path, text in self._new_logs().items() if path.parent == folder]
            for place, text in enumerate(texts):
                later = {line for other in texts[place + 1 :] for line in other.splitlines()}
                lines = [line for line in text.splitlines() if not line or line not in later]
                if summary := "\n".join(lines).rstrip():
                    write_line(summary, sys.stdout)

    @plain_errors()
    def fail(self) -> None:
        """Repeat what went wrong, and write the tables of whatever did finish."""
        with self._held:
            logs = self._new_logs()
            errors = {
                path: text[text.rindex(FAILED) :] for path, text in logs.items() if FAILED in text
            }
            for path, error in errors.items():
                self.say(f"{error}Its log is {path}")
            if not errors:
                self.say("No job left a message. On a cluster, see the logs under .snakemake/")
            elif any(isinstance(r.job, SummaryJob) and r.job.cells for r in self.reviews.values()):
                self._write_unfinished()
                self.say(f"The tables so far are in {self.settings.output}{os.sep}")
            self.say("Finished runs are kept: the same command carries on from here.")

    def _write_unfinished(self) -> None:
        from wasspac.report import build, runs_table

        cells, folder = self.jobs.grid.cells, self.jobs.folder
        finished = {c for c in cells if CellJob(self.settings, folder / c.path, c).is_whole()}
        runs = runs_table.from_cells(cells, folder, finished)
        with self.folder.writing("run"):
            build.build(runs, self.settings.output, origin_of(self.settings))
