"""Tables 1–4, laid out and marked as in the paper."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wasspac.config.hyperparameters import PAPER_EPSILONS
from wasspac.config.presets import CONTROLLED
from wasspac.data.catalogue import DATASETS
from wasspac.learn.methods import label_of
from wasspac.render.table import DASH, Entry, Table, four_digits
from wasspac.report.contents import MODEL_NAMES, PANELS, SHOWN_APART, TABLES, Level, levels
from wasspac.report.points import at_one_point, settings_of, swept
from wasspac.report.runs_table import (
    best_runs,
    coverage,
    describe_settings,
    is_regression,
    is_stream,
    published,
)
from wasspac.runs.records import CELL

COMPARABLE = 50
"""Table 1 underlines online test risks that differ by at most this many thousandths."""

Marks = Mapping[tuple[Any, ...], tuple[str, str]]
"""The verdict and a hint for each (model, dataset, method, α or None, ε, split)."""


def three_decimals(risk: float) -> str:
    """Format a risk after rounding it to float32, as the paper does: 0.2865 prints as 0.287."""
    return f"{float(np.float32(risk)):.3f}"


def show_risk(risk: float, regression: bool) -> str:
    """Format a risk. A regression's risk may be of any size, so it gets four significant digits."""
    return four_digits(risk) if regression else three_decimals(risk)


def thousandths(risk: float) -> int:
    return round(1000 * float(three_decimals(risk)))


def show_epsilon(epsilon: str) -> str:
    return epsilon.replace("sqrt(m)", "√m")


def show_level(level: Level) -> str:
    return f"{'α' if level[0] == 'alpha' else 'K'} = {level[1]:g}"


class Column(NamedTuple):
    heading: str
    runs: pd.DataFrame
    splits: Sequence[str] = ("train", "test")
    among: int = 0
    """The number of cells that the column is chosen among.

    It is 0 for a single cell of the grid, and only such a column can have verdicts.
    """


@dataclass(frozen=True, kw_only=True)
class Panel(Table):
    """A part of one of the four tables, with what LaTeX needs to set it as a sub-table."""

    place: int
    """The place in the paper's table, which is 0 for (a). A panel that the paper lacks is later."""
    model: str
    level: Level | None
    """The number of priors, or None if no column has priors."""
    online: bool
    sentences: Sequence[str]
    """The sentences of the note."""


