"""The answer on a user's own data: the best model, and whether it has learned anything."""

from collections.abc import Iterator

import pandas as pd

from wasspac.learn.methods import label_of
from wasspac.report import points, runs_table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.diff import name_of
from wasspac.report.paper.replicas import TIE
from wasspac.report.paper.tables import show_risk
from wasspac.runs.records import CELL


def best_models(runs: pd.DataFrame) -> list[str]:
    """Compare the best model on each of the user's datasets with a constant answer, in words."""
    finished = runs[runs_table.is_own(runs) & (runs.replica == 0) & (runs.status == "ok")]
    datasets = [own for _, own in finished.groupby("dataset")]
    return [sentence for own in datasets for sentence in (_best_model(own), *_idle(own))]


_CHOICES = {
    "validation": "on the validation rows",
    "before": "on rows not yet learned",
    "test": "on the test rows themselves",
}


def _best_model(runs: pd.DataFrame) -> str:
    means = _means(runs)
    by = next(name for name in _CHOICES if means[name].notna().any())
    best, seeds = means.loc[means[by].idxmin()], runs.seed.nunique()
    regression = runs_table.is_regression(runs).any()
    error, majority = (show_risk(risk, regression) for risk in (best.test, best.majority))
    where = "on the first stretch" if runs_table.is_stream(runs).any() else _CHOICES[by]
    over_seeds = f", over {seeds} seeds" if seeds > 1 else ""
    is_useless = best.test >= best.majority and not _is_balanced(runs)
    useless = ": it has learned nothing of use" if is_useless else ""
    return (
        f"{best.dataset}: the best of {len(means)} models {where} is {name_of(best)} "
        f"({MODEL_NAMES[best.model]}). Its test error is {error}{over_seeds}, against {majority} "
        f"for always answering {constant_answer(regression)}{useless}."
    )


def _is_balanced(runs: pd.DataFrame) -> bool:
    """Return whether the runs aim at mean recall, so that their error says little of their use."""
    return any("class_weight" in points.settings_of(text) for text in runs.settings.unique())


def _means(runs: pd.DataFrame) -> pd.DataFrame:
    cells = runs.groupby([*CELL, "K", *points.swept(runs)], dropna=False)
    return cells[[*_CHOICES, "majority"]].mean().reset_index()


def _idle(runs: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence that names the methods that never beat a constant answer, with advice."""
    if _is_balanced(runs):
        return
    means = _means(runs)
    learns = (means.test < means.majority * (1 - TIE)).groupby([means.model, means.method]).any()
    answer = constant_answer(runs_table.is_regression(runs).any())
    idle = learns[~learns].reset_index().groupby("model").method
    if named := [f"{', '.join(map(label_of, of))} ({MODEL_NAMES[str(m)]})" for m, of in idle]:
        yield (
            f"{runs.dataset.iloc[0]}: no better than {answer}: {'; '.join(named)}. "
            + advice(runs.protocol.iloc[0])
        )


def constant_answer(regression: bool) -> str:
    return "the median" if regression else "the commonest class"


def advice(protocol: str) -> str:
    """Return what to try when a run has learned nothing."""
    if protocol != "practical":
        return "The paper's settings often fail on other data: try protocol=practical."
    return (
        "Try more rows, or a sweep such as eta=10,100,1000 cocob_alpha=100,1000,10000; "
        "methods=boosting shows whether the columns tell the label at all."
    )
