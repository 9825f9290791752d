"""Each kind of job: what it writes, what it keeps in the store, and what it costs.

A rule hands its job to its script as a parameter.
"""

import math
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from wasspac.config.settings import Settings
from wasspac.data.catalogue import RemoteFile
from wasspac.data.dataset import fingerprint_of
from wasspac.data.fetch import is_intact
from wasspac.files import digest, is_readable, sha256
from wasspac.report import page
from wasspac.runs import cost
from wasspac.runs.cells import Cell, Variant, in_path
from wasspac.runs.folder import OutputFolder
from wasspac.runs.machine import TYPICAL, Machine
from wasspac.runs.store import Store
from wasspac.studies.task import Task
from wasspac.workflow import checksums


class WorkItem(NamedTuple):
    """A run, a prepared dataset or a task's result, in the store."""

    files: Sequence[Path]
    """Those worth checking. The first is written last."""
    seconds: float
    disk_bytes: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    settings: Settings = field(repr=False)
    output: Path
    """The first, if it has several."""

    @property
    def store(self) -> Store:
        return Store.under(self.settings.results)

    def work(self, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        yield from ()

    def made_from(self) -> str:
        """Changes whenever the outputs would."""
        return digest([item.files[0].name for item in self.work()])

    @property
    def lock(self) -> Path:
        """Shared with any job that begins with the same work."""
        first = next((item.files[0] for item in self.work()), self.output)
        return self.store.lock(digest(str(first.absolute())))

    def needs_store(self) -> bool:
        """Whether its work must stay in the store once its outputs are written."""
        return False

    def is_whole(self) -> bool:
        return checksums.match(self.output, self.made_from())

    def writing(self, outputs: Sequence[Path]) -> AbstractContextManager[None]:
        """What surrounds the writing of its outputs."""
        return nullcontext()

    def finish(self, outputs: Sequence[Path]) -> None:
        checksums.write(outputs, self.made_from())

    def review(self, machine: Machine) -> tuple[bool, list[WorkItem]]:
        """Whether it must run, whatever the times of its files say, and what it would compute."""
        if self.settings.retrain:
            return True, list(self.work(machine))
        absent, damaged = [], []
        for item in self.work(machine):
            if not all(path.exists() for path in item.files):
                absent.append(item)
            elif not all(map(is_readable, item.files)):
                damaged.append(item)
        due = bool(damaged or (absent and self.needs_store())) or not self.is_whole()
        return due, absent + damaged if due else []

    @property
    def startup(self) -> float:
        """The time to start it, in units of `Machine.import_seconds`."""
        return 1

    @cached_property
    def seconds(self) -> float:
        """On a typical core, with nothing in the store."""
        return self.startup * TYPICAL.import_seconds + sum(item.seconds for item in self.work())

    @property
    def mem_mb(self) -> int:
        return 1000


@dataclass(frozen=True, eq=False)
class DownloadJob(Job):
    file: RemoteFile

    def review(self, machine: Machine) -> tuple[bool, list[WorkItem]]:
        """An absent file is fetched only if a job that runs needs it."""
        return self.output.exists() and not is_intact(self.file, self.output), []

    def finish(self, outputs: Sequence[Path]) -> None:
        """The catalogue has its checksum."""


@dataclass(frozen=True, eq=False)
class VariantJob(Job):
    variant: Variant = field(repr=False)

    def made_from(self) -> str:
        return digest(self.variant.settings())


@dataclass(frozen=True, eq=False)
class DataJob(Job):
    variant: Variant = field(repr=False)
    dataset: str

    def work(self, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        for data in self.variant.data(self.dataset):
            record, arrays = self.store.data(data.key).files
            size = cost.data_bytes(data.shape)
            # Arrays can take gigabytes, and the job that next reads a damaged one mends it.
            files = [record, arrays] if data.source and not data.seed else [record]
            yield WorkItem(files, size / (2e7 if data.source else 12e7), size)

    def needs_store(self) -> bool:
        return self.variant.file is not None  # for `predict`

    @property
    def mem_mb(self) -> int:
        size = cost.data_bytes(self.variant.data(self.dataset)[0].shape)
        return 600 + math.ceil((7 if self.variant.file else 3.5) * size / 1e6)


@dataclass(frozen=True, eq=False)
class CellJob(Job):
    cell: Cell = field(repr=False)

    def work(self, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        first = self.cell.run()
        seconds, size = cost.seconds(first, machine), cost.disk_bytes(first)
        for run in self.cell.runs():
            files = self.store.run(run.key).files
            # Priors can take gigabytes, and the job that next reads a damaged one mends it.
            yield WorkItem(files[:1] if run.is_prior else files, seconds, size)

    def needs_store(self) -> bool:
        return self.cell.variant.file is not None and self.cell.shard is None  # for `predict`

    @property
    def startup(self) -> float:
        return 2 if self.cell.run().engine == "fused" else 8

    @property
    def mem_mb(self) -> int:
        return cost.memory_mb(self.cell.run())


@dataclass(frozen=True, eq=False)
class TaskJob(Job):
    task: Task = field(repr=False)

    def work(self, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        pace = machine.import_seconds / TYPICAL.import_seconds
        models = (self.store.certified(self.task.name_of(kind)) for kind in self.task.keeps)
        files = [
            self.store.task(self.task.key),
            *(file for model in models for file in model.files),
        ]
        yield WorkItem(files, self.task.seconds * pace)

    def needs_store(self) -> bool:
        return bool(self.task.keeps)  # for `predict`

    @property
    def mem_mb(self) -> int:
        return self.task.mem_mb


@dataclass(frozen=True, eq=False)
class SummaryJob(Job):
    """Writes under `<results>/<preset>/`, where a path does not say what it holds."""

    cells: Sequence[Cell] = field(default=(), repr=False)
    tasks: Sequence[Task] = field(default=(), repr=False)
    publish: Callable[..., Any] | None = field(default=None, repr=False)
    """A study's way from its tasks' results to its files."""
    section: str | None = None
    """Its part of `report.html`, which is the output of the rule `html` and so cannot be its."""

    @property
    def startup(self) -> float:
        return 3

    def made_from(self) -> str:
        cells = [(cell.path.as_posix(), cell.alpha, cell.run().key) for cell in self.cells]
        return digest([cells, [task.key for task in self.tasks], self.settings.shown(), _code()])

    def writing(self, outputs: Sequence[Path]) -> AbstractContextManager[None]:
        begin_run(self.settings)  # as a module of another workflow, no handler has done so
        folder = self.settings.output
        return OutputFolder(folder).writing("run", [*outputs, folder / "report.html"])

    def finish(self, outputs: Sequence[Path]) -> None:
        section = [page.section_file(self.settings.output, self.section)] if self.section else []
        super().finish([*outputs, *section])

    def is_whole(self) -> bool:
        if self.section and not page.is_current(self.settings.output, origin_of(self.settings)):
            return False
        return super().is_whole()


@dataclass(frozen=True, eq=False)
class ModelJob(SummaryJob):
    """Chooses among its `cells`, and trains the chosen one and the baselines again."""

    baselines: Sequence[Cell] = field(default=(), repr=False)

    def made_from(self) -> str:
        return digest([super().made_from(), [cell.kind for cell in self.baselines]])

    @property
    def startup(self) -> float:
        """Any of its cells may be chosen, so this counts the most expensive."""

        def seconds(cell: Cell) -> float:
            return sum(map(cost.seconds, [cell.run(), *cell.run().priors()]))

        training = max(map(seconds, self.cells)) + sum(map(seconds, self.baselines))
        return 8 + training / TYPICAL.import_seconds

    @property
    def mem_mb(self) -> int:
        runs = [cell.run() for cell in (*self.cells, *self.baselines)]
        return max(map(cost.memory_mb, runs)) + math.ceil(
            7 * cost.data_bytes(runs[0].data.shape) / 1e6
        )


def begin_run(settings: Settings) -> list[str]:
    """Record in the output folder which data is run there. Returns the stale files removed."""
    words = [f"data={','.join(source.path for source in settings.data)}"] if settings.data else []
    if len(settings.data) == 1 and settings.data[0].label:
        words.append(f"label={settings.data[0].label}")
    return OutputFolder(settings.output).begin_run(origin_of(settings).files, shlex.join(words))


def origin_of(settings: Settings) -> page.Origin:
    shown = settings.shown() | {"data": ",".join(s.name for s in settings.data) or "none"}
    if settings.plugin:
        shown["plugin"] += f" (version {sha256(Path(settings.plugin))[:8]})"
    return page.Origin([fingerprint_of(source) for source in settings.data], shown)


@cache
def _code() -> str:
    """Summaries take seconds, so any change to wasspac may rewrite them."""
    paths = sorted(Path(__file__).parents[1].rglob("*.*"))
    return digest([sha256(p) for p in paths if p.suffix in (".py", ".html", ".tex", ".csv")])


def data_file(variant: Variant, dataset: str) -> Path:
    """Under `<results>/cells/`."""
    return Path(variant.name, in_path(dataset), "data.json")