@dataclass
class PaperTables:
    """The paper's tables, filled with our runs.

    Only replica 0 is printed. Several seeds print as mean ± standard deviation. Rows, columns and
    panels in which no cell was asked for are left out.
    """

    runs: pd.DataFrame
    marks: Marks | None = None

    def __post_init__(self) -> None:
        paper = published().query("printed_in != ''")[[*CELL, "train", "test"]]
        first = at_one_point(self.runs[self.runs.replica == 0])
        self.runs = first.merge(paper, "left", CELL, suffixes=("", "_paper"))
        with_priors = self.runs.dropna(subset="K")
        found = {("alpha", a) for a in self.runs.alpha.dropna()}
        found |= {("K", K) for K in with_priors.K[with_priors.alpha.isna()]}
        self.level, self.levels = levels(found, (with_priors.settings != "").any())
        found_epsilons = set(self.runs.epsilon) - {"", *PAPER_EPSILONS}
        self.epsilons = [*PAPER_EPSILONS, *sorted(found_epsilons, key=float)]

    def table(self, number: int) -> list[Panel]:
        """Return the panels of the table with this number."""
        table = TABLES[number]
        if table.layout == "overview":
            return [panel for model in MODEL_NAMES for panel in self._overview(number, model)]
        if table.layout == "by_level":
            return self._by_level(number, table.model)
        panels: list[Panel] = []
        for place, (model, name) in enumerate(MODEL_NAMES.items()):
            columns = self._columns(model, table.method)
            panels += self._panel(number, place, f"{table.subject}, {name}", columns)
        return panels

    def tables(self) -> dict[int, list[Panel]]:
        return {number: self.table(number) for number in TABLES}

    def _select(self, model: str, method: str) -> pd.DataFrame:
        return self.runs[(self.runs.model == model) & (self.runs.method == method)]

    def _columns(self, model: str, method: str, level: Level | None = None) -> list[Column]:
        runs, label = self._select(model, method), label_of(method)
        by_epsilon = method in ("batch", "l2") or (runs.epsilon != "").any()
        if level and (method == "batch" or runs.K.notna().any()):
            runs = runs[(runs[level[0]] == level[1]) & (runs.alpha.isna() == (level[0] == "K"))]
        if by_epsilon:
            return [
                Column(f"{label} ({show_epsilon(epsilon)})", runs[runs.epsilon == epsilon])
                for epsilon in self.epsilons
            ]
        if len(runs) and is_stream(runs).all():
            return [Column(label, runs, ("before",))]
        if runs.before.notna().any() and is_regression(runs).all():
            return [Column(label, runs, ("before", "test"))]
        before = runs.protocol.isin(CONTROLLED).any() and runs.before.notna().any()
        return [Column(label, runs, ("before", "train", "test") if before else ("train", "test"))]

    def _overview(self, number: int, model: str) -> Iterator[Panel]:
        runs = self.runs[self.runs.model == model]
        extra = sorted(set(runs.method) - {"batch", "erm", "online", "ogd", *SHOWN_APART})
        streaming = {"ogd10", "sgd", *runs.method[runs.before.notna()]}
        batch = []
        for method in ["batch", "erm", *(m for m in extra if m not in streaming)]:
            batch += self._columns(model, method, self.level)
            rivals = self._select(model, method).dropna(subset="validation")
            among = rivals.groupby(["dataset", "seed"]).size().max()
            if len(rivals) and (method == "batch" or (among > 1 and method != "prior_mean")):
                heading = f"{label_of(method)} (chosen)"
                batch.append(Column(heading, best_runs(rivals, "validation"), among=int(among)))
        methods = ["online", "ogd", *(m for m in extra if m in streaming)]
        online = [column for method in methods for column in self._columns(model, method)]
        place, name = 0 if model == "linear" else 2, MODEL_NAMES[model]
        subject = f"batch learning, {name}, {show_level(self.level)}"
        yield from self._panel(number, place, subject, batch, self.level)
        yield from self._panel(number, place + 1, f"online learning, {name}", online, online=True)

    def _by_level(self, number: int, model: str) -> list[Panel]:
        name, place_of_erm = MODEL_NAMES[model], len(PANELS)
        panels: list[Panel] = []
        for i, level in enumerate(self.levels):
            place = i if i < place_of_erm else i + 1
            columns = self._columns(model, "batch", level)
            panels += self._panel(number, place, f"{name}, {show_level(level)}", columns, level)
        if panels:
            panels += self._panel(number, place_of_erm, f"{name}, ERM", self._columns(model, "erm"))
        return panels

    def _panel(
        self,
        number: int,
        place: int,
        subject: str,
        columns: list[Column],
        level: Level | None = None,
        online: bool = False,
    ) -> Iterator[Panel]:
        """Yield the panel, or nothing if no column has any runs."""
        if not (columns := [column for column in columns if len(column.runs)]):
            return
        first_table = TABLES[number].layout == "overview"
        underline = [column.runs.method.iloc[0] for column in columns[:2]] == ["online", "ogd"]
        shown = pd.concat([column.runs for column in columns])
        by_dataset = [dict(list(column.runs.groupby("dataset"))) for column in columns]
        rows: list[list[Entry | str]] = []
        for dataset in sorted(set(shown.dataset)):
            found = [groups.get(dataset, shown.iloc[:0]) for groups in by_dataset]
            means = [runs.test.mean(skipna=False) for runs in found]
            numbers = is_regression(shown[shown.dataset == dataset]).any()
            rounded = (lambda mean: float(show_risk(mean, True))) if numbers else thousandths
            tests = {i: rounded(mean) for i, mean in enumerate(means) if not math.isnan(mean)}
            close = underline and not numbers and {0, 1} <= set(tests)
            close = close and abs(tests[0] - tests[1]) <= COMPARABLE
            rows.append([dataset])
            for i, (column, runs) in enumerate(zip(columns, found, strict=True)):
                best = first_table and len(tests) > 1 and tests.get(i) == min(tests.values())
                for split in column.splits:
                    test = split == column.splits[-1]
                    text = _text(runs, split, leading_zero=not first_table)
                    entry = Entry(text, bold=test and best, underline=test and close and i < 2)
                    if not column.among:
                        entry = self._marked(entry, runs, split, leading_zero=not first_table)
                    rows[-1].append(entry)
        settings = describe_settings(shown.settings.unique())
        if settings:
            subject += " (not the paper's settings)"
        letter = "" if TABLES[number].layout == "by_level" else "abcd"[place]
        sentences = _notes(shown, columns, settings)
        yield Panel(
            f"Table {number}{letter}: {subject}",
            ["Dataset", *(split for column in columns for split in column.splits)],
            rows,
            " ".join(sentences),
            [("", 1), *((column.heading, len(column.splits)) for column in columns)],
            place=place,
            model=shown.model.iloc[0],
            level=level if (shown.method == "batch").any() or shown.K.notna().any() else None,
            online=online,
            sentences=sentences,
        )

    def _marked(self, entry: Entry, runs: pd.DataFrame, split: str, leading_zero: bool) -> Entry:
        """Return the entry with its verdict, its hint and the paper's value.

        The entry is unchanged unless `runs` is a single run with the paper's settings and seed.
        """
        if len(runs) != 1 or (run := runs.iloc[0]).settings or run.seed:
            return entry
        if math.isnan(paper := run.get(f"{split}_paper", math.nan)):
            return entry
        alpha = None if math.isnan(run.alpha) else run.alpha
        key = (run.model, run.dataset, run.method, alpha, run.epsilon, split)
        shown = three_decimals(paper).removeprefix("" if leading_zero else "0")
        verdict, hint = (self.marks or {}).get(key, ("", ""))
        return replace(entry, verdict=verdict, hint=hint, beside=shown)


