"""Write the certificates as CSV files, tables and a figure. This module never trains a model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from wasspac.bounds.choices import KINDS, NO_CERTIFICATE
from wasspac.errors import UserError
from wasspac.learn.methods import label_of
from wasspac.model.certificate import digits_up, round_up
from wasspac.render.html import Shown
from wasspac.render.style import COLOURS, GREY, MARKERS, Plot, blank, panels
from wasspac.render.table import DASH, Table, write_csv, write_tables
from wasspac.studies.certify import risk_tables

Row = dict[str, Any]

COLUMNS = [
    *("model", "dataset", "seed", "kind", "bound", "test_error", "delta", "valid"),
    *("method", "epsilon", "m", "features", "K", "lambda", "gamma", "t"),
    *("empirical", "transport", "confidence", "bound_euclidean", "nearest_prior"),
    *("delta_split", "reason", "aside", "rows", "grouped", "covers", "asked", "recalls", "stored"),
]
IDEA_COLUMNS = ["dataset", "seed", "idea", "kind", "bound", "test_error", "delta", "features", "K"]
IDEA_COLUMNS += ["asked"]
TYPES: dict[str, Any] = {
    "valid": bool,
    "m": "Int64",
    "K": "Int64",
    "bound": float,
    "bound_euclidean": float,
    "aside": "Int64",
    "rows": "Int64",
}
NAMES = {"paper": "Paper", "transfer": "Transfer", "holdout": "Hold-out"}


def write(rows: Sequence[Row], ideas: Sequence[Row], notes: Sequence[Row], folder: Path) -> Shown:
    """Write the files under `folder`, and return what a report should show."""
    frame = pd.DataFrame(rows, columns=COLUMNS).astype(TYPES)
    steps = pd.DataFrame(ideas, columns=IDEA_COLUMNS)
    write_csv(folder / "certificates.csv", _rounded(frame))
    names = [idea.removeprefix("+ ") for idea in steps.idea]  # a leading + reads as a formula
    write_csv(folder / "certificate_ideas.csv", _rounded(steps.assign(idea=names)))
    return show(frame, steps, notes, folder)


def show(frame: pd.DataFrame, steps: pd.DataFrame, notes: Sequence[Row], folder: Path) -> Shown:
    """Write the tables and plots of the certificates and of the `steps` that led to them."""
    errors, refused = frame[frame.kind.isin(KINDS)], frame[frame.kind == NO_CERTIFICATE]
    risks = frame[~frame.kind.isin([*KINDS, NO_CERTIFICATE])]
    valid, others = errors[errors.valid], errors[~errors.valid]
    shown: Shown = []
    if frame.empty:
        raise UserError("nothing has a bound: a stream of numbers needs a linear model that learns")
    if len(refused):
        shown.append(_refusals(refused))
    if refused.size and not (len(risks) or len(valid)):
        shown.append(
            blank("certificates", "No dataset has a certificate.").save(folder / "figures")
        )
    if len(risks):
        plot = risk_tables.figure("risk_bounds" if len(valid) else "certificates", risks)
        shown += [risk_tables.table(risks), plot.save(folder / "figures")]
    for place, (asked, own) in enumerate(valid.groupby("asked", sort=False, dropna=False)):
        tried = steps[steps.asked == asked]
        tables = [_summary(own), *_recalls(own), _choices(own)]
        tables += [_ideas(tried, kind) for kind in ("transfer", "paper") if len(tried)]
        if valid.asked.nunique() > 1:
            tables = [replace(t, title=f"{t.title} (certify_features={asked})") for t in tables]
        name = f"certificates_{place + 1}" if place else "certificates"
        plot = replace(_figure(own), name=name)
        shown += [tables[0], plot.save(folder / "figures"), *tables[1:]]
    if notes:
        shown.append(_encodings(notes))
    if len(others):
        shown.append(_diagnostics(others))
    write_tables(folder / "tables" / "certificates", [t for t in shown if isinstance(t, Table)])
    return shown


def _rounded(frame: pd.DataFrame) -> pd.DataFrame:
    """Round each number to six significant digits. Bounds are rounded up."""
    frame = frame.copy()
    for name in frame.select_dtypes(float).columns.drop("delta", errors="ignore"):
        show = (lambda b: digits_up(b, 6)) if name.startswith("bound") else "{:.6g}".format
        frame[name] = frame[name].map(show, na_action="ignore").astype(float)
    return frame


def _bound(values: pd.Series) -> str:
    return round_up(values.median(), _digits(values)) if values.notna().any() else DASH


def _digits(values: pd.Series) -> int:
    return 4 if 0 < values.median() < 0.01 else 3


def _error(values: pd.Series) -> str:
    return f"{values.median():.{_digits(values)}f}" if values.notna().any() else DASH


def _over_seeds(frame: pd.DataFrame) -> str:
    count = frame.seed.nunique()
    return f"Medians over {count} shuffles. " if count > 1 else ""


def _summary(valid: pd.DataFrame) -> Table:
    rows = []
    for dataset, found in valid.groupby("dataset", sort=False):
        name = f"{dataset} †" if risk_tables.coverage(found) else str(dataset)
        row = [name, " or ".join(map(str, sorted(set(found.m)))), _bound(found.bound_euclidean)]
        for kind in KINDS:
            chosen = found[found.kind == kind]
            row += [_bound(chosen.bound), _error(chosen.test_error)]
        rows.append(row)
    return Table(
        f"Certificates on the error rate, each at δ = {valid.delta.iloc[0]:g}",
        ["dataset", "m", "Euclidean", "margin metric", "test error", *["bound", "test error"] * 2],
        rows,
        f"{risk_tables.coverage(valid)}{_over_seeds(valid)}"
        "Bounds are rounded up, and are for new draws from the same "
        "source. Each kind has its own model, whose test error stands to its right. Paper "
        "(Corollary 7) and transfer certify a posterior that has learned from every block; "
        "hold-out certifies one prior. A bound of 1 or more says nothing.",
        [("", 2), ("Paper", 3), ("Transfer", 2), ("Hold-out", 2)],
    )


def _refusals(refused: pd.DataFrame) -> Table:
    rows = refused[["dataset", "reason"]].drop_duplicates().to_numpy().tolist()
    return Table("Datasets with no certificate", ["dataset", "reason"], rows, text_columns=2)


def _recalls(valid: pd.DataFrame) -> Iterator[Table]:
    """Yield the table of bounds on recall, or nothing if all the datasets are built in."""
    first = valid[(valid.seed == valid.seed.min()) & valid.recalls.notna()]
    if len(first):
        yield Table(
            f"Each class's recall, on seed {first.seed.iloc[0]}",
            ["dataset", "kind", "bounds"],
            [
                [row["dataset"], NAMES[row["kind"]], row["recalls"]]
                for row in first.to_dict("records")
            ],
            "A model's bounds on recall hold together, at a δ of their own.",
            text_columns=3,
        )


def _choices(valid: pd.DataFrame) -> Table:
    first = valid[valid.seed == valid.seed.min()]
    rows = [
        [
            row["dataset"],
            NAMES[row["kind"]],
            row["delta_split"],
            row["features"],
            str(row["K"]),
            f"{row['lambda']:g}",
            *(DASH if pd.isna(row[name]) else f"{row[name]:,}" for name in ("aside", "rows")),
            *(f"{row[term]:.3f}" for term in ("empirical", "transport", "confidence")),
            round_up(row["bound"]),
        ]
        for row in first.to_dict("records")
    ]
    terms = ["empirical", "transport", "confidence", "bound"]
    return Table(
        f"How δ is split, and what was chosen, on seed {first.seed.iloc[0]}",
        [
            "dataset",
            "kind",
            "share of δ",
            "features",
            "K",
            "λ",
            "set aside",
            "rows behind it",
            *terms,
        ],
        rows,
        "The bound is the sum of the three terms. The posterior costs no δ: a bound holds for all "
        "posteriors at once. certificates.csv has every seed.",
        text_columns=4,
    )


def _encodings(notes: Sequence[Row]) -> Table:
    rows = [[note["dataset"], note["note"]] for note in notes if note["seed"] == 0]
    title = "How the rows set aside encode each file, on seed 0"
    return Table(title, ["dataset", "encoding"], rows, text_columns=2)


def _ideas(steps: pd.DataFrame, kind: str) -> Table:
    steps = steps[steps.kind == kind]
    ideas = list(steps.idea.unique())
    rows = [
        [str(dataset), *(_bound(found.bound[found.idea == idea]) for idea in ideas)]
        for dataset, found in steps.groupby("dataset", sort=False)
    ]
    note = (
        f"{_over_seeds(steps)}Each column adds a choice to those on its left and divides δ anew, "
        "so a bound can rise. Picking a column after reading them is a further choice."
    )
    if kind == "transfer" and "+ trained posterior" in ideas:
        note += " Trained on this bound, a posterior would become a prior: it stays their mean."
    if "+ discriminant" in ideas:
        note += (
            " Discriminant features are fitted on the labels set aside, and leave the blocks "
            "little to teach: they enter the certificates only if certify_features names them."
        )
    return Table(f"What each idea gives: the {kind} bound", ["dataset", *ideas], rows, note)


def _diagnostics(others: pd.DataFrame) -> Table:
    rows = []
    keys = ["model", "dataset", "method", "K", "epsilon"]
    for _, run in others.groupby(keys, sort=False, dropna=False):
        first = run.iloc[0]
        name = label_of(first.method)
        if pd.notna(first.K):
            name += f", K = {first.K}, ε = {first.epsilon}"
        paper, transfer, holdout = (run[run.kind == kind] for kind in KINDS)
        bounds = [
            paper.bound_euclidean,
            paper.bound[paper.K.notna()],
            transfer.bound,
            holdout.bound,
        ]
        rows.append([first.model, first.dataset, name, _error(paper.test_error)])
        rows[-1] += map(_bound, bounds)
    return Table(
        "Diagnostics, not certificates: the same formulas on the paper's trained models",
        [
            "model",
            "dataset",
            "run",
            "test error",
            "Euclidean",
            "margin metric",
            "transfer",
            "hold-out",
        ],
        rows,
        "The paper's bound is Corollary 7 for Algorithm 1, in two metrics, and Theorem 4 for "
        "Algorithm 2. Hold-out is about the best prior. These are not guarantees: "
        + "; ".join(dict.fromkeys(p for reason in others.reason for p in reason.split("; ")))
        + ".",
        text_columns=3,
    )


def _figure(valid: pd.DataFrame) -> Plot:
    datasets = list(valid.dataset.unique())
    figure, (axes,) = panels(1, size=(7.0, 1.2 + 0.42 * len(datasets)))
    handles = []
    for place, kind in enumerate(KINDS):
        groups = valid[valid.kind == kind].groupby("dataset", sort=False)
        height = np.arange(len(datasets)) + 0.26 * (place - 1)
        bounds, errors = groups.bound.median(), groups.test_error.median()
        look: Row = {"color": COLOURS[place], "marker": MARKERS[place], "ls": "", "ms": 4.5}
        axes.hlines(height, errors, bounds, color=COLOURS[place], lw=0.7)
        axes.hlines(height, groups.bound.min(), groups.bound.max(), COLOURS[place], lw=5, alpha=0.3)
        axes.plot(errors, height, mfc="white", clip_on=False, **look)
        handles += axes.plot(bounds, height, label=NAMES[kind], clip_on=False, **look)
    handles.append(Line2D([], [], color=GREY, marker="o", mfc="white", ls="", label="test error"))
    axes.axvline(1, color=GREY, lw=0.8, ls=":")
    axes.set_yticks(range(len(datasets)), [name[:40] for name in datasets], parse_math=False)
    axes.set(xlabel="error rate", xlim=(0, None), ylim=(len(datasets) - 0.5, -0.5))
    axes.grid(axis="x", lw=0.3)
    figure.legend(handles=handles, loc="outside upper center", ncols=4)
    caption = (
        f"{_over_seeds(valid)}Each line runs from a model's test error (hollow) to its certificate "
        "(filled); the band spans the shuffles. Past the dotted line, a bound says nothing."
    )
    return Plot("certificates", caption, figure)
