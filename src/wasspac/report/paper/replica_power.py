"""Measure the replica test's power and false alarms, with each replica playing the paper's run."""

from collections.abc import Collection, Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from wasspac.report.compare.paired_tests import LEVEL
from wasspac.report.paper.permutations import RankedColumn, furthest, misses
from wasspac.report.paper.replicated_figures import FIGURE, by_figure, risks_of

DRAWS = 2_000
"""There are thousands of trials, so each has fewer draws than the test itself."""

Fault = dict[str, np.ndarray]
"""The wrong risks of each faulty column, as figures × runs. NaN leaves a figure as it is."""


class Alarms(NamedTuple):
    """The number of trials, and of those in which each statistic raised an alarm."""

    trials: int
    furthest: int
    misses: int

    @classmethod
    def among(cls, trials: Iterable[Collection[RankedColumn]]) -> "Alarms":
        found = [(furthest(trial).p <= LEVEL, misses(trial).p <= LEVEL) for trial in trials]
        return cls(len(found), sum(first for first, _ in found), sum(last for _, last in found))


class Trials:
    """Trials on one model's figures, in which one replica is tested against the other replicas.

    The paper's own figures take no part, so whether they pass cannot affect the result.
    """

    def __init__(self, figures: pd.DataFrame) -> None:
        self.figures = figures
        self.columns = {str(name): own for name, own in figures.groupby("column")}
        self.risks = {name: risks_of(own) for name, own in self.columns.items()}
        self.datasets = {name: own.number.to_numpy() for name, own in self.columns.items()}
        self.places = {
            name: pd.Index(own.dataset + " " + own.split) for name, own in self.columns.items()
        }
        self.sound = [
            {name: self._column(name, player, risks) for name, risks in self.risks.items()}
            for player in range(min(risks.shape[1] for risks in self.risks.values()))
        ]

    def _column(self, name: str, player: int, source: np.ndarray) -> RankedColumn:
        risks = self.risks[name]
        offered = np.where(np.isnan(source[:, player]), risks[:, player], source[:, player])
        others = np.delete(risks, player, axis=1)
        return RankedColumn(np.column_stack([offered, others]), self.datasets[name], DRAWS)

    def _with(self, faults: Iterable[Fault]) -> Iterator[Collection[RankedColumn]]:
        for fault in faults:
            if all(np.isnan(source).all() for source in fault.values()):
                continue
            for player, sound in enumerate(self.sound):
                wrong = {name: self._column(name, player, fault[name]) for name in fault}
                yield (sound | wrong).values()

    def _copied(self, source: str, target: str) -> np.ndarray:
        """Return the source column's risks on the target column's datasets."""
        rows = self.places[source].get_indexer(self.places[target])
        return np.where(rows[:, None] >= 0, self.risks[source][rows], np.nan)

    def _names(self, query: str) -> list[str]:
        return sorted(set(self.figures.query(query).column))

    def erm_for_algorithm_1(self) -> Alarms:
        """Offer ERM's figures in both of Algorithm 1's columns of Table 1."""
        targets = self._names("method == 'batch' and alpha == 0.2")
        faults = [
            {target: self._copied(source, target) for target in targets}
            for source in self._names("method == 'erm'")
        ]
        return Alarms.among(self._with(faults))

    def swaps(self) -> Alarms:
        """Offer each column's figures in each other column, one pair at a time."""
        pairs = permutations(self.columns, 2)
        return Alarms.among(self._with({to: self._copied(source, to)} for source, to in pairs))

    def other_runs(self, runs: pd.DataFrame) -> Alarms:
        """Offer the figures of other runs, such as those of another protocol."""
        first = by_figure(runs.query("seed == 0 and replica == 0 and status != 'unfinished'"))
        first = first.drop_duplicates(FIGURE)
        fault = {
            name: np.tile(own[FIGURE].merge(first, "left", FIGURE)[["risk"]], len(self.sound))
            for name, own in self.columns.items()
        }
        return Alarms.among(self._with([fault]))

    def false_alarms(self) -> Alarms:
        """Offer each replica as it is, for the whole model and for each table alone."""
        tables = self.figures.groupby(self.figures.printed_in.str.split().str[0]).column.unique()
        groups = list(tables)
        if len(groups) > 1:
            groups.append(list(self.columns))
        return Alarms.among(
            [sound[name] for name in group] for group in groups for sound in self.sound
        )
