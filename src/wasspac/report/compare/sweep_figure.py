"""Test error against one swept key, with intervals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wasspac.config.hyperparameters import epsilon_value
from wasspac.render.style import COLOURS, MARKERS, Plot, label_panels, page_panels, title_panel
from wasspac.report import points
from wasspac.report.compare.differences import metric_of, scored
from wasspac.report.compare.paired_tests import corrected_t
from wasspac.report.paper.tables import show_epsilon
from wasspac.report.runs_table import best_runs, labels

_AXES = {"alpha": "α, for K = max(1, ⌊α√m⌋) priors", "epsilon": "ε", "K": "K, the number of priors"}


def against(key: str, runs: pd.DataFrame) -> Plot | None:
    """Plot test error against a key, or return None if no run depends on the key.

    Each dataset and model that the key affects has a panel for batch and for online methods.
    """
    column, runs = points.column_of(key), scored(runs)
    if column not in runs:
        return None
    runs = points.at_one_point(runs, set(points.DATA_COLUMNS) - {column})
    runs = runs.assign(x=runs[column].map(lambda v: f"{v:g}" if isinstance(v, float) else v))
    runs = runs.assign(x=runs.x.replace("nan", ""))
    problems = [g for _, g in runs.groupby(["model", "online", "dataset"]) if any(g.x)]
    if not problems:
        return None
    methods, names, metric = list(dict.fromkeys(runs.method)), labels(runs), metric_of(runs)
    figure, axes = page_panels(len(problems))
    for ax, problem in zip(axes, problems, strict=True):
        values = _in_order(set(problem.x) - {""}, key, int(problem.m.fillna(1).max()))
        for method, own in problem.groupby("method", sort=False):
            _draw(ax, own, values, methods.index(method), names[method])
        ticks = list(map(show_epsilon, values))
        slant: dict[str, Any] = {}
        if len(ticks) * (1 + max(map(len, ticks))) > 60 // min(len(problems), 4):
            slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(len(values)), ticks, **slant)
        ax.set_xlim(-0.5, len(values) - 0.5)
        if metric == "test error":
            ax.set_ylim(*np.clip(ax.get_ylim(), 0, None if problem.regression.any() else 1))
        model = f" ({problem.model.iloc[0]})" if runs.model.nunique() > 1 else ""
        title_panel(ax, f"{problem.dataset.iloc[0]}{model}")
    label_panels(figure, axes, _AXES.get(key, key), metric)
    caption = (
        f"Mean {metric} against {_AXES.get(key, key)}, with corrected 95% intervals where there "
        "are seeds enough. A dashed method does not depend on it. Other swept training keys are "
        "chosen without the test rows, or else held at their first values."
    )
    return Plot(f"compare_{key}", caption, figure)


def _in_order(values: set[str], key: str, m: int) -> list[str]:
    return sorted(values, key=lambda x: points.rank(epsilon_value(x, m) if key == "epsilon" else x))


def _draw(ax: Axes, runs: pd.DataFrame, values: list[str], number: int, label: str) -> None:
    style: dict[str, Any] = {"color": COLOURS[number % 7], "label": label.replace("$", r"\$")}
    found = {}
    for x, rivals in runs.groupby("x"):
        best = best_runs(rivals, "score")
        found[x] = corrected_t(best.test.to_numpy(), best.test_rows.iloc[0] / best.m.iloc[0])
    if "" in found:
        ax.axhline(found[""].mean, linestyle="--", linewidth=1, **style)
        return
    shown = {
        place + 0.04 * (number % 5 - 2): found[x] for place, x in enumerate(values) if x in found
    }
    means, lows, highs = zip(*(estimate[:3] for estimate in shown.values()), strict=True)
    ax.plot(list(shown), means, marker=MARKERS[number % 7], markersize=3, **style)
    ax.vlines(list(shown), lows, highs, color=style["color"], linewidth=1, alpha=0.6)
