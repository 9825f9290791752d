"""The whole workflow, through Snakemake, as users start it."""

import re
import shlex
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from support import ROOT, TINY, expected_numbers, numbers, shell, stamps, wasspac
from wasspac import grid, training
from wasspac.settings import Settings
from wasspac.store import Store

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "a folder's name").mkdir()
    return path


def test_reruns(folder, tmp_path):
    out, store = folder / "my results" / "demo", folder / "my results" / "store"
    config = ["--config", *TINY, "results=my results"]
    text = wasspac(folder, "run", "--cores", "2", *config)
    for part in ("To do: 22 of 22 runs", "Table 1a", "report.html", "--config preset=paper"):
        assert part in text
    first, times = numbers(out), stamps(store)
    assert first == expected_numbers(tmp_path / "alone", TINY)

    assert "Nothing to be done" in shell([*SNAKEMAKE, "--cores", "1", *config], folder)
    assert "To do: 2 of 22 runs" in shell(
        [*SNAKEMAKE, "--cores", "1", *config, "barrier_t=1"], folder
    )
    assert numbers(out) != first

    damaged = next(iter(times))
    damaged.write_text("{")
    text = wasspac(folder, "run", "--cores", "1", *config, "my results/demo/tables/table1.md")
    assert f"{damaged.name} is damaged" in text and numbers(out) == first
    assert [path for path in times if stamps(store)[path] != times[path]] == [damaged]

    assert "Nothing to train" in wasspac(folder, "run", *config, "methods=ogd")
    assert set(pd.read_csv(out / "runs.csv").method) == {"ogd"}


@pytest.mark.parametrize("setting", ["datasets=yeest", "priors=999"])
def test_a_bad_setting_stops_plain_snakemake_before_any_job(setting, folder):
    text = shell([*SNAKEMAKE, "--cores", "1", "--config", setting], folder, status=2)
    assert text.splitlines()[-1].startswith("wasspac: error:")
    assert not (folder / "results").exists()


def test_one_failed_dataset_leaves_the_others_tables(folder):
    config = ["--config", *TINY, "datasets=tictactoe,yeast", "methods=ogd", f"mirror={folder}"]
    text = wasspac(folder, "run", "--keep-going", *config, status=1)
    assert "could not get yeast.data for the dataset yeast" in text
    table = (folder / "results/demo/tables/table1.md").read_text()
    assert ".303" in table and "Failed or unfinished: yeast" in table


def commands_in(page):
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"<!-- tested -->\n```sh\n(.*?)```", text, re.DOTALL)
    return [shlex.split(line) for block in blocks for line in block.splitlines()]


def test_the_worked_example_in_the_docs(folder):
    commands = commands_in("own-data.md")
    assert len(commands) >= 5
    for program, *words in commands:
        if program == "./run":
            is_command = words[0] in ("predict", "train")
            text = wasspac(folder, *([] if is_command else ["run"]), *words)
        else:
            shell([sys.executable, *words], folder)
    assert "exp(s)" in text

    predicted = pd.read_csv(folder / "predictions.csv").prediction
    assert (predicted == load_wine().target).mean() > 0.9
    runs = pd.read_csv(folder / "results/own/runs.csv")
    assert set(runs.dataset) == {"wine"} and set(runs.protocol) == {"corrected"}
    assert len(pd.read_csv(folder / "results/own/certificates.csv"))
    page = (folder / "results/own/report.html").read_text()
    assert "Alg. 1 (chosen)" in page and 'id="certify"' in page

    (folder / "new.csv").write_text((folder / "wine.csv").read_text() + "Exported on Monday\n")
    assert "Skipped the footer from line 180" in wasspac(folder, "predict", "new.csv")


def test_watching_an_online_run_changes_nothing(folder, tmp_path):
    text = wasspac(folder, "train", "method=online", "--lines", "2")
    assert re.search(r"rows +loss +train risk +exp\(s\).*\n +240 .*\n +479 ", text)
    settings = Settings.from_config(
        {"preset": "linear", "datasets": "tictactoe", "methods": "online", "results": tmp_path}
    )
    ((run, _),) = grid.cells(settings)
    training.prepare(run.data, settings)
    training.train([run], settings)
    watched, alone = (Store.under(path).arrays(run) for path in (folder / "results", tmp_path))
    assert all(np.array_equal(watched[name], alone[name]) for name in alone)


def test_the_example_plugin(folder):
    shutil.copy(ROOT / "examples" / "my_methods.py", folder)
    text = wasspac(
        folder,
        "run",
        "--config",
        *TINY,
        "replicas=0",
        "epsilons=1/m",
        "methods=batch,ogd,batch_l1,ogd_logistic,knn",
        "plugin=my_methods.py",
    )
    assert all(name in text for name in ("batch_l1 (1/m)", "ogd_logistic", "knn"))
    runs = pd.read_csv(folder / "results/demo/runs.csv").groupby("method").last()
    assert runs.test["knn"] < 0.25
    assert runs.moved["batch_l1"] != pytest.approx(runs.moved["batch"], rel=0.001)
    assert runs.moved["ogd_logistic"] != pytest.approx(runs.moved["ogd"], rel=0.001)


def test_snakemake_finds_nothing_to_lint(folder):
    assert "in a good condition" in shell([*SNAKEMAKE, "--lint"], folder)
