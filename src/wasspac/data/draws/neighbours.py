"""Adjacent rows are a draw if they are much nearer than rows that lie far apart.

Sorting also puts similar rows next to each other, and sorted rows are still independent. So the
similarity that the file's order explains is removed first.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from wasspac.data.draws.geometry import NEAR, REFERENCE_PAIRS, Points

FEWEST_ROWS = 30
TELLING_SHARE = 0.25
"""The rule applies only if more than this share of adjacent rows are unusually near."""
LEVELS = np.linspace(NEAR, 0.25, 25)
"""The quantiles of the distance between far rows that are tried as the threshold for joining.

Once the rule applies, chance may join up to a quarter of the draws, so that few are cut in two.
"""
SHORT_LAGS = (8, 24)
"""The range of lags, in rows, of the pairs that are only a little further apart than adjacent."""
CLEAR_EXCESS = 0.35
"""Adjacent pairs must be near more often than pairs at `SHORT_LAGS`, by this share.

The sampling error is added to it.
"""
FEW_VALUES = 10
"""A column with at most this many values may have its own order, such as low, medium, high."""
MOST_SECTIONS = 30
"""A sorted column with at most this many values divides the file into sections."""


class _Order(NamedTuple):
    """The columns by which the file is sorted."""

    sections: np.ndarray
    """The first row of each section, such as a class. Rows are compared within their section."""
    trend: np.ndarray | None
    """A sorted numeric column with many values, which other columns may follow."""
    keys: list[int]
    """The places of the sorted columns, among the numbers and then the categories."""


def joined_to_previous(
    points: Points, labels: np.ndarray, is_regression: bool, apart: np.ndarray
) -> np.ndarray:
    """Return, for each row but the first, whether it belongs to the draw of the row above.

    `apart` says which of those rows are not in that draw already. The labels serve only to tell
    whether the file is sorted by them.
    """
    n, nothing = len(labels), np.zeros(len(apart), bool)
    if n < FEWEST_ROWS:
        return nothing
    order = _order_of(points, labels, is_regression)
    points = _without(order, points)
    within = np.ones(n - 1, bool)
    within[order.sections[1:] - 1] = False
    pairs = np.flatnonzero(apart & within)
    far = points.distances(*_far_pairs(order.sections, n))
    if not len(pairs) or not len(far):
        return nothing
    adjacent = points.distances(pairs, pairs + 1)
    shares = _shares_nearer(adjacent, far)
    is_plain = shares[0] > max(TELLING_SHARE, 4 / len(pairs))
    if not (is_plain or _has_short_runs(adjacent, points, order.sections)):
        return nothing
    joined = nothing.copy()
    joined[pairs] = adjacent < np.quantile(far, LEVELS[np.argmax(shares - LEVELS)])
    return joined


def _shares_nearer(adjacent: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the share of adjacent distances below each quantile `LEVELS` of the reference."""
    return np.searchsorted(np.sort(adjacent), np.quantile(reference, LEVELS)) / len(adjacent)


def _has_short_runs(adjacent: np.ndarray, points: Points, sections: np.ndarray) -> bool:
    """Return whether adjacent rows are clearly nearer than rows only a little further apart.

    This finds subjects whose rows vary too much to be `NEAR`. A file that is sorted by something
    unrecorded does not pass, since there the slightly further rows are as near.
    """
    random, n = np.random.default_rng(0), len(points.numbers)
    first = random.integers(n, size=REFERENCE_PAIRS)
    second = first + random.integers(*SHORT_LAGS, size=REFERENCE_PAIRS)
    ends = np.append(sections[1:], n)[np.searchsorted(sections, first, "right") - 1]
    if (kept := second < ends).mean() < 0.5:  # the sections are too short to tell
        return False
    excess = _shares_nearer(adjacent, points.distances(first[kept], second[kept])) - LEVELS
    return bool(excess.max() > CLEAR_EXCESS + 1 / np.sqrt(len(adjacent)))


def _order_of(points: Points, labels: np.ndarray, is_regression: bool) -> _Order:
    """Find the sort keys in turn: each is monotonic wherever the earlier keys are tied."""
    columns = dict(enumerate([*points.numbers.T, *points.categories.T]))
    columns = {-1: labels} | columns
    tied = np.ones(len(labels) - 1, bool)
    sections, trend, keys = np.array([0]), None, []
    while tied.mean() > TELLING_SHARE:
        key = next((key for key, column in columns.items() if _is_sorted(column, tied)), None)
        if key is None:
            break
        column = columns.pop(key)
        keys.append(key)
        tied &= ~(np.abs(np.diff(column)) > 0)
        starts = np.flatnonzero(np.append(True, ~tied))
        if len(starts) <= MOST_SECTIONS or (key == -1 and not is_regression):
            sections = starts
        elif trend is None and key < points.numbers.shape[1]:
            trend = column if len(np.unique(column)) > FEW_VALUES else None
    return _Order(sections, trend, [key for key in keys if key >= 0])


def _is_sorted(column: np.ndarray, tied: np.ndarray) -> bool:
    """Return whether the column moves one way between tied rows.

    A column with few values may put those values in any order.
    """
    changes = np.flatnonzero(tied & (np.abs(np.diff(column)) > 0))
    if 8 * len(changes) <= np.sum(~tied):  # so few changes can all go one way by accident
        return False
    before, after = column[changes], column[changes + 1]
    if (before < after).all() or (before > after).all():
        return True
    values, codes = np.unique([before[:1000], after[:1000]], return_inverse=True)
    if len(values) > FEW_VALUES:
        return False
    # Some order of the values fits the moves if the moves have no cycle.
    moves = csr_array((np.ones(codes.shape[1]), tuple(codes)), (len(values), len(values)))
    return bool(connected_components(moves, connection="strong")[0] == len(values))


def _without(order: _Order, points: Points) -> Points:
    """Leave out the sort keys, and subtract from the other numbers their trend along the key."""
    width = points.numbers.shape[1]
    numbers = np.delete(points.numbers, [key for key in order.keys if key < width], axis=1)
    categories = np.delete(points.categories, [k - width for k in order.keys if k >= width], axis=1)
    if order.trend is not None:
        key, numbers = np.nan_to_num(order.trend.astype(float)), np.nan_to_num(numbers)
        ranks = np.searchsorted(np.sort(key), key) / len(key)
        basis = np.linalg.qr(np.column_stack([np.vander(ranks, 4), key]))[0].astype(np.float32)
        numbers -= basis @ (basis.T @ numbers)
    return Points(numbers, categories)


def _far_pairs(sections: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw random pairs of rows that are in one section, but far apart.

    The rows of a pair are more than a tenth of the file or a third of the section apart.
    """
    random, ends = np.random.default_rng(0), np.append(sections[1:], n)
    first = random.integers(n, size=2 * REFERENCE_PAIRS)
    section = np.searchsorted(sections, first, "right") - 1
    second = random.integers(sections[section], ends[section])
    far = np.abs(first - second) > np.minimum(n / 10, (ends - sections)[section] / 3)
    return first[far], second[far]
