"""Turn settings into jobs. A job is a bundle of runs, so that none is over in a blink."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wasspac import cost, grid, studies
from wasspac.data.catalogue import files_of
from wasspac.data.dataset import Data
from wasspac.data.fetch import is_intact
from wasspac.runs import Run
from wasspac.settings import Settings
from wasspac.storage import digest
from wasspac.store import Store
from wasspac.studies import Task

BUNDLE_SECONDS = (10, 180)
"""A bundle aims at a fortieth of the whole, within these limits."""
START_SECONDS = 1.0
"""To start Python and load the kernels."""


@dataclass(eq=False)
class Job:
    stage: str
    """The name of its rule."""
    label: str
    key: str
    seconds: float
    mem_mb: int
    needs: list["Job"] = field(default_factory=list)
    dataset: str | None = None
    data: Data | None = None
    runs: Sequence[Run] = ()
    task: Task | None = None

    def is_done(self, store: Store) -> bool:
        if self.dataset:
            folder = store.raw(self.dataset)
            return all(is_intact(file, folder / file.name) for file in files_of(self.dataset))
        if self.data:
            return store.has_data(self.data)
        if self.task:
            return studies.is_done(self.task, store)
        done = [store.has_run(run) for run in self.runs]  # of all, so that all damage is named
        return all(done)


def _stage(run: Run) -> str:
    if run.kind == "prior":
        return "priors"
    return "online" if run.streaming else "posteriors" if run.K else "baselines"


def _bundles(runs: list[Run], aim: float) -> Iterator[list[Run]]:
    """Consecutive runs, in bundles of about equal cost."""
    costs = [cost.seconds(run) for run in runs]
    size = sum(costs) / math.ceil(sum(costs) / aim)
    bundles: dict[int, list[Run]] = defaultdict(list)
    spent = 0.0
    for run, seconds in zip(runs, costs, strict=True):
        bundles[int((spent + seconds / 2) / size)].append(run)
        spent += seconds
    yield from bundles.values()


class Plan:
    """The jobs behind a goal (`tables`, `certify` or `power`), each after those it needs."""

    def __init__(self, settings: Settings, goal: str = "tables") -> None:
        self.settings, self.goal = settings, goal
        self.store = Store.under(settings.results)
        self.jobs: dict[str, Job] = {}
        self._job_of: dict[str, Job] = {}
        self.tasks = [] if goal == "tables" else studies.study(goal).tasks(settings)
        self.cells = grid.cells(settings) if goal == "tables" else []
        wanted = [cell.run for cell in self.cells] + [r for t in self.tasks for r in t.needs]
        self._add_runs(wanted)
        for task in self.tasks:
            needs = [self._fetch(task.dataset)] if task.dataset else []
            for run in task.needs:
                needs += [
                    self._prepare(run.data),
                    *(self._job_of[r.key] for r in (run, *run.priors())),
                ]
            label = " ".join(filter(None, [task.dataset, task.name]))
            job = Job(f"{goal}_task", label, task.key, task.seconds, task.mem_mb, task=task)
            self._add(job, needs)

    def _add(self, job: Job, needs: Sequence[Job] = ()) -> Job:
        job.needs = list(dict.fromkeys(needs))
        job.seconds += START_SECONDS
        return self.jobs.setdefault(job.key, job)

    def _fetch(self, dataset: str) -> Job:
        seconds = sum(file.size for file in files_of(dataset)) / 1e7
        key = digest(["fetch", dataset])
        return self._add(Job("fetch", dataset, key, seconds, 500, dataset=dataset))

    def _prepare(self, data: Data) -> Job:
        cells = (data.shape.rows + data.shape.test_rows) * data.shape.features
        speed, room = (5e6, 28) if data.source else (3e7, 14)
        job = Job("prepare", data.name, data.key, cells / speed, 600 + room * cells // 10**6)
        job.data = data
        return self._add(job, [] if data.source else [self._fetch(data.name)])

    def _add_runs(self, wanted: list[Run]) -> None:
        runs = {run.key: run for run in wanted}
        priors = {key: run.priors() for key, run in runs.items()}
        runs = {prior.key: prior for listed in priors.values() for prior in listed} | runs
        aim = min(
            max(BUNDLE_SECONDS[0], sum(map(cost.seconds, runs.values())) / 40), BUNDLE_SECONDS[1]
        )
        shelves: dict[tuple[str, str, str], list[Run]] = defaultdict(list)
        for run in runs.values():
            shelves[_stage(run), run.data.key, run.model].append(run)
        for (stage, _, model), shelf in shelves.items():
            shelf.sort(key=lambda run: (run.replica, run.custom.name if run.custom else ""))
            for bundle in _bundles(shelf, aim):
                data, keys = bundle[0].data, [run.key for run in bundle]
                needs = [self._job_of[p.key] for key in keys for p in priors.get(key, ())]
                seconds, memory = sum(map(cost.seconds, bundle)), max(map(cost.memory_mb, bundle))
                job = Job(stage, f"{data.name} {model}", digest(keys), seconds, memory, runs=bundle)
                self._job_of |= dict.fromkeys(keys, self._add(job, [self._prepare(data), *needs]))

    @cached_property
    def runs(self) -> list[Run]:
        return [run for job in self.jobs.values() for run in job.runs]

    @property
    def targets(self) -> list[Job]:
        """The jobs whose results are kept for their own sake."""
        return [job for job in self.jobs.values() if job.runs or job.task]

    def status(self) -> dict[Job, bool]:
        """Whether each target is done, and each job that an unfinished one needs."""
        done: dict[Job, bool] = {}
        waiting = self.targets
        while waiting:
            if (job := waiting.pop()) not in done:
                done[job] = job.is_done(self.store)
                waiting += [] if done[job] else job.needs
        return done
