"""Figures of the synthetic experiments."""

import pandas as pd

from wasspac.render.style import COLOURS, Plot, panels


def regrets(rows: pd.DataFrame) -> Plot:
    figure, axes = panels(rows["n"].nunique(), size=(3.8, 2.8))
    for ax, (n, part) in zip(axes, rows.groupby("n"), strict=True):
        for colour, (name, run) in zip(COLOURS, part.groupby("geometry"), strict=False):
            ax.plot(run["rounds"], run["regret"], "o-", ms=3, color=colour, label=f"{name}, regret")
            ax.plot(run["rounds"], run["bound"], "--", color=colour, label=f"{name}, bound")
        ax.set(title=f"n = {n}", xlabel="rounds T", ylabel="regret", xscale="log", yscale="log")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    caption = (
        "Regret on the n-simplex against random ±1 linear losses, at each horizon's default step. "
        "The Euclidean bound grows as √n, the entropic one as √(log n)."
    )
    return Plot("descent-regret", caption, figure)


def forecasts(rows: pd.DataFrame) -> Plot:
    figure, axes = panels(rows["truth"].nunique(), size=(3.8, 2.8))
    for ax, (truth, run) in zip(axes, rows.groupby("truth", sort=False), strict=True):
        ax.plot(run["round"], run["loss"] - run["truth_loss"], label="forecaster, mean over runs")
        ax.plot(run["round"], run["bound"] - run["truth_loss"], "--", label="bound")
        ax.set(title=f"{truth} truth", xlabel="round", ylabel="cumulative loss above the truth's")
    for ax in axes[1:]:
        ax.sharey(axes[0])
    axes[0].autoscale()
    axes[0].legend(loc="upper left")
    caption = (
        "The Gibbs forecaster over two-weight logistic models, under the sparsity prior. The two "
        "truths have the same length: the sparse one uses one weight, the dense one both. The "
        "bound holds in expectation and is nearly tight, so a mean over runs can cross it."
    )
    return Plot("forecaster-loss", caption, figure)


def counterexample(rows: pd.DataFrame) -> Plot:
    figure, (ax,) = panels(1, size=(4.6, 3.0))
    ax.loglog(rows["rounds"], rows["recursive"], "s-", ms=3, color=COLOURS[1], label="the talk's")
    ax.loglog(rows["rounds"], rows["anchored"], "o-", ms=3, color=COLOURS[0], label="anchored")
    ax.loglog(rows["rounds"], rows["anchored_bound"], "--", color=COLOURS[0], label="its bound")
    ax.set(xlabel="rounds T", ylabel="regret, on the uncorrected loss")
    ax.legend()
    caption = (
        "Regret of the two transport learners on two models, one of which wins three rounds in "
        "four. The talk's learner (α = λ = 1) forgets, so its theorem holds only with a remainder "
        "Σδ + Δ that is linear in T. The anchored one has λ = √(8/T)."
    )
    return Plot("transport-counterexample", caption, figure)
