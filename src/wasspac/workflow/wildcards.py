"""From a rule's wildcards to its job, and to those of its inputs that a pattern cannot name."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from wasspac.config.settings import PAPER_METHODS, Settings
from wasspac.data.catalogue import DATASETS, IMAGE_SETS, files_of, manifest
from wasspac.errors import UserError, plain_errors, unknown
from wasspac.learn.methods import BUILT_IN
from wasspac.report import contents
from wasspac.runs.cells import Cell
from wasspac.runs.grid import Grid
from wasspac.runs.model_candidates import baselines, candidates, model_files
from wasspac.runs.store import Store
from wasspac.studies.task import Task
from wasspac.workflow.jobs import (
    CellJob,
    DataJob,
    DownloadJob,
    Job,
    ModelJob,
    SummaryJob,
    TaskJob,
    VariantJob,
    data_file,
)

Wildcards = Any
Lookup = Callable[[Wildcards], Job]
_LEVELS = r"(K[1-9]\d*/)?(eps_[^/]+/)?"
_OTHERS = {entry.stem: kind for kind, entry in BUILT_IN.items() if kind not in PAPER_METHODS}
OTHER_CELL = rf"plugin/{_LEVELS}\w+|{_LEVELS}({'|'.join(_OTHERS)})"
"""The end of a path that belongs to no rule for one of the paper's methods."""


def _parts_of(cell: str) -> dict[str, str]:
    *folders, stem = cell.split("/")
    parts = {"stem": stem} | ({"plugin": stem} if "plugin" in folders else {})
    return parts | dict(re.findall(r"\b(K|eps)_?([^/]+)/", cell))


