"""Tests of whether two methods differ: on one dataset's random splits, and across datasets."""

import math
from typing import NamedTuple

import numpy as np

LEVEL = 0.05
FEWEST_SEEDS = 3
FEWEST_DATASETS = 6
"""With fewer datasets than this, Wilcoxon's test cannot reach `LEVEL`."""


class Estimate(NamedTuple):
    mean: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    """The p-value of the hypothesis that the mean is 0."""
    note: str = ""
    """The reason why there is no p-value, if there is none."""


def corrected_t(risks: np.ndarray, ratio: float, baseline: np.ndarray | float = 0) -> Estimate:
    """Run the corrected resampled t-test (Nadeau and Bengio, 2003), with its 95% interval.

    Random splits of one dataset share rows. So the variance of a mean of n differences is taken as
    (1/n + ratio) · s², where `ratio` is the number of test rows over that of training rows.

    >>> round(corrected_t(np.array([0.01, 0.02, 0.03]), ratio=1).p, 3)
    0.225
    """
    values, rounding = risks - baseline, 1e-8 * np.abs(risks).max()  # records have nine digits
    n, mean = len(values), float(values.mean())
    if abs(mean) <= rounding:
        mean = math.copysign(0.0, mean)
    if n < FEWEST_SEEDS:
        return Estimate(mean, note="too few seeds")
    if np.ptp(values) <= 2 * rounding:
        return Estimate(mean, note="seeds all alike") if mean else Estimate(0, 0, 0, 1)
    from scipy.special import stdtr, stdtrit  # SciPy is slow to import, and few reports test

    error = math.sqrt((1 / n + ratio) * values.var(ddof=1))
    half = error * stdtrit(n - 1, 1 - LEVEL / 2)
    p = float(2 * stdtr(n - 1, -abs(mean) / error))
    return Estimate(mean, mean - half, mean + half, p)


def signed_ranks(differences: np.ndarray) -> float:
    """Return Wilcoxon's p-value for one difference per dataset, or NaN with too few datasets."""
    if len(differences) < FEWEST_DATASETS:
        return math.nan
    from scipy.stats import wilcoxon

    unequal = differences[differences != 0]
    return float(wilcoxon(unequal).pvalue) if len(unequal) else 1.0


def typical_difference(differences: np.ndarray) -> Estimate:
    """Return the estimate and the 95% interval that belong to Wilcoxon's test.

    The estimate is Hodges and Lehmann's: the median of the means of all pairs of differences.

    >>> typical_difference(np.array([1.0, 2, 3, 4, 5, 60]))[:3]
    (3.5, 1.0, 60.0)
    """
    first, second = np.triu_indices(len(differences))
    means = np.sort(differences[first] + differences[second]) / 2
    if len(differences) < FEWEST_DATASETS:
        return Estimate(float(np.median(means)), note="too few datasets")
    chances = np.ones(1)  # of each sum of the positive ranks, if the signs are random
    for rank in range(1, len(differences) + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    cut = np.count_nonzero(chances.cumsum() <= LEVEL / 2)
    low, high = float(means[cut - 1]), float(means[-cut])
    return Estimate(float(np.median(means)), low, high, signed_ranks(differences))


def holm(p: np.ndarray) -> np.ndarray:
    """Raise the p-values so that the chance of any false alarm among them is at most the level.

    >>> holm(np.array([0.04, np.nan, 0.01, 0.03])).tolist()
    [0.06, nan, 0.03, 0.06]
    """
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
