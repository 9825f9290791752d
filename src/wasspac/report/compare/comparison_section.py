"""The comparison as a reader sees it: sentences, tables and a section of the report."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.files import write_text
from wasspac.learn.methods import label_of
from wasspac.render.forest import Interval, forest
from wasspac.render.html import figure_html
from wasspac.render.style import Plot, blank
from wasspac.render.table import DASH, Entry, Table, wrapped, write_csv, write_markdown
from wasspac.report import page, points
from wasspac.report.best_model import best_models
from wasspac.report.compare.differences import (
    CHOSEN,
    FAILURE,
    FIGURES,
    FLAGS,
    Comparison,
    metric_of,
    name_point,
)
from wasspac.report.compare.paired_tests import FEWEST_DATASETS, FEWEST_SEEDS, LEVEL
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.tables import show_risk
from wasspac.report.runs_table import coverage, labels
from wasspac.runs.folder import OutputFolder
from wasspac.runs.output_names import COMPARISON_TABLES, SWEEP_PLOTS
from wasspac.wording import count, joined, p_equals, show_p

_TEST = (
    "Differences are paired by seed, and judged by the corrected resampled t-test. Each p has "
    f"Holm's correction, and a difference is bold where p ≤ {LEVEL}."
)
_CHOICE = {
    False: "A point is chosen for each seed, by its error on the validation rows.",
    True: "A point is chosen for each seed, by its error on each training row before learning it.",
}


def write(
    runs: pd.DataFrame,
    baselines: Sequence[str],
    figures: Sequence[Path],
    folder: Path,
    origin: page.Origin,
    with_latex: bool = True,
) -> str:
    """Write the comparison's files and section, and return a summary for the terminal.

    The figures of earlier sweeps are removed.
    """
    comparison = Comparison(runs, baselines)
    view = _View(comparison)
    figures = [view.forest().save(folder / "figures"), *figures]
    OutputFolder(folder).remove(SWEEP_PLOTS, keep=[figure.stem for figure in figures])
    rows = comparison.rows.drop(columns=FLAGS)
    write_csv(folder / "compare.csv", _nine_digits(rows.astype({"among": "Int64", "K": "Int64"})))
    summaries, details = list(view.summaries()), list(view.details())
    write_markdown(folder / "tables" / "compare.md", summaries + details)
    if with_latex:
        _write_latex(summaries + details, folder)
    lead = [
        *(best_models(runs) if view.metric == "test error" else []),
        *view.sentences(),
        *coverage(runs),
    ]
    shown = {"lead": lead, "summaries": summaries, "details": details}
    section = page.render("compare.html", figures=map(figure_html, figures), **shown)
    page.write_section(folder, "compare", section, origin)
    return wrapped(lead)


def _write_latex(tables: Sequence[Table], folder: Path) -> None:
    """Write each table in a file of its own, and all of them in `compare.tex`."""
    by_stem = {f"compare-{table.label[:150]}": table for table in tables}
    OutputFolder(folder).remove(COMPARISON_TABLES, keep=by_stem)
    for stem, table in by_stem.items():
        write_text(folder / "tables" / f"{stem}.tex", table.latex())
    write_text(folder / "tables" / "compare.tex", "\n".join(table.latex() for table in tables))


def _nine_digits(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: rows[name].map(lambda x: float(f"{x:.9g}")) for name in FIGURES})


def _signed(value: float, regression: bool = False) -> str:
    sign = "−" if value < 0 else "+"
    return sign + show_risk(abs(value), regression)


def _p(p: float, otherwise: str) -> str:
    return otherwise if math.isnan(p) else show_p(p)


def _risk(row: Any) -> str:
    if math.isnan(row["mean"]):
        return "diverged"
    figures = [value for value in (row["mean"], row["std"]) if not math.isnan(value)]
    return " ± ".join(show_risk(value, row.regression) for value in figures)


def _against(row: Any) -> list[Entry | str]:
    """Return the cells for a row's difference from the baseline, its interval and its p-value."""
    if math.isnan(row.difference) or row.note == "baseline":
        return [DASH, DASH, DASH if "baseline" in row.note.split()[-1:] else row.note]
    difference, low, high = (_signed(row[x], row.regression) for x in ("difference", "low", "high"))
    interval = DASH if math.isnan(row.low) else f"{low} to {high}"
    return [Entry(difference, row.p_holm <= LEVEL), interval, _p(row.p_holm, row.note)]


