"""Compare our risks with the paper's, cell by cell."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.files import write_text
from wasspac.learn.methods import label_of
from wasspac.render.table import DASH, Table
from wasspac.report import points
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.report.paper.replicas import TOLERANCE, with_shipped
from wasspac.report.paper.tables import Marks, show_epsilon, three_decimals
from wasspac.report.runs_table import published, to_text
from wasspac.runs.records import CELL

UNSTABLE = 0.05
"""A cell whose reruns span more than this is unstable: there, agreement says little."""
AGREEING = ("exact", "close", "within noise")
COMPARED = (*AGREEING, "differs")
MEANINGS = (
    "Exact: the same at three decimals. Close: within 0.005. Within noise: the paper's value is "
    "within 0.005 of the range of our replicas, or ours of the range of the authors' own repeats. "
    "Differs: none of those, though the cell has replicas. Unreplicated: none of those, and the "
    "cell has no replicas to show whether rounding is the cause. Unstable: of those that agree, "
    "one of the two ranges is wider than 0.05, so agreement says little."
)
COLUMNS = [*CELL, "split", "paper", "ours", "verdict", "difference", "unstable", "replicas"]
COLUMNS += ["low", "high", "width", "paper_low", "paper_high", "majority", "status", "table"]
COLUMNS += ["shipped"]


def _near(value: float, low: float, high: float) -> bool:
    slack = TOLERANCE + 1e-9  # 0.105 − 0.1 is a little over 0.005 in binary
    return low - slack <= value <= high + slack


def _verdict(cell: Any) -> str:
    if cell.status not in ("ok", "diverged"):
        return "not run"
    if cell.settings or math.isnan(cell.paper):
        return "not comparable"
    if cell.status == "diverged":
        return "differs"
    if three_decimals(cell.ours) == three_decimals(cell.paper):
        return "exact"
    if _near(cell.ours, cell.paper, cell.paper):
        return "close"
    if _near(cell.paper, cell.low, cell.high) or _near(cell.ours, cell.paper_low, cell.paper_high):
        return "within noise"
    return "differs"


def _ranges(runs: pd.DataFrame, split: str, low: str, high: str) -> pd.DataFrame:
    grouped = runs.groupby(CELL, dropna=False)[split]
    return grouped.agg(**{low: "min", high: "max", f"{low}_count": "count"}).reset_index()


def compare(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each split of each cell that the paper prints or that we ran.

    Only seed 0 is compared, since only that seed divides the rows as the paper does.
    """
    paper, runs = published(), with_shipped(runs[runs.seed == 0])
    borrowed = runs.groupby(CELL, dropna=False).shipped.sum().reset_index()
    ours = runs[runs.replica == 0]
    parts = []
    for split in ("train", "test"):
        part = paper[paper.printed_in != ""].rename(columns={split: "paper", "printed_in": "table"})
        mine = ours[[*CELL, split, "status", "settings", "majority"]].rename(
            columns={split: "ours"}
        )
        part = part[[*CELL, "paper", "table"]].merge(mine, "outer", CELL)
        part = part.merge(_ranges(runs, split, "low", "high"), "left", CELL)
        part = part.merge(_ranges(paper, split, "paper_low", "paper_high"), "left", CELL)
        parts.append(part.merge(borrowed, "left", CELL).assign(split=split))
    diff = pd.concat(parts).fillna({"settings": "", "status": "", "table": "", "shipped": 0})
    diff = diff.astype({"shipped": int})
    diff["verdict"] = [_verdict(cell) for cell in diff.itertuples()]
    compared = diff.verdict.isin(COMPARED)
    diff["difference"] = (diff.ours - diff.paper).where(compared)
    diff["replicas"] = (diff.low_count.fillna(1) - 1).clip(lower=0).astype(int)
    diff["width"] = (diff.high - diff.low).where(diff.replicas > 0)
    wide = (diff.width > UNSTABLE) | (diff.paper_high - diff.paper_low > UNSTABLE)
    diff["unstable"] = compared & wide
    diff = diff.sort_values([*CELL, "split"], ascending=[True] * len(CELL) + [False])
    return diff[COLUMNS].reset_index(drop=True)


def shown_verdicts(diff: pd.DataFrame) -> pd.Series:
    """Return the verdicts, with "unreplicated" for a cell that differs but has no replicas."""
    alone = (diff.verdict == "differs") & (diff.status == "ok") & (diff.replicas == 0)
    return diff.verdict.mask(alone, "unreplicated")


def headline(diff: pd.DataFrame) -> str:
    """Say in plain words how much of the paper was run and reproduced."""
    total, compared = diff.paper.notna().sum(), diff[diff.verdict.isin(COMPARED)]
    if compared.empty:
        return (
            f"None of the paper's {total} numbers was rerun with its data and settings, "
            "so nothing here confirms or contradicts it."
        )
    counts = Counter(shown_verdicts(compared))
    text = (
        f"{len(compared)} of the paper's {total} numbers were rerun: {counts['exact']} exact, "
        f"{counts['close']} close, {counts['within noise']} within noise and "
        f"{counts['differs'] + counts['unreplicated']} different."
    )
    if alone := counts["unreplicated"]:
        text += f" For {alone} of the last there are no replicas, so rounding may be the cause."
    if borrowed := (compared.shipped > 0).sum():
        text += f" For {borrowed}, the noise is that of replicas which come with wasspac."
    return text


