"""The paper's figures beside our replicas of them, arranged by column for the permutation test."""

import math
from typing import Any

import numpy as np
import pandas as pd

from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.learn.methods import label_of
from wasspac.report.paper.permutations import DRAWS, RankedColumn
from wasspac.report.paper.replicas import SPLITS
from wasspac.report.paper.tables import show_epsilon
from wasspac.report.runs_table import published
from wasspac.runs.records import CELL

FIGURE = [*CELL, "split"]


def by_figure(runs: pd.DataFrame, *others: str) -> pd.DataFrame:
    """Return a row for each run and split. A diverged run counts as a risk of 1."""
    return runs.melt([*CELL, *others], SPLITS, "split", "risk").fillna({"risk": 1.0})


def column_name(cell: Any) -> str:
    """Name the column of the tables that prints a cell's training and test risks."""
    details = []
    if not math.isnan(cell.alpha):
        details.append(f"α = {cell.alpha:g}")
    if cell.epsilon:
        details.append(f"ε = {show_epsilon(cell.epsilon)}")
    return f"{label_of(cell.method)} ({', '.join(details)})" if details else label_of(cell.method)


def beside_replicas(replicas: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each printed figure that has replicas.

    Its `risk` is the paper's, and its `risks` lists the replicas' risks in order.
    """
    paper = by_figure(published().query("printed_in != ''"), "printed_in")
    ordered = by_figure(replicas.sort_values("replica", kind="stable"))
    risks = ordered.groupby(FIGURE, dropna=False).risk.agg(list).rename("risks")
    figures = paper.merge(risks.reset_index(), on=FIGURE)
    return figures.assign(
        column=[column_name(figure) for figure in figures.itertuples()],
        number=figures.dataset.map(list(PAPER_DATASETS).index),
    )


def risks_of(figures: pd.DataFrame) -> np.ndarray:
    """Return the replicas' risks as figures × runs, with as many runs as every figure has."""
    runs = min(map(len, figures.risks))
    return np.array([risks[:runs] for risks in figures.risks])


def offer(figures: pd.DataFrame, offered: pd.Series, draws: int = DRAWS) -> dict[str, RankedColumn]:
    """Return each column's statistics, when `offered` stands for the paper's run."""
    return {
        str(name): RankedColumn(
            np.column_stack([offered[own.index], risks_of(own)]), own.number.to_numpy(), draws
        )
        for name, own in figures.groupby("column")
    }
