"""Every number in the README follows from the committed records, the cost model or the code."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from support import ROOT, grid_of
from wasspac.answer import pages
from wasspac.config.settings import Settings
from wasspac.report import runs_table
from wasspac.report.paper import diff
from wasspac.runs.store import Store
from wasspac.workflow.jobs import CellJob, DataJob

pytestmark = pytest.mark.slow
README, REFERENCE = ROOT / "README.md", ROOT / "results/reference"
NAMES = [
    r"\]\([^)]*\)",  # a link's target
    r"(Tables?|Theorems|Algorithm|Alg\.) \d[a-d]?(–\d)?",
    r"NeurIPS 2023|Gay \(2021\)|CC BY 4\.0",
    r"(?m)^(\./run|snakemake) [^#\n]*",  # a command, without its comment
]
"""Digits that name something, and measure nothing."""


@pytest.fixture(scope="module")
def runs():
    return runs_table.read(REFERENCE / "runs.csv")


def cost_of(preset):
    """Return the cost model's seconds and bytes for a preset, on a typical core."""
    cells = grid_of(preset=preset).cells
    cells = {*(prior for cell in cells for prior in cell.priors()), *cells}
    jobs = [CellJob(cell.path, cell) for cell in cells]
    data = [DataJob(Path(), cell.variant, cell.dataset) for cell in cells]
    work = {item.file: item for job in [*jobs, *data] for item in job.work(Store(Path()))}
    return sum(job.seconds for job in jobs), sum(item.disk_bytes for item in work.values())


def test_every_other_number_has_a_source(runs):
    (linear, _), (paper, disk) = cost_of("linear"), cost_of("paper")
    certificates = pd.read_csv(REFERENCE / "certificates/certificates.csv")
    mnist = certificates.query(
        "dataset == 'mnist' and features == 'learned' and kind == 'transfer'"
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    phrases = [
        f"Python {project['requires-python'].removeprefix('>=')} or later",
        f"about {linear / 60:.0f} core-minutes",
        f"about {paper / 3600:.0f} core-hours and {disk / 1e9:.0f} GB",
        f"probability {1 - Settings.from_config({}).delta:.0%}",
        f"risk by as much as {diff.compare(runs).width.max():.2f}",
        f"at most {mnist.bound.median():.4f} certified on MNIST",
    ]
    before, _, rest = README.read_text().partition(pages.START)
    text = before + rest.partition(pages.END)[2]
    assert [phrase for phrase in phrases if phrase not in text] == []
    for pattern in [*map(re.escape, phrases), *NAMES]:
        text = re.sub(pattern, "", text)
    assert [line for line in text.splitlines() if re.search(r"\d", line)] == []
