"""The LaTeX tables have the paper's layout, keep every digit, and compile in other documents."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from wasspac.render.escape import latex_text
from wasspac.report import runs_table
from wasspac.report.paper import table_files
from wasspac.report.paper.tables import PaperTables

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
PUBLISHED = r"\newcommand{\published}[1]{ (#1)}"
HOSTILE = ['[1]\\input{x} & "a" -- 5% #$^_~ !` ðÞ', "*" + "long_name" * 12, "数据" * 9]


def paper(query=None):
    return runs_table.printed().query(query) if query else runs_table.printed()


def latex(runs, number):
    return table_files.latex(number, PaperTables(runs).table(number))


def layout(text):
    """Return the sub-tables' headings, with a list for each row of sub-tables."""
    rows = re.split(r"\\noalign\{\\bigskip\}|\\end\{table\*\}", text)
    headings = (re.findall(r"^(\([a-z]+\) .*?)(?:\\expandafter| \\\\)", r, re.M) for r in rows)
    return [row for row in headings if row]


def with_seeds(runs):
    return pd.concat([runs, runs.assign(seed=1, train=runs.train / 2, test=runs.test / 3)])


def many_methods():
    runs = paper("model == 'linear' and (alpha == 0.2 or method in ('erm', 'online', 'ogd'))")
    erm, ogd = runs[runs.method == "erm"], runs[runs.method == "ogd"]
    extra = [erm.assign(method=name) for name in ("logistic", "boosting", "my_&_own", "huber")]
    return with_seeds(pd.concat([runs, *extra, ogd.assign(method="ogd10")]))


def own_data():
    yeast = paper("dataset == 'yeast' and model == 'linear' and method != 'l2'")
    names = [*HOSTILE, *(f"file {i}" for i in range(45))]
    own = [yeast.assign(dataset=name, settings='{"data": "1"}') for name in names]
    regression = '{"data": "2", "task": "regression"}'
    own.append(yeast.assign(dataset="prices", settings=regression, train=123456.0, test=2e5))
    return pd.concat(own)


def stream():
    runs = paper("dataset == 'yeast' and method in ('online', 'ogd')")
    settings = '{"data": "1", "warm_up": 0.1}'
    return runs.assign(dataset="mine", settings=settings, before=runs.test, train=np.nan)


@pytest.mark.slow
def test_sub_tables_stand_side_by_side_as_in_the_paper():
    assert layout(latex(paper(), 3)) == [
        ["(a) $K = 1$", r"(b) $K = 0.4\sqrt{m}$"],
        [r"(c) $K = 0.6\sqrt{m}$", r"(d) $K = 0.8\sqrt{m}$"],
        [r"(e) $K = \sqrt{m}$", "(f) ERM"],
    ]


def test_table_1_keeps_its_layout_with_an_extra_online_method():
    extra = paper("method == 'ogd' and model == 'nn'").assign(method="ogd10")
    text = latex(pd.concat([paper(), extra]), 1)
    assert [[heading[1] for heading in row] for row in layout(text)] == [["a", "b"], ["c", "d"]]
    assert text.count(r"\textsc{yeast}") == 2 and text.count(r"\begin{table*}") == 1
    assert text.count(r"$\mathfrak{C}_{\mathcal{S}}$ & $\mathfrak{C}_{\mu}$") == 5


def test_neighbours_with_different_rows_each_name_their_own():
    batch = "dataset == 'yeast' and method == 'erm'"
    text = latex(paper(f"model == 'nn' and ({batch} or dataset == 'adult' and method == 'ogd')"), 1)
    assert len(layout(text)) == 1
    assert r"\textsc{yeast} & .644" in text and r"\textsc{adult} & .248" in text


def test_a_partial_table_keeps_the_papers_letters_and_adds_its_own_after_them():
    runs = paper("dataset == 'yeast' and (alpha in (0.2, 0.6) or method == 'erm')")
    runs = pd.concat([runs, runs[runs.alpha == 0.6].assign(alpha=0.3)])
    assert layout(latex(runs, 2)) == [
        [r"(c) $K = 0.6\sqrt{m}$", "(f) ERM"],
        [r"(g) $K = 0.3\sqrt{m}$"],
    ]


def test_a_caption_explains_only_what_the_table_uses():
    def explained(runs, number):
        caption = re.search(r"\\caption.*", latex(runs, number))[0]
        return [word for word in ("bold", "underlined", "{R}", "{C}", "0.2") if word in caption]

    yeast = paper("dataset == 'yeast'")
    assert explained(yeast, 1) == ["bold", "underlined", "{R}", "{C}", "0.2"]
    assert explained(yeast[yeast.method == "ogd"], 1) == ["{C}"]
    assert explained(yeast, 4) == ["{R}"]
    assert "{C}" not in explained(stream(), 1)


