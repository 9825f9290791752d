"""Tables and figures of the trained networks: pruning, laziness, XNOR and energy."""

from typing import Any

import numpy as np
import pandas as pd

from wasspac.render.style import COLOURS, MARKERS, Plot, panels
from wasspac.render.table import Table
from wasspac.studies.power.experiments import PENALTY_TAU
from wasspac.studies.power.pages.summaries_over_seeds import Results, mean, numbers_in, spread

NETWORKS = {"lenet": "LeNet", "shallow": "Shallow network"}


def pruning_table(results: Results) -> Table:
    fractions, described, rows = (0, 0.8, 0.95), results.records["models"], []
    for label, curve in results.records["pruning"].groupby("label", sort=False):
        own = described[described["label"] == label]
        rows.append(
            [
                str(label),
                *(spread(curve["accuracy"][curve["fraction"] == f], ".1f", 100) for f in fractions),
                mean(own["nonzero"], ",.0f"),
                mean(own["acceptance"], ".0f", 100),
                mean(own["training_cpu_seconds"], ".1f"),
            ]
        )
    levels = [f"{f:.0%} pruned" if f else "Unpruned" for f in fractions]
    return Table(
        f"{results.title}: test accuracy (%) under pruning",
        ["Method", *levels, "Non-zero parameters", "Accepted (%)", "CPU seconds"],
        rows,
        results.note(
            "Pruning zeroes the smallest weights of the whole network, spares biases, and does not "
            "retrain. The layer and block walks are the talk's algorithm."
        ),
    )


def xnor_table(results: Results) -> Table:
    described = results.records["models"]
    shown = described[(described["label"] == "LeNet, SGD") | (described["inference_binary"] > 0)]
    sizes = ["penalty", "bits", "inference_macs", "inference_binary"]
    return Table(
        f"{results.title}: real and XNOR LeNet",
        ["Model", "Test accuracy (%)", "Penalty", "Bits", "MACs", "Binary operations"],
        [
            [
                str(label),
                spread(own["accuracy"], ".1f", 100),
                *(mean(own[s], ",.0f") for s in sizes),
            ]
            for label, own in shown.groupby("label", sort=False)
        ],
        results.note(
            "MCMC moves the binary layers' signs and scales. Operations are per image. "
            f"The penalty is in nats, at τ = {PENALTY_TAU}."
        ),
    )


def energy_table(results: Results) -> Table:
    described = results.records["models"]
    columns = [
        ("MACs, billions (proxy)", "training_macs", ".3g", 1e-9),
        ("CPU seconds (proxy)", "training_cpu_seconds", ".1f", 1),
        ("joules", "training_joules", ",.1f", 1),
        ("MACs (proxy)", "inference_macs", ",.0f", 1),
        ("non-zero MACs", "inference_nonzero_macs", ",.0f", 1),
        ("binary operations", "inference_binary", ",.0f", 1),
        ("CPU microseconds (proxy)", "inference_cpu_seconds", ".1f", 1e6),
        ("millijoules", "inference_joules", ".3g", 1e3),
    ]
    sources = sorted(set(described["training_source"]) - {"none"})
    measured = (
        f"Joules are from {' and '.join(sources).upper()} counters, which cover the whole device "
        f"(idle: {mean(described['inference_idle_watts'], '.1f')} W): they are this job's only if "
        "it ran alone, as with --cores 1."
        if sources
        else "No energy counter could be read, so no joules are given."
    )
    return Table(
        f"{results.title}: what each model costs",
        ["Model", "Test accuracy (%)", *(heading for heading, *_ in columns)],
        [
            [
                str(label),
                spread(own["accuracy"], ".1f", 100),
                *(mean(own[field], form, scale) for _, field, form, scale in columns),
            ]
            for label, own in described.groupby("label", sort=False)
        ],
        results.note(
            f"{measured} MACs leave out exponentials, logarithms and pooling. Inference is timed "
            "on the first seed, with dense kernels, which save nothing on zeros. The cost of the "
            "XNOR network's MCMC is on top of the row before."
        ),
        groups=[("", 2), ("Training", 3), ("Inference, per image", 5)],
    )


def pruning_plot(results: Results) -> Plot:
    networks = results.records["pruning"].groupby("network", sort=False)
    figure, axes = panels(len(networks), size=(4.4, 3.9))
    for ax, (network, part) in zip(axes, networks, strict=True):
        for k, (label, curve) in enumerate(part.groupby("label", sort=False)):
            band = 100 * curve.groupby("fraction")["accuracy"].agg(["mean", "min", "max"])
            share, name = 100 * band.index, str(label).partition(", ")[2]
            ax.plot(share, band["mean"], marker=MARKERS[k], ms=3, color=COLOURS[k], label=name)
            ax.fill_between(share, band["min"], band["max"], color=COLOURS[k], alpha=0.15, lw=0)
        ax.set(title=NETWORKS[str(network)], xlabel="weights pruned (%)", ylim=(0, 100))
        ax.set_ylabel("test accuracy (%)")
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2)
    figure.suptitle(results.title)
    caption = f"{results.title}: accuracy against pruning. Bands span the seeds."
    return Plot(f"{results.data}-pruning", caption, figure)


def _method_panels(results: Results, name: str) -> tuple[Any, list[tuple[Any, pd.DataFrame]]]:
    groups = dict(list(results.records[name].groupby("label", sort=False)))
    figure, axes = panels(len(groups), columns=4, size=(2.7, 2.0))
    figure.suptitle(results.title)
    for ax, label in zip(axes, groups, strict=True):
        ax.set_title(str(label), fontsize=9)
    return figure, list(zip(axes, groups.values(), strict=True))


def histogram_plot(results: Results) -> Plot:
    figure, methods = _method_panels(results, "weights")
    for ax, rows in methods:
        counts, reach = numbers_in(rows.counts.iloc[0]), rows.reach.iloc[0]
        ax.stairs(counts, np.linspace(-reach, reach, len(counts) + 1), fill=True)
        ax.set(yscale="log", ylim=(0.5, 1e5))
    figure.supxlabel("weight", fontsize=9)
    figure.supylabel("count", fontsize=9)
    caption = (
        f"{results.title}: the trained weights of the first seed. Each panel has its own range."
    )
    return Plot(f"{results.data}-weights", caption, figure)


def laziness_plot(results: Results) -> Plot:
    figure, methods = _method_panels(results, "laziness")
    for ax, rows in methods:
        for layer, movement in zip(rows.layer, rows.movement, strict=True):
            ax.plot([0, *numbers_in(movement)], label=f"layer {layer}")
        ax.locator_params(axis="x", integer=True, nbins=4)
    figure.legend(*methods[0][0].get_legend_handles_labels(), loc="outside right center")
    figure.supxlabel("epoch (a pass over the data for SGD, 200 moves for MCMC)", fontsize=9)
    figure.supylabel("distance from the start, over the start's norm", fontsize=9)
    caption = (
        f"{results.title}: how far each layer moves, for the first seed. The ratio depends on "
        "the starting scale, which is not the same for all methods."
    )
    return Plot(f"{results.data}-laziness", caption, figure)