def summary(diff: pd.DataFrame) -> Table:
    papers = diff[diff.table != ""].assign(verdict=shown_verdicts)
    verdicts = [*COMPARED, "unreplicated"]

    def line(name: str, cells: pd.DataFrame) -> list[str]:
        counts = Counter(cells.verdict)
        shaky = (cells.unstable & cells.verdict.isin(AGREEING)).sum()
        others = counts["not run"] + counts["not comparable"]
        return [name, *map(str, [*(counts[verdict] for verdict in verdicts), others, shaky])]

    tables = papers.table.str.split().str[0]  # ERM is printed twice, and counted under Table 1
    tables = tables.mask(tables == "4", "4" + papers.model.map({"linear": "a", "nn": "b"}))
    rows = [
        line(str(name), cells)
        for name, cells in papers.groupby(tables)
        if cells.verdict.isin(verdicts).any()
    ]
    names = ["Table", "exact", "close", "within noise", "differs", "unreplicated", "not rerun"]
    note = f"Train and test risks. {MEANINGS}"
    return Table("Verdicts", [*names, "unstable"], [*rows, line("All", papers)], note)


def _show(value: float) -> str:
    return DASH if math.isnan(value) else three_decimals(value)


def _span(low: float, high: float) -> str:
    return f"{_show(low)} to {_show(high)}"


def name_of(cell: Any) -> str:
    words = [label_of(cell.method)]
    if not math.isnan(cell.alpha):
        words.append(f"α = {cell.alpha:g}")
    if cell.epsilon:
        words.append(f"ε = {show_epsilon(cell.epsilon)}")
    values = {key: getattr(cell, key, "") for key in points.KEYS}  # a diff's `width` is a number
    return ", ".join(words + [f"{k}={v}" for k, v in values.items() if v and isinstance(v, str)])


def listing(title: str, cells: pd.DataFrame) -> Table:
    rows = [
        [
            cell.model,
            cell.dataset,
            name_of(cell),
            cell.split,
            cell.verdict + (", unstable" if cell.unstable else ""),
            _show(cell.paper),
            "diverged" if cell.status == "diverged" else _show(cell.ours),
            DASH if math.isnan(cell.difference) else f"{cell.difference:+.3f}",
            str(cell.replicas),
            _span(cell.low, cell.high) if cell.replicas else DASH,
            _show(cell.width),
            _span(cell.paper_low, cell.paper_high) if cell.paper_high > cell.paper_low else DASH,
        ]
        for cell in cells.itertuples()
    ]
    names = ["Model", "Dataset", "Cell", "Split", "Verdict", "Paper", "Ours", "Difference"]
    names += ["Replicas", "Their range", "Width", "Authors' repeats"]
    return Table(title, names, rows, text_columns=5)


def gaps(diff: pd.DataFrame) -> list[Table]:
    shown = shown_verdicts(diff)
    titles = {"differs": "Gaps that survive replicas", "unreplicated": "Gaps with no replicas"}
    return [listing(titles[name], diff[shown == name]) for name in titles if (shown == name).any()]


def write(runs: pd.DataFrame, folder: Path) -> None:
    """Write `diff.csv`, `diff.md`, and the summary in `diff.tex`."""
    diff = compare(runs)
    checks = [table for table in (summary(diff), ReplicaTest(runs).table()) if table.rows]
    groups = {"Cells that agree": AGREEING, "Not comparable": ("not comparable",)}
    others = [listing(title, diff[diff.verdict.isin(some)]) for title, some in groups.items()]
    tables = [*checks, *gaps(diff), *(t for t in others if t.rows)]
    ending = f"{headline(diff)} `diff.csv` has a row for each of the paper's numbers."
    opening = "\n\n".join(["# Our results against the paper's", ending])
    write_text(folder / "diff.csv", to_text(diff.round(6)))
    write_text(folder / "diff.md", "\n".join([opening, "", *(t.markdown() for t in tables)]))
    write_text(folder / "diff.tex", "\n".join(table.latex() for table in checks))


def marks(diff: pd.DataFrame) -> Marks:
    found = {}
    for cell in diff[diff.verdict.isin(COMPARED)].assign(verdict=shown_verdicts).itertuples():
        hint = cell.verdict
        if cell.replicas:
            hint += f"; {cell.replicas} replicas, {_span(cell.low, cell.high)}"
        alpha = None if math.isnan(cell.alpha) else cell.alpha
        key = (cell.model, cell.dataset, cell.method, alpha, cell.epsilon, cell.split)
        found[key] = (f"{cell.verdict}{'-unstable' if cell.unstable else ''}", hint)
    return found
