"""The fair test of each claim, and the opening that reports it, on made-up records."""

import html
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from support import ROOT
from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.report import runs_table
from wasspac.report.build import build
from wasspac.report.compare.differences import Comparison
from wasspac.report.paper import diff
from wasspac.report.paper.claim_answers import ClaimAnswers
from wasspac.report.paper.claims import CLAIMS
from wasspac.report.paper.fair_test import FairTests
from wasspac.report.paper.findings import Parts
from wasspac.report.paper.opening import opening
from wasspac.report.paper.replica_test import ReplicaTest

PAPER = runs_table.printed().query("method in ('ogd', 'online')").assign(train=0.99)
AHEAD = np.linspace(0.01, 0.02, 13)
BEHIND, MIXED = -AHEAD, AHEAD * (-1) ** np.arange(13)


def claim(words, model="nn"):
    return next(c for c in CLAIMS if words in c.statement and c.model == model)


def corrected(batch, online, model="nn", seeds=3):
    """Records in which Algorithms 1 and 2 lead their rivals by these gains, dataset by dataset.

    Algorithm 1's other ε is perfect on the test rows, and worse on the validation rows.
    """
    rows = [
        (name, seed, *run)
        for name, first, second in zip(PAPER_DATASETS, batch, online, strict=False)
        for seed in range(seeds)
        for run in [
            ("batch", 0.2, "1/m", 0.0, 0.5),
            ("batch", 0.2, "1/sqrt(m)", 0.3 - first, 0.2),
            ("erm", np.nan, "", 0.3, 0.2),
            ("online", np.nan, "", 0.3 - second, 0.2),
            ("ogd10", np.nan, "", 0.3, 0.2),
            ("ogd", np.nan, "", 0.9, 0.2),
        ]
    ]
    names = ["dataset", "seed", "method", "alpha", "epsilon", "test", "validation"]
    fixed = {"model": model, "protocol": "corrected", "settings": '{"validation": 0.2}'}
    return runs_table.complete(pd.DataFrame(rows, columns=names).assign(**fixed))


def points_of(runs, **folders):
    parts = Parts({name: [f"{name}/report.html"] for name in folders}, folders)
    found = opening(runs, diff.compare(runs), ReplicaTest(runs), FairTests(folders), parts)
    return {point.question: point.answer for point in found}


def conclusions(**folders):
    return points_of(PAPER, **folders)["Do the conclusions survive a fair test?"]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "name"), [("linear", "linear model"), ("nn", "neural network")])
@pytest.mark.parametrize(
    ("gains", "word", "batch", "online"),
    [
        (AHEAD, "supported", "Algorithm 1 beats ERM (on 13 of 13", "Algorithm 2 beats OGD"),
        (BEHIND, "reversed", "ERM beats Algorithm 1 (on 13 of 13", "OGD beats Algorithm 2"),
        (
            MIXED,
            "not supported",
            "Algorithm 1 is not shown to beat ERM (it wins on 7",
            "loses on 6",
        ),
    ],
)
def test_a_complete_test_gives_its_answer(model, name, gains, word, batch, online):
    runs = corrected(gains, gains, model)
    fair = FairTests({"a": runs})
    assert [fair.of(claim(words, model)).word for words in ("beats ERM", "beats OGD")] == [word] * 2
    text = conclusions(a=runs)
    assert f"For the {name}, over 3 splits, {batch}" in text and online in text
    assert text.count("it has not been run") == 1


@pytest.mark.slow
def test_a_trained_network_is_set_against_its_other_rivals():
    runs = corrected(AHEAD, AHEAD).assign(train=0.01, moved=50.0, log_scale=0.0)
    erm = runs[runs.method == "erm"]
    decay = erm.assign(method="l2", epsilon="1/m", test=0.1)
    mean = erm.assign(method="prior_mean", alpha=0.2, test=0.9)
    published = runs_table.printed().query("model == 'nn' and method == 'erm'")
    is_small = published.dataset.isin(["yeast", "adult"])
    published = published.assign(train=0.2, moved=np.where(is_small, 4.0, 6.0), log_scale=5.0)
    question = "What of a network that trains?"
    text = points_of(published, a=pd.concat([runs, decay, mean], ignore_index=True))[question]
    assert "is 0.200 at the paper's settings, and 0.010 in the fair test. On 2 of 13 " in text
    assert "weight decay beats Algorithm 1 (on 13 of 13" in text
    assert "Algorithm 1 beats the plain mean of its priors (on 13 of 13" in text
    partial = pd.concat([runs, decay.query("dataset != 'yeast'")], ignore_index=True)
    assert "weight decay" not in points_of(published, a=partial)[question]
    assert question not in points_of(published, a=runs.query("dataset != 'yeast'"))


@pytest.mark.slow
def test_the_lead_under_the_texts_protocol_needs_every_dataset():
    text = runs_table.printed().query("model == 'nn'").assign(protocol="text")
    text = text.assign(test=np.where(text.method == "erm", 0.2, 0.25))
    question = "Is the text what was run?"
    assert (
        "goes from 0.031 to −0.050 for the neural network (in the median, from 0.005 to −0.050)."
        in points_of(PAPER, text=text)[question]
    )
    assert "lead" not in points_of(PAPER, text=text.query("dataset != 'yeast'"))[question]


