import pandas as pd
import pytest

from support import ROOT, compute
from wasspac.cli import main
from wasspac.report import runs_table
from wasspac.report.paper import diff
from wasspac.report.reading import read_runs

HEADER = "model,dataset,method,alpha,epsilon,train,test\n"


def judge(tests, query="model == 'linear' and method == 'ogd'", **columns):
    """The test cell of yeast, given our risks for replica 0, 1, …"""
    cell = runs_table.printed().query(f"dataset == 'yeast' and {query}")
    cell = cell.assign(train=0.0)  # unlike the shipped replicas, which therefore stay out
    runs = pd.concat([cell.assign(test=t, replica=i, **columns) for i, t in enumerate(tests)])
    return diff.compare(runs).query(f"dataset == 'yeast' and split == 'test' and {query}").iloc[0]


@pytest.mark.parametrize(
    ("tests", "verdict", "unstable"),
    [  # the paper has 0.707547
        ([0.7079], "exact", False),
        ([0.7074], "close", False),
        ([0.712547], "close", False),
        ([0.7126], "differs", False),
        ([0.72, 0.712], "within noise", False),
        ([0.72, 0.713], "differs", False),
        ([0.9, 0.5], "within noise", True),
        ([0.9, 0.8], "differs", True),
    ],
)
def test_verdicts(tests, verdict, unstable):
    cell = judge(tests)
    assert (cell.verdict, cell.unstable, cell.replicas) == (verdict, unstable, len(tests) - 1)
    assert cell.difference == pytest.approx(tests[0] - 0.707547)


def test_the_authors_own_repeats_count_as_noise():
    query = "model == 'nn' and method == 'erm'"
    cell = judge([0.5], query)
    assert cell.verdict == "within noise" and cell.unstable
    assert cell.paper_high - cell.paper_low == pytest.approx(0.268, abs=1e-3)
    assert judge([0.3], query).verdict == "differs"


def test_the_headline_says_when_a_gap_was_judged_without_replicas():
    cell = runs_table.printed().query(
        "dataset == 'yeast' and model == 'linear' and method == 'ogd'"
    )
    far = cell.assign(train=0.1, test=0.1)
    assert "2 different. For 2 of the last there are no" in diff.headline(diff.compare(far))
    assert [table.title for table in diff.gaps(diff.compare(far))] == ["Gaps with no replicas"]
    for runs in (cell, pd.concat([far, far.assign(replica=1)]), far.assign(status="diverged")):
        assert "no replicas" not in diff.headline(diff.compare(runs))


def test_other_settings_and_other_seeds_are_not_compared():
    cell = judge([0.707547], settings='{"epochs": 3}')
    assert cell.verdict == "not comparable" and pd.isna(cell.difference)
    assert judge([0.707547], seed=1).verdict == "not run"


