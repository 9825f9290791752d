"""Follow a run from start to end: the first checks, the estimate, the lock, and the progress."""

import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from types import UnionType

from wasspac.config.presets import PROTOCOLS
from wasspac.errors import plain_errors, warn, write_line
from wasspac.files import sweep, write_plain_json, write_text
from wasspac.learn.methods import FIT
from wasspac.learn.plugins import share_with_jobs
from wasspac.runs.borrowed import borrowed_rows
from wasspac.runs.folder import OutputFolder, origin_of
from wasspac.runs.ledger import Keeper
from wasspac.runs.machine import check_memory, this_machine
from wasspac.runs.output_names import RESERVED, TABLES
from wasspac.studies import STUDIES
from wasspac.wording import count, joined
from wasspac.workflow import workarounds
from wasspac.workflow.configuration import LAST_CONFIG
from wasspac.workflow.jobs import CellJob, Job, ModelJob, TaskJob, WorkItem
from wasspac.workflow.plan import RETRAIN
from wasspac.workflow.progress import Progress, duration, size, written
from wasspac.workflow.script import FAILED
from wasspac.workflow.summary_settings import SummarySettings

FULL_DISK_BYTES = 10**6


class Monitor:
    """Reports on the jobs that Snakemake has decided to run. It has no say in that decision."""

    def __init__(self, summaries: SummarySettings, say: Callable[[str], None]) -> None:
        self.summaries, self.plan, self.settings = summaries, summaries.plan, summaries.settings
        self.workflow, self.say = summaries.workflow, say
        self.folder = OutputFolder(self.settings.output)
        self.log_keeper = Keeper(self.settings.logs)
        self._held = ExitStack()
        self._logs: dict[Path, int] = {}
        self._work: dict[Job, list[WorkItem]] | None = None
        self._counting = threading.Lock()  # the logger asks for the estimate from its own thread

    @plain_errors()
    def check(self) -> None:
        """Check the output folder and the grid, and say how the user's files were read."""
        self.folder.check_run(self.settings.inputs)
        if workarounds.runs_as_a_module(self.workflow):  # so `start` will not be called
            self.folder.keeper.make_way(self.folder.existing())
            self.folder.keeper.report(self.say)
        if self.settings.retrain:
            write_text(RETRAIN, str(time.time_ns()))
        if not self.plan.has_grid:
            return
        grid = self.plan.grid
        if rows := borrowed_rows(grid):
            methods = joined(dict.fromkeys(row["method"] for row in rows))
            self.say(f"The {count(len(rows), 'run')} of {methods} come from the committed records.")
        for note in chain(*grid.notes.values()):
            self.say(note)
        if unused := [name for name in grid.plugins if name not in grid.methods]:
            warn(
                f"methods={','.join(grid.methods)} leaves out the plugin's {', '.join(unused)}: "
                "list them there to run them"
            )

    def _jobs(self) -> dict[Job, list[WorkItem]]:
        """Return each job that will run, with the work that it will not find in the store."""
        with self._counting:
            if self._work is None:
                jobs = map(self.plan.job_at, workarounds.outputs_to_make(self.workflow))
                self._work = {
                    job: [
                        item
                        for item in job.work(self.plan.store, this_machine())
                        if self.settings.retrain or not item.file.exists()
                    ]
                    for job in jobs
                }
            return self._work

    def _items(self, kind: type[Job] | UnionType = Job) -> list[WorkItem]:
        work = (items for job, items in self._jobs().items() if isinstance(job, kind))
        return list({item.file: item for items in work for item in items}.values())

    def _all_work(self) -> list[WorkItem]:
        unit = this_machine().import_seconds
        return [WorkItem(job.output, job.startup * unit) for job in self._jobs()] + self._items()

    def _verifies(self) -> bool:
        return "verify" in workarounds.targets(self.workflow)

    def estimate(self) -> str:
        if not self._verifies():
            return self._estimate_of_jobs()
        budget = duration(60 * self.settings.minutes)
        verifying = f"To verify: a random draw of the committed records, in {budget} on one core."
        return f"{self._estimate_of_jobs()}\n{verifying}" if self._jobs() else verifying

    def _estimate_of_jobs(self) -> str:
        counts = {"run": len(self._items(CellJob | ModelJob)), "task": len(self._items(TaskJob))}
        named = [count(number, name) for name, number in counts.items() if number]
        if not named:
            return f"Nothing to train. The results are in {self.settings.results}{os.sep}"
        work = self._all_work()
        total = duration(sum(item.seconds for item in work))
        total += " on one core" if self.settings.device == "cpu" else " on a modest GPU"
        runs = (job.cell.run() for job in self._jobs() if isinstance(job, CellJob))
        if any(run.definition is FIT for run in runs):
            total += " plus your own `fit`"
        disk = size(sum(item.disk_bytes for item in work))
        memory = size(1e6 * max(job.mem_mb for job in self._jobs()))
        return (
            f"To do: {' and '.join(named)}. Roughly {total}, {disk} of disk, and {memory} of "
            "memory for the largest job."
        )

    @plain_errors()
    def start(self) -> None:
        is_local = self.workflow.local_exec
        for job, work in self._jobs().items():
            if is_local and work:
                check_memory(job.mem_mb, str(job.output))
        self._held.enter_context(self.plan.store.in_use())
        if self.settings.plugin and self.plan.has_grid:
            share_with_jobs(self.settings.plugin, self.plan.grid.plugins)
        write_plain_json(LAST_CONFIG, self.workflow.config)
        self._sweep()
        if self._writes_summaries():
            self.folder.begin_run(self.settings)
        self._make_way()
        tasks = (job for job in self._jobs() if isinstance(job, TaskJob))
        if self.settings.device != "cpu" and any(not job.task.cell for job in tasks):
            warn("certify, theory and power compute on the CPU: `device` applies only to cells")
        self._logs = self._log_times()
        progress = Progress(self._all_work(), self.say, is_local)
        progress.start()
        self._held.callback(progress.finished.set)

    def _make_way(self) -> None:
        """Move what is not wasspac's from the paths that Snakemake will clear for the jobs."""
        paths = workarounds.files_to_replace(self.workflow)
        outputs = [
            name for name in _within(self.folder.path, paths) if re.fullmatch(RESERVED, name)
        ]
        logs = _within(self.settings.logs, paths)
        for keeper, names in ((self.folder.keeper, outputs), (self.log_keeper, logs)):
            keeper.make_way(names)
            keeper.report(self.say)
        self._held.callback(self._record_logs, logs)

    def _record_logs(self, names: list[str]) -> None:
        with suppress(OSError):  # the disk is full, which `fail` has said
            self.log_keeper.record(names)

    def _writes_summaries(self) -> bool:
        return any(job.output.is_relative_to(self.folder.path) for job in self._jobs())

    def _sweep(self) -> None:
        """Remove the temporary files of killed jobs.

        With results=. these folders may hold the user's files too, so names are matched.
        """
        sweep(self.plan.store.root, r"(raw|data|runs|checkpoints|tasks|certified)/.+")
        sweep(self.settings.cells, rf"({'|'.join([*PROTOCOLS, *STUDIES])})(-[0-9a-f]{{8}})?/.+")
        sweep(self.folder.path, RESERVED)

    def _log_times(self) -> dict[Path, int]:
        return {path: written(path) for path in self.settings.logs.rglob("*.log")}

    def _new_logs(self) -> dict[Path, str]:
        paths = [path for path, when in self._log_times().items() if when != self._logs.get(path)]
        return {path: path.read_text(encoding="utf-8", errors="replace") for path in sorted(paths)}

    def succeed(self) -> None:
        """Print what the jobs that wrote the report left in their logs, each line once."""
        with self._held:
            folder, logs = self.settings.logs / self.settings.output.name, self._new_logs()
            last = ["model", "html"]
            paths = [path for path in logs if path.is_relative_to(folder)]
            paths.sort(key=lambda path: last.index(path.stem) if path.stem in last else -1)
            texts = [logs[path] for path in paths]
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
                self.say(f"{error}The job's log is {path}")
            if shutil.disk_usage(self.settings.results).free < FULL_DISK_BYTES:
                self.say(f"The disk that holds {self.settings.results} is full: free some space.")
            elif errors and self._writes_tables():
                self._write_unfinished()
                self.say(f"The tables so far are in {self.settings.output}{os.sep}")
            elif not errors:
                message = "The run was stopped before it finished."
                if not self.workflow.local_exec:
                    message += " If a job failed, see the logs under .snakemake/"
                self.say(message)
            if self._jobs() or not self._verifies():  # `verify` keeps no runs
                self.say("Finished runs are kept: the same command carries on from here.")

    def _writes_tables(self) -> bool:
        names = _within(self.folder.path, (job.output for job in self._jobs()))
        return any(re.fullmatch(TABLES, name) for name in names)

    def _write_unfinished(self) -> None:
        from wasspac.report import build, runs_table

        runs = runs_table.from_finished_cells(self.plan.grid.cells, self.settings.cells)
        for group in ("tables", "compare", "report"):  # or these files would pass for finished ones
            self.summaries.forget(group)
        with self.folder.writing("run"):
            build.build(runs, self.settings.output, origin_of(self.settings))


def _within(folder: Path, paths: Iterable[Path]) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)]
