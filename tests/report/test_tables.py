"""Fed the published figures, the table code must print the paper's values and marks."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from support import ROOT
from wasspac.render.escape import latex_text
from wasspac.render.table import DASH, Table
from wasspac.report import runs_table
from wasspac.report.build import build
from wasspac.report.paper.tables import PaperTables, three_decimals
from wasspac.report.reading import read_runs

AWKWARD = "=a_b & <i>50%</i> |$x$| \\ {#} é 数"


@pytest.fixture(scope="module")
def tables():
    return PaperTables(runs_table.printed()).tables()


def line(table, dataset):
    row = next(row for row in table.markdown().splitlines() if row.startswith(f"| {dataset} "))
    return [cell.strip() for cell in row.split("|")[2:-1]]


@pytest.mark.slow
def test_values_and_marks(tables):
    a, b, _, d = tables[1]
    assert line(a, "tictactoe") == [".388", ".299", ".013", "**.021**", ".228", ".238"]
    assert line(a, "adult")[1::2] == ["**.166**", ".167", ".167"]
    assert line(a, "mushrooms")[1::2] == ["**.001**"] * 3
    assert line(b, "tictactoe") == [".443", ".468", ".390", "**.303**"]
    assert line(b, "yeast") == [".699", "<u>.713</u>", ".667", "**<u>.708</u>**"]
    assert line(d, "tictactoe")[1::2] == ["**<u>.309</u>**"] * 2
    assert line(tables[3][0], "adult") == ["0.207", "0.207", "0.248", "0.248"]
    assert line(tables[2][5], "yeast") == ["0.644", "0.682"]
    assert line(tables[4][1], "yeast") == ["0.662", "0.674", "0.693", "0.683"]
    latex = re.sub(r"\\published\{[.\d]+\}", "", b.latex())
    assert r"yeast & .699 & \underline{.713} & .667 & \textbf{\underline{.708}} \\" in latex


def test_the_papers_count_of_underlined_rows(tables):
    """satimage's risks differ by 0.05005, and by 0.050 as printed."""
    underlined = [row[0].text for row in tables[1][1].cells() if row[2].underline]
    assert underlined == ["adult", "letter", "nursery", "phishing", "satimage", "yeast"]


def test_every_published_figure_is_printed(tables):
    texts = [c.text for panels in tables.values() for t in panels for r in t.cells() for c in r[1:]]
    paper = runs_table.published().query("printed_in != ''")
    paper = paper.loc[paper.index.repeat(paper.printed_in.str.split().str.len())]
    assert sorted(map(float, texts)) == sorted(
        float(three_decimals(x)) for x in (*paper.train, *paper.test)
    )


def test_rounding_is_that_of_float32():
    assert three_decimals(0.2865) == "0.287" != f"{0.2865:.3f}"


def test_only_what_was_asked_for_is_printed():
    one = runs_table.printed().query("dataset == 'yeast' and model == 'linear' and method == 'ogd'")
    failed = one.assign(dataset="adult", status="unfinished", train=np.nan, test=np.nan)
    tables = PaperTables(pd.concat([one, failed, one.assign(replica=1, test=0.0)])).tables()
    (table,) = (table for panels in tables.values() for table in panels)
    texts = [[cell.text for cell in row] for row in table.cells()]
    assert texts == [["adult", DASH, DASH], ["yeast", ".667", ".708"]]


def test_the_papers_value_stands_beside_ours_only_at_its_settings():
    run = runs_table.printed().query("dataset == 'yeast' and method == 'ogd'")[:1].assign(test=0.5)
    (table,) = PaperTables(run).table(1)
    assert ".500 <small>(.708)</small>" in table.html() and r".500\published{.708}" in table.latex()
    assert ".708" not in PaperTables(run.assign(settings='{"eta": 2}')).table(1)[0].html()


def test_seeds_show_a_deviation_and_validation_rows_choose():
    cells = runs_table.printed().query("dataset == 'yeast' and model == 'linear' and alpha == 0.2")
    runs = pd.concat(
        [
            cells.assign(seed=0, test=[0.1, 0.3], validation=[0.9, 0.2]),
            cells.assign(seed=1, test=[0.5, 0.2], validation=[0.1, 0.8]),
        ]
    )
    found = line(PaperTables(runs).tables()[1][0], "yeast")[1:6:2]
    assert found == [".300 ± .283", "**.250 ± .071**", ".400 ± .141"]


