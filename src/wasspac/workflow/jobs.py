"""What each kind of job computes and costs. Estimates, progress and cluster requests use this."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wasspac.runs import cost
from wasspac.runs.cells import Cell, Variant
from wasspac.runs.machine import TYPICAL, Machine
from wasspac.runs.store import Store
from wasspac.studies.task import Task


class WorkItem(NamedTuple):
    """A run, a prepared dataset or a task's result."""

    file: Path
    """The file in the store that is written last, and so marks the work as done."""
    seconds: float
    disk_bytes: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    """A job that trains nothing, such as a download or a table."""

    output: Path
    """The job's first output."""

    def work(self, store: Store, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        yield from ()

    @property
    def startup(self) -> float:
        """The time that the job takes beside its `work`, in units of `Machine.import_seconds`."""
        return 3

    @cached_property
    def seconds(self) -> float:
        """The job's time on a typical core, if the store is empty."""
        work = sum(item.seconds for item in self.work(Store(Path())))
        return self.startup * TYPICAL.import_seconds + work

    @property
    def mem_mb(self) -> int:
        return 1000

    @property
    def uses_gpu(self) -> bool:
        return False


@dataclass(frozen=True, eq=False)
class DataJob(Job):
    variant: Variant = field(repr=False)
    dataset: str

    def work(self, store: Store, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        for data in self.variant.data(self.dataset):
            seconds, size = cost.preparing_seconds(data), cost.data_bytes(data.shape)
            yield WorkItem(store.data(data.key).files[0], seconds, size)

    @property
    def startup(self) -> float:
        return 1

    @property
    def mem_mb(self) -> int:
        size = cost.data_bytes(self.variant.data(self.dataset)[0].shape)
        return 600 + math.ceil((7 if self.variant.file else 3.5) * size / 1e6)


@dataclass(frozen=True, eq=False)
class CellJob(Job):
    cell: Cell = field(repr=False)

    def work(self, store: Store, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        first = self.cell.run()
        seconds, size = cost.seconds(first, machine), cost.disk_bytes(first)
        for run in self.cell.runs():
            yield WorkItem(store.run(run.key).files[0], seconds, size)

    @property
    def startup(self) -> float:
        return 2 if self.cell.run().engine == "fused" else 8

    @property
    def mem_mb(self) -> int:
        return cost.memory_mb(self.cell.run())

    @property
    def uses_gpu(self) -> bool:
        return self.cell.run().device != "cpu"


@dataclass(frozen=True, eq=False)
class TaskJob(Job):
    task: Task = field(repr=False)

    def work(self, store: Store, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        pace = machine.import_seconds / TYPICAL.import_seconds
        yield WorkItem(store.task(self.task.key), self.task.seconds * pace)

    @property
    def startup(self) -> float:
        return 1

    @property
    def mem_mb(self) -> int:
        return self.task.mem_mb

    @property
    def uses_gpu(self) -> bool:
        """A task on a cell trains that cell again, if the store has lost it."""
        return self.task.cell is not None and self.task.cell.run().device != "cpu"


@dataclass(frozen=True, eq=False)
class ModelJob(Job):
    """A job that trains each member's candidates, and then the chosen ones again."""

    members: Sequence[Sequence[Cell]] = field(repr=False)

    @property
    def cells(self) -> list[Cell]:
        return [cell for choices in self.members for cell in choices]

    def work(self, store: Store, machine: Machine = TYPICAL) -> Iterator[WorkItem]:
        for run in (run for cell in self.cells for run in (*cell.run().priors(), cell.run())):
            seconds, size = 2 * cost.seconds(run, machine), 2 * cost.disk_bytes(run)
            yield WorkItem(store.run(run.key).files[0], seconds, size)

    @property
    def startup(self) -> float:
        return 15

    @property
    def mem_mb(self) -> int:
        reading = math.ceil(7 * cost.data_bytes(self.cells[0].run().data.shape) / 1e6)
        return max(cost.memory_mb(cell.run()) for cell in self.cells) + reading

    @property
    def uses_gpu(self) -> bool:
        return any(cell.run().device != "cpu" for cell in self.cells)