SQUARED = """
from wasspac import Method
METHODS = [Method("squared", base="online", distance=lambda w, anchor: (w - anchor).square().sum())]
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "fault"),
    [
        ("ogd", {"train_half": "first"}),
        ("erm", {"output_scale": False}),
        ("online", {"plugin": "squared.py", "methods": "squared"}),
    ],
)
def test_a_planted_fault_differs(method, fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "squared.py").write_text(SQUARED)
    config = {"datasets": "tictactoe", "models": "linear", "methods": method}
    config["replicas"] = 2 if "plugin" in fault else 16

    def verdicts(**changes):
        runs = compute(tmp_path, **config | changes)[0].assign(settings="", method=method)
        return set(diff.compare(runs).verdict) - {"not run"}

    assert verdicts() <= set(diff.AGREEING)
    assert "differs" in verdicts(**fault)


def run(capsys, *words):
    try:
        main([str(word) for word in words])
    except SystemExit as stop:
        return stop.code, "".join(capsys.readouterr())
    return 0, "".join(capsys.readouterr())


@pytest.mark.slow
def test_the_diff_command(tmp_path, capsys):
    (path := tmp_path / "runs.csv").write_text(f"{HEADER}linear,yeast,ogd,,,0.667,0.5\n")
    assert run(capsys, "diff", path)[0] == 0
    status, text = run(capsys, "diff", "--strict", tmp_path, "--out", tmp_path / "out")
    assert status == 1
    assert "1 exact, 0 close, 0 within noise and 1 different" in " ".join(text.split())
    assert len(pd.read_csv(tmp_path / "out" / "diff.csv")) == 884
    assert "1b & 1 & 0 & 0 & 0 & 1 &" in (tmp_path / "out" / "diff.tex").read_text()
    path.write_text(f"{HEADER}linear,yeest,ogd,,,0.667,0.5\n")
    assert "such as linear yeest" in run(capsys, "diff", path)[1]
    status, text = run(capsys, "diff", "--strict", path)
    assert status == 1 and "None of the paper's" in text
    status, text = run(capsys, "diff", "--strict", ROOT / "src/wasspac/report/published.csv")
    assert status == 0 and "884 exact" in text


def test_a_spreadsheets_copy_reads_the_same(tmp_path):
    rows = "linear,yeast,batch,0.2,1/m,0.527,0.497\nnn,yeast,erm,,,0.644,0.682\n"
    (tmp_path / "a.csv").write_text(HEADER + rows)
    saved = (HEADER.title() + rows).replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    (tmp_path / "b.csv").write_bytes(saved.encode("utf-16"))
    assert read_runs(tmp_path / "b.csv").equals(read_runs(tmp_path / "a.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("model,dataset,test\nlinear,yeast,0.1\n", "no column method, alpha, epsilon, train"),
        (f"{HEADER}linear,yeast,ogd,,,66.7,70.8\n", "line 2, column 'train': give risks as shares"),
        (f"{HEADER}nn,yeast,ogd,,,0.1,0.1\nnn,adult,ogd,,,0.1,low\n", "Correct or empty"),
        (f"{HEADER}liner,yeast,ogd,,,0.1,0.1\n", "did you mean 'linear'"),
        (f"{HEADER}nn,yeast,ogd,,,0.1,0.1\nnn,yeast,ogd,,,0.1,0.2\n", "line 3 repeats"),
    ],
)
def test_a_bad_file_gets_one_line(content, message, tmp_path, capsys):
    (tmp_path / "runs.csv").write_text(content)
    status, text = run(capsys, "diff", tmp_path)
    assert status == 2 and message in text and text.count("\n") == 1


@pytest.mark.slow
def test_merging_rebuilds_from_records_alone(tmp_path, capsys):
    def part(name, **config):
        runs, _ = compute(tmp_path, datasets="tictactoe", models="linear", alphas=0.2, **config)
        (tmp_path / name).write_text(runs_table.to_text(runs))
        return tmp_path / name

    a, b = part("a.csv", methods="ogd,erm"), part("b.csv", methods="batch,erm")
    out = tmp_path / "out"
    assert run(capsys, "merge", a, b, "--out", out)[0] == 0
    assert (out / "runs.csv").read_text() == part("c.csv", methods="batch,erm,ogd").read_text()
    assert "tictactoe" in (out / "claims.md").read_text()
    assert "would be overwritten" in run(capsys, "merge", a, "--out", out)[1]
    status, text = run(capsys, "merge", out, part("d.csv", methods="erm", epochs=2), "--out", out)
    assert status == 2 and "epochs is 2 and the default" in text


@pytest.mark.slow
def test_merging_a_folder_of_cells(tmp_path, capsys):
    config = {"datasets": "tictactoe", "models": "linear", "alphas": "0,0.2", "epsilons": "1/m"}
    first, _ = compute(tmp_path, **config, methods="batch,ogd")
    cells, out = tmp_path / "cells", tmp_path / "out"
    assert run(capsys, "merge", cells, "--out", out)[0] == 0
    second, _ = compute(tmp_path, **config, methods="ogd", replicas=2)
    assert run(capsys, "merge", cells, "--out", out)[0] == 0
    assert (out / "runs.csv").read_text() == runs_table.to_text(runs_table.merge([first, second]))
    cell = cells / "published/tictactoe/linear/ogd.csv"
    for size in (400, 20, 0):
        cell.write_bytes(cell.read_bytes()[:size])
        assert "ogd.csv is incomplete" in run(capsys, "merge", cells, out, "--out", out)[1]


def test_merging_prefers_finished_runs_and_counts_disagreements(capsys):
    one = runs_table.printed().iloc[:1]
    unfinished = one.assign(status="unfinished", test=float("nan"))
    merged = runs_table.merge([unfinished, one, one.assign(test=0.9)])
    assert merged.equals(one) and "risks of 1 of their runs" in capsys.readouterr().err
