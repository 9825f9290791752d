"""A user's file, from training to predicting."""

import re
import shlex
import shutil
import sys

import pandas as pd
import pytest
from sklearn.datasets import load_wine

from support import ROOT, flip_a_bit, shell, wasspac
from wasspac.report.page import Origin, join, write_section

pytestmark = pytest.mark.slow

CONFIG = ["--config", "data=wine.csv", "label=target", "models=linear"]


def commands_in(page):
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"<!-- tested -->\n```sh\n(.*?)```", text, re.DOTALL)
    return [shlex.split(line) for block in blocks for line in block.splitlines()]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder, commands = tmp_path_factory.mktemp("example"), commands_in("own-data.md")
    assert len(commands) >= 5
    for program, *words in commands:
        if program == "./run":
            text = wasspac(folder, *([] if words[0] in ("predict", "train") else ["run"]), *words)
        else:
            shell([sys.executable, *words], folder)
    assert "exp(s)" in text
    return folder


@pytest.fixture
def folder(example, tmp_path):
    return shutil.copytree(example, tmp_path / "copy")


def test_the_worked_example_in_the_docs(folder):
    predicted = pd.read_csv(folder / "predictions.csv").prediction
    assert (predicted == load_wine().target).mean() > 0.9
    runs = pd.read_csv(folder / "results/own/runs.csv")
    assert set(runs.dataset) == {"wine"} and set(runs.protocol) == {"practical"}
    assert len(pd.read_csv(folder / "results/own/certificates.csv"))
    page = (folder / "results/own/report.html").read_text()
    assert (
        "Its members and baselines" in page
        and 'id="certify"' in page
        and 'class="notice"' not in page
    )

    (folder / "new.csv").write_text((folder / "wine.csv").read_text() + "Exported on Monday\n")
    assert "Skipped the footer from line 180" in wasspac(folder, "predict", "new.csv")


def cut_the_record(store):
    for record in store.glob("data/[!s]*.json"):
        record.write_bytes(record.read_bytes()[:50])


def flip_the_weights(store):
    for path in store.glob("runs/*/*.npz"):
        flip_a_bit(path, 180)


@pytest.mark.parametrize(
    "damage", [cut_the_record, flip_the_weights, lambda store: shutil.rmtree(store / "data")]
)
def test_the_workflow_repairs_what_predict_needs(damage, folder):
    wasspac(folder, "predict", "wine.csv", "seed=0", "--out", "predictions.csv")
    damage(folder / "results/store")
    assert "again with --forceall" in wasspac(folder, "predict", "wine.csv", "seed=0", status=2)
    wasspac(folder, "run", "runs", "--forceall", *CONFIG, "methods=batch")
    wasspac(folder, "predict", "wine.csv", "seed=0", "--out", "again.csv")
    assert (folder / "again.csv").read_text() == (folder / "predictions.csv").read_text()


def test_a_certificate_on_other_data_leaves_the_page(folder):
    wasspac(folder, "run", "html", *CONFIG, "methods=erm", "ignore=alcohol")
    page = (folder / "results/own/report.html").read_text()
    assert 'id="certify"' not in page and "Hold-out" not in page and "from other data" in page
    assert not list(folder.glob("results/own/figures/online*"))


def test_a_section_with_other_settings_says_so(tmp_path):
    write_section(tmp_path, "certify", "old", Origin(["f"], {"seeds": "5", "eta": "1"}))
    write_section(tmp_path, "tables", "new", Origin(["f", "g"], {"seeds": "1", "eta": "1"}))
    join(tmp_path, Origin(["f", "g"], {"seeds": "1", "eta": "1"}))
    page = (tmp_path / "report.html").read_text()
    assert page.count('class="notice"') == 1 and "other settings: seeds=5." in page
    assert page.index("new") < page.index("seeds=5") < page.index("\nold")


@pytest.mark.slow
def test_a_stream_is_checked_for_replays_as_the_estimators_check_it(tmp_path):
    path = ROOT / "tests/fixtures/cases/replayed_stream.csv"
    text = wasspac(tmp_path, "run", "--config", "preset=stream", f"data={path}", "methods=online")
    assert "after 40 rows the stream was replaying" in " ".join(text.split())
    keys = [f"data={path}", "task=regression", "label=x0", "methods=online", "name=numbers"]
    text = " ".join(wasspac(tmp_path, "run", "--config", "preset=stream", *keys).split())
    assert "no second_moment was given" in text and "trivial" not in text


def test_the_default_run_makes_the_model_and_nothing_else(tmp_path):
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wine.csv", index=False)
    text = wasspac(tmp_path, "run", *CONFIG)
    assert [path.name for path in sorted(tmp_path.glob("results/own/[!.]*"))] == [
        *("model.npz", "report.html")
    ]
    assert not {"DAG", "Job", "δ", "Elapsed"} & set(text.split()) and len(text.splitlines()) < 16
    assert "Nothing to be done" in wasspac(tmp_path, "run", *CONFIG)
    wasspac(tmp_path, "run", "results/own/tables/table1.md", *CONFIG, "steps=50")
    assert "OGD" in (tmp_path / "results/own/tables/table1.md").read_text()
