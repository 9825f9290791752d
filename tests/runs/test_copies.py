"""Copies of one run: in `merge`, and in a report beside the committed records."""

import re

import pytest

from support import compute
from wasspac.errors import UserError
from wasspac.files import REFERENCE
from wasspac.report import committed, runs_table, tables_section
from wasspac.report.committed import agreement
from wasspac.report.page import Origin
from wasspac.runs import provenance


@pytest.fixture(scope="module")
def copies():
    runs = runs_table.read(REFERENCE / "runs.csv")
    cell = "dataset == 'yeast' and model == 'linear' and K == 5 and epsilon == '1/m'"
    return runs.query(f"{cell} and replica < 3 and backend == 'fused'").reset_index(drop=True)


def with_last(runs, **values):
    changed = runs.copy()
    for column, value in values.items():
        changed.loc[len(runs) - 1, column] = value
    return changed


def test_merge_refuses_fused_copies_that_disagree_and_names_the_run(copies):
    name = f"yeast linear batch K=5 ε=1/m replica 2 (key {copies.key[2]})"
    for values in ({"test": 0.686}, {"status": "diverged", "test": float("nan")}):
        with pytest.raises(UserError, match=rf"1 of their runs.*{re.escape(name)}.*same bits"):
            runs_table.merge([copies, with_last(copies, **values)])


def test_merge_accepts_copies_that_a_spreadsheet_rounded(copies, capsys):
    assert runs_table.merge([copies, copies.round({"train": 6, "test": 6})]).equals(copies)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(("earlier", "later"), [("torch", "torch"), ("fused", "torch")])
def test_merge_only_warns_where_no_bits_are_promised(earlier, later, copies, capsys):
    frames = [copies.assign(backend=earlier), with_last(copies, test=0.686).assign(backend=later)]
    assert runs_table.merge(frames).equals(frames[0])
    assert re.search(r"ε=1/m replica 2 .* against .* test 0\.686", capsys.readouterr().err)


def test_agreement_counts_equal_rounded_and_differing_runs(copies):
    rerun = copies.assign(processor="another")
    assert agreement(rerun) == (
        "Of the 3 runs here with a committed record, 3 equal that record in every digit."
    )
    rerun.loc[0, "loss"] *= 1 + 1e-7
    text = agreement(with_last(rerun, test=0.686))
    assert "1 equals that record" in text and "In 1 more, only the rounding" in text
    assert "differ in 1, of which the first is yeast linear batch K=5 ε=1/m replica 2" in text


@pytest.mark.slow
def test_the_demo_ends_with_its_table_and_its_agreement(tmp_path):
    runs, _ = compute(tmp_path, preset="demo", alphas=0.2, methods="batch,erm")
    text = tables_section.write(runs, [], tmp_path / "demo", Origin([], {}), shows_table=True)
    sentence = "Of the 3 runs here with a committed record"
    assert re.search(r"tictactoe +\.013 +\.021", text) and sentence in " ".join(text.split())
    assert "differ in" not in text
    assert sentence in (tmp_path / "demo/.sections/tables.json").read_text()


def test_agreement_is_empty_where_nothing_is_comparable(copies, monkeypatch, tmp_path):
    rerun = copies.assign(processor="another")
    for changes in ({"key": "other"}, {"backend": "torch"}, {"status": "unfinished"}):
        assert agreement(rerun.assign(**changes)) == ""
    assert agreement(copies) == agreement(rerun.iloc[:0]) == ""
    monkeypatch.setattr(committed, "REFERENCE", tmp_path / "absent")
    assert agreement(rerun) == ""


@pytest.mark.slow
def test_new_runs_agree_with_the_committed_ones_and_name_their_source(tmp_path):
    runs, _ = compute(tmp_path, datasets="tictactoe", models="linear", methods="ogd", replicas=1)
    assert agreement(runs).startswith("Of the 2 runs") and "results differ" not in agreement(runs)
    assert runs.versions.str.contains(f"; source {provenance.source_digest()};").all()


def test_the_source_digest_follows_the_modules_and_not_a_wheels_scripts(monkeypatch, tmp_path):
    monkeypatch.setattr(provenance, "PACKAGE", tmp_path)
    digest = provenance.source_digest.__wrapped__
    (tmp_path / "module.py").write_text("a = 1\n")
    before = digest()
    (tmp_path / "snakemake").mkdir()
    (tmp_path / "snakemake/script.py").write_text("b = 1\n")
    assert digest() == before
    (tmp_path / "module.py").write_text("a = 2\n")
    assert digest() != before
