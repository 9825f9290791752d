"""The bounds on regressions and streams, as a table and a figure."""

import numpy as np
import pandas as pd

from wasspac.data.draws import NEW_ROW
from wasspac.learn.methods import label_of
from wasspac.model.certificate import digits_up
from wasspac.render.style import COLOURS, GREY, Plot, label_panels, panels
from wasspac.render.table import DASH, Table, four_digits

_MEANINGS = {
    "Theorem 1": "Theorems 1 and 2 bound the mean absolute error of Algorithm 1's model.",
    "cross-validated": "The cross-validated bound is for the mean of its priors.",
    "Theorem 3": "Theorems 3 and 4 are for the models that have just learned each row.",
    "prequential": "The prequential bound is for the models that predicted each row.",
    "trivial": "The trivial one needs no data: σ, for predicting 0, or 1 for an error rate.",
}


def _medians(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the medians over the seeds. Each dataset's trivial bound comes once, and last."""
    trivial = rows.kind == "trivial"
    rows = pd.concat([rows[~trivial], rows[trivial].assign(method="", model="")])
    rows = rows.assign(name=rows.method.map(label_of) + np.where(rows.model == "nn", ", nn", ""))
    figures = {"bound": "median", "test_error": "median", "m": "first", "valid": "all"}
    found = rows.groupby(["dataset", "name", "kind"], sort=False).agg(figures).reset_index()
    return found.sort_values("dataset", kind="stable")


def coverage(rows: pd.DataFrame) -> str:
    """Say what the figures are about, for each dataset whose rows were joined into draws."""
    joined = rows[rows.covers.notna() & (rows.covers != NEW_ROW)]
    return "".join(
        f"† {', '.join(own.dataset.unique())}: the figures are for {covers}. "
        for covers, own in joined.groupby("covers", sort=False)
    )


def table(rows: pd.DataFrame) -> Table:
    body = [
        [
            row["dataset"],
            row["name"],
            row["kind"],
            f"{row['m']:,}",
            digits_up(row["bound"]) + ("" if row["valid"] else " †"),
            DASH if np.isnan(row["test_error"]) else four_digits(row["test_error"]),
        ]
        for row in _medians(rows).to_dict("records")
    ]
    reasons = "; ".join(dict.fromkeys(rows.reason[~rows.valid]))
    notes = []
    if reasons:
        notes.append(f"† A diagnostic, not a certificate: {reasons}.")
    if rows.seed.nunique() > 1:
        notes.append(f"Medians over {rows.seed.nunique()} shuffles.")
    notes += [meaning for kind, meaning in _MEANINGS.items() if kind in set(rows.kind)]
    title = f"Bounds on the risk, each at δ = {rows.delta.iloc[0]:g}"
    columns = ["dataset", "method", "kind", "rows", "bound", "error"]
    return Table(title, columns, body, coverage(rows) + " ".join(notes), text_columns=3)


def figure(name: str, rows: pd.DataFrame) -> Plot:
    datasets = list(_medians(rows).groupby("dataset"))
    height = 1.3 + 0.25 * max(len(own) for _, own in datasets)
    drawn, axes = panels(len(datasets), 2, (5.0, height))
    for ax, (dataset, own) in zip(axes, datasets, strict=True):
        places, names = np.arange(len(own)), (own.name + ": " + own.kind).str.removeprefix(": ")
        colours = np.where(own.kind == "trivial", GREY, COLOURS[0]).tolist()
        ax.barh(places, own.bound.replace(np.inf, np.nan), 0.6, color=colours, label="bound")
        ax.plot(own.test_error, places, "o", mfc="white", color="black", label="measured error")
        ax.set_yticks(places, names)
        ax.set_title(str(dataset), parse_math=False)
        ax.locator_params("x", nbins=4)
        ax.invert_yaxis()
    label_panels(drawn, axes, "risk", "")
    return Plot(
        name, "Each bound beside its model's error. Past the trivial one, it says nothing.", drawn
    )
