"""What a study is, and its tasks. A task is one job, such as a certificate or an experiment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from wasspac.code_digest import PARTS, edits
from wasspac.config.settings import Settings
from wasspac.data.catalogue import files_of
from wasspac.files import digest, is_readable, locked, read_json, write_json
from wasspac.runs.cells import Cell
from wasspac.runs.trainer import Trainer

if TYPE_CHECKING:
    from wasspac.render.html import Shown


@dataclass(frozen=True, eq=False)
class Task:
    """One job of a study. The result must depend only on the name, options, dataset and cell."""

    name: str
    stem: Path
    """The task's file under `<results>/cells/`, without the digest and the suffix."""
    perform: Callable[["Task", Trainer], dict[str, Any]]
    dataset: str | None = None
    """The catalogue's entry to download first."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """JSON values. For a user's file, include its fingerprint."""
    seconds: float = 10.0
    mem_mb: int = 1000
    version: int = 1
    """Raise it when the same options give another result."""
    cell: Cell | None = None
    """The cell whose first run the task examines."""
    keeps: tuple[str, ...] = ()
    """The kinds of certified model that the task must leave in the store."""

    @cached_property
    def key(self) -> str:
        files = [file.sha256 for file in files_of(self.dataset or "")]
        runs = [self.cell.run().key] if self.cell else []
        options = dict(self.options) | edits(*PARTS)
        return digest([self.name, self.dataset, files, options, self.version, runs])

    @property
    def path(self) -> Path:
        return Path(f"{self.stem}.{self.key[:8]}.json")

    def name_of(self, kind: str) -> str:
        """Return the name in the store of the task's certified model of this kind."""
        return f"{self.key}-{kind}"

    def result(self, trainer: Trainer) -> dict[str, Any]:
        """Return the result from the store, or compute and store it."""
        path = trainer.store.task(self.key)
        kept = (trainer.store.certified(self.name_of(kind)).is_intact() for kind in self.keeps)
        # A killed Snakemake may have left a job running on the same task.
        with locked(trainer.store.lock(self.key)):
            if trainer.settings.retrain or not (is_readable(path) and all(kept)):
                write_json(path, self.perform(self, trainer))
        return read_json(path)


class Study(Protocol):
    """A study plans its tasks, each task runs itself, and the study then shows their results."""

    def tasks(self, settings: Settings) -> list[Task]:
        """Plan the tasks. This must import nothing heavy."""

    def publish(self, done: list[tuple[Task, dict[str, Any]]], folder: Path) -> "Shown":
        """Write the study's records in the output folder, as CSV files, and then show them."""

    def show(self, records: Path) -> "Shown":
        """Make the tables and plots from the folder of records alone, and return them."""
