"""Could the paper's run be one more of our replicas? A permutation test, and its power.

If it could, then any of a figure's runs is as likely as any other to be the paper's. So a statistic
is computed for every run, and its null comes from drawing which run is called the paper's. One draw
serves all the cells of a dataset, since they share its rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from wasspac.render.table import Table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.replicas import SPLITS, TIE, TOLERANCE, blind, comparable
from wasspac.report.runs_table import published
from wasspac.runs.records import CELL

LEVEL = 0.05
PERMUTATIONS = 20_000
FIGURE = [*CELL, "split"]


class Statistic(NamedTuple):
    observed: float
    expected: float
    limit: float
    """The null's 95th percentile."""
    p: float


@dataclass(frozen=True)
class Outcome:
    figures: int
    misses: Statistic
    """The number of figures that are more than 0.005 outside the range of the other runs."""
    distance: Statistic
    """The mean rank, from 0 to 1, of the distance from the runs' median."""
    sign: Statistic
    """The mean rank of the risk itself. Its p is two-sided."""


def _ranks(values: np.ndarray) -> np.ndarray:
    gaps = values[:, :, None] - values[:, None, :]
    return np.asarray((gaps > TIE).mean(axis=2) + (abs(gaps) <= TIE).mean(axis=2) / 2)


def _scores(risks: np.ndarray) -> np.ndarray:
    """Return each run's three statistics, summed over the figures. `risks` is figures × runs."""
    gaps, others = risks[:, :, None] - risks[:, None, :], risks.shape[1] - 1
    above, below = ((side > TOLERANCE + TIE).sum(axis=2) == others for side in (gaps, -gaps))
    distances = abs(risks - np.median(risks, axis=1, keepdims=True))
    return np.stack([above | below, _ranks(distances), _ranks(risks)], axis=2).sum(axis=0)


class Permutations:
    """The null distribution of the three statistics.

    `figures` has the columns `dataset` and `risks`, which holds an array of each figure's runs.
    """

    def __init__(self, figures: pd.DataFrame) -> None:
        random, self.count = np.random.default_rng(0), len(figures)
        self.scores: list[np.ndarray] = []
        self.null = np.zeros((PERMUTATIONS, 3))
        for _, dataset in figures.groupby("dataset"):
            draws = random.random(PERMUTATIONS)
            for _, risks in dataset.risks.groupby(dataset.risks.map(len)):
                scores = _scores(np.stack(list(risks)))
                self.scores.append(scores)
                self.null += scores[(draws * len(scores)).astype(int)]

    def test(self, run: int = 0) -> Outcome:
        """Run the test, taking each figure's run number `run` for the paper's run."""
        observed = np.sum([scores[run] for scores in self.scores], axis=0)
        expected = np.sum([scores.mean(axis=0) for scores in self.scores], axis=0)
        beyond = self.null >= observed - 1e-9
        beyond[:, 2] = abs(self.null[:, 2] - expected[2]) >= abs(observed[2] - expected[2]) - 1e-9
        limit = np.quantile(self.null, 1 - LEVEL, axis=0, method="higher")
        p = (1 + beyond.sum(axis=0)) / (1 + PERMUTATIONS)
        means = np.array([observed, expected, limit]) / [1, self.count, self.count]
        misses, distance, sign = (
            Statistic(means[0, i], means[1, i], means[2, i], p[i]) for i in range(3)
        )
        return Outcome(self.count, misses, distance, sign)


def _by_figure(runs: pd.DataFrame, *others: str) -> pd.DataFrame:
    """Return a row for each run and split. A diverged run counts as a risk of 1."""
    return runs.melt([*CELL, *others], SPLITS, "split", "risk").fillna({"risk": 1.0})


