"""Tables and figures of the forecaster on a network, and of the prior over architectures."""

from wasspac.render.style import COLOURS, GREY, Plot, panels
from wasspac.render.table import Table
from wasspac.studies.power.pages.summaries_over_seeds import Results, mean, spread

_CAVEAT = "The bound is proved for exact draws, in expectation. These draws are from short chains."


def bound_table(results: Results) -> Table:
    curves = results.records["forecaster"]
    last = curves[curves["round"] == curves["round"].max()]
    terms = ["nonzero", "own_loss", "penalty", "remainder", "standard_error", "bound"]
    headings = ["non-zero", "L(w)", "pen(w)/λ", "Δ", "Δ's standard error", "Bound"]
    return Table(
        f"{results.title}: the forecaster and its bound, after {last['round'].max():,} rounds",
        ["Network", "τ", "Comparator w", *headings, "Forecaster"],
        [
            [
                *(str(network), f"{tau:g}", str(comparator)),
                *(mean(own[term], ",.0f") for term in terms),
                spread(own["loss"], ",.0f"),
            ]
            for (network, tau, comparator), own in last.groupby(
                ["network", "tau", "comparator"], sort=False
            )
        ],
        results.note(
            f"Cumulative cross-entropy, at λ = {last['lam'].max():g}. A bound is informative below "
            f"{last['guessing'].max():,.0f}, the loss of a uniform guess. {_CAVEAT}",
            all_rows=False,
        ),
        text_columns=3,
    )


def bound_plot(results: Results) -> Plot:
    runs = results.records["forecaster"].groupby(["network", "tau"], sort=False)
    figure, axes = panels(len(runs), columns=2, size=(4.0, 2.7))
    for ax, ((network, tau), run) in zip(axes, runs, strict=True):
        for colour, (name, own) in zip(COLOURS[1:], run.groupby("comparator"), strict=False):
            curve = own.groupby("round").mean(numeric_only=True)
            curve = curve.div(curve.index, axis=0)
            ax.plot(curve["bound"], "--", color=colour, label=f"bound at a {name} w")
            ax.plot(curve["own_loss"], ":", color=colour, label=f"loss of that {name} w")
        ax.plot(curve["loss"], color=COLOURS[0], label="forecaster")
        ax.plot(curve["guessing"], color=GREY, lw=0.7, label="uniform guess")
        ax.set(
            title=f"{network} CNN, τ = {tau:g}", xlabel="rounds T", yscale="log", ylim=(0.1, 100)
        )
        ax.set_ylabel("cumulative loss / T")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(results.title)
    caption = (
        f"{results.title}: the forecaster against L(w) + pen(w)/λ + Δ, as means over seeds. "
        f"A bound is informative below the grey line. {_CAVEAT}"
    )
    return Plot(f"{results.data}-forecaster", caption, figure)


def size_table(results: Results) -> Table:
    rows = []
    for (lam, n), chains in results.records["sizes"].groupby(["lam", "rows"]):
        rows.append([f"{lam:g}", f"{n:,}"])
        for _, own in chains.groupby("start", sort=False):
            rows[-1] += [mean(own[name], ".1f") for name in ("depth", "width", "sizes_seen")]
            rows[-1].append(mean(own["accuracy"], ".0f", 100))
    return Table(
        f"{results.title}: the size that a chain settles on",
        ["λ", "Images", *2 * ["depth", "width", "sizes seen", "test accuracy (%)"]],
        rows,
        results.note(
            "Means over the second half of each chain; the accuracy is its last draw's. Where the "
            "two starts disagree, the chains have not mixed.",
            all_rows=False,
        ),
        groups=[("", 2), ("From the smallest size:", 4), ("From the largest:", 4)],
    )


def size_plot(results: Results) -> Plot:
    chains = results.records["sizes"]
    figure, axes = panels(2, size=(3.8, 3.0))
    for ax, measure in zip(axes, ("width", "depth"), strict=True):
        for colour, (lam, own) in zip(COLOURS, chains.groupby("lam"), strict=False):
            for start, style in {"smallest": "o-", "largest": "s--"}.items():
                curve = own[own["start"] == start].groupby("rows")[measure].mean()
                ax.plot(curve, style, ms=3, color=colour, label=f"λ = {lam:g}, from the {start}")
        ax.set(xlabel="training images", ylabel=f"mean {measure}", xscale="log")
        ax.set_xticks(curve.index, map(str, curve.index))
        ax.minorticks_off()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(results.title)
    caption = f"{results.title}: the size of a CNN under a prior over its depth and width."
    return Plot(f"{results.data}-sizes", caption, figure)
