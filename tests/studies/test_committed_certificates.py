"""The committed certificates, and the manual's example."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import binom

from wasspac.config.settings import Settings
from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.model.certificate import round_up
from wasspac.runs.trainer import Trainer
from wasspac.studies import certify

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs/certificates.md"
RESULTS = ROOT / "docs/results/certificates.md"


@pytest.fixture(scope="module")
def reference():
    return pd.read_csv(ROOT / "results/reference/certificates/certificates.csv").query("valid")


@pytest.fixture(scope="module")
def studies(reference):
    return {
        "fixed": reference.query("asked == 'auto'"),
        "learned": reference.query("asked != 'auto'"),
    }


@pytest.mark.parametrize(("features", "seeds"), [("fixed", 5), ("learned", 3)])
def test_every_dataset_and_seed_is_certified(studies, features, seeds):
    found = studies[features]
    assert found.groupby("dataset").size().to_dict() == dict.fromkeys(PAPER_DATASETS, 3 * seeds)
    assert set(found.seed) == set(range(seeds))


def test_no_test_error_is_implausible_under_its_certificate(reference):
    usual = (reference.m + reference.aside == 60_000) & reference.dataset.str.endswith("mnist")
    assert usual.sum() == 2 * 3 * 3
    tested = reference.dataset.map(lambda name: PAPER_DATASETS[name].rows // 2).mask(usual, 10_000)
    plausible = binom.isf(0.001, tested, reference.bound.clip(upper=1)) / tested
    assert (reference.test_error <= plausible).all()
    assert (reference.query("kind != 'holdout'").nearest_prior > 0).all()


@pytest.mark.parametrize("features", ["fixed", "learned"])
def test_the_results_page_quotes_the_reference(studies, features):
    section = RESULTS.read_text().split(f"### With {features} features")[1]
    medians = studies[features].groupby(["dataset", "kind"]).bound.median()
    for name in PAPER_DATASETS:
        line = re.search(rf"^\| {name} .*", section, re.MULTILINE)[0]
        quoted = re.findall(r"([\d.]+) \(", line)
        for kind, text in zip(["paper", "transfer", "holdout"], quoted, strict=True):
            assert text in {round_up(medians[name, kind], digits) for digits in (3, 4)}


@pytest.mark.slow
def test_a_rerun_agrees_with_the_reference(studies, mirror, tmp_path):
    settings = Settings.from_config({"datasets": "phishing", "results": tmp_path, "mirror": mirror})
    rerun = certify.tasks(settings)[0].result(Trainer(settings))["certificates"]
    kept = studies["fixed"].query("dataset == 'phishing' and seed == 0")
    assert [row["bound"] for row in rerun] == pytest.approx(kept.bound.tolist(), abs=0.005)


@pytest.mark.slow
def test_the_manuals_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    section = MANUAL.read_text().split("## A worked example")[1].split("\n## ")[0]
    blocks = re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)
    assert [language for language, _ in blocks] == ["python", "sh", "python", "text"]
    write, command, library, printed = (text for _, text in blocks)

    exec(write, {})
    program = Path(sys.executable).with_name("wasspac")
    subprocess.run([program, "run", *shlex.split(command)[1:], "--cores", "1"], check=True)
    frame = pd.read_csv("results/own/certificates.csv")
    assert len(frame) == 3 and frame.valid.all() and (frame.test_error < frame.bound).all()
    assert "discriminant" in set(pd.read_csv("results/own/certificate_ideas.csv").idea)
    assert "discriminant" not in set(frame.features)

    capsys.readouterr()
    exec(library, names := {})
    output = capsys.readouterr().out
    assert re.sub(r"\d+", "N", output) == re.sub(r"\d+", "N", printed)
    found, quoted = (
        [float(number) for number in re.findall(r"≤ ([\d.]+)", text)] for text in (output, printed)
    )
    assert len(found) == 3 and found == pytest.approx(quoted, abs=0.02)

    exec(re.search(r"## Any model\n\n```python\n(.*?)```", MANUAL.read_text(), re.S)[1], names)
    assert names["forest"].certificate.value < 0.15 and names["head"].certificate.value < 0.3
