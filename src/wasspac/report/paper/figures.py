"""The figures: the paper's risks against ours, test risk against α, and online error curves."""

from typing import Any

import numpy as np
import pandas as pd

from wasspac.learn.methods import label_of
from wasspac.render.style import (
    COLOURS,
    GREY,
    MARKERS,
    Plot,
    label_panels,
    page_panels,
    title_panel,
)
from wasspac.report.compare.sweep_figure import against
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.diff import COMPARED, compare, shown_verdicts
from wasspac.report.paper.tables import show_epsilon
from wasspac.report.points import at_one_point
from wasspac.report.runs_table import is_stream, printed

_VERDICT_STYLES = {
    "exact": (COLOURS[2], "o"),
    "close": (COLOURS[0], "s"),
    "within noise": (COLOURS[4], "^"),
    "differs": (COLOURS[1], "X"),
    "unreplicated": (GREY, "x"),
}


NAMES = [
    "paper_against_ours",
    *(
        f"{kind}_{model}"
        for model in MODEL_NAMES
        for kind in ("risk_against_alpha", "online_error")
    ),
]


def plot(name: str, runs: pd.DataFrame) -> Plot | None:
    """Draw the named figure, or return None if the runs give nothing to draw."""
    if name.startswith("compare_"):
        return against(name.removeprefix("compare_"), runs)
    runs, (kind, _, model) = at_one_point(runs), name.rpartition("_")
    shown = runs[(runs.status == "ok") & (runs.replica == 0) & (runs.model == model)]
    by_model = {"risk_against_alpha": _risk_against_alpha, "online_error": _online_curves}
    return by_model[kind](shown, model) if kind in by_model else _agreement(compare(runs))


def _agreement(diff: pd.DataFrame) -> Plot | None:
    cells = diff[diff.verdict.isin(COMPARED) & (diff.split == "test")].dropna(subset="ours")
    if cells.empty:
        return None
    cells = cells.assign(verdict=shown_verdicts)
    kinds = np.where(cells.method.isin(["online", "ogd"]), "online", "batch")
    groups = list(cells.groupby([cells.model, kinds]))
    figure, axes = page_panels(len(groups), columns=2, shape=1)
    for ax, ((model, kind), group) in zip(axes, groups, strict=True):
        top = 1.05 * max(group.paper.max(), group.high.max(), 0.01)
        ax.plot([0, top], [0, top], color=GREY, linewidth=0.6, zorder=0)
        for verdict, (colour, marker) in _VERDICT_STYLES.items():
            if len(part := group[group.verdict == verdict]):
                ax.vlines(part.paper, part.low, part.high, color=colour, linewidth=1, alpha=0.6)
                ax.plot(part.paper, part.ours, marker, color=colour, markersize=4, label=verdict)
        title_panel(ax, f"{MODEL_NAMES[model].capitalize()}, {kind}")
        if len(groups) > 1:  # A lone square panel would stand far from the axis's label.
            ax.set_aspect("equal")
    label_panels(figure, axes, "test risk in the paper", "our test risk")
    caption = "Each point is a cell of the paper's tables; its bar spans our replicas."
    return Plot("paper_against_ours", caption, figure)


def _risk_against_alpha(runs: pd.DataFrame, model: str) -> Plot | None:
    batch = runs[(runs.method == "batch") & runs.alpha.notna()]
    groups = [(name, g) for name, g in batch.groupby("dataset") if g.alpha.nunique() > 1]
    if not groups:
        return None
    paper = printed().query("model == @model and method == 'batch'")
    alphas = np.unique(batch.alpha)  # A dataset's line breaks at any of these that it lacks.
    figure, axes = page_panels(len(groups))
    for ax, (dataset, group) in zip(axes, groups, strict=True):
        for i, (epsilon, cells) in enumerate(group.groupby("epsilon")):
            style: dict[str, Any] = {"color": COLOURS[i % 7], "marker": MARKERS[i % 7]}
            label, risks = f"ε = {show_epsilon(str(epsilon))}", cells.groupby("alpha").test.mean()
            ax.plot(alphas, risks.reindex(alphas), markersize=2.5, label=f"ours, {label}", **style)
            theirs = paper[(paper.dataset == dataset) & (paper.epsilon == epsilon)]
            if len(theirs) and (cells.settings == "").all():
                style |= {"fillstyle": "none", "markersize": 4.5, "markeredgewidth": 0.7}
                ax.plot(theirs.alpha, theirs.test, ":", label=f"paper, {label}", **style)
        erm = runs.test[(runs.method == "erm") & (runs.dataset == dataset)]
        if len(erm):
            ax.axhline(erm.mean(), color=GREY, linestyle="--", linewidth=1, label="our ERM")
        title_panel(ax, str(dataset))
    label_panels(figure, axes, "α, for K = max(1, ⌊α√m⌋) priors", "test risk")
    caption = f"Algorithm 1's test risk against the number of priors: {MODEL_NAMES[model]}."
    return Plot(f"risk_against_alpha_{model}", caption + _caveat(batch), figure)


def _online_curves(runs: pd.DataFrame, model: str) -> Plot | None:
    runs = runs[runs.curve != ""]
    if runs.empty:
        return None
    methods = sorted(set(runs.method), key=lambda method: (method != "online", method))
    figure, axes = page_panels(runs.dataset.nunique())
    for ax, (dataset, group) in zip(axes, runs.groupby("dataset"), strict=True):
        for i, method in enumerate(methods):
            if len(curves := group.curve[group.method == method]):
                curve = np.mean([np.array(text.split(), float) for text in curves], axis=0)
                seen = np.arange(1, len(curve) + 1) / len(curve)
                line, label = ["-", "--", ":", "-."][i % 4], label_of(method)
                ax.plot(seen, curve, line, color=COLOURS[i % 7], label=label)
        title_panel(ax, str(dataset))
    if is_stream(runs).all():
        label_panels(figure, axes, "share of the scored rows", "error before the update")
        caption = f"The mean error in each stretch of the stream: {MODEL_NAMES[model]}."
    else:
        label_panels(figure, axes, "share of the stream learned", "mean test error so far")
        caption = f"Online learning; each curve ends at Table 1's test risk: {MODEL_NAMES[model]}."
    return Plot(f"online_error_{model}", caption + _caveat(runs), figure)


def _caveat(runs: pd.DataFrame) -> str:
    return " Not the paper's settings." if (runs.settings != "").any() else ""