def test_table_1_shows_another_alpha_only_where_the_settings_are_not_the_papers():
    runs = runs_table.printed().query("dataset == 'yeast' and alpha in (0, 0.6, 1)").assign(K=2)
    assert not PaperTables(runs).table(1)
    own = PaperTables(runs.assign(settings='{"steps": 5}')).tables()[1][0]
    expected = runs.query("model == 'linear' and alpha == 0.6 and epsilon == '1/m'").train.item()
    assert "α = 0.6" in own.title and float(line(own, "yeast")[0]) == round(expected, 3)


def test_a_note_names_the_datasets_too_small_for_a_trained_prior():
    runs = runs_table.printed().query("model == 'linear' and method == 'batch'")
    runs = runs.assign(
        K=[1 if r.dataset == "yeast" or r.alpha == 0 else 4 for r in runs.itertuples()]
    )
    tables = PaperTables(runs).tables()
    assert "On yeast, α√m is below 2" in tables[1][0].markdown()
    assert "untrained" not in tables[3][0].markdown()  # α = 0 asks for it


def test_users_text_stays_text():
    table = Table(AWKWARD, ["name"], [[AWKWARD]])
    assert "<i>" not in table.html() and "<i>" not in table.markdown()
    assert r"\|\$x\$\|" in table.markdown()
    assert latex_text("a_b & 50% \\") == r"a\_b \& 50\% \textbackslash{}"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, paper = tmp_path_factory.mktemp("built"), runs_table.printed()
    own = paper[paper.dataset == "yeast"].assign(dataset=AWKWARD, settings='{"data": "1"}')
    build(runs_table.complete(pd.concat([paper, own])), folder)
    return folder


@pytest.mark.slow
def test_a_name_is_no_formula_in_the_csv_and_reads_back(built):
    assert f"'{AWKWARD}" in (built / "runs.csv").read_text()
    assert AWKWARD in set(read_runs(built).dataset)
    assert runs_table.to_text(pd.DataFrame({"log_scale": [-6e-5]})) == "log_scale\n-6e-05\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_wrapper_document_compiles(built):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    done = subprocess.run(command, cwd=built / "tables", capture_output=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout
    aux = (built / "tables/tables.aux").read_text()
    numbers = re.findall(r"newlabel\{tab:wasspac-(\w+)\}\{\{(\w+)\}", aux)
    letters = {1: "abcd", 2: "abcdef", 3: "abcdef", 4: "ab"}
    expected = [f"{n}{letter}" for n, some in letters.items() for letter in ("", *some)]
    assert numbers == [(number, number) for number in expected]


def test_the_report_needs_nothing_else(built):
    page = (built / "report.html").read_text()
    assert "http" not in re.sub(r"base64,[^\"]+", "", page) and "<i>50%" not in page
    assert page.count("<img") == len(list(built.glob("figures/*.pdf"))) == 3
    assert "884 of the paper&#39;s 884 numbers were rerun" in page
    assert not re.search(r"\d [+/] \d|>± ", re.sub(r"base64,[^\"]+", "", page))


def dead_links(page):
    text = page.read_text()
    places = {f"#{name}" for name in re.findall(r'id="([^"]+)"', text)}
    links = set(re.findall(r'<a href="([^"]+)"', text))
    return {link for link in links - places if not (page.parent / link.split("#")[0]).is_file()}


def test_the_reference_has_one_front_page():
    front = ROOT / "results/reference/report.html"
    assert list(front.parent.rglob("report.html")) == [front] and not dead_links(front)


def test_a_report_on_own_data_opens_with_the_best_model(tmp_path):
    runs = runs_table.printed().query("dataset == 'yeast' and model == 'linear' and alpha == 0.2")
    runs = runs.assign(dataset="mine", settings='{"data": "1"}', protocol="corrected")
    gist = build(runs.assign(test=[0.1, 0.3], validation=[0.4, 0.2], majority=0.25), tmp_path)
    assert max(map(len, gist.splitlines())) < 80
    for words in ("ε = 1/√m", "test error is 0.300, against 0.250", "nothing of use"):
        assert words in " ".join(gist.split())
    page = (tmp_path / "report.html").read_text()
    assert page.split("</nav>")[1].lstrip().startswith('<p class="lead">mine: the best of 2')
    assert "884 numbers" not in page + gist and not dead_links(tmp_path / "report.html")
