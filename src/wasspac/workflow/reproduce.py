"""The target `reproduce`: train the published experiments again, and compare the records.

The settings are global to a DAG, so each experiment is one run of Snakemake. They share a store.
"""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.answer import reproduced
from wasspac.config.experiments import Experiment, experiment_named, experiments
from wasspac.config.lists import items
from wasspac.config.settings import Settings, show
from wasspac.errors import UserError
from wasspac.render.table import Table, write_csv
from wasspac.runs.folder import OutputFolder
from wasspac.runs.machine import this_machine
from wasspac.studies import STUDIES
from wasspac.workflow.jobs import Job
from wasspac.workflow.plan import Planner
from wasspac.workflow.progress import duration, size

RESULTS = "results/reproduced"
_DRY_RUN = {"-n", "--dry-run", "--dryrun"}


def reproduce(given: Mapping[str, Any], options: Sequence[str]) -> int:
    """Run the experiments that the keys leave, and return the exit status."""
    keys = {"results": RESULTS} | {name: _text(value) for name, value in given.items()}
    if "name" in keys:
        raise UserError("reproduce names each folder after its experiment: leave out name")
    named = [experiment_named(name) for name in items(keys.pop("experiment", ""))]
    chosen = [one for one in named or experiments().values() if one.sets_among(keys)]
    if not chosen:
        raise UserError("no published experiment has runs on those datasets and models")
    configs = [keys | {"experiment": experiment.name} for experiment in chosen]
    print(_estimate([Settings.from_config(config) for config in configs]).plain(), flush=True)
    if _DRY_RUN & set(options):
        return 0
    for config in configs:
        words = ["run", *options, "--config", *map("=".join, config.items())]
        if status := subprocess.call([sys.executable, "-m", "wasspac", *words]):
            return status
    return _report(chosen, Path(keys["results"]))


def _text(value: Any) -> str:
    return show(tuple(value) if isinstance(value, list) else value)


def _jobs(plan: Planner) -> Iterator[Job]:
    """Yield the jobs that train, each once."""
    target = plan.settings.target
    tasks = list(plan.tasks(target).values()) if target in STUDIES else []
    cells = [task.cell for task in tasks if task.cell] if tasks else plan.grid.cells
    paths = {task.path for task in tasks}
    paths |= {one.path for cell in cells for one in (cell, *cell.priors())}
    return (plan.job_at(plan.settings.cells / path) for path in paths)


def _estimate(experiments: Sequence[Settings]) -> Table:
    """Tabulate the work that the store lacks. A run that two experiments share is counted once."""
    machine, counted, costs = this_machine(), set[Path](), {}
    for settings in experiments:
        plan, cost = Planner(settings), Counter[str]()
        for job in _jobs(plan):
            work = job.work(plan.store, machine)
            if left := [item for item in work if not (item.file in counted or item.file.exists())]:
                counted.update(item.file for item in left)
                seconds = job.startup * machine.import_seconds + sum(i.seconds for i in left)
                disk = sum(item.disk_bytes for item in left)
                cost.update(jobs=1, runs=len(left), seconds=round(seconds), disk=disk)
        costs[settings.output.name] = cost
    costs["Total"] = sum(costs.values(), Counter())
    rows = [
        [name, f"{c['jobs']:,}", f"{c['runs']:,}", duration(c["seconds"]), size(c["disk"])]
        for name, c in costs.items()
    ]
    return Table("Left to train", ["Experiment", "Jobs", "Runs", "On one core", "Disk"], rows)


def _report(chosen: Sequence[Experiment], results: Path) -> int:
    found = pd.concat(reproduced.compare(one, results / one.name) for one in chosen)
    file = results / "differences.csv"
    with OutputFolder(results).writing(None):
        write_csv(file, found[found.verdict != "equal"])
    counts = found.groupby(["experiment", "verdict"]).size().unstack(fill_value=0)
    lines = [[str(name), *map(str, line)] for name, line in counts.iterrows()]
    table = Table("These records against the committed ones", ["Experiment", *counts], lines)
    print(f"\n{table.plain()}\n{file} lists every record that is not equal.")
    return int((found.verdict == "differs").any())
