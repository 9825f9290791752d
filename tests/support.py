"""Ways to run the product that several test files share."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wasspac.config.settings import Settings
from wasspac.report import runs_table
from wasspac.runs.grid import Grid
from wasspac.runs.records import IDENTITY, write_cell
from wasspac.runs.trainer import Trainer
from wasspac.workflow.model_job import write_model

ROOT = Path(__file__).parents[1]
WASSPAC = [sys.executable, "-m", "wasspac"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
TINY = ["models=linear", "alphas=0.2", "epsilons=1/m", "epochs=30", "replicas=1"]
NUMBERS = [*IDENTITY, "train", "test", "moved", "log_scale", "loss"]


def grid_of(**config):
    return Grid(Settings.from_config({"preset": "paper", **config}))


def all_runs(grid):
    """By key, priors first."""
    cells = [*(prior for cell in grid.cells for prior in cell.priors()), *grid.cells]
    return {run.key: run for cell in cells for run in cell.runs()}


@dataclass
class Computed:
    grid: Grid
    trainer: Trainer

    @property
    def runs(self):
        """Those that the cells ask for, without their priors."""
        return [run for cell in self.grid.cells for run in cell.runs()]

    def stored(self, run):
        return self.trainer.store.run(run.key)


def compute(results, **config):
    """Do the cells' jobs in this process. Returns their records, and a way to their runs."""
    grid = grid_of(results=str(results), **config)
    trainer, folder = Trainer(grid.settings), results / "cells"
    for cell in grid.cells:
        for one in (*cell.priors(), cell):
            write_cell(folder / one.path, one, trainer)
    return runs_table.from_cells(grid.cells, folder), Computed(grid, trainer)


def shell(command, folder, status=0, **options):
    """Run a command; return all that it printed."""
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def wasspac(folder, *words, **options):
    return shell([*WASSPAC, *words], folder, **options)


def snakemake(folder, *words, **options):
    return shell([*SNAKEMAKE, "--cores", "2", *words], folder, **options)


def jobs_by_rule(text):
    """Snakemake's count, from its output."""
    if "Job stats:" not in text:
        return {}
    lines = text.split("Job stats:")[1].split("\ntotal")[0].splitlines()[3:]
    return {rule: int(count) for rule, count in map(str.split, lines)}


def numbers(folder):
    """The numbers in a results folder, as they were written."""
    return pd.read_csv(folder / "runs.csv", dtype=str)[NUMBERS].to_csv()


def expected_numbers(results, settings):
    """What `numbers` must give for these KEY=VALUE words, computed without Snakemake."""
    runs, _ = compute(results, preset="demo", **dict(word.split("=") for word in settings))
    (results / "runs.csv").write_text(runs_table.to_text(runs))
    return numbers(results)


def stamps(store):
    return {path: path.stat().st_mtime_ns for path in store.glob("runs/*/*.json")}


def flip_a_bit(path, place):
    """As a failing disk would: the file's size and time stay as they were."""
    content, status = bytearray(path.read_bytes()), path.stat()
    content[place] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def default_model(folder, data, **config):
    """Do the job of the rule `model` in this process. Return its file, its lines and its page."""
    keys = {"results": str(folder), "data": str(data), "models": "linear", "steps": 500} | config
    settings = Settings.from_config(keys)
    path, page = settings.output / "model.npz", settings.output / "page.html"
    said = " ".join(write_model(settings, path, page).split())
    return path, said, page.read_text()
