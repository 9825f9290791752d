"""The simulations as CSV files, tables and figures."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasspac.render.html import Shown
from wasspac.render.style import COLOURS, GREY, MARKERS, Plot, label_panels, panels
from wasspac.render.table import DASH, Table, write_csv, write_tables

Row = dict[str, Any]
POINT = ["noise", "tail", "m", "K", "trials"]
SWEEPS = {"m": "the number of rows m", "tail": "the tail index", "K": "the number of priors K"}


def write_records(
    results: Sequence[tuple[Row, Row]], sweeps: Mapping[str, list[Row]], usual: Row, folder: Path
) -> None:
    batch = [(options, found) for options, found in results if "noise" in options]
    named = {options["function"]: found for options, found in results}
    drift, delta = named["drift.trials"], results[0][0]["delta"]
    rows = [
        {"sweep": sweep, **{key: options[key] for key in POINT}, "trivial": found["trivial"], **row}
        for sweep, points in sweeps.items()
        for point in points
        for options, found in batch
        if (usual | point).items() <= options.items()
        for row in _summaries(found["bounds"])
    ]
    bounds = pd.DataFrame(rows)
    learners = drift["learners"].items()
    online = pd.DataFrame(
        {"learner": n, **row} for n, f in learners for row in _summaries(f["bounds"])
    )
    write_csv(folder / "bounds.csv", pd.concat([bounds, online.assign(sweep="drift")]).round(6))
    excess = [
        {key: options[key] for key in ("noise", "tail", "m")}
        | {learner: np.mean(risks) for learner, risks in found["excess"].items()}
        for options, found in batch
        if options["K"] == usual["K"] and options["m"] == usual["m"]
    ]
    curves = (pd.DataFrame({"learner": name, "risk": found["curve"]}) for name, found in learners)
    others = {
        "excess": pd.DataFrame(excess),
        "narrowing": pd.DataFrame(named["batch.narrowing"]),
        "drift": pd.concat(curves).assign(trivial=drift["trivial"], delta=delta),
    }
    for name, frame in others.items():
        write_csv(folder / f"{name}.csv", frame.map(_nine_digits))


def _nine_digits(value: object) -> object:
    return float(f"{value:.9g}") if isinstance(value, float) else value


def show(folder: Path) -> Shown:
    rows, excess, narrowing, drift = (
        pd.read_csv(folder / f"{name}.csv") for name in ("bounds", "excess", "narrowing", "drift")
    )
    bounds, online = rows[rows.sweep != "drift"], rows[rows.sweep == "drift"]
    shown: Shown = [
        _misses(bounds.drop_duplicates([*POINT, "bound"]), online, drift.delta[0]),
        _excess(excess),
        _batch_figure(bounds).save(folder),
        *(_sweep(name, bounds[bounds.sweep == name]) for name in SWEEPS),
        _narrowing_figure(narrowing).save(folder),
        _drift(online, drift.trivial[0]),
        _drift_figure(drift).save(folder),
    ]
    write_tables(folder / "tables", [item for item in shown if isinstance(item, Table)])
    return shown


def _summaries(bounds: Mapping[str, Any]) -> Iterator[Row]:
    for name, pairs in bounds.items():
        values, risks = np.transpose(pairs)
        counts = {"samples": len(pairs), "misses": int((values < risks).sum())}
        yield {"bound": name, "value": np.median(values), "risk": np.median(risks), **counts}


def _misses(batch: pd.DataFrame, online: pd.DataFrame, delta: float) -> Table:
    rows = [
        [
            *(str(name), f"{own.samples.sum():,}", f"{own.misses.sum():,}"),
            f"{own.misses.sum() / own.samples.sum():.1%}",
            f"{(own.value / own.risk).min():.2f} to {(own.value / own.risk).max():.2f}",
        ]
        for name, own in pd.concat([batch, online]).groupby("bound", sort=False)
    ]
    note = (
        "A miss is a bound below its model's true risk. Catoni's, Cantelli's and the normal "
        "interval are for one prior, from its own block. The last column spans the medians."
    )
    columns = ["Bound", "Samples", "Misses", "Share", "Bound / risk"]
    return Table(f"How often each bound misses, at δ = {delta:g}", columns, rows, note)


def _excess(excess: pd.DataFrame) -> Table:
    rows = [
        [noise.capitalize(), f"{tail:g}", *(f"{m * risk:.2f}" for risk in risks)]
        for noise, tail, m, *risks in excess.sort_values(["noise", "tail"]).to_numpy()
    ]
    title = f"The learners: m × the mean excess risk, at m = {excess.m[0]:,}"
    return Table(title, ["Noise", "Tail", *excess.columns[3:]], rows)


def _sweep(name: str, bounds: pd.DataFrame) -> Table:
    kinds, rows = list(bounds.bound.unique()), []
    for _, own in bounds.groupby(POINT, sort=False):
        first, by_kind = own.iloc[0], own.set_index("bound")
        values = [f"{by_kind.value[kind]:.2f}" if kind in by_kind.index else DASH for kind in kinds]
        missed = by_kind.misses.get("normal", np.nan) / first.samples
        rows.append([first.noise.capitalize(), f"{first[name]:g}", f"{first.risk:.2f}", *values])
        rows[-1] += [DASH if np.isnan(missed) else f"{missed:.0%}", f"{first.trivial:.2f}"]
    fixed = ", ".join(f"{key} = {bounds[key].iloc[0]:g}" for key in SWEEPS if key != name)
    columns = ["Noise", name, "true risk", *kinds, "normal's misses", "σ"]
    return Table(f"Against {SWEEPS[name]}", columns, rows, f"Medians, with {fixed}.")


def _drift(online: pd.DataFrame, trivial: float) -> Table:
    rows = [
        [str(name), f"{own.risk.iloc[-1]:.3f}", *(f"{value:.2f}" for value in own.value)]
        for name, own in online.groupby("learner", sort=False)
    ]
    note = f"Medians. The risk is that of the models that predict; σ is {trivial:.2f}."
    return Table("Under drift", ["Learner", "true risk", *online.bound.unique()], rows, note)


def _batch_figure(bounds: pd.DataFrame) -> Plot:
    figure, axes = panels(3, size=(3.1, 3.3))
    bounds, kinds = bounds[bounds.noise == "student"], list(bounds.bound.unique())
    for ax, (name, label) in zip(axes, SWEEPS.items(), strict=True):
        own = bounds[bounds.sweep == name]
        for i, kind in enumerate(kinds):
            line = own[own.bound == kind]
            ax.plot(line[name], line.value, color=COLOURS[i], marker=MARKERS[i], ms=3, label=kind)
        line = own[own.bound == kinds[0]]
        ax.plot(line[name], line.risk, color="black", linestyle=":", label="true risk")
        ax.axhline(
            own.trivial.iloc[0], color=GREY, linestyle="--", lw=1, label="σ, for predicting 0"
        )
        ax.set(xlabel=label, xscale="linear" if name == "tail" else "log", yscale="log")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_yticks([t for t in (0.5, 1, 2, 5, 10, 20) if t < 1.1 * own.value.max()])
        ax.minorticks_off()
    label_panels(figure, axes, "", "bound on the risk")
    caption = "Medians under Student noise. The normal interval is the tightest, and is no bound."
    return Plot("batch", caption, figure)


def _narrowing_figure(found: pd.DataFrame) -> Plot:
    figure, (ax,) = panels(1, size=(5.2, 3.4))
    ax.plot(found["s"], found["W"], label="Wasserstein (Theorem 2)")
    ax.plot(found["s"], found["KL"], linestyle="-.", label="KL")
    ax.axhline(found["trivial"][0], color=GREY, linestyle="--", lw=1, label="σ, for predicting 0")
    ax.axhline(found["risk"][0], color="black", linestyle=":", label="true risk of its centre")
    ax.set(xscale="log", xlim=(found["s"][0], found["s"].iloc[-1]), ylim=(0, None))
    label_panels(figure, [ax], "the posterior's deviation", "bound on the risk")
    caption = "As a Gaussian posterior narrows to a point, the KL bound grows without limit."
    return Plot("narrowing", caption, figure)


def _drift_figure(drift: pd.DataFrame) -> Plot:
    figure, (ax,) = panels(1, size=(5.2, 3.4))
    curves = drift.groupby("learner", sort=False).risk
    for (name, curve), line in zip(curves, ["-", "-.", "-", "--"], strict=True):
        ax.plot((np.arange(len(curve)) + 0.5) / len(curve), curve, line, label=name)
    ax.set_ylim(0)
    label_panels(figure, [ax], "share of the stream", "true risk, given the past")
    return Plot("drift", "The mean risk of each learner, as the true weights turn once.", figure)
