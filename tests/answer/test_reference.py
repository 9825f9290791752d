"""The targets `reference` and `reproduce`, and the experiments that they read."""

import os
import re
import shutil

import pandas as pd
import pytest

from support import ROOT, wasspac
from wasspac.config.experiments import experiments
from wasspac.config.settings import Settings
from wasspac.errors import UserError
from wasspac.report import runs_table
from wasspac.runs import records
from wasspac.runs.grid import Grid
from wasspac.runs.ledger import Ledger
from wasspac.workflow.plan import Planner

REFERENCE = ROOT / "results/reference"
WITH_RUNS = [name for name, one in experiments().items() if one.shows != "study"]
TINY = """
paper:
  question: Does it hold?
  target: all
  shows: everything
  keys: {preset: table1, datasets: tictactoe, models: linear}
  sets:
    - {methods: ogd, replicas: 1}
    - {methods: erm}
sweep:
  question: And with other keys?
  target: compare
  shows: comparison
  keys: {preset: table1, protocol: corrected, datasets: tictactoe, models: linear, seeds: 2}
  sets:
    - {methods: "online,ogd10", cocob_alpha: 1000, eta: "1,100"}
"""


def identities(rows):
    names = [*records.IDENTITY, "protocol", "settings"]
    return sorted(tuple(records.field(row, name) for name in names) for row in rows)


def grid_of(**config):
    return Grid(Settings.from_config(config))


@pytest.mark.parametrize("name", WITH_RUNS)
def test_the_committed_records_are_exactly_the_declared_runs(name):
    declared = [
        records.describe(run, cell.variant.protocol) | {"alpha": cell.alpha}
        for cell in grid_of(experiment=name).cells
        for run in cell.runs()
    ]
    committed = runs_table.read(experiments()[name].folder / "runs.csv").to_dict("records")
    assert identities(committed) == identities(declared)
    on_gpu = {row["dataset"] for row in committed if "cuda" in row["backend"]}
    noted = ",".join(one.get("made_on_gpu", "") for one in experiments()[name].sets)
    assert on_gpu == set(filter(None, noted.split(",")))


@pytest.mark.parametrize("name", ["certificates", "kl-corollary"])
def test_the_committed_certificates_are_the_declared_ones(name):
    tasks = Planner(Settings.from_config({"experiment": name})).tasks("certify").values()
    declared = [(t.options["data"], t.options["seed"]) for t in tasks if not t.cell]
    rows = pd.read_csv(REFERENCE / name / "certificates.csv").query("method == 'recipe'")
    committed = rows.drop_duplicates(["dataset", "seed", "asked"])
    assert sorted(declared) == sorted(zip(committed.dataset, committed.seed, strict=True))


def test_every_folder_of_records_is_declared():
    folders = {path.parent for path in REFERENCE.rglob("*.csv")}
    assert folders == {experiment.folder for experiment in experiments().values()}


def test_other_keys_narrow_an_experiment_or_override_its_own():
    cells = grid_of(experiment="sweep", datasets="yeast", methods="erm", seeds=2).cells
    assert {(c.dataset, c.method, c.variant.seeds) for c in cells} == {("yeast", "erm", 2)}
    assert len(cells) == 8
    with pytest.raises(UserError, match="has no runs on those datasets and models"):
        grid_of(experiment="sweep", models="nn")
    with pytest.raises(UserError, match="sweep"):
        grid_of(experiment="swep")


@pytest.fixture
def checkout(tmp_path):
    """Return a copy of the repository, and a function that runs its wasspac."""
    for name in ("src", "rules", "scripts", "envs", "profiles", "results/reference"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns(".sections"))
    for name in ("Snakefile", "experiments.yaml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    return tmp_path, lambda *words, **options: wasspac(
        tmp_path, "run", *words, "-c2", env=environment, **options
    )


def texts(root):
    """Return each published text, without pictures, and the ledger without its hashes."""
    found = {"README.md": (root / "README.md").read_text()}
    for path in (root / "results/reference").rglob("*"):
        name = str(path.relative_to(root))
        if path.name == ".wasspac.json":
            found[name] = sorted(Ledger.of(path.parent).files)
        elif path.is_file() and "/." not in name:
            is_picture = path.suffix in (".png", ".pdf")
            found[name] = "" if is_picture else re.sub(r'base64,[^"]+', "", path.read_text())
    return found


@pytest.mark.slow
def test_a_rebuild_leaves_the_committed_text_as_it_is(checkout):
    root, run = checkout
    kept = {
        root / path.relative_to(ROOT) for e in experiments().values() for path in e.record_files()
    }
    for path in set((root / "results/reference").rglob("[!.]*.*")) - kept:
        path.unlink()
    readme = root / "README.md"
    readme.write_text(readme.read_text().replace("Its numbers reproduce", "Stale"))
    run("reference")
    ours, committed = texts(root), texts(ROOT)
    changed = [name for name in ours | committed if ours.get(name) != committed.get(name)]
    assert changed == [], "run ./run reference, and commit what it writes"
    assert not list(root.glob("results/store/raw/*"))


@pytest.mark.slow
def test_reproduce_trains_again_resumes_and_names_the_record_that_differs(checkout):
    root, run = checkout
    (root / "experiments.yaml").write_text(TINY)
    assert re.search(r"Total +6 +11 ", run("reproduce", "-n"))
    assert not (root / "results/reproduced").exists()
    text = run("reproduce")
    assert re.search(r"paper +3\n+sweep +8\n", text)
    assert pd.read_csv(root / "results/reproduced/differences.csv").empty

    file = root / "results/reference/runs.csv"
    runs = runs_table.read(file)
    altered = (runs.dataset == "tictactoe") & (runs.method == "ogd") & (runs.replica == 1)
    file.write_text(runs_table.to_text(runs.assign(test=runs.test.mask(altered, 0.5))))
    text = run("reproduce", "--config", "experiment=paper", status=1)
    assert re.search(r"Total +0 +0 ", text) and "sweep" not in text
    (row,) = pd.read_csv(root / "results/reproduced/differences.csv").itertuples()
    assert (row.verdict, row.committed) == ("differs", "test=0.5")
    assert row.record.startswith("tictactoe linear ogd replica 1")
