"""Find the job that writes a path, and the inputs that a rule's patterns cannot name."""

import json
import time
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from wasspac.config.settings import Settings
from wasspac.data.catalogue import DATASETS, IMAGE_SETS, file_named, files_of
from wasspac.errors import UserError, plain_errors, unknown
from wasspac.files import SCRATCH, write_text
from wasspac.report import contents
from wasspac.runs.cell_paths import DATA_FILE, cell_at, dataset_at
from wasspac.runs.cells import Cell, in_path
from wasspac.runs.grid import Grid
from wasspac.runs.model_candidates import MEMBERS, members, model_files
from wasspac.runs.output_names import SECTIONS
from wasspac.runs.store import Store
from wasspac.studies import STUDIES
from wasspac.studies.task import Task
from wasspac.workflow.jobs import CellJob, DataJob, Job, ModelJob, TaskJob

Wildcards = Any
Lookup = Callable[[Wildcards], Job]
RETRAIN = SCRATCH / "retrain"
"""Under `retrain=true` this file is written anew, and is an input of the first jobs."""


@cache
def just_now() -> Path:
    """Return a file that is new, so that any job which has it as an input runs."""
    write_text(SCRATCH / "started", str(time.time_ns()))
    return SCRATCH / "started"


class Planner:
    """The jobs and files that a configuration asks for.

    Some bad paths and settings show only when a target is planned. Like other bad input, they end
    the run with a one-line error.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, Store.under(settings.results)
        self.tasks, self.job_at = cache(self._tasks), cache(self._job_at)

    @property
    def has_grid(self) -> bool:
        """Whether there is a grid. There is none if a dataset is only for the power experiments."""
        return not set(self.settings.datasets) & (set(IMAGE_SETS) - set(DATASETS))

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.settings)

    @cached_property
    def is_for_the_model(self) -> bool:
        """Whether the user asks for a model alone, and not for an experiment's tables too."""
        settings = self.settings
        has_other_methods = "methods" in settings.given and set(settings.methods) - set(MEMBERS)
        asks_more = settings.sweep or settings.plugin or settings.seeds > 1 or settings.replicas
        is_plain = settings.preset == "own" and not (has_other_methods or asks_more)
        return is_plain and len(self._model_files) == len(self.grid.datasets)

    def _tasks(self, study: str) -> dict[Path, Task]:
        """Return the study's tasks, by their paths under `<results>/cells/`."""
        if self.settings.sweep:
            key = self.settings.sweep[0][0]
            raise UserError(f"{key} has several values, which only `compare` takes: give one")
        tasks = (task for part in self.settings.parts for task in STUDIES[study].tasks(part))
        return {task.path: task for task in tasks}

    def task_at(self, output: Path) -> Task:
        path = output.relative_to(self.settings.cells)
        tasks = self.tasks(path.parts[0])
        if path not in tasks:
            raise unknown("task", str(path), map(str, tasks))
        return tasks[path]

    def model_at(self, output: Path) -> ModelJob:
        if output not in self._model_files:
            raise UserError(
                f"these settings give no {output}: it needs data=FILE, a method that leaves "
                "weights, and rows that are not a stream. Each of several files has models/NAME.npz"
            )
        cells, dataset = self.grid.cells, self._model_files[output]
        return ModelJob(output, members(cells, dataset, self.settings.given))

    def _job_at(self, output: Path) -> Job:
        if not output.is_relative_to(self.settings.cells):
            is_model = output.suffix == ".npz" and output.is_relative_to(self.settings.output)
            return self.model_at(output) if is_model else Job(output)
        folder, *rest = output.relative_to(self.settings.cells).parts
        if folder in STUDIES:
            return TaskJob(output, self.task_at(output))
        variant = self.grid.variant(folder)
        if len(rest) == 1:
            return Job(output)
        if rest[1] == DATA_FILE:
            return DataJob(output, variant, dataset_at(variant, rest[0]))
        return CellJob(output, cell_at(variant, Path(*rest)))

    def job(self, pattern: str) -> Lookup:
        """Return a function from wildcards to the job whose output has this pattern."""
        folders = {"<cells>": self.settings.cells, "<preset>": self.settings.output}
        folder, _, rest = pattern.partition("/")

        @cache
        @plain_errors()
        def job_named(name: str) -> Job:
            return self.job_at(folders[folder] / name)

        return lambda wildcards: job_named(rest.format_map(dict(wildcards.items())))

    def inputs_of(self, job: Lookup) -> Callable[[Wildcards], list[str]]:
        """Return an input function that lists a job's raw files, data, priors or other cells."""
        again = [str(RETRAIN)] if self.settings.retrain else []

        def inputs(wildcards: Wildcards) -> list[str]:
            match job(wildcards):
                case DataJob(variant=variant, dataset=dataset):
                    return [] if variant.file else self._raw(dataset)
                case CellJob(cell=cell):
                    data = Path(cell.variant.for_data.name, in_path(cell.dataset), DATA_FILE)
                    priors = cell.priors() if cell.shard is None else []
                    return [str(self.settings.cells / data), *self._paths(priors)]
                case TaskJob(task=task):
                    if task.cell:
                        return self._paths([task.cell])
                    return self._raw(task.dataset) + again
                case ModelJob(cells=cells) if not self.is_for_the_model:
                    return self._paths(cells)  # so that no run is trained by two jobs
            return again

        return inputs

    @plain_errors()
    def check_raw_file(self, wildcards: Wildcards) -> list[str]:
        """Check that a download's path is in the catalogue, and return no inputs."""
        file_named(wildcards.dataset, wildcards.file)
        return []

    @plain_errors()
    def variant_json(self, wildcards: Wildcards) -> str:
        variant = self.grid.variant(wildcards.variant)
        return json.dumps({"changes": variant.changes(), **variant.settings()}, indent=1)

    def tasks_of(self, study: str) -> Callable[[Wildcards], list[str]]:
        return plain_errors()(lambda _: self._paths(self.tasks(study).values()))

    @plain_errors()
    def all_cells(self, _: Wildcards) -> list[str]:
        return self._paths(self.grid.cells)

    @plain_errors()
    def cells_of_table(self, wildcards: Wildcards) -> list[str]:
        return self._paths(contents.cells_of_table(int(wildcards.n), self.grid.cells))

    @plain_errors()
    def models(self, _: Wildcards) -> list[str]:
        return list(map(str, self._model_files))

    @plain_errors()
    def summaries(self, wildcards: Wildcards) -> list[str]:
        """Return what a command with no target makes."""
        names, plots = ["report.html"], []
        if not self.is_for_the_model:
            names += [f"tables/table{n}.{kind}" for n in contents.TABLES for kind in ("md", "tex")]
            names += [
                "tables/tables.tex",
                "runs.csv",
                "diff.csv",
                "diff.md",
                "diff.tex",
                "claims.md",
            ]
            plots = self.figures(wildcards)
        return [*(str(self.settings.output / name) for name in names), *plots, *self.models(None)]

    def model_pages(self, _: Wildcards) -> list[str]:
        names = (path.relative_to(self.settings.output) for path in self._model_files)
        return [str(self.settings.output / SECTIONS / name.with_suffix(".html")) for name in names]

    @plain_errors()
    def figures(self, _: Wildcards) -> list[str]:
        # The two values of α that `own` sets are there to choose from, and show no trend.
        against_alpha = self.settings.preset != "own" or "alphas" in self.settings.given
        return self._figures(contents.figures_of(self.grid.cells, against_alpha))

    @plain_errors()
    def figures_compared(self, _: Wildcards) -> list[str]:
        keys = contents.compared_keys([*self.grid.cells, *self.grid.baselines])
        return self._figures(f"compare_{key}" for key in keys)

    @cached_property
    def _model_files(self) -> dict[Path, str]:
        """The dataset of each model's file."""
        files = model_files(self.grid.cells).items()
        return {self.settings.output / path: dataset for dataset, path in files}

    def _paths(self, items: Iterable[Cell | Task]) -> list[str]:
        return list(dict.fromkeys(str(self.settings.cells / item.path) for item in items))

    def _raw(self, dataset: str | None) -> list[str]:
        return [str(self.store.raw(f.dataset) / f.name) for f in files_of(dataset or "")]

    def _figures(self, names: Iterable[str]) -> list[str]:
        folder = self.settings.output / "figures"
        return [str(folder / f"{name}.{kind}") for name in names for kind in ("png", "pdf")]