def _text(runs: pd.DataFrame, split: str, leading_zero: bool) -> str:
    if (runs.status == "diverged").any():
        return "diverged"
    if math.isnan(mean := runs[split].mean(skipna=False)):
        return DASH
    regression = is_regression(runs).any()
    figures = [mean, runs[split].std()] if len(runs) > 1 else [mean]
    texts = [show_risk(figure, regression) for figure in figures]
    return " ± ".join(texts if leading_zero or regression else (x.removeprefix("0") for x in texts))


def _shuffled_later(runs: pd.DataFrame) -> Iterator[str]:
    for dataset, text in runs.groupby("dataset").settings.first().items():
        keys = settings_of(text)
        ordered = "data" in keys or (dataset in DATASETS and not DATASETS[str(dataset)].shuffled)
        if ordered and not {"shuffle", "shuffle_seeds", "warm_up"} & set(keys):
            yield str(dataset)


def _notes(shown: pd.DataFrame, columns: list[Column], settings: str) -> list[str]:
    notes = [f"Run with {settings}; never compared with the paper."] if settings else []
    notes += coverage(shown)
    if (seeds := shown.seed.nunique()) > 1:
        notes.append(f"Mean ± standard deviation over {seeds} seeds.")
        if names := ", ".join(_shuffled_later(shown)):
            notes.append(
                f"Seed 0 keeps the file's order of {names}, and the other seeds shuffle it: "
                "set shuffle=false or shuffle=true to treat all alike."
            )
    if is_regression(shown).any():
        notes.append("A regression's error is the mean absolute one, in the label's units.")
    if is_stream(shown).any():
        notes.append("The stream's first stretch fits the preprocessing, and is not scored.")
    if counts := " or ".join(sorted({str(column.among) for column in columns if column.among})):
        notes.append(f"Chosen: the ε and K, of the {counts} run, with the least validation risk.")
    if keys := ", ".join(key for key in swept(shown) if shown[key].any()):
        notes.append(f"This is one point of a sweep of {keys}: the comparison has them all.")
    if any("before" in column.splits for column in columns):
        notes.append("Before: the error on each training row before it is learned.")
    if small := sorted(set(shown.dataset[(shown.alpha > 0) & (shown.K == 1)])):
        notes.append(
            f"On {', '.join(small)}, α√m is below 2, so K = 1 and the only prior is the untrained "
            "start: raise alphas for trained priors."
        )
    if unfinished := sorted(set(shown.dataset[shown.status == "unfinished"])):
        notes.append(f"Failed or unfinished: {', '.join(unfinished)}.")
    return notes