class Jobs:
    """A bad path or setting that only a target reveals ends the run as others do: in one line."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.folder = settings, settings.cells
        self.store = Store.under(settings.results)
        self.tasks = cache(self._tasks)

    @property
    def has_grid(self) -> bool:
        """False if a dataset is one that only the experiments on power take."""
        return not set(self.settings.datasets) & (set(IMAGE_SETS) - set(DATASETS))

    @cached_property
    @plain_errors()
    def grid(self) -> Grid:
        return Grid(self.settings)

    @plain_errors()
    def _tasks(self, study: ModuleType) -> dict[Path, Task]:
        for key, _ in self.settings.sweep:
            raise UserError(f"{key} has several values, which only `compare` takes: give one")
        return {task.path: task for task in study.tasks(self.settings)}

    @plain_errors()
    def download(self, wildcards: Wildcards) -> Job:
        files = {f"{file.folder}/{file.name}": file for file in manifest()}
        if (name := f"{wildcards.dataset}/{wildcards.file}") not in files:
            raise unknown("raw file", name, files)
        return DownloadJob(self.settings, self.store.root / "raw" / name, files[name])

    @plain_errors()
    def variant(self, wildcards: Wildcards) -> Job:
        variant = self.grid.variant(wildcards.variant)
        return VariantJob(self.settings, self.folder / variant.name / "settings.json", variant)

    @plain_errors()
    def data(self, wildcards: Wildcards) -> DataJob:
        variant = self.grid.variant(wildcards.variant)
        dataset = self.grid.dataset(variant, wildcards.dataset)
        return DataJob(self.settings, self.folder / data_file(variant, dataset), variant, dataset)

    def cell(self, kind: str | None = None) -> Callable[[Wildcards], CellJob]:
        """Without a kind, the wildcard `cell` holds K, ε and the method."""

        @cache
        @plain_errors()
        def job(*wildcards: tuple[str, str]) -> CellJob:
            parts = dict(wildcards)
            parts |= _parts_of(parts.get("cell", ""))
            plugin = self.grid.variant(parts["variant"]).plugin
            if "shard" not in parts and parts.get("plugin") != (plugin and plugin.name):
                raise UserError(f"{parts['variant']} is not that method's variant: `-n` lists them")
            found = kind or (plugin.base if plugin else _OTHERS[parts["stem"]])
            cell = self.grid.cell(found, parts)
            return CellJob(self.settings, self.folder / cell.path, cell)

        return lambda wildcards: job(*wildcards.items())

    def task(self, study: ModuleType, pattern: str) -> Callable[[Wildcards], TaskJob]:
        """`pattern` is its path under `<results>/cells/`."""

        @plain_errors()
        def job(wildcards: Wildcards) -> TaskJob:
            path = Path(pattern.format_map(dict(wildcards.items())))
            if path not in self.tasks(study):
                raise unknown("task", str(path), map(str, self.tasks(study)))
            return TaskJob(self.settings, self.folder / path, self.tasks(study)[path])

        return job

    def summary(
        self, pattern: str, section: str | None = None, study: ModuleType | None = None
    ) -> Lookup:
        """`pattern` is its first output, under `<results>/<preset>/`."""

        def job(wildcards: Wildcards) -> Job:
            output = self.settings.output / pattern.format_map(dict(wildcards.items()))
            if study:
                tasks = list(self.tasks(study).values())
                return SummaryJob(self.settings, output, (), tasks, study.publish, section)
            return SummaryJob(self.settings, output, self.grid.cells, section=section)

        return job

    @cached_property
    def _model_files(self) -> dict[str, str]:
        """The dataset of each model's file."""
        files = model_files(self.grid.cells).items()
        return {str(self.settings.output / path): dataset for dataset, path in files}

    def models(self, _: Wildcards) -> list[str]:
        return list(self._model_files)

    @plain_errors()
    def model(self, wildcards: Wildcards) -> ModelJob:
        path, cells = self.settings.output / f"{wildcards.model_name}.npz", self.grid.cells
        if (dataset := self._model_files.get(str(path))) is None:
            raise UserError(
                f"these settings give no {path}: it needs data=FILE, a method that leaves weights, "
                "and rows that are not a stream. Each of several files has models/NAME.npz"
            )
        among, others = candidates(cells, dataset), baselines(cells, dataset)
        return ModelJob(self.settings, path, among, baselines=others)

    def candidates_of_model(self, wildcards: Wildcards) -> list[str]:
        return self._paths(self.model(wildcards).cells)

    def _paths(self, items: Iterable[Cell | Task]) -> list[str]:
        return list(dict.fromkeys(str(self.folder / item.path) for item in items))

    def _raw(self, dataset: str | None) -> list[str]:
        return [str(self.store.raw(f.dataset) / f.name) for f in files_of(dataset or "")]

    def raw_files(self, wildcards: Wildcards) -> list[str]:
        job = self.data(wildcards)
        return [] if job.variant.file else self._raw(job.dataset)

    def priors_of(self, job: Callable[[Wildcards], CellJob]) -> Callable[[Wildcards], list[str]]:
        return lambda wildcards: self._paths(job(wildcards).cell.priors())

    def inputs_of(self, job: Callable[[Wildcards], TaskJob]) -> Callable[[Wildcards], list[str]]:
        """A task's cell, or its raw files."""

        def inputs(wildcards: Wildcards) -> list[str]:
            task = job(wildcards).task
            return self._paths([task.cell]) if task.cell else self._raw(task.dataset)

        return inputs

    def tasks_of(self, study: ModuleType) -> Callable[[Wildcards], list[str]]:
        return lambda _: self._paths(self.tasks(study).values())

    def all_cells(self, _: Wildcards) -> list[str]:
        return self._paths(self.grid.cells)

    def cells_of_table(self, wildcards: Wildcards) -> list[str]:
        return self._paths(contents.cells_of_table(int(wildcards.n), self.grid.cells))

    def figures(self, _: Wildcards) -> list[str]:
        return self._pngs(contents.figures_of(self.grid.cells))

    def figures_compared(self, _: Wildcards) -> list[str]:
        return self._pngs(f"compare_{key}" for key in contents.compared_keys(self.grid.cells))

    def sections_with_tables(self) -> list[str]:
        """A sweep brings its comparison to the report, and a stream its bounds."""
        if self.settings.sweep:
            return ["compare.csv"]
        return ["certificates.csv"] if self.settings.preparation.warm_up else []

    def _pngs(self, names: Iterable[str]) -> list[str]:
        return [str(self.settings.output / "figures" / f"{name}.png") for name in names]