def _wrong_figures(paper: pd.DataFrame, text: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """Return sets of wrong figures to offer as the paper's, each named for its fault."""
    erm = paper[paper.method == "erm"].assign(method="batch", alpha=0.2)
    other = {"1/m": "1/sqrt(m)", "1/sqrt(m)": "1/m"}
    wrong = {
        "ERM's, for Alg. 1 in Table 1": pd.concat([erm.assign(epsilon=name) for name in other]),
        "The two ε swapped": paper.assign(epsilon=paper.epsilon.map(other)).dropna(
            subset="epsilon"
        ),
        "α = 0.4, for α = 0.2": paper[paper.alpha == 0.4].assign(alpha=0.2),
    }
    if text is not None:
        first = text[(text.seed == 0) & (text.replica == 0) & (text.status != "unfinished")]
        wrong["Our runs under the protocol text"] = _by_figure(first)
    return wrong


class ReplicaTest:
    """The test on each model whose cells have their declared replicas."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.paper = _by_figure(published().query("printed_in != ''"), "printed_in")
        replicas = blind(runs).sort_values("replica", kind="stable")
        self.shipped = bool(replicas.shipped.any())
        self.rerun = 2 * comparable(runs).query("replica == 0").model.value_counts()
        risks = _by_figure(replicas).groupby(FIGURE, dropna=False).risk.agg(list)
        self.figures = self.paper.merge(risks.rename("risks").reset_index(), on=FIGURE)
        self.outcomes = {model: self._offer(own, own.risk) for model, own in self._models()}

    def _models(self) -> Iterator[tuple[str, pd.DataFrame]]:
        return ((str(model), own) for model, own in self.figures.groupby("model"))

    @staticmethod
    def _offer(figures: pd.DataFrame, offered: pd.Series) -> Outcome:
        risks = [[first, *others] for first, others in zip(offered, figures.risks, strict=True)]
        return Permutations(figures.assign(risks=risks)).test()

    def sentences(self) -> list[str]:
        """Return the test's conclusion for each model."""
        found = []
        for model, outcome in self.outcomes.items():
            misses, distance, sign = outcome.misses, outcome.distance, outcome.sign
            answer = "could be" if misses.p > LEVEL else "does not pass for"
            text = (
                f"For the {MODEL_NAMES[model]}, the paper's run {answer} one more of our replicas: "
                f"{misses.observed:.0f} of its {outcome.figures} tested figures miss their range, "
                f"where {misses.expected:.1f} are expected ({_show_p(misses.p)})."
            )
            if distance.p <= LEVEL:
                text += f" It lies further from their median than they do ({_show_p(distance.p)})."
            if sign.p <= LEVEL:
                side = "higher" if sign.observed > 0.5 else "lower"
                text += f" Its risks lean {side} than theirs ({_show_p(sign.p)})."
            found.append(text)
        return found

    def table(self) -> Table:
        rows = [
            [
                model,
                f"{outcome.figures} of {self.rerun[model]}",
                *_show_misses(outcome.misses),
                f"{outcome.distance.observed:.3f}",
                _show_p(outcome.distance.p, ""),
                f"{outcome.sign.observed:.3f}",
                _show_p(outcome.sign.p, ""),
            ]
            for model, outcome in self.outcomes.items()
        ]
        note = (
            "A figure misses if it is more than 0.005 outside the range of the other runs. The "
            "null draws which run is the paper's, once for each dataset. Ranks run from 0 to 1, "
            "and a replica's mean is 0.5. Only cells with their declared replicas are tested."
        )
        if self.shipped:
            note += " Some of these replicas come with the package."
        names = ["Model", "Figures tested", *_MISSES, *["mean rank", "p"] * 2]
        groups = [("", 2), ("Misses", 4), ("From the median", 2), ("Signed", 2)]
        return Table("The paper's run among our replicas", names, rows, note, groups)

    def power(self, text: pd.DataFrame | None = None) -> Table:
        """Tabulate which wrong figures are caught. `text` holds the runs under `protocol=text`."""
        rows = []
        for model, figures in self._models():
            for name, wrong in _wrong_figures(self.paper, text).items():
                offered = figures[FIGURE].merge(wrong, "left", FIGURE).risk.set_axis(figures.index)
                if changed := offered.count():
                    misses = self._offer(figures, offered.fillna(figures.risk)).misses
                    caught = "caught" if misses.p <= LEVEL else "not caught"
                    rows.append([model, name, caught, str(changed), *_show_misses(misses)])
        names = ["Model", "Offered as the paper's", "Result", "Figures", *_MISSES]
        note = "The paper's other figures stay as they are. Caught means p ≤ 0.05."
        return Table("Wrong figures", names, rows, note, [("", 4), ("Misses", 4)], text_columns=3)

    def false_alarms(self) -> Table:
        rows = []
        for model, figures in self._models():
            tables = [part for _, part in figures.groupby(figures.printed_in.str.split().str[0])]
            trials: list[Outcome] = []
            for part in [figures, *tables] if len(tables) > 1 else tables:
                permutations = Permutations(part)
                trials += map(permutations.test, range(part.risks.map(len).min()))
            alarms = np.sum(
                [[s.p <= LEVEL for s in (t.misses, t.distance, t.sign)] for t in trials], 0
            )
            rows.append(
                [model, str(len(trials)), *(f"{n} ({n / len(trials):.0%})" for n in alarms)]
            )
        note = (
            "Each replica in turn is offered as the paper's run, for the whole model and for each "
            "table alone. A sound test raises an alarm in about 5% of such trials, or fewer."
        )
        names = ["Model", "Trials", "Misses", "From the median", "Signed"]
        return Table("False alarms", names, rows, note)

    def tables(self, text: pd.DataFrame | None = None) -> list[Table]:
        tables = (self.table(), self.power(text), self.false_alarms())
        return [table for table in tables if table.rows]


_MISSES = ["observed", "expected", "95% limit", "p"]


def _show_misses(misses: Statistic) -> list[str]:
    counts = [f"{misses.observed:.0f}", f"{misses.expected:.1f}", f"{misses.limit:.0f}"]
    return [*counts, _show_p(misses.p, "")]


def _show_p(p: float, name: str = "p ") -> str:
    if p < 0.001:
        return f"{name}< 0.001"
    value = f"{p:.2f}" if p >= 0.1 else f"{p:.3f}"
    return f"{name}= {value}" if name else value
