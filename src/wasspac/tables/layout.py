"""Tables 1–4, laid out and marked as in the paper."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wasspac.config.training import PAPER_EPSILONS
from wasspac.data.catalogue import DATASETS
from wasspac.learn.methods import label_of
from wasspac.render.table import DASH, Entry, Table
from wasspac.tables.contents import MODEL_NAMES, MODEL_OF_TABLE, Level, levels
from wasspac.tables.records import describe_settings, is_own

COMPARABLE = 50
"""Table 1 underlines online test risks that differ by at most this many thousandths."""

Marks = Mapping[tuple[Any, ...], tuple[str, str]]
"""The verdict and a hint for each (model, dataset, method, α or None, ε, split)."""


def three_decimals(risk: float) -> str:
    """Rounded as a float32, as the paper's are: 0.2865 prints as 0.287."""
    return f"{float(np.float32(risk)):.3f}"


def thousandths(risk: float) -> int:
    return round(1000 * float(three_decimals(risk)))


def show_epsilon(epsilon: str) -> str:
    return epsilon.replace("sqrt(m)", "√m")


def show_level(level: Level) -> str:
    return f"{'α' if level[0] == 'alpha' else 'K'} = {level[1]:g}"


def dataset_names(runs: pd.DataFrame) -> list[str]:
    """The paper's datasets, unless only the user's own were run, and then the user's."""
    own = set(runs.dataset[is_own(runs)])
    papers = [] if own and set(runs.dataset) == own else list(DATASETS)
    return papers + sorted(set(runs.dataset) - set(papers))


def chosen(runs: pd.DataFrame) -> pd.DataFrame:
    """For each dataset, seed and replica, the run with the least validation risk."""
    ranked = runs.dropna(subset="validation").sort_values("validation", kind="stable")
    return ranked.drop_duplicates(["model", "dataset", "seed", "replica"])


class Column(NamedTuple):
    heading: str
    runs: pd.DataFrame
    splits: Sequence[str] = ("train", "test")
    marked: bool = True
    """Whether it is one cell of the grid, and so can have a verdict."""


