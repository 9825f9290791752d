"""Nothing stale is used, and nothing of the user's is replaced or deleted."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from support import ROOT, numbers, wasspac
from wasspac import load_model
from wasspac.cli import main
from wasspac.report.page import Origin, join, write_section

QUICK = ["models=linear", "methods=erm", "steps=200", "certify_features=plain"]
REFERENCE = ROOT / "results/reference"


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and ".snakemake" not in p.parts)
    return {path: path.read_bytes() for path in files}


def refused(capsys, *words):
    with pytest.raises(SystemExit, match="2"):
        main([*map(str, words)])
    return capsys.readouterr().err


@pytest.fixture
def old(tmp_path, monkeypatch):
    """Never regenerate this fixture: it is what users of release 0.2 have on disk."""
    shutil.copytree(ROOT / "tests/fixtures/release-0.2", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("trained", []),
        ("transfer", ["certificate=transfer"]),
        ("numbers", ["certificate=paper", "--from", "results/numbers"]),
    ],
)
def test_the_models_of_release_0_2_predict_as_they_did(name, words, old, capsys):
    before = contents(old / "results")
    main(["predict", "parts.csv", *words, "--out", "again.csv"])
    pd.testing.assert_frame_equal(pd.read_csv("again.csv"), pd.read_csv(f"{name}.csv"), rtol=1e-6)
    assert ("Release 0.2 certified" in capsys.readouterr().err) == bool(words)
    assert contents(old / "results") == before


def test_a_certified_file_of_release_0_2_opens(old):
    (path,) = old.glob("results/store/certified/*-transfer.npz")
    predicted = load_model(path).predict(pd.read_csv("parts.csv"))
    assert predicted.tolist() == pd.read_csv("transfer.csv").prediction.tolist()


@pytest.mark.slow
def test_other_data_or_another_label_retires_the_earlier_outputs(old):
    (old / "config.yaml").unlink()
    (old / "results/own/notes.txt").write_text("mine")
    frame = pd.read_csv("parts.csv")
    frame.assign(kind=frame.kind.map({"yes": "no", "no": "yes"})).to_csv("parts.csv", index=False)
    config = ["--config", "data=parts.csv", *QUICK]
    assert "Removed from results/own" in wasspac(
        old, "run", "html", "compare", *config, "label=kind"
    )
    assert (
        not list(old.glob("results/own/**/certificate*"))
        and (old / "results/own/notes.txt").exists()
    )
    said = wasspac(old, "predict", "parts.csv", "certificate=holdout", status=2)
    assert "certify --config data=parts.csv label=kind" in said
    assert "Error on the labelled rows: 0.1" in wasspac(old, "predict", "parts.csv")
    page = (old / "results/own/report.html").read_text().split("<body>")[1]
    page = re.sub(r"base64,[^\"]*", "", page)
    assert page.index("It is certified") < page.index("confusion matrix") < page.index("Table 1")
    assert not any(word in page for word in ("MACs", "joules", "claim", "Evidence"))

    wasspac(old, "run", "runs", *config, "label=kind", "seeds=2")
    assert not list(old.glob("results/own/**/compare*.*[vdx]"))

    wasspac(old, "run", "certify", *config, "label=colour")
    assert "run --config data=parts.csv label=colour" in wasspac(
        old, "predict", "parts.csv", status=2
    )
    assert "1,red" in wasspac(old, "predict", "parts.csv", "certificate=holdout").replace(
        "blue", "red"
    )


def test_a_stale_certificate_that_release_0_2_left_is_not_used(old, capsys):
    write_section(
        old / "results/own", "tables", "newer", origin := Origin(["other"], {"seeds": "1"})
    )
    join(old / "results/own", origin)
    said = refused(capsys, "predict", "parts.csv", "certificate=holdout")
    assert "no certified model of the data and label last run" in said


def test_predict_replaces_only_its_own_earlier_output(old, capsys):
    shutil.copy("parts.csv", "new.csv")
    pd.read_csv("trained.csv").assign(note="checked").to_csv("notes.csv", index=False)
    before = contents(old)
    for name in ("parts.csv", "new.csv", "notes.csv", "results/own/runs.csv", "results"):
        assert f"would overwrite {name}" in refused(capsys, "predict", "new.csv", "--out", name)
    assert contents(old) == before
    main(["predict", "new.csv", "--probabilities", "--out", "trained.csv"])
    main(["predict", "new.csv", "--out", "trained.csv"])
    assert contents(old) == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["report.html", "tables/table1.tex", "figures/compare_mine.png"])
def test_a_users_own_file_stops_a_run_and_a_merge(name, old, capsys):
    (old / "paper" / name).parent.mkdir(parents=True)
    (old / "paper" / name).write_text("mine")
    before = contents(old)
    assert f"paper/{name} would be replaced" in refused(
        capsys, "merge", "results/own", "--out", "paper"
    )
    assert f"paper/{name}" in wasspac(old, "run", "--config", "results=.", "name=paper", status=2)
    assert contents(old) == before


@pytest.mark.slow
def test_a_file_added_to_a_folder_of_ours_is_the_users(old, capsys):
    main(["merge", "results/own", "--out", "all"])
    main(["diff", "results/own", "--out", "all"])
    main(["merge", "all", "results/own", "--out", "all"])
    (old / "all/compare.csv").write_text("mine")
    assert "all/compare.csv" in refused(capsys, "merge", "all", "--out", "all")
    (old / "diff.md").write_text("mine")
    assert "diff.md would be replaced" in refused(capsys, "diff", "all", "--out", ".")


@pytest.mark.slow
def test_a_run_refuses_its_own_input_and_merged_records(old):
    shutil.copytree(
        REFERENCE / "corrected", old / "kept/corrected", ignore=shutil.ignore_patterns(".*")
    )
    main(["merge", "results/own", "--out", "results/paper"])
    (old / "exp1").mkdir()
    shutil.copy("parts.csv", "exp1/runs.csv")
    before = contents(old)
    for words, message in [
        (["data=exp1/runs.csv", "results=.", "name=exp1"], "exp1/runs.csv is an input"),
        (["data=results/own/runs.csv", "label=method"], "results/own/runs.csv is an input"),
        (["results=kept", "name=corrected"], "kept/corrected holds merged records"),
        (["name=paper"], "results/paper holds merged records"),
    ]:
        assert message in wasspac(old, "run", "--config", *words, status=2)
    assert contents(old) == before


@pytest.mark.slow
def test_only_our_own_fragments_are_swept(old):
    mine = [
        "results/.film.mkv.part",
        "results/own/.film.0123abcd.part",
        "results/cells/.a.0123abcd.part",
    ]
    ours = ["results/own/.runs.csv.0123abcd.part", "results/store/data/.a.npz.0123abcd.part"]
    for name in mine + ours:
        (old / name).touch()
        os.utime(old / name, (0, 0))
    before = numbers(old / "results/own")
    wasspac(old, "run", "runs", "--config", "protocol=corrected", "test_share=0.5")
    assert [name for name in mine + ours if (old / name).exists()] == mine
    assert numbers(old / "results/own") == before


@pytest.mark.slow
def test_a_users_model_in_a_folder_of_release_0_2_is_not_replaced(old):
    np.savez("results/own/model.npz", w=[1])
    assert "model.npz would be replaced" in wasspac(old, "run", status=2)


@pytest.mark.slow
def test_a_second_file_retires_the_single_model(old):
    shutil.copy(ROOT / "tests/fixtures/cases/rare.csv", old)
    (old / "config.yaml").unlink()
    for data in ("parts.csv", "parts.csv,rare.csv"):
        wasspac(old, "run", "model_section", "--config", f"data={data}", *QUICK)
    assert "one of: 'parts', 'rare'" in wasspac(old, "predict", "rare.csv", status=2)
    assert "It is certified" in wasspac(old, "predict", "rare.csv", "dataset=rare")
