"""What the rules know: which receipts a goal needs, and what each job needs and asks for.

The store alone decides what is finished. Snakemake sees only receipts, small files that are brought
into line with the store before it plans. Rules of one goal share the wildcards `goal` and `key`.
"""

import json
import logging
import math
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wasspac import grid
from wasspac.errors import UserError, plain_errors
from wasspac.settings import Settings
from wasspac.storage import digest, sha256, write_text
from wasspac.store import Store
from wasspac.workflow import progress
from wasspac.workflow.locks import lock
from wasspac.workflow.plan import Job, Plan

SHORT_SECONDS = 30
"""On a cluster, jobs shorter than this are submitted in groups."""


@contextmanager
def _stopping() -> Iterator[None]:
    """Snakemake would wrap even SystemExit in a traceback. No job has started, so just leave."""
    try:
        with plain_errors():
            yield
    except SystemExit as stop:
        sys.stderr.flush()
        os._exit(int(stop.code or 0))


def _worth_showing(record: logging.LogRecord) -> bool:
    """Snakemake prints these for every job, however quiet it is asked to be."""
    return not re.match(r"Select jobs to execute|Execute \d+ jobs", str(record.msg))


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def receipt(store: Store, goal: str, job: Job) -> Path:
    return store.root / "receipts" / goal / job.stage / job.key


def log(store: Store, goal: str, job: Job) -> Path:
    return store.root / "logs" / goal / job.stage / f"{job.key}.log"


def marker(settings: Settings, goal: str) -> Path:
    """Holds the `edition` that the goal's files were last written for."""
    return settings.output / f".{goal}.done"


def edition(plan: Plan) -> str:
    """Changes when the goal's files would: with its cells, or with the code that shows them."""
    package = Path(__file__).parents[1]
    folders = {"tables": ["report"], "certify": ["report", "bounds"], "power": ["report", "power"]}
    paths = [path for name in folders[plan.goal] for path in sorted((package / name).rglob("*.*"))]
    code = [sha256(path) for path in paths if path.is_file() and path.suffix != ".pyc"]
    cells = [(cell.run.key, cell.run.data.name, cell.alpha) for cell in plan.cells]
    return digest([code, cells, [task.key for task in plan.tasks], plan.settings.protocol])