@dataclass
class PaperTables:
    """Only replica 0 is printed. Several seeds print as mean ± standard deviation."""

    runs: pd.DataFrame
    marks: Marks | None = None
    only_run: bool = False
    """Leave out the rows in which nothing was run."""

    def __post_init__(self) -> None:
        self.datasets = dataset_names(self.runs)
        self.runs = self.runs[self.runs.replica == 0]
        with_priors = self.runs.dropna(subset="K")
        found = {("alpha", a) for a in self.runs.alpha.dropna()}
        found |= {("K", K) for K in with_priors.K[with_priors.alpha.isna()]}
        self.level, self.levels = levels(found, (with_priors.settings != "").any())
        found_epsilons = set(self.runs.epsilon) - {"", *PAPER_EPSILONS}
        self.epsilons = [*PAPER_EPSILONS, *sorted(found_epsilons, key=float)]

    def table(self, number: int) -> list[Table]:
        """Its panels."""
        if number == 1:
            return [panel for model in MODEL_NAMES for panel in self._table_1(model)]
        if number in MODEL_OF_TABLE:
            return self._by_level(number, MODEL_OF_TABLE[number])
        return [
            self._panel(f"Table 4{letter}: weight decay, {name}", self._columns(model, "l2"))
            for letter, (model, name) in zip("ab", MODEL_NAMES.items(), strict=True)
        ]

    def tables(self) -> dict[int, list[Table]]:
        return {number: self.table(number) for number in (1, 2, 3, 4)}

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
        before = (runs.protocol == "corrected").any() and runs.before.notna().any()
        return [Column(label, runs, ("before", "train", "test") if before else ("train", "test"))]

    def _table_1(self, model: str) -> Iterator[Table]:
        runs = self.runs[self.runs.model == model]
        extra = sorted(set(runs.method) - {"batch", "erm", "l2", "online", "ogd"})
        streaming = {"ogd10", *runs.method[runs.before.notna()]}
        batch = self._columns(model, "batch", self.level)
        if len(best := chosen(self._select(model, "batch"))):
            batch.append(Column("Alg. 1 (chosen)", best, marked=False))
        for method in ["erm", *(m for m in extra if m not in streaming)]:
            batch += self._columns(model, method, self.level)
        methods = ["online", "ogd", *(m for m in extra if m in streaming)]
        online = [column for method in methods for column in self._columns(model, method)]
        letters, name = "ab" if model == "linear" else "cd", MODEL_NAMES[model]
        title = f"Table 1{letters[0]}: batch learning, {name}, {show_level(self.level)}"
        yield self._panel(title, batch, first_table=True)
        title = f"Table 1{letters[1]}: online learning, {name}"
        yield self._panel(title, online, first_table=True, underline=True)

    def _by_level(self, number: int, model: str) -> list[Table]:
        panels = [(show_level(x), self._columns(model, "batch", x)) for x in self.levels]
        panels.append(("ERM", self._columns(model, "erm")))
        return [
            self._panel(f"Table {number}, {name}: {MODEL_NAMES[model]}", columns)
            for name, columns in panels
        ]

    def _panel(
        self, title: str, columns: list[Column], first_table: bool = False, underline: bool = False
    ) -> Table:
        shown = pd.concat([column.runs for column in columns])
        by_dataset = [dict(list(column.runs.groupby("dataset"))) for column in columns]
        rows: list[list[Entry | str]] = []
        for dataset in self.datasets:
            if self.only_run and dataset not in set(shown.dataset):
                continue
            found = [groups.get(dataset, shown.iloc[:0]) for groups in by_dataset]
            means = [runs.test.mean(skipna=False) for runs in found]
            tests = {i: thousandths(mean) for i, mean in enumerate(means) if not math.isnan(mean)}
            close = underline and {0, 1} <= set(tests) and abs(tests[0] - tests[1]) <= COMPARABLE
            rows.append([dataset])
            for i, (column, runs) in enumerate(zip(columns, found, strict=True)):
                best = first_table and len(tests) > 1 and tests.get(i) == min(tests.values())
                for split in column.splits:
                    test, text = split == "test", _text(runs, split, leading_zero=not first_table)
                    mark = self._mark(runs, split) if column.marked else ("", "")
                    rows[-1].append(Entry(text, test and best, test and close and i < 2, *mark))
        settings = describe_settings(shown.settings.unique())
        return Table(
            title + (" (not the paper's settings)" if settings else ""),
            ["Dataset", *(split for column in columns for split in column.splits)],
            rows,
            _note(shown, columns, settings),
            [("", 1), *((column.heading, len(column.splits)) for column in columns)],
        )

    def _mark(self, runs: pd.DataFrame, split: str) -> tuple[str, str]:
        if not self.marks or len(runs) != 1:
            return "", ""
        run = runs.iloc[0]
        alpha = None if math.isnan(run.alpha) else run.alpha
        key = (run.model, run.dataset, run.method, alpha, run.epsilon, split)
        return self.marks.get(key, ("", ""))


def _text(runs: pd.DataFrame, split: str, leading_zero: bool) -> str:
    if (runs.status == "diverged").any():
        return "diverged"
    if math.isnan(mean := runs[split].mean(skipna=False)):
        return DASH
    numbers = [three_decimals(x) for x in ([mean, runs[split].std()] if len(runs) > 1 else [mean])]
    return " ± ".join(numbers if leading_zero else (x.removeprefix("0") for x in numbers))


def _note(shown: pd.DataFrame, columns: list[Column], settings: str) -> str:
    notes = [f"Run with {settings}; never compared with the paper."] if settings else []
    if (seeds := shown.seed.nunique()) > 1:
        notes.append(f"Mean ± standard deviation over {seeds} seeds.")
    if any(not column.marked for column in columns):
        notes.append("Chosen: the ε and K, of all those run, with the least validation risk.")
    if any("before" in column.splits for column in columns):
        notes.append("Before: the error on each training row before it is learned.")
    if small := sorted(set(shown.dataset[(shown.alpha > 0) & (shown.K == 1)])):
        notes.append(
            f"On {', '.join(small)}, α√m is below 2, so K = 1 and the only prior is the untrained "
            "start: raise alphas for trained priors."
        )
    if unfinished := sorted(set(shown.dataset[shown.status == "unfinished"])):
        notes.append(f"Failed or unfinished: {', '.join(unfinished)}.")
    return " ".join(notes)
