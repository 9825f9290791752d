"""The whole workflow, through Snakemake, as users start it."""

import shutil

import pandas as pd
import pytest

from support import (
    ROOT,
    TINY,
    expected_numbers,
    flip_a_bit,
    jobs_by_rule,
    numbers,
    snakemake,
    stamps,
    wasspac,
)
from wasspac.report.build import build
from wasspac.report.reading import read_runs

pytestmark = pytest.mark.slow

CONFIG = ["--config", *TINY, "results=my results"]
OUT, STORE = "my results/demo", "my results/store"


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    return folder, wasspac(folder, "run", "--cores", "2", *CONFIG)


@pytest.fixture
def folder(first, tmp_path):
    """A copy of a finished run."""
    return shutil.copytree(first[0], tmp_path / "a folder's name")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*.*")}


def visible(files):
    return {path: content for path, content in files.items() if not path.parts[0].startswith(".")}


def test_a_run_and_its_repeat(first, folder, tmp_path):
    for part in ("To do: 18 runs", "numbers were rerun", "report.html", "--config preset=paper"):
        assert part in first[1]
    assert "Select jobs" not in first[1] and "rule erm:" not in first[1]
    assert numbers(folder / OUT) == expected_numbers(tmp_path / "alone", TINY)
    assert "Nothing to be done" in snakemake(folder, *CONFIG)


def test_the_rules_write_what_merging_would(first, tmp_path):
    build(read_runs(first[0] / OUT), tmp_path)
    merged, written = contents(tmp_path), contents(first[0] / OUT)
    assert visible(written) == visible(merged)


def test_snakemakes_own_report(folder):
    snakemake(folder, "--report", "snakemake.html", *CONFIG)
    page = (folder / "snakemake.html").read_text()
    assert "Table 4: training and test risks" in page and "along the stream" in page


def test_changed_settings_reach_a_copy_that_has_no_metadata(folder):
    shutil.rmtree(folder / ".snakemake")
    before = numbers(folder / OUT)
    changed = [*CONFIG, "barrier_t=1", "methods=online,ogd"]
    assert "To do: 2 runs" in snakemake(folder, f"{OUT}/runs.csv", *changed)
    assert set(pd.read_csv(folder / OUT / "runs.csv").method) == {"online", "ogd"}
    text = snakemake(folder, f"{OUT}/runs.csv", *CONFIG)
    assert jobs_by_rule(text) == {"runs": 1} and numbers(folder / OUT) == before


def test_a_setting_reruns_only_what_it_affects(folder):
    shutil.rmtree(folder / ".snakemake")
    before = contents(folder / "my results")
    assert jobs_by_rule(snakemake(folder, "-n", *CONFIG, "delta=0.01")) == {"html": 1, "all": 1}
    assert "Nothing to be done" in snakemake(folder, "-n", *CONFIG, "checkpoint_seconds=5")
    assert contents(folder / "my results") == before


def test_deleted_files_are_made_again_and_an_edited_table_survives(first, folder):
    out, deleted = folder / OUT, ["figures/paper_against_ours.pdf", "tables/table2.tex"]
    (out / "tables/table1.tex").write_text("mine")
    for name in deleted:
        (out / name).unlink()
    assert "erm" not in jobs_by_rule(snakemake(folder, *CONFIG))
    assert (out / "tables/table1.tex").read_text() == "mine"
    for name in deleted:
        assert (out / name).read_bytes() == (first[0] / OUT / name).read_bytes()


@pytest.mark.parametrize(
    "cut", [lambda text: text[:-20], lambda text: text[: text.rindex("linear")]]
)
def test_an_incomplete_cell_yields_no_table(cut, first, folder):
    (cell,) = folder.glob("my results/cells/*/*/linear/ogd.csv")
    cell.write_text(cut(cell.read_text()))
    for _ in range(2):  # the partial tables of the first failure must not pass for finished ones
        text = snakemake(folder, *CONFIG, status=1)
        assert "linear/ogd.csv is incomplete or damaged: delete it" in text
        assert "Failed or unfinished" in (folder / OUT / "tables/table1.md").read_text()
    cell.unlink()
    snakemake(folder, *CONFIG)
    assert visible(contents(folder / OUT)) == visible(contents(first[0] / OUT))


def test_whoever_reads_a_damaged_store_entry_recomputes_it(first, folder):
    (cell,), times = folder.glob("my results/cells/*/*/linear/erm.csv"), stamps(folder / STORE)
    key = pd.read_csv(cell, dtype=str).key[0]
    flip_a_bit(next(folder.glob(f"{STORE}/runs/*/{key}.npz")), 180)
    (raw := folder / STORE / "raw/tictactoe/tic-tac-toe.data").write_text("x,")
    shutil.rmtree(folder / STORE / "data")
    cell.unlink()
    snakemake(folder, str(cell.relative_to(folder)), f"{OUT}/runs.csv", *CONFIG)
    assert numbers(folder / OUT) == numbers(first[0] / OUT) and raw.stat().st_size > 20_000
    assert [p.stem for p, time in stamps(folder / STORE).items() if times[p] != time] == [key]


def test_each_target_adds_its_section_to_the_page(folder):
    jobs = jobs_by_rule(snakemake(folder, "compare", *CONFIG))
    assert jobs == {"comparison": 1, "html": 1, "compare": 1}
    page = (folder / OUT / "report.html").read_text()
    assert 'id="compare"' in page and "Table 1" in page and 'class="notice"' not in page
    assert "Nothing to be done" in snakemake(folder, "compare", *CONFIG)


def test_the_store_can_be_deleted_or_ignored(folder):
    (cell,) = folder.glob("my results/cells/*/*/linear/K4/*/posterior.csv")
    target, times = str(cell.relative_to(folder)), stamps(folder / STORE)
    assert "To do: 10 runs" in snakemake(folder, target, *CONFIG, "retrain=true")
    assert sum(times[path] != time for path, time in stamps(folder / STORE).items()) == 10
    shutil.rmtree(folder / STORE)
    assert "Nothing to be done" in snakemake(folder, target, *CONFIG)


def test_one_failed_dataset_leaves_a_log_and_the_others_tables(tmp_path):
    config = ["--config", *TINY, "datasets=tictactoe,yeast", "methods=ogd", f"mirror={tmp_path}"]
    text = wasspac(tmp_path, "run", "--keep-going", *config, status=1)
    assert "could not get yeast.data for the dataset yeast" in text and 'File "' not in text
    assert "Traceback" in (tmp_path / "results/logs/raw/yeast/yeast.data.log").read_text()
    table = (tmp_path / "results/demo/tables/table1.md").read_text()
    assert ".303" in table and "Failed or unfinished: yeast" in table


def test_the_example_plugin(tmp_path):
    shutil.copy(ROOT / "examples" / "my_methods.py", tmp_path)
    config = [*TINY, "replicas=0", "methods=batch,ogd,batch_l1,ogd_logistic,knn,prior_mean"]
    wasspac(tmp_path, "run", "runs", "--config", *config, "plugin=my_methods.py")
    runs = pd.read_csv(tmp_path / "results/demo/runs.csv").groupby("method").last()
    assert runs.test["knn"] < 0.25 and runs.status["prior_mean"] == "ok"
    assert runs.moved["batch_l1"] != pytest.approx(runs.moved["batch"], rel=0.001)
    assert runs.moved["ogd_logistic"] != pytest.approx(runs.moved["ogd"], rel=0.001)