class Session:
    def __init__(
        self, config: Mapping[str, Any], scripts: Path, leads: bool, deployed: bool = False
    ) -> None:
        """`leads` is false in the copy of Snakemake that a cluster runs around each job;
        `deployed` is true when jobs run in the conda environment.
        """
        self.config, self.scripts, self.leads = dict(config), scripts, leads
        library = f"PYTHONPATH={Path(__file__).parents[2]}"
        self.python = ["env", library, "python"] if deployed else [sys.executable]
        with _stopping():
            self.settings = Settings.from_config(config, "any")
        self.store = Store.under(self.settings.results)
        self._plans: dict[str, Plan] = {}
        self._pending: dict[str, list[Job]] = {}
        self._lock: Any = None
        self._blocked: set[str] = set()  # goals with work to do, while another run has the lock
        self._progress: progress.Progress | None = None

    def plan(self, goal: str) -> Plan:
        if goal not in self._plans:
            with _stopping():
                self._plans[goal] = Plan(Settings.from_config(self.config, goal), goal)
                if self.leads:
                    self._lock = self._lock or lock(self.store.root / "run.lock", wait=False)
                    self._reconcile(self._plans[goal])
        return self._plans[goal]

    def _stamp(self, goal: str) -> Path:
        """An input of the goal's files, rewritten to make Snakemake write them again."""
        suffix = "blocked" if goal in self._blocked else "wanted"
        return self.store.root / "receipts" / goal / f"{self.settings.preset}.{suffix}"

    def _reconcile(self, plan: Plan) -> None:
        goal, status = plan.goal, plan.status()
        pending = self._pending[goal] = [job for job, done in status.items() if not done]
        for source in plan.settings.data:
            for note in grid.surveyed(source, self.store)[2]:
                say(note)
        written = marker(plan.settings, goal)
        stale = bool(pending) or not written.exists() or written.read_text() != edition(plan)
        if pending:
            say(progress.estimate(pending, len(plan.runs), self.store))
        else:
            say(f"Nothing to train. The results are in {plan.settings.output}{os.sep}")
        if self._lock:
            self._match_receipts(plan, status)
        elif stale:  # Snakemake must still see work: a dry run lists it, and `start` refuses it
            self._blocked.add(goal)
        if stale:  # new content too: Snakemake ignores a newer time on a file with the old checksum
            write_text(self._stamp(goal), f"{time.time_ns()}\n")
        elif self._lock:
            _backdate(self._stamp(goal))

    def _match_receipts(self, plan: Plan, status: Mapping[Job, bool]) -> None:
        for job in plan.jobs.values():
            path = receipt(self.store, plan.goal, job)
            if status.get(job, True):  # done, or not needed
                _backdate(path)
            else:
                path.unlink(missing_ok=True)
                log(self.store, plan.goal, job).unlink(missing_ok=True)

    def results(self, goal: str) -> Callable[[Any], list[str]]:
        """The input of the rule that publishes a goal."""

        def inputs(_: Any) -> list[str]:
            receipts = [receipt(self.store, goal, job) for job in self.plan(goal).targets]
            return [str(path) for path in (*receipts, self._stamp(goal))]

        return inputs

    def outputs(self, goal: str, *names: str) -> list[str]:
        paths = [marker(self.settings, goal), *(self.settings.output / name for name in names)]
        return [str(path) for path in paths]

    def receipt(self, stage: str) -> str:
        return str(self.store.root / "receipts" / "{goal}" / stage / "{key}")

    def log(self, stage: str) -> str:
        return str(self.store.root / "logs" / "{goal}" / stage / "{key}.log")

    def publish_log(self, goal: str) -> str:
        return str(self.store.root / "logs" / goal / "publish.log")

    def job(self, wildcards: Any) -> Job:
        return self.plan(wildcards.goal).jobs[wildcards.key]

    def needs(self, wildcards: Any) -> list[str]:
        return [str(receipt(self.store, wildcards.goal, job)) for job in self.job(wildcards).needs]

    def command(self, script: str) -> Callable[[Any], str]:
        """As a function, since Snakemake would take the braces of JSON for wildcards."""
        words = [*self.python, str(self.scripts / script), json.dumps(self.config, default=str)]
        return lambda _: shlex.join(words)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return math.ceil(1.2 * self.job(wildcards).mem_mb * attempt)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        """Minutes, for a core four times slower than the estimate's."""
        return math.ceil(2 + 4 * self.job(wildcards).seconds / 60) * attempt

    def placement(self, trains: bool = False) -> dict[str, int | str]:
        """Resources that say where a job goes: for the slurm plugin, and as flags of `sbatch`."""
        chosen = {"account": self.settings.account, "partition": self.settings.partition}
        named = {key: value for key, value in chosen.items() if value}
        gpu = trains and self.settings.device != "cpu"
        flags = [f"--{key}={value}" for key, value in named.items()] + ["--gpus=1"] * gpu
        resources: dict[str, int | str] = {f"slurm_{key}": value for key, value in named.items()}
        return (
            resources
            | {"sbatch_flags": " ".join(["--parsable", *flags])}
            | ({"gpu": 1} if gpu else {})
        )

    def group(self, wildcards: Any) -> str | None:
        job = self.job(wildcards)
        return f"short_{job.stage}" if job.seconds < SHORT_SECONDS else None

    def start(self) -> None:
        with _stopping():
            if not self._lock:
                raise UserError(
                    f"another run is using {self.settings.results}: wait for it, stop it, "
                    "or set results=FOLDER"
                )
            self.store.sweep()
        pending = [job for jobs in self._pending.values() for job in jobs]
        self._progress = progress.Progress(progress.work_left(pending, self.store))
        self._progress.start()
        logging.getLogger("snakemake.logging").addFilter(_worth_showing)

    def _stop_progress(self) -> None:
        if self._progress:
            self._progress.finished.set()

    def succeed(self) -> None:
        self._stop_progress()
        for goal in self._plans:
            if (summary := Path(self.publish_log(goal))).exists():
                print(summary.read_text(encoding="utf-8"), flush=True)

    def fail(self) -> None:
        """Repeat what went wrong, and write the tables of whatever did finish."""
        from wasspac.workflow.publish import publish_unfinished

        self._stop_progress()
        logs = [log(self.store, goal, job) for goal, jobs in self._pending.items() for job in jobs]
        errors = [path.read_text(encoding="utf-8").strip() for path in logs if path.exists()]
        with _stopping():
            if "tables" in self._plans and any(errors):
                publish_unfinished(self._plans["tables"])
                say(f"\nThe tables so far are in {self.settings.output}{os.sep}")
        for error in dict.fromkeys(filter(None, errors)):
            say(error)
        if not any(errors):
            say("No job left a message. On a cluster, see the jobs' logs under .snakemake/")
        say("Finished runs are kept: the same command carries on from here.")


def _backdate(path: Path) -> None:
    """Make the file, and older than any output."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    os.utime(path, (1e9, 1e9))
