"""Nothing stale is used, and nothing of the user's is replaced or deleted."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import ROOT, numbers, snakemake, wasspac
from wasspac import load_model
from wasspac.cli import main
from wasspac.render.escape import csv_guard, csv_unguard
from wasspac.report.page import Origin, join, write_section

QUICK = ["models=linear", "methods=erm", "steps=200", "certify_features=plain"]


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
    wasspac(old, "run", "html", "compare", *config, "label=kind")
    assert (old / "results/own/notes.txt").exists()
    said = wasspac(old, "predict", "parts.csv", "certificate=holdout", status=2)
    assert "certify --config data=parts.csv label=kind" in said
    assert "Error on the labelled rows: 0.1" in wasspac(old, "predict", "parts.csv")
    page = (old / "results/own/report.html").read_text().split("<body>")[1]
    page = re.sub(r"base64,[^\"]*", "", page)
    assert (
        page.index("It is certified")
        < page.index("Which classes it confuses")
        < page.index("Table 1")
    )
    assert not any(word in page for word in ("MACs", "joules", "claim", "Evidence"))

    wasspac(old, "run", "runs", *config, "label=kind", "seeds=2")
    assert not list(old.glob("results/own/**/compare*.*[vdx]"))

    model = (old / "results/own/model.npz").read_bytes()
    assert "Moved 'model.npz'" in wasspac(old, "run", "certify", *config, "label=colour")
    assert [path.read_bytes() for path in old.glob("results/own/earlier/*/model.npz")] == [model]
    assert not (old / "results/own/runs.csv").exists()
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


def test_predict_writes_through_a_link_keeps_the_mode_and_fills_a_pipe(old):
    expected = Path("trained.csv").read_text()
    Path("private.csv").touch(mode=0o600)
    Path("link.csv").symlink_to("private.csv")
    main(["predict", "parts.csv", "--out", "link.csv"])
    assert Path("link.csv").is_symlink() and Path("private.csv").read_text() == expected
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    main(["predict", "parts.csv", "--out", os.devnull])
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        main(["predict", "parts.csv", "--out", "pipe"])
        assert pipe.read() == expected


@pytest.mark.parametrize("text", ["-ve", "+ve", "-1E-5", "-1.5e+3", "-", "+/-", "@home", "-5 to 0"])
def test_numbers_and_plain_words_are_written_as_they_are(text):
    assert csv_guard(text) == text == csv_unguard(f"'{text}")


@pytest.mark.parametrize("text", ["=A1", "-2+3", "+cmd|'/c x'!A0", "@SUM(1)", "\t=1", "'-ve"])
def test_a_formula_is_written_as_text(text):
    assert csv_guard(text) == f"'{text}" and csv_unguard(csv_guard(text)) == text


@pytest.mark.parametrize(
    "change",
    [
        {"record": np.arange(3)},
        {"record": np.frombuffer(b"[1]", np.uint8)},
        {"record": np.frombuffer(b'{"version": 2}', np.uint8)},
        {"record": None},
        {"step_0": None},
        {"step_4": None},
    ],
)
def test_a_foreign_or_incomplete_model_is_named(change, old, capsys):
    arrays = dict(np.load(ROOT / "tests/fixtures/release-0.3/results/own/model.npz")) | change
    np.savez("other.npz", **{name: array for name, array in arrays.items() if array is not None})
    said = refused(capsys, "predict", "parts.csv", "--model", "other.npz")
    assert "other.npz is not a complete wasspac model" in said


@pytest.mark.parametrize("name", ["claims.tex", "tables/table1.tex", "figures/compare_mine.png"])
def test_merge_stops_in_a_folder_of_the_users_whatever_was_copied_there(name, old, capsys):
    (old / "paper" / name).parent.mkdir(parents=True)
    (old / "paper" / name).write_text("mine")
    shutil.copy("results/own/report.html", "paper")
    before = contents(old)
    assert "would be replaced" in refused(capsys, "merge", "results/own", "--out", "paper")
    assert contents(old) == before


@pytest.mark.slow
def test_merge_moves_only_the_files_that_are_in_its_way(old, capsys):
    main(["merge", "results/own", "--out", "all"])
    main(["diff", "results/own", "--out", "all"])
    main(["merge", "all", "results/own", "--out", "all"])
    assert not (old / "all/earlier").exists()
    for name in ("claims.tex", "compare.csv"):
        (old / "all" / name).write_text("mine")
    main(["merge", "all", "--out", "all"])
    assert "Moved 'claims.tex' out of the way, to all/earlier/1\n" in capsys.readouterr().out
    assert contents(old / "all/earlier") == {old / "all/earlier/1/claims.tex": b"mine"}
    assert (old / "all/compare.csv").read_text() == "mine"
    (old / "diff.md").write_text("mine")
    assert "diff.md would be replaced" in refused(capsys, "diff", "all", "--out", ".")


@pytest.mark.slow
def test_a_run_moves_edits_and_other_files_and_replaces_its_own(old):
    config = ["--config", "results=.", "methods=erm"]
    (old / "logs/own").mkdir(parents=True)
    (old / "logs/own/model.log").write_text("my log")
    assert "Moved 'own/model.log' out of the way, to logs/earlier/1" in wasspac(old, "run", *config)
    assert (old / "logs/earlier/1/own/model.log").read_text() == "my log"
    edited = ["report.html", "tables/table1.md"]
    for name in edited:
        (old / "own" / name).write_text("my edit")
    wasspac(old, "run", "-n", *config, "steps=100")
    assert not (old / "own/earlier").exists()
    assert wasspac(old, "run", *config, "steps=100").count("Moved") == 1
    assert contents(old / "own/earlier") == {old / "own/earlier/1" / n: b"my edit" for n in edited}


@pytest.mark.slow
def test_a_label_is_the_same_however_it_is_given_and_report_packages_the_last_run(old):
    (old / "config.yaml").unlink()
    config = ["--config", "data=parts.csv", "name=new", *QUICK]
    wasspac(old, "run", *config, "label=kind")
    for label in ([], ["label=-1"], ["label=KIND"]):
        assert "Nothing to be done" in wasspac(old, "run", *config, *label)
    said = wasspac(old, "run", "--report", "all.html", *config, "label=colour", status=2)
    assert "without --report first" in said
    snakemake(old, "--report", "all.html")
    assert "results/new/tables/table1.md" in (old / "all.html").read_text()


@pytest.mark.slow
def test_a_folder_of_release_0_3_predicts_and_loses_nothing_in_a_new_run(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/release-0.3", tmp_path, dirs_exist_ok=True)
    for name, words in {"predictions": [], "transfer": ["certificate=transfer"]}.items():
        wasspac(tmp_path, "predict", "parts.csv", *words, "--out", "again.csv")
        again, expected = (pd.read_csv(tmp_path / f"{stem}.csv") for stem in ("again", name))
        assert again.prediction.equals(expected.prediction)
    shown = (tmp_path / "results/own").glob("[!.]*.*")
    before = {path.read_bytes() for path in shown}
    wasspac(tmp_path, "run")
    assert before <= set(contents(tmp_path / "results/own").values())


@pytest.mark.slow
def test_a_run_refuses_its_own_input_and_merged_records(old):
    main(["merge", "results/own", "--out", "results/paper"])
    (old / "exp1").mkdir()
    shutil.copy("parts.csv", "exp1/runs.csv")
    before = contents(old)
    for words, message in [
        (["data=exp1/runs.csv", "results=.", "name=exp1"], "exp1/runs.csv is an input"),
        (["data=results/own/runs.csv", "label=method"], "results/own/runs.csv is an input"),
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
    wasspac(
        old, "run", "runs", "--config", "protocol=corrected", "standardise=false", "test_share=0.5"
    )
    assert [name for name in mine + ours if (old / name).exists()] == mine
    assert numbers(old / "results/own") == before


@pytest.mark.slow
def test_a_second_file_retires_the_single_model(old):
    shutil.copy(ROOT / "tests/fixtures/cases/rare.csv", old)
    (old / "config.yaml").unlink()
    for data in ("parts.csv", "parts.csv,rare.csv"):
        wasspac(old, "run", "html", "--config", f"data={data}", *QUICK)
    assert "one of: parts, rare" in wasspac(old, "predict", "rare.csv", status=2)
    assert "It is certified" in wasspac(old, "predict", "rare.csv", "dataset=rare")
