"""The permutation test of whether one run is exchangeable with the others, on arrays of risks.

If it is, then any of a figure's runs is as likely as any other to be the offered one. So the
statistics are computed for every run, and their null comes from drawing which run is offered. One
draw serves all the figures of a dataset, since they share its rows.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from wasspac.report.paper.replicas import TIE, TOLERANCE

DRAWS = 20_000
_MISSES, _DISTANCE, _SIGN = range(3)
_ROUNDING = 1e-9


def _ranks(values: np.ndarray) -> np.ndarray:
    gaps = values[:, :, None] - values[:, None, :]
    return np.asarray((gaps > TIE).mean(axis=2) + (abs(gaps) <= TIE).mean(axis=2) / 2)


def _scores(risks: np.ndarray) -> np.ndarray:
    """Return the three statistics of each figure and run. `risks` is figures × runs."""
    gaps, others = risks[:, :, None] - risks[:, None, :], risks.shape[1] - 1
    above, below = ((side > TOLERANCE + TIE).sum(axis=2) == others for side in (gaps, -gaps))
    distances = abs(risks - np.median(risks, axis=1, keepdims=True))
    return np.stack([above | below, _ranks(distances), _ranks(risks)], axis=2)


@cache
def _drawn(dataset: int, runs: int, draws: int) -> np.ndarray:
    """Return the run that each draw offers on a dataset. Every column gets the same draws."""
    return (np.random.default_rng(dataset).random(draws) * runs).astype(int)


class RankedColumn:
    """The statistics of one column of the tables, summed over its figures, and their null.

    `risks` is figures × runs, with the offered run first. `datasets` numbers each figure's dataset.
    """

    def __init__(self, risks: np.ndarray, datasets: np.ndarray, draws: int = DRAWS) -> None:
        self.figures, runs = risks.shape
        numbers = np.unique(datasets)
        sums = np.tensordot(numbers[:, None] == datasets, _scores(risks), axes=1)
        self.observed = sums[:, 0].sum(axis=0)
        self.expected = sums.mean(axis=1).sum(axis=0)
        self.null = np.zeros((draws, 3))
        for number, scores in zip(numbers, sums, strict=True):
            self.null += scores.take(_drawn(number, runs, draws), axis=0)
        spread = np.sqrt(sums[:, :, _DISTANCE].var(axis=1).sum())
        if spread < _ROUNDING:  # all the runs tie, so the column has nothing to say
            spread = np.inf
        self.score = float((self.observed[_DISTANCE] - self.expected[_DISTANCE]) / spread)
        """How many standard deviations the sum of ranks of distance is above its mean."""
        self.null_scores = (self.null[:, _DISTANCE] - self.expected[_DISTANCE]) / spread


class Statistic(NamedTuple):
    observed: float
    expected: float
    p: float


def _p(null: np.ndarray, observed: float) -> float:
    return float((1 + np.count_nonzero(null >= observed - _ROUNDING)) / (1 + len(null)))


def furthest(columns: Collection[RankedColumn]) -> Statistic:
    """Return the largest of the columns' scores. This is the headline statistic."""
    null = np.max([column.null_scores for column in columns], axis=0)
    observed = max(column.score for column in columns)
    return Statistic(observed, float(null.mean()), _p(null, observed))


def _pooled(columns: Collection[RankedColumn], which: int) -> tuple[float, float, np.ndarray]:
    return (
        sum(column.observed[which] for column in columns),
        sum(column.expected[which] for column in columns),
        np.sum([column.null[:, which] for column in columns], axis=0),
    )


def misses(columns: Collection[RankedColumn]) -> Statistic:
    """Return the number of figures that are more than 0.005 outside the other runs' range."""
    observed, expected, null = _pooled(columns, _MISSES)
    return Statistic(observed, expected, _p(null, observed))


def distance(columns: Collection[RankedColumn]) -> Statistic:
    """Return the mean rank, from 0 to 1, of the distance from the runs' median."""
    observed, expected, null = _pooled(columns, _DISTANCE)
    figures = sum(column.figures for column in columns)
    return Statistic(observed / figures, expected / figures, _p(null, observed))


def sign(columns: Collection[RankedColumn]) -> Statistic:
    """Return the mean rank of the risk itself. Its p is two-sided."""
    observed, expected, null = _pooled(columns, _SIGN)
    figures = sum(column.figures for column in columns)
    p = _p(abs(null - expected), abs(observed - expected))
    return Statistic(observed / figures, expected / figures, p)
