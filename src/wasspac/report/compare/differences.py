"""Compare each method and point with a baseline, paired by seed, for `compare.csv`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wasspac.config.hyperparameters import epsilon_value
from wasspac.errors import UserError, unknown
from wasspac.learn.methods import BUILT_IN
from wasspac.report import points, runs_table
from wasspac.report.compare.paired_tests import corrected_t, holm, signed_ranks
from wasspac.report.paper.tables import show_epsilon

CHOSEN = "chosen"
"""The point of a row that stands for a choice among its method's points."""
FLAGS = ["online", "regression"]
FAILURE = 0.05
"""A run fails to fit if its training error is more than this above its method's least.

In a regression, it is a share of the error of predicting the median.
"""
FIGURES = ["mean", "std", "difference", "low", "high", "p", "p_holm"]
Row = dict[str, Any]


def with_metric(runs: pd.DataFrame, metric: Sequence[str]) -> pd.DataFrame:
    """Put each method's first column of `metric` in `test`, and that column's name in `metric`.

    The choice among a method's points does not read `test`, so it still sees no test row.
    """
    numeric = [name for name in runs.select_dtypes("number") if runs[name].notna().any()]
    if absent := [name for name in metric if name not in (*numeric, "test")]:
        raise unknown("column of numbers for metric", absent[0], numeric)
    parts = []
    for method, own in runs.groupby("method", sort=False):
        name = next((name for name in metric if name == "test" or own[name].notna().any()), None)
        if name is None:
            raise UserError(
                f"{method} has no {metric[0]}: set metric={','.join(metric)},test to compare it by "
                "its test error, or leave it out of methods"
            )
        parts.append(own.assign(test=own[name], metric=name))
    return pd.concat(parts).sort_index()


def metric_of(runs: pd.DataFrame) -> str:
    """Return what is compared, in words."""
    names = dict.fromkeys(runs.get("metric", ["test"]))
    ordered = sorted(names, key=lambda name: name == "test")
    return " or ".join("test error" if name == "test" else name for name in ordered)


