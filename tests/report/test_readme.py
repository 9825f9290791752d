"""Every figure in the README follows from the committed records, the cost model or the code."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from support import ROOT, grid_of
from wasspac.config.settings import Settings
from wasspac.errors import UserError
from wasspac.report import runs_table
from wasspac.report.paper import diff, readme
from wasspac.report.paper.tables import three_decimals
from wasspac.runs.store import Store
from wasspac.workflow.jobs import CellJob, DataJob

pytestmark = pytest.mark.slow
README, REFERENCE = ROOT / "README.md", ROOT / "results/reference"
TABLE_ROW = r"(?m)^\| (\w+) +\|((?: +\**\.\d{3}\** \|)+)$"
NAMES = [
    r"\]\([^)]*\)",  # a link's target
    r"(Tables?|Theorems|Algorithm|Alg\.) \d[a-d]?(–\d)?",
    r"1/√?m|α = 0\.2",
    r"NeurIPS 2023|Gay \(2021\)|CC BY 4\.0",
    r"(?m)^(\./run|snakemake) [^#\n]*",  # a command, without its comment
]
"""Digits that name something, and measure nothing."""


@pytest.fixture(scope="module")
def runs():
    return runs_table.read(REFERENCE / "runs.csv")


def test_the_opening_is_the_reports():
    command = "python -m wasspac.report.paper.readme results/reference README.md"
    assert readme.refreshed(README, REFERENCE) == README.read_text(), f"run: {command}"


def test_a_refresh_replaces_only_the_text_between_the_marks(tmp_path):
    (tmp_path / "records").mkdir()
    runs = runs_table.printed().query("model == 'nn' and method == 'ogd'")
    (tmp_path / "records/runs.csv").write_text(runs_table.to_text(runs))
    (page := tmp_path / "README.md").write_text(f"a\n{readme.START}stale\n{readme.END}z\n")
    text = readme.refreshed(page, tmp_path / "records")
    assert text.startswith(f"a\n{readme.START}- ") and text.endswith(f"\n{readme.END}z\n")
    assert "26 of the 26" in text and "(records/diff.md)" in text and "stale" not in text
    page.write_text(f"a\n{readme.START}z\n")
    with pytest.raises(UserError, match="lacks the marks"):
        readme.refreshed(page, tmp_path / "records")


def test_table_1a_is_the_records(runs):
    cells = runs.query("model == 'linear' and replica == 0 and (alpha == 0.2 or method == 'erm')")
    expected = {}
    for name, row in cells.sort_values(["method", "epsilon"]).groupby("dataset"):
        shown = row[["train", "test"]].map(lambda risk: three_decimals(risk).lstrip("0"))
        shown["test"] = shown.test.mask(shown.test == shown.test.min(), "**" + shown.test + "**")
        expected[name] = list(shown.to_numpy().flat)
    rows = re.findall(TABLE_ROW, README.read_text())
    assert {name: row.replace("|", "").split() for name, row in rows} == expected


def cost_of(preset):
    """Return the cost model's seconds and bytes for a preset, on a typical core."""
    cells = grid_of(preset=preset).cells
    cells = {*(prior for cell in cells for prior in cell.priors()), *cells}
    jobs = [CellJob(cell.path, cell) for cell in cells]
    data = [DataJob(Path(), cell.variant, cell.dataset) for cell in cells]
    work = {item.file: item for job in [*jobs, *data] for item in job.work(Store(Path()))}
    return sum(job.seconds for job in jobs), sum(item.disk_bytes for item in work.values())


def test_every_other_figure_has_a_source(runs):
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
    before, _, rest = README.read_text().partition(readme.START)
    text = before + rest.partition(readme.END)[2]
    assert [phrase for phrase in phrases if phrase not in text] == []
    for pattern in [*map(re.escape, phrases), TABLE_ROW, *NAMES]:
        text = re.sub(pattern, "", text)
    assert [line for line in text.splitlines() if re.search(r"\d", line)] == []
