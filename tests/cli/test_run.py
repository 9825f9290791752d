import json
from pathlib import Path

import pytest

from support import ROOT, wasspac
from wasspac import load_model
from wasspac.cli import run
from wasspac.errors import UserError


def snakemake_arguments(words):
    return run.snakemake_arguments(run.parse(words))


def test_the_launcher_gathers_settings_and_rescues_targets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = snakemake_arguments(["--config", "label=01", "certify", "-n", "--config", "K=4"])
    assert words[0] == "certify" and words[3:-1] == ["-n", "--cores", "all", "--configfiles"]
    assert json.loads(Path(words[-1]).read_text()) == {"label": "01", "priors": "4"}
    assert "all" not in snakemake_arguments(["-c1"])
    assert snakemake_arguments(["claims"])[0] == "claims"
    for bad, message in (("a.b=1", "unknown config key"), ("certfy", "did you mean 'certify'")):
        with pytest.raises(UserError, match=message):
            snakemake_arguments([bad])


def test_a_broken_configfile_is_named_with_its_line(tmp_path):
    (tmp_path / "mine.yaml").write_text("seeds: 2\nmodels: a: b\n")
    with pytest.raises(UserError, match=r"mine\.yaml, line 2"):
        snakemake_arguments(["--configfile", str(tmp_path / "mine.yaml")])


@pytest.mark.slow
def test_names_that_look_like_numbers_reach_the_jobs_as_text(tmp_path):
    data = ROOT / "tests/fixtures/cases/column_01.csv"
    (tmp_path / "mine.yaml").write_text("label: other\nmodels: linear\n")
    config = [f"data={data}", "label=01", "name=1.10", "methods=erm", "steps=50"]
    text = wasspac(tmp_path, "run", "html", "--config", *config, "--configfile", "mine.yaml")
    assert "The label is '01'" in text
    assert load_model(tmp_path / "results/1.10/model.npz").about["label"] == "01"


@pytest.mark.slow
def test_yaml_that_turns_a_name_into_a_number_is_refused(tmp_path):
    (tmp_path / "config.yaml").write_text("name: 1.10\n")
    assert 'Write name: "1.10"' in wasspac(tmp_path, "run", "-n", status=2)