def _failures(shares: pd.DataFrame, names: dict[str, str]) -> Table:
    rows = [
        [str(point), *(DASH if math.isnan(share) else f"{share:.0%}" for share in line)]
        for point, line in shares.iterrows()
    ]
    columns = ["Point", *(f"{names[method]} ({model})" for model, method in shares)]
    note = (
        f"The share of batch runs whose training error is more than {FAILURE} above the least that "
        "their method reached on the same rows, at any point."
    )
    return Table("Runs that fail to fit", columns, rows, note)


class _View:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.rows, self.across = comparison, comparison.rows, comparison.across()
        self.labels, self.metric = labels(comparison.runs), metric_of(comparison.runs)

    def _method(self, row: Any) -> str:
        among = f" (best of {row.among:.0f})" if row.point == CHOSEN else ""
        return self.labels[row.method] + among

    def _parts(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """Yield (title, baseline's name, rows) for each model's batch rows and online rows."""
        for _, rows in self.rows.groupby(["model", "online"], sort=False):
            model, online = rows.model.iloc[0], rows.online.iloc[0]
            name = f"{'online' if online else 'batch'} learning, {MODEL_NAMES[model]}"
            baseline = self.comparison.baselines[online]
            yield name, self.labels.get(baseline, label_of(baseline)), rows

    def _dataset(self, row: Any) -> str:
        return ", ".join(filter(None, [row.dataset, name_point(row, self.comparison.data_keys)]))

    def _across(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.across.empty:
            return self.across
        same = (self.across.model == rows.model.iloc[0]) & self.across.method.isin(rows.method)
        return self.across[same & (self.across.datasets > 1)]

    def sentences(self) -> Iterator[str]:
        for name, baseline, rows in self._parts():
            if (rows.note == "no baseline").all():
                yield (
                    f"Nothing is tested for {name}, as {baseline} did not run: add it to methods, "
                    "or set baseline=METHOD."
                )
            for method, own in rows[rows.note != "no baseline"].groupby("method", sort=False):
                if not (own.note == "baseline").any():
                    label = self.labels[str(method)]
                    yield f"{label} against {baseline} ({name}): {self._score(own)}"
            if (
                len(among := rows.groupby("method", sort=False).among.max().dropna())
                and among.max() > 1
            ):
                choices = joined(f"{n:.0f} for {self.labels[str(m)]}" for m, n in among.items())
                yield f"The number of runs that each method chose among is {choices}."
        if (self.rows.note == "too few seeds").any():
            yield f"There are too few seeds for a test: set seeds={FEWEST_SEEDS} or, better, 10."
        if self.rows.among.isna().groupby([self.rows.model, self.rows.method]).all().any():
            yield "No rows were set aside to choose a point on: set validation=0.2 for that."

    def _score(self, rows: pd.DataFrame) -> str:
        overall = rows[rows.among.notna()]
        own, unit = (overall, "datasets") if len(overall) else (rows, "points")
        if len(overall) > overall.dataset.nunique():
            keys = joined(points.KEYS[key] for key in self.comparison.data_keys)
            unit = f"cases, which are {count(own.dataset.nunique(), 'dataset')} at each {keys}"
        if len(own) == 1 and not math.isnan((row := own.iloc[0]).difference):
            test = "" if math.isnan(row.p_holm) else f" ({p_equals(row.p_holm)})"
            difference = _signed(row.difference, row.regression)
            return f"its {self.metric} of {_risk(row)} differs by {difference}{test}."
        lower, higher, sure = own.difference < 0, own.difference > 0, own.p_holm <= LEVEL
        text = f"its {self.metric} is lower on {lower.sum()} of {len(own)} {unit}"
        if sure.any():
            text += f"; significantly lower on {(lower & sure).sum()}"
            text += f", and higher on {(higher & sure).sum()}"
        elif own.p.notna().any():
            text += "; no difference is significant alone"
        across = self._across(rows)
        if len(across) and len(p := across.p_holm[across.among.notna()].dropna()) == 1:
            text += f"; across datasets, {p_equals(p.iloc[0])}"
        return f"{text}."

    def forest(self) -> Plot:
        """Plot each method's difference from its baseline, by dataset."""
        titled: dict[str, list[Interval]] = {}
        for name, baseline, rows in self._parts():
            tested = rows[rows.among.notna() & rows.difference.notna() & (rows.note != "baseline")]
            for _, row in tested.iterrows():
                label = self.labels[row.method].replace("$", r"\$")
                interval = Interval(self._dataset(row), label, row.difference, row.low, row.high)
                titled.setdefault(f"Against {baseline}: {name}", []).append(interval)
        caption = (
            f"Differences in {self.metric}, with 95% intervals. Left of zero beats the baseline."
        )
        if not titled:
            return blank("compare_differences", "No method has a difference from a baseline.")
        series = list(dict.fromkeys(one.series for found in titled.values() for one in found))
        return forest(
            "compare_differences", caption, f"difference in {self.metric}", titled, series
        )

    def summaries(self) -> Iterator[Table]:
        for name, baseline, rows in self._parts():
            if len(overall := rows[rows.among.notna()]):
                yield self._by_dataset(name, baseline, overall)
            if len(across := self._across(rows)):
                yield self._over_datasets(name, baseline, across)
        if len(shares := self.comparison.failures()):
            yield _failures(shares, self.labels)

    def _note(self, baseline: str, rows: pd.DataFrame) -> str:
        seeds = " or ".join(map(str, sorted(set(rows.seeds))))
        unit = "seed" if seeds == "1" else "seeds"
        notes = [f"Mean {self.metric} over {seeds} {unit}, with its standard deviation if any."]
        if rows.baseline.notna().any():
            notes.append(f"The baseline is {baseline}.")
        if (rows.point == CHOSEN).any():
            notes.append(_CHOICE[rows.online.iloc[0]])
        if rows.p.notna().any():
            notes.append(_TEST)
        return " ".join(notes)

    def _by_dataset(self, name: str, baseline: str, rows: pd.DataFrame) -> Table:
        lines: dict[str, list[Entry | str]] = {self._dataset(r): [] for _, r in rows.iterrows()}
        columns, groups = ["Dataset"], [("", 1)]
        for _, own in rows.groupby("method", sort=False):
            tested = not own.note.isin(["baseline", "no baseline"]).all()
            measure = "error" if self.metric == "test error" else "mean"
            headings = [measure, "difference", "p"] if tested else [measure]
            columns += headings
            groups.append((self._method(own.loc[own.among.idxmax()]), len(headings)))
            cells = {self._dataset(r): [_risk(r), *_against(r)[::2]] for _, r in own.iterrows()}
            for dataset, line in lines.items():
                line += cells.get(dataset, [DASH] * 3)[: len(headings)]
        body = [[dataset, *line] for dataset, line in lines.items()]
        return Table(f"Methods compared: {name}", columns, body, self._note(baseline, rows), groups)

    def _over_datasets(self, name: str, baseline: str, across: pd.DataFrame) -> Table:
        rows: list[list[Entry | str]] = [
            [
                self._method(row),
                self._point(row),
                *map(str, (row.lower, row.datasets - row.lower - row.higher, row.higher)),
                Entry(_signed(row["median"]), row.p_holm <= LEVEL),
                _p(row.p_holm, "too few datasets"),
            ]
            for _, row in across.iterrows()
        ]
        columns = ["Method", "Point", "Lower", "Equal", "Higher", "Median difference", "p"]
        note = (
            f"Datasets on which the mean {self.metric} is lower or higher than {baseline}'s. "
            f"Each p is from Wilcoxon's signed ranks, which need {FEWEST_DATASETS} datasets, "
            "with Holm's correction."
        )
        if self.rows.regression.any():
            note += " A regression's difference is a share of the baseline's error."
        return Table(f"Across datasets: {name}", columns, rows, note, text_columns=2)

    def _point(self, row: Any) -> str:
        parts = [row.point, name_point(row, self.comparison.data_keys)]
        return ", ".join(filter(None, parts)) or DASH

    def details(self) -> Iterator[Table]:
        columns = [
            "Method",
            "Point",
            self.metric[:1].upper() + self.metric[1:],
            "Difference",
            "95% interval",
            "p",
        ]
        for name, baseline, rows in self._parts():
            for dataset, own in rows.groupby("dataset", sort=False):
                body = [
                    [self._method(row), self._point(row), _risk(row), *_against(row)]
                    for _, row in own.iterrows()
                ]
                note = self._note(f"{baseline}, at the same point or else chosen", own)
                table = Table(f"Every point: {dataset}, {name}", columns, body, note, (), 2)
                yield table.without_dashes()