def scored(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the runs of replica 0 in the tables' order, with a column `score` to choose them by.

    The score is the risk on the validation rows or, online, on each row before it is learned.
    """
    runs = runs[(runs.replica == 0) & (runs.status != "unfinished")]
    streaming = [name for name, entry in BUILT_IN.items() if "online" in entry.tags]
    online = runs.before.notna() | runs.method.isin(streaming)
    online = online.groupby([runs.model, runs.method]).transform("any")
    runs = runs.assign(online=online, score=runs.validation.fillna(runs.before))
    runs = runs.assign(regression=runs_table.is_regression(runs))
    known, swept = {name: place for place, name in enumerate(BUILT_IN)}, points.swept(runs)

    def order(column: pd.Series) -> pd.Series:
        if column.name == "method":
            return column.map(lambda name: (known.get(name, len(known)), name))
        if column.name == "epsilon":
            m = runs.m.fillna(1).max()
            return column.map(lambda name: epsilon_value(name or "0", int(m)))
        return column.map(points.rank) if column.name in swept else column

    by = ["model", "online", "dataset", "method", "alpha", "K", "epsilon", *swept]
    return runs.sort_values([*by, "seed"], key=order, ignore_index=True)


def name_point(row: Any, columns: Sequence[str]) -> str:
    names = {"alpha": "α", "epsilon": "ε", "K": "K"}
    values = {c: f"{row[c]:g}" if c in ("alpha", "K") else row[c] for c in columns}
    return ", ".join(
        f"{names[c]} = {show_epsilon(value)}" if c in names else f"{c}={value}"
        for c, value in values.items()
        if value not in ("", "nan")
    )


class Comparison:
    """Each method's differences from its baseline.

    Each value of a swept data key is a separate problem, so no choice is made across such values.
    """

    def __init__(self, runs: pd.DataFrame, baselines: Sequence[str] = ()) -> None:
        self.runs, swept = scored(runs), points.swept(runs)
        self.data_keys = [name for name in swept if name in points.DATA_COLUMNS]
        self.keys = ["alpha", "K", "epsilon", *(n for n in swept if n not in self.data_keys)]
        ran = set(self.runs.method)
        self.baselines = {
            False: "erm",
            True: "ogd10" if "ogd10" in ran and "ogd" not in ran else "ogd",
        }
        for name in reversed(baselines):
            self.baselines |= dict.fromkeys(self.runs.online[self.runs.method == name], name)
        problems = self.runs.groupby(["model", "online", "dataset", *self.data_keys], sort=False)
        names = [*points.METHOD, "point", "among", *self.keys, *self.data_keys, *FLAGS, "seeds"]
        rows = [row for _, problem in problems for row in self._rows(problem)]
        self.rows = pd.DataFrame(rows, columns=[*names, "baseline", *FIGURES, "note"])
        self.rows = self.rows.astype(dict.fromkeys(FIGURES, float))
        self.rows["p_holm"] = _adjusted(self.rows)

    def _points(self, runs: pd.DataFrame) -> list[pd.DataFrame]:
        return [point for _, point in runs.groupby(self.keys, sort=False, dropna=False)]

    def _differing(self, runs: pd.DataFrame) -> list[str]:
        keys = [key for key in self.keys if runs[key].nunique() > 1]
        return [key for key in keys if key != "K" or "alpha" not in keys]

    def _rows(self, problem: pd.DataFrame) -> Iterator[Row]:
        baseline = problem[problem.method == self.baselines[problem.online.iloc[0]]]
        for _, runs in problem.groupby("method", sort=False):
            found, differing = self._points(runs), self._differing(runs)
            for point in found:
                first, matching = point.iloc[0], baseline
                for key in self._differing(baseline):  # the baseline at the same point, if it ran
                    same = matching[matching[key] == first[key]]
                    matching = same if len(same) else matching
                about = {"point": name_point(first, differing), **first[self.keys]}
                yield self._row(point, matching) | about | ({} if differing else {"among": 1})
            if differing and runs.score.notna().any():
                chosen = runs_table.best_runs(runs, "score")
                yield self._row(chosen, baseline) | {"point": CHOSEN, "among": len(found)}

    def _row(self, runs: pd.DataFrame, baseline: pd.DataFrame) -> Row:
        first, risks = runs.iloc[0], runs.set_index("seed").test
        row = {**first[[*points.METHOD, *self.data_keys, *FLAGS]], "seeds": len(runs)}
        row |= {"mean": risks.mean(skipna=False), "std": risks.std(skipna=False), "note": ""}
        if diverged := risks.isna().sum():
            return row | {"note": f"diverged on {diverged} of {len(runs)}"}
        if baseline.empty:
            return row | {"note": "no baseline"}
        if not (differing := self._differing(baseline)):
            name = baseline.method.iloc[0]
        elif baseline.score.notna().any():
            baseline = runs_table.best_runs(baseline, "score")
            name = f"{baseline.method.iloc[0]}, {CHOSEN}"
        else:
            baseline = self._points(baseline)[0]
            name = f"{baseline.method.iloc[0]}, {name_point(baseline.iloc[0], differing)}"
        if first.method == baseline.method.iloc[0]:
            return row | {"baseline": name, "difference": 0.0, "note": "baseline"}
        ours, theirs = risks.align(baseline.set_index("seed").test, "inner")
        if theirs.empty or theirs.isna().any():
            return row | {"baseline": name, "note": "baseline diverged or has other seeds"}
        found = corrected_t(ours.to_numpy(), first.test_rows / first.m, theirs.to_numpy())._asdict()
        return row | {"baseline": name, "difference": found.pop("mean")} | found

    def failures(self) -> pd.DataFrame:
        """Return each batch method's share of failed runs, at each point of the training keys."""
        runs = self.runs[~self.runs.online]
        keys = [key for key in points.swept(runs) if key in self.keys and any(runs[key])]
        if not keys:
            return pd.DataFrame()
        runs = runs[(runs[keys] != "").any(axis=1)]
        least = runs.groupby([*points.METHOD, "seed", *self.data_keys]).train.transform("min")
        runs = runs.assign(
            failed=~(runs.train <= least + FAILURE * runs.majority.where(runs.regression, 1)),
            point=[name_point(run, keys) for run in runs.to_dict("records")],
        ).sort_values(keys, key=lambda column: column.map(points.rank), kind="stable")
        return runs.pivot_table("failed", "point", ["model", "method"], sort=False)

    def across(self) -> pd.DataFrame:
        """Return a row for each method and point, which sums up its differences over datasets."""
        tested = self.rows[self.rows.difference.notna() & (self.rows.note != "baseline")]
        rows = []
        for _, group in tested.groupby(
            ["model", "method", "point", *self.data_keys], sort=False, dropna=False
        ):
            baseline = (group["mean"] - group.difference).where(group.regression, 1)
            differences = (group.difference / baseline).to_numpy()  # units differ among datasets
            rows.append(
                {
                    **group.iloc[0][["model", "online", "method", "point", *self.data_keys]],
                    "among": group.among.max(),
                    "datasets": len(group),
                    "lower": (differences < 0).sum(),
                    "higher": (differences > 0).sum(),
                    "median": np.median(differences),
                    "p": signed_ranks(differences),
                }
            )
        found = pd.DataFrame(rows)
        return found.assign(p_holm=_adjusted(found)) if rows else found


def _adjusted(rows: pd.DataFrame) -> pd.Series:
    """Return the p-values after Holm's correction within each family of tests.

    A family holds one model's batch or online tests, either of methods or of single points.
    """
    families = rows.p.groupby([rows.model, rows.online, rows.among.isna()])
    return families.transform(lambda p: holm(p.to_numpy())) if len(rows) else rows.p * math.nan
