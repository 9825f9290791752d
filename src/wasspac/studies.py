"""Studies: experiments beside the paper's tables, run as rules of the same workflow.

A study is a module, cheap to import, with the three functions of `Study`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from wasspac.data.catalogue import files_of
from wasspac.runs import Run
from wasspac.settings import Settings
from wasspac.storage import digest, read_json, write_json
from wasspac.store import Store, is_readable

if TYPE_CHECKING:
    from wasspac.report.style import Plot
    from wasspac.report.table import Table

MODULES = {"certify": "wasspac.bounds.study", "power": "wasspac.power.study"}


@dataclass(frozen=True, eq=False)
class Task:
    """One job of a study. Its result must follow from its name, options, dataset and needs."""

    name: str
    dataset: str | None = None
    """The catalogue's entry to fetch first."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """JSON values. For a user's file, include `wasspac.data.dataset.fingerprint_of(source)`."""
    seconds: float = 10.0
    mem_mb: int = 1000
    version: int = 1
    """Raise it when the same options give another result."""
    needs: tuple[Run, ...] = ()
    """Runs to train first. Their priors and prepared data will be in the store too."""

    @cached_property
    def key(self) -> str:
        files = [file.sha256 for file in files_of(self.dataset or "")]
        needs = [run.key for run in self.needs]
        return digest([self.name, self.dataset, files, dict(self.options), self.version, needs])


@dataclass(frozen=True)
class Context:
    settings: Settings

    @property
    def store(self) -> Store:
        return Store.under(self.settings.results)

    def raw(self, dataset: str) -> Path:
        return self.store.raw(dataset)


class Study(Protocol):
    def tasks(self, settings: Settings) -> list[Task]: ...

    def perform(self, task: Task, context: Context) -> dict[str, Any]: ...

    def publish(
        self, done: list[tuple[Task, dict[str, Any]]], folder: Path
    ) -> "list[Table | Plot]":
        """Write the study's files, and return what the report shows."""


def study(goal: str) -> Study:
    return cast(Study, import_module(MODULES[goal]))


def is_done(task: Task, store: Store) -> bool:
    return is_readable(store.task_path(task.key), read_json)


def perform(goal: str, task: Task, settings: Settings) -> None:
    context = Context(settings)
    if not is_done(task, context.store):
        write_json(context.store.task_path(task.key), study(goal).perform(task, context))


def publish(goal: str, settings: Settings) -> "list[Table | Plot]":
    store = Store.under(settings.results)
    done = [(task, read_json(store.task_path(task.key))) for task in study(goal).tasks(settings)]
    return study(goal).publish(
        done, settings.output / "power" if goal == "power" else settings.output
    )