@pytest.mark.slow
@pytest.mark.parametrize("records", [paper, many_methods, own_data, stream])
def test_every_row_keeps_its_figures(records):
    panels = PaperTables(records()).table(1)
    text = table_files.latex(1, panels)
    body = "\n".join(re.findall(r"\\midrule(.*?)\\bottomrule", text, re.S))
    body = re.sub(r"\\published\{.*?\}|\\textbf|\\underline|[{}\\]", "", body)
    cells = [cell.strip() for line in body.splitlines() for cell in line.split(" & ")]
    found = Counter(cell.replace("$pm$", " ± ") for cell in cells if re.match(r"[.\d]+\b", cell))
    assert found == Counter(c.text for panel in panels for row in panel.cells() for c in row[1:])


def test_a_wide_sub_table_is_cut_between_its_methods():
    rows = layout(latex(many_methods(), 1))
    assert rows[:2] == [
        ["(a) Linear model -- batch learning"],
        ["(a) Linear model -- batch learning, continued"],
    ]


def with_gaps():
    """Return the paper's runs on yeast, with a replicated gap and one that has no replicas."""
    runs = paper("dataset == 'yeast' and model == 'linear' and method in ('l2', 'erm')")
    first, second = (runs[runs.epsilon == epsilon] for epsilon in ("1/m", "1/sqrt(m)"))
    replicated = [first.assign(test=0.011), first.assign(test=0.012, replica=1)]
    return runs_table.complete(
        pd.concat([*replicated, second.assign(test=0.022), runs[runs.method == "erm"]])
    )


@pytest.mark.slow
def test_gaps_are_marked_from_the_tables_own_cells(tmp_path):
    runs = with_gaps()
    table_files.write(runs, tmp_path / "all")
    text = (tmp_path / "all/table4.tex").read_text()
    marked = re.findall(
        r"([.\d]+)\\published\{[.\d]+\}\\withpublished\{\\rlap\{\\smash\{\$\^\{(.+?)\}", text
    )
    assert marked == [("0.011", r"\ast"), ("0.022", "?")]
    assert "marks a larger gap" not in (tmp_path / "all/table1.tex").read_text()
    runs.loc[runs.method == "erm", ["status", "train", "test"]] = ["unfinished", np.nan, np.nan]
    table_files.write(runs, tmp_path / "one", [4])
    assert (tmp_path / "one/table4.tex").read_text() == text


def test_tex_does_not_join_a_users_signs():
    assert latex_text("a--b ''") == "a-{}-b '{}'"


def compile_in_a_paper(folder, numbers, preamble="", options=""):
    """Compile the tables with the packages that their first line names, and return TeX's log."""
    first_line = (folder / f"table{numbers[0]}.tex").read_text().splitlines()[0]
    packages = re.fullmatch(r"%.*(\\usepackage\{.*\})\.", first_line)[1]
    tables = "".join(rf"\input{{table{number}}}" for number in numbers)
    (folder / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}{packages}{preamble}"
        rf"\begin{{document}}Text.{tables}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return (folder / "paper.log").read_text(errors="replace")


@pytest.mark.slow
@needs_pdflatex
@pytest.mark.parametrize(
    ("records", "preamble", "options"),
    [
        (paper, "", ""),
        (paper, PUBLISHED + r"\usepackage{subcaption,hyperref}", "twocolumn"),
        (many_methods, "", "12pt"),
        (own_data, "", ""),
        (stream, "", ""),
    ],
)
def test_a_table_fits_the_pages_of_another_document(records, preamble, options, tmp_path):
    table_files.write(runs_table.complete(records()), tmp_path)
    log = compile_in_a_paper(tmp_path, [1, 2, 3, 4], preamble, options)
    assert not re.findall(r"Overfull.*|Float too large.*|Missing character.*|multiply.*", log)


@pytest.mark.slow
@needs_pdflatex
@pytest.mark.parametrize(
    ("preamble", "shown"),
    [("", False), (r"\newcommand{\published}[1]{}", False), (PUBLISHED, True)],
)
def test_marks_and_their_legend_print_only_with_the_papers_values(preamble, shown, tmp_path):
    table_files.write(with_gaps(), tmp_path, [4])
    log = compile_in_a_paper(tmp_path, [4], preamble + r"\showoutput")
    printed = "".join(re.findall(r"^\.+\\OT1/\S+ (\S)$", log, re.M))
    assert "0.022" in printed
    assert (")?" in printed, "marksalargergap" in printed) == (shown, shown)