def test_an_incomplete_test_draws_no_conclusion():
    runs = corrected(AHEAD[:12], AHEAD[:12])
    text = conclusions(a=runs)
    assert "it is incomplete: it has run on 12 of 13 datasets" in text and "beat" not in text
    claims = ClaimAnswers(PAPER, FairTests({"a": runs}))
    second = {(a.fair_word, a.fair_sentence) for a in claims.answers}
    assert second == {("not run", ""), ("incomplete", "It has run on 12 of 13 datasets.")}
    assert {cell for row in claims.fair.table().rows for cell in row[-3:]} == {"–"}


@pytest.mark.slow
def test_one_algorithm_may_be_decided_before_the_other():
    runs = corrected(AHEAD, AHEAD).query("not (method == 'ogd10' and dataset == 'yeast')")
    text = conclusions(a=runs)
    assert "Algorithm 1 beats ERM" in text and "Algorithm 2 is incomplete, on 12 of 13" in text


@pytest.mark.parametrize("lacking", ["seed == 2", "epsilon == '1/m'"])
def test_a_dataset_needs_its_splits_and_its_choices(lacking):
    runs = corrected(MIXED, MIXED).query(f"not (dataset == 'yeast' and {lacking})")
    assert FairTests({"a": runs}).of(claim("beats ERM")).word == "incomplete"


@pytest.mark.parametrize("change", [{"protocol": "text"}, {"settings": '{"epochs": 2}'}])
def test_other_runs_are_no_fair_test(change):
    assert not FairTests({"a": corrected(MIXED, MIXED).assign(**change)}).tests


@pytest.mark.slow
def test_the_folder_with_most_datasets_and_then_most_splits_decides():
    folders = {
        "few": corrected(MIXED, MIXED),
        "many": corrected(MIXED, MIXED, seeds=5),
        "partial": corrected(MIXED[:7], MIXED, seeds=9),
    }
    assert FairTests(folders).of(claim("beats ERM")).folder == "many"


@pytest.mark.parametrize(
    ("words", "gains", "word"),
    [
        ("within 0.05", [0.04] * 6 + [0.06] * 7, "supported"),
        ("within 0.05", [0.04] * 5 + [0.06] * 8, "not supported"),
        ("Some K", [-0.004] * 13, "supported"),
        ("Some K", [-0.004] * 12 + [-0.006], "incomplete"),  # another K might do as well
    ],
)
def test_a_claim_with_a_margin_needs_the_papers_count(words, gains, word):
    fair = FairTests({"a": corrected(gains, gains, "linear")})
    assert fair.of(claim(words, "linear")).word == word


@pytest.mark.slow
def test_the_fair_test_agrees_with_the_comparison_of_the_committed_sweep():
    runs = runs_table.read(ROOT / "results/reference/sweep/runs.csv")
    fair, across = FairTests({"sweep": runs}), Comparison(runs).across()
    for method, words in {"batch": "beats ERM", "online": "beats OGD"}.items():
        row = across.query(f"method == '{method}' and point == 'chosen'").squeeze()
        test = fair.of(claim(words, "linear"))
        assert (test.count("win"), test.count("loss")) == (row.lower, row.higher)
        assert test.p == pytest.approx(row.p)


def test_with_no_subfolders_the_opening_says_only_what_was_run():
    runs = PAPER.query("model == 'linear' and dataset == 'yeast' and method == 'ogd'")
    text = " ".join(points_of(runs).values())
    assert "1 of the 2 figures that were rerun, out of 442, agree" in text
    assert "These records hold no such test" in text
    assert not any(words in text for words in ("network", "bound", "p = ", "reaches"))
    alike = runs_table.printed().query("model == 'linear' and method == 'ogd'")
    assert "come with wasspac" in " ".join(points_of(alike).values())
    assert "come with wasspac" not in text
    assert not points_of(runs.assign(settings='{"eta": 2}'))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A report with a subfolder for a fair test, one for another backend, and certificates."""
    folder = tmp_path_factory.mktemp("front")
    ours = pd.concat(PAPER.assign(replica=i, test=PAPER.test + i / 99) for i in range(9))
    torch = PAPER.query("model == 'linear'").assign(backend="torch")
    for name, runs in {
        "fair": corrected(MIXED, BEHIND),
        "torch": torch,
        "bounds": None,
    }.items():
        (folder / name).mkdir()
        (folder / name / "report.html").touch()
        if runs is not None:
            (folder / name / "runs.csv").write_text(runs_table.to_text(runs))
    rows = ["a,0.9", "a,3", "b,1.1", "c,7"]
    lines = ["model,method,kind,dataset,bound", *(f"linear,batch,paper,{row}" for row in rows)]
    (folder / "bounds/certificates.csv").write_text("\n".join(lines))
    build(runs_table.complete(ours.assign(backend="fused")), folder)
    return folder


@pytest.mark.slow
def test_the_subfolders_reach_the_report_the_diff_and_the_claims(built):
    page = html.unescape((built / "report.html").read_text()).split("</nav>")[1]
    order = [
        "Do the figures reproduce?",
        "our runs on the torch backend",
        "OGD beats Algorithm 2",
        "says nothing, on 2 of 3 datasets",
        'data-word="reversed"',
        "The torch backend offered as the paper",
    ]
    places = [page.index(words) for words in order]
    assert places == sorted(places)
    assert "The torch backend offered as the paper" in (built / "diff.md").read_text()
    assert all(" reversed " in (built / f"claims.{end}").read_text() for end in ("md", "tex"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_claims_and_the_diff_compile(built):
    (built / "both.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{claims}\input{diff}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "both.tex"]
    done = subprocess.run(command, cwd=built, capture_output=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
    assert (built / "both.aux").read_text().count(r"\newlabel{tab:") == 5
