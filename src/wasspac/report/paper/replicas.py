"""The replicas that are declared for each cell, and the committed ones, which a new run borrows."""

from functools import cache
from pathlib import Path

import pandas as pd

from wasspac.config.hyperparameters import PAPER_EPSILONS
from wasspac.files import REFERENCE
from wasspac.report import runs_table
from wasspac.runs.records import CELL, IDENTITY

SPLITS = ["train", "test"]
TOLERANCE = 0.005
TIE = 2e-6
"""The paper's records have six decimals, so risks this near are equal."""
ENOUGH = 9
"""A cell with this many runs of its own takes no replicas from the package."""


@cache
def declared() -> pd.DataFrame:
    """Return `replicas.csv`: how many runs each line's cells get, in the order of running.

    A line stands for the cells at both values of ε.
    """
    return pd.read_csv(Path(__file__).with_name("replicas.csv"))


def comparable(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs that finished or diverged, on the paper's split and at its settings."""
    return runs[(runs.seed == 0) & (runs.settings == "") & (runs.status != "unfinished")]


@cache
def shipped() -> pd.DataFrame:
    """Return the risks of the committed runs of the cells that have replicas."""
    runs = pd.read_csv(REFERENCE / "runs.csv", usecols=[*CELL, *SPLITS, "replica", "status"])
    runs = runs[runs.status == "ok"]
    return runs_table.complete(runs[runs.duplicated(CELL, keep=False)])


def with_shipped(runs: pd.DataFrame) -> pd.DataFrame:
    """Add the package's replicas to cells that have few, and mark them in a column `shipped`.

    These replicas say nothing about a run that is unlike them all, so a cell gets them only if its
    own risks lie within their range.
    """
    own = comparable(runs)
    counts = own.groupby(CELL, dropna=False).replica.transform("size")
    first = own.loc[(own.replica == 0) & (counts < ENOUGH), [*CELL, "K", *SPLITS]]
    theirs = shipped().drop(columns="K").merge(first, on=CELL, suffixes=("", "_own"))
    cells, alike = theirs.groupby(CELL, dropna=False), pd.Series(True, theirs.index)
    for split in SPLITS:
        low, high = cells[split].transform("min"), cells[split].transform("max")
        alike &= theirs[f"{split}_own"].between(low - TOLERANCE, high + TOLERANCE)
    both = [runs.assign(shipped=False), theirs.loc[alike, shipped().columns].assign(shipped=True)]
    return pd.concat(both).drop_duplicates(IDENTITY, ignore_index=True)


def blind(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs of the cells whose replicas were chosen without looking at any result.

    These are each model's declared cells, up to the first cell that lacks some of its runs. A later
    cell may have replicas only because it differed from the paper. The column `due` marks the
    declared runs, since a linear cell keeps any further runs that it has.
    """
    lines = declared().drop(columns="seconds").reset_index(names="order").query("runs > 1")
    found = comparable(with_shipped(runs)).merge(lines)
    found = found[found.epsilon.isin(["", *PAPER_EPSILONS])]
    found = found.assign(due=found.replica < found.runs)
    lacking = found.groupby(CELL, dropna=False).due.transform("sum") < found.runs
    end = found.order.where(lacking).groupby(found.model).transform("min")
    return found[~(found.order >= end) & (found.due | (found.model == "linear"))]
