"""`verify` retrains committed records, and fails when a record or the code has been altered."""

import os
import re
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest

from support import ROOT, SNAKEMAKE, shell, wasspac
from wasspac.config.settings import Settings
from wasspac.errors import UserError
from wasspac.files import REFERENCE
from wasspac.learn import models
from wasspac.runs import records
from wasspac.runs.reference import MEASURED, committed_records, verdict
from wasspac.runs.trainer import Trainer
from wasspac.runs.verification import draw, retrainings
from wasspac.workflow import verify as command

QUICK = ["minutes=1", "datasets=tictactoe", "models=linear", "methods=ogd", "protocol=corrected"]


@pytest.fixture(scope="module")
def committed():
    return committed_records(REFERENCE)


@pytest.fixture(scope="module")
def population(committed):
    return retrainings(committed)


@pytest.fixture(scope="module")
def rows(committed):
    """A posterior, an online run with its curve, a replica, and a run of another protocol."""

    def first(**wanted):
        wanted |= {"dataset": "tictactoe", "model": "linear", "backend": "fused"}
        return next(r.row for r in committed if wanted.items() <= r.row.items())

    return [
        first(method="batch", K="4", protocol="published"),
        first(method="online", replica="0", protocol="published"),
        first(method="ogd", replica="3"),
        first(method="ogd", seed="2", protocol="corrected"),
    ]


def verify(folder, rows, said=None, **config):
    """Verify these rows as if they were the committed ones, and return the table."""
    (folder / "runs.csv").write_text(records.to_text(rows, records.COLUMNS))
    settings = Settings.from_config({"results": folder / "results", **config})
    command.verify(settings, folder, folder / "verify.csv", ([] if said is None else said).append)
    return pd.read_csv(folder / "verify.csv", dtype=str)


def test_every_exact_record_gives_back_the_run_that_made_it(population):
    assert {one.record.file for one in population} >= {"runs.csv", "sweep/runs.csv"}
    assert [one.record.place for one in population if one.run.key != one.record.row["key"]] == []


def test_the_wheel_carries_every_committed_file():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    included = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    files = (p.relative_to(ROOT / "results") for p in ROOT.glob("results/reference/**/runs.csv"))
    expected = {f"results/{file}": f"wasspac/snakemake/results/{file}" for file in files}
    shipped = {path: to for path, to in included.items() if path.startswith("results/")}
    assert shipped == expected, "List each in force-include, in pyproject.toml"


def test_a_draw_follows_its_seed_and_keeps_within_the_budget(population):
    drawn = draw(population, 60, seed=1)
    assert 59 < sum(one.seconds for one in drawn) <= 60
    assert drawn == draw(population, 60, seed=1) != draw(population, 60, seed=2)


def test_neither_results_nor_recorded_times_affect_the_draw(committed):
    hidden = {*MEASURED, "seconds", "prior_seconds", "cpu_seconds", "wall_seconds", "macs", "key"}
    some = committed[::20]
    blind = [r._replace(row={k: v for k, v in r.row.items() if k not in hidden}) for r in some]
    seen, unseen = ([o.record.place for o in draw(retrainings(r), 60, 1)] for r in (some, blind))
    assert seen == unseen and len(seen) > 1


@pytest.mark.parametrize("column", sorted(set(MEASURED) - {"loss"}))
def test_the_last_digit_of_a_column_counts(column):
    row = dict.fromkeys(MEASURED, "0.123456789")
    assert verdict(row, row | {"seconds": "9"}) == "equal"
    assert verdict(row, row | {column: "0.123456788"}) == "differs"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"loss": "0.500000001"}, "rounding"),
        ({"loss": "0.500002"}, "differs"),
        ({"loss": None}, "differs"),
        ({"loss": "0.500000001", "test": "0.3"}, "differs"),
    ],
)
def test_only_the_loss_may_be_rounded_differently(changes, expected):
    row = {"loss": "0.5", "test": "0.25"}
    assert verdict(row, row | changes) == expected


@pytest.mark.slow
def test_true_records_pass_and_only_downloads_are_stored(tmp_path, rows):
    said = []
    table = verify(tmp_path, [*rows, rows[0] | {"backend": "torch"}], said, verify_seed=7)
    assert sorted(table.key) == sorted(row["key"] for row in rows)
    assert table.test.equals(table.committed_test) and "differs" not in set(table.verdict)
    assert "verify_seed=7" in said[0] and "4 of the 5 committed records (80.0%)" in said[1]
    assert [path.name for path in (tmp_path / "results/store").iterdir()] == ["raw"]


