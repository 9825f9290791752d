"""Our risks against the paper's, cell by cell."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.files import write_text
from wasspac.learn.methods import label_of
from wasspac.render.table import DASH, Table
from wasspac.runs.records import CELL
from wasspac.tables.layout import Marks, show_epsilon, three_decimals
from wasspac.tables.records import published, to_text

TOLERANCE = 0.005
UNSTABLE = 0.05
"""A cell whose reruns span more than this is unstable: there, agreement says little."""
AGREEING = ("exact", "close", "within noise")
COMPARED = (*AGREEING, "differs")
VERDICTS = (*COMPARED, "not run", "not comparable")
MEANINGS = (
    "Exact: the same at three decimals. Close: within 0.005. Within noise: the paper's value is "
    "within 0.005 of the range of our replicas, or ours of the range of the authors' own repeats. "
    "Unstable: one of those ranges is wider than 0.05, so agreement says little."
)
COLUMNS = [*CELL, "split", "paper", "ours", "verdict", "difference", "unstable", "replicas"]
COLUMNS += ["low", "high", "width", "paper_low", "paper_high", "majority", "status", "table"]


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
    """A row for each split of each cell, the paper's or ours. Only seed 0 is the paper's split."""
    paper, runs = published(), runs[runs.seed == 0]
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
        parts.append(part.assign(split=split))
    diff = pd.concat(parts).fillna({"settings": "", "status": "", "table": ""})
    diff["verdict"] = [_verdict(cell) for cell in diff.itertuples()]
    compared = diff.verdict.isin(COMPARED)
    diff["difference"] = (diff.ours - diff.paper).where(compared)
    diff["replicas"] = (diff.low_count.fillna(1) - 1).clip(lower=0).astype(int)
    diff["width"] = (diff.high - diff.low).where(diff.replicas > 0)
    wide = (diff.width > UNSTABLE) | (diff.paper_high - diff.paper_low > UNSTABLE)
    diff["unstable"] = compared & wide
    diff = diff.sort_values([*CELL, "split"], ascending=[True] * len(CELL) + [False])
    return diff[COLUMNS].reset_index(drop=True)


def headline(diff: pd.DataFrame) -> str:
    """How much of the paper was run and reproduced, in plain words."""
    total, compared = diff.paper.notna().sum(), diff[diff.verdict.isin(COMPARED)]
    if compared.empty:
        return (
            f"None of the paper's {total} figures was rerun with its data and settings, "
            "so nothing here confirms or contradicts it."
        )
    counts = compared.verdict.value_counts().reindex(COMPARED, fill_value=0)
    shaky = (compared.unstable & compared.verdict.isin(AGREEING)).sum()
    alone = len(compared.query("verdict == 'differs' and status == 'ok' and replicas == 0"))
    advice = (
        f" Of those that differ, {alone} have no replicas, so rounding alone may be the cause: "
        "replicas=8 measures how far it moves them."
    )
    return (
        f"{len(compared)} of the paper's {total} figures were rerun. "
        f"{counts[list(AGREEING)].sum()} agree ({counts['exact']} exact, {counts['close']} close, "
        f"{counts['within noise']} within noise) and {counts['differs']} differ. "
        f"Of those that agree, {shaky} are in unstable cells, where agreement says little."
    ) + (advice if alone else "")


def summary(diff: pd.DataFrame) -> Table:
    def line(name: str, cells: pd.DataFrame) -> list[str]:
        def count(verdict: str) -> str:
            unstable = cells.unstable[cells.verdict == verdict]
            return f"{(~unstable).sum()}" + (f" + {unstable.sum()}" if unstable.any() else "")

        return [name, *map(count, VERDICTS)]

    papers = diff[diff.table != ""]
    tables = papers.table.str.split().str[0]  # ERM is printed twice, and counted under Table 1
    tables = tables.mask(tables == "4", "4, " + papers.model)
    rows = [line(f"Table {name}", cells) for name, cells in papers.groupby(tables)]
    note = f"Train and test risks, as stable + unstable cells. {MEANINGS}"
    return Table("Verdicts", ["", *VERDICTS], [*rows, line("All", papers)], note)


def _show(value: float) -> str:
    return DASH if math.isnan(value) else three_decimals(value)


def _span(low: float, high: float) -> str:
    return f"{_show(low)} to {_show(high)}"


def name_of(cell: Any) -> str:
    words = [label_of(cell.method)]
    words += [] if math.isnan(cell.alpha) else [f"α = {cell.alpha:g}"]
    return ", ".join(words + ([f"ε = {show_epsilon(cell.epsilon)}"] if cell.epsilon else []))


def listing(title: str, cells: pd.DataFrame) -> Table:
    rows = [
        [
            *(cell.model, cell.dataset, name_of(cell), cell.split),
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


def markdown(diff: pd.DataFrame) -> str:
    differs, others = diff[diff.verdict == "differs"], diff[diff.verdict.isin(AGREEING)]
    apart = diff[diff.verdict == "not comparable"]
    groups = {"Cells that differ": differs, "Cells that agree": others, "Not comparable": apart}
    tables = [summary(diff), *(listing(name, c) for name, c in groups.items() if len(c))]
    body = "\n".join(table.markdown() for table in tables)
    ending = "`diff.csv` also lists the cells that were not run."
    return f"# Our results against the paper's\n\n{headline(diff)} {ending}\n\n{body}"


def write(diff: pd.DataFrame, folder: Path) -> None:
    write_text(folder / "diff.csv", to_text(diff.round(6)))
    write_text(folder / "diff.md", markdown(diff))


def marks(diff: pd.DataFrame) -> Marks:
    found = {}
    for cell in diff[diff.verdict.isin(COMPARED)].itertuples():
        hint = f"{cell.verdict}: the paper has {_show(cell.paper)}"
        hint += f"; {cell.replicas} replicas, {_span(cell.low, cell.high)}" if cell.replicas else ""
        alpha = None if math.isnan(cell.alpha) else cell.alpha
        key = (cell.model, cell.dataset, cell.method, alpha, cell.epsilon, cell.split)
        found[key] = (f"{cell.verdict}{'-unstable' if cell.unstable else ''}", hint)
    return found
