"""Ways to run the product that several test files share."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from wasspac import training
from wasspac.report import records
from wasspac.settings import Settings
from wasspac.workflow.plan import Plan

ROOT = Path(__file__).parents[1]
WASSPAC = [sys.executable, "-m", "wasspac"]
TINY = ["models=linear", "alphas=0.2", "epochs=30", "replicas=1"]
NUMBERS = [*records.IDENTITY, "train", "test", "moved", "log_scale", "loss"]


def compute(results, **config):
    """Carry out a plan in this process. Returns its records and the plan."""
    plan = Plan(Settings.from_config({"preset": "paper", "results": str(results), **config}))
    for job in plan.jobs.values():
        if job.data:
            training.prepare(job.data, plan.settings)
        training.train(job.runs, plan.settings)
    return records.from_store(plan.cells, plan.store, plan.settings.protocol), plan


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


def numbers(folder):
    """The numbers in a results folder, as they were written."""
    return pd.read_csv(folder / "runs.csv", dtype=str)[NUMBERS].to_csv()


def expected_numbers(results, settings):
    """What `numbers` must give for these KEY=VALUE words, computed without Snakemake."""
    runs, _ = compute(results, preset="demo", **dict(word.split("=") for word in settings))
    (results / "runs.csv").write_text(records.to_text(runs))
    return numbers(results)


def stamps(store):
    return {path: path.stat().st_mtime_ns for path in store.glob("runs/*/*.json")}