@pytest.mark.slow
def test_a_planted_edit_fails_even_if_the_store_agrees_with_it(tmp_path, rows, population):
    run = next(one.run for one in population if one.record.row is rows[2])
    (stored,) = Trainer(Settings.from_config({"results": tmp_path / "results"})).train([run])
    stored.save(stored.record() | {"test": 0.125}, stored.arrays())
    with pytest.raises(UserError, match=r"1 of the 2 records checked .* did not match"):
        verify(tmp_path, [rows[3], rows[2] | {"test": "0.125"}])
    table = pd.read_csv(tmp_path / "verify.csv", dtype=str).query("verdict == 'differs'")
    found = table[["line", "test", "committed_test"]].to_numpy().tolist()
    assert found == [["3", rows[2]["test"], "0.125"]]


@pytest.mark.slow
def test_a_machine_that_cannot_give_the_bits_is_told_so_first(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(models, "normal_numbers", lambda size, seed: np.ones(size, np.float32))
    monkeypatch.setattr(models, "_start_of", models._start_of.__wrapped__)
    with pytest.raises(UserError, match="this machine rounds differently") as error:
        verify(tmp_path, rows)
    assert "edit" not in str(error.value) and not (tmp_path / "verify.csv").exists()


@pytest.mark.slow
def test_a_slow_machine_stops_when_the_time_is_up(tmp_path, rows, monkeypatch):
    def free(committed):
        return [one._replace(seconds=0) for one in retrainings(committed)]

    monkeypatch.setattr(command, "retrainings", free)
    said = []
    assert len(verify(tmp_path, rows[1:], said, minutes=1e-9)) == 1
    assert "This machine was too slow for 2 of the 3 drawn records." in said


@pytest.mark.parametrize(("slowness", "expected"), [(0.5, [5, 5, 45, 5]), (3, [5, 5, 5])])
def test_a_record_that_would_overrun_the_budget_is_skipped(slowness, expected, population):
    drawn, done = [population[0]._replace(seconds=s) for s in (5, 5, 45, 5)], []
    for one in command.within(60, drawn, clock=lambda: slowness * sum(done)):
        done.append(one.seconds)
    assert done == expected


@pytest.mark.parametrize(
    ("changes", "config", "message"),
    [
        ({}, {"minutes": 1e-6}, "no record fits in minutes=1e-06: raise it"),
        ({}, {"models": "nn"}, "no committed record has models=nn"),
        ({}, {"datasets": "yeast"}, "no committed record has datasets=yeast"),
        ({"dataset": "yeast"}, {"mirror": "."}, "datasets=tictactoe, which needs no download"),
        ({"settings": '{"code": "1"}'}, {}, "runs.csv, line 2 is not a run of a built-in"),
        ({"status": "unfinished"}, {}, "has no records"),
    ],
)
def test_what_cannot_be_checked_is_an_error(changes, config, message, tmp_path, rows):
    with pytest.raises(UserError, match=message):
        verify(tmp_path, [rows[2] | changes], **config)


@pytest.mark.slow
def test_each_command_draws_afresh_from_an_installed_wheel(tmp_path):
    shell([SNAKEMAKE[0], "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], ROOT)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    (work := tmp_path / "work").mkdir()
    (work / "results/demo").mkdir(parents=True)
    (work / "results/demo/verify.csv").write_text("mine")
    env = os.environ | {"PYTHONPATH": str(site), "HOME": os.devnull}
    snakemake = [*SNAKEMAKE[:-1], site / "wasspac/snakemake/Snakefile", "--cores", "1"]
    texts = [
        wasspac(work, "run", "verify", "--config", *QUICK, env=env),
        shell([*snakemake, "verify", "--config", *QUICK], work, env=env | {"HOME": str(tmp_path)}),
    ]
    first, second = (re.search(r"The seed is (\d+)", text)[1] for text in texts)
    assert first != second and all("matched in every digit" in text for text in texts)
    assert set(pd.read_csv(work / "results/demo/verify.csv", dtype=str).verify_seed) == {second}
    assert [path.read_text() for path in work.glob("results/demo/earlier/*/*")] == ["mine"]

    source = site / "wasspac/runs/scores.py"
    source.write_text(source.read_text().replace('"moved": moved', '"moved": 2 * moved'))
    text = wasspac(work, "run", "verify", "--config", *QUICK, env=env, status=1)
    assert "The code differs from the released code" in text and "did not match" in text
    assert "Finished runs are kept" not in text
    edited = pd.read_csv(work / "results/demo/verify.csv")
    assert set(edited.verdict) == {"differs"} and edited.differs_in.str.contains("moved").all()
