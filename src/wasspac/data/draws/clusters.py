"""Find a column such as `school` or `firm`, by measuring it.

A column marks clusters if a quick forest does much worse on its new values than on its known ones.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wasspac.data.draws.geometry import codes_of, could_name_rows

ENOUGH_TO_CERTIFY = 100
"""With this many clusters, whole clusters are held out."""
FEWEST_VALUES = 10
GAP = 0.1
"""The forest's extra squared error on new values must pass this share of the label's variance."""
ROWS = 3000
MOST_CANDIDATES, MOST_COLUMNS, MOST_CLASSES = 6, 100, 20
"""These limit the time that the forests take."""


class Clusters(NamedTuple):
    column: str
    codes: np.ndarray
    gap: float
    known: float
    new: float
    """The forest's error on known and on new values: its error rate or, in a regression, the share
    of the variance of the label's ranks that it leaves."""

    @property
    def values(self) -> int:
        return int(self.codes.max()) + 1


def find_clusters(
    columns: pd.DataFrame, features: pd.DataFrame, y: np.ndarray, is_regression: bool
) -> Clusters | None:
    """Return the column whose new values are hardest to predict, or None if none is much harder."""
    targets, candidates = _targets(y, is_regression), {}
    for name, values in columns.items():
        if could_name_rows(values):
            codes = _ordered_codes(values)
            if (promise := _promise(codes, targets)) > GAP:
                candidates[str(name)] = promise, codes
    tried = sorted(candidates, key=lambda name: -candidates[name][0])[:MOST_CANDIDATES]
    found = (_measured(name, candidates[name][1], features, targets) for name in tried)
    return max(filter(None, found), key=lambda clusters: clusters.gap, default=None)


def _targets(y: np.ndarray, is_regression: bool) -> np.ndarray:
    """Return ranks, or a column for each common class, centred and with a total variance of 1."""
    if is_regression:
        targets = pd.Series(y).rank().to_numpy()[:, None]
    else:
        codes = pd.factorize(y)[0]
        targets = (codes[:, None] == np.argsort(-np.bincount(codes))[:MOST_CLASSES]).astype(float)
    return (targets - targets.mean(axis=0)) / (np.sqrt(targets.var(axis=0).sum()) or 1)


def _ordered_codes(values: pd.Series) -> np.ndarray:
    """Number the values from 0: numbers by size, and text at random. Gaps are one more value."""
    if pd.api.types.is_numeric_dtype(values):
        return pd.factorize(values, sort=True, use_na_sentinel=False)[0]
    codes = pd.factorize(codes_of(values))[0]
    return np.random.default_rng(0).permutation(codes.max() + 1)[codes]


def _promise(codes: np.ndarray, targets: np.ndarray) -> float:
    """Return a quick guess at a column's gap, which says whether a forest is worth its time.

    It is how much more alike the labels are within a value than between neighbouring values. A
    column that comes in blocks, or whose values are equally common as in a panel, is always tried.
    """
    sizes = np.bincount(codes)
    if not FEWEST_VALUES <= len(sizes) <= len(codes) / 1.5 or sizes.max() > len(codes) / 4:
        return 0.0
    sums = np.column_stack([np.bincount(codes, target) for target in targets.T])
    within = (np.square(sums).sum() - np.square(targets).sum()) / (sizes @ (sizes - 1))
    between = (sums[:-1] * sums[1:]).sum() / (sizes[:-1] @ sizes[1:])
    is_panel = np.median(sizes) > 1 and np.mean(sizes == np.median(sizes)) > 0.8
    is_in_blocks = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
    return float(within - max(between, 0) + 2 * (is_panel or is_in_blocks))


def _measured(
    name: str, codes: np.ndarray, features: pd.DataFrame, targets: np.ndarray
) -> Clusters | None:
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

    rows = _whole_clusters(codes)
    kept = features.iloc[rows, :: -(-features.shape[1] // MOST_COLUMNS)]
    x, t = np.column_stack([_numbers(values) for _, values in kept.items()]), targets[rows]
    forest = ExtraTreesRegressor(20, max_features=0.5, random_state=0)
    known, new = (
        cross_val_predict(forest, x, t.squeeze(), cv=folds.split(x, groups=groups)).reshape(t.shape)
        for folds, groups in (
            (KFold(4, shuffle=True, random_state=0), None),
            (GroupKFold(4, shuffle=True, random_state=0), codes[rows]),
        )
    )
    extra = (np.square(new - t) - np.square(known - t)).sum(axis=1)
    error = np.linalg.norm(np.bincount(codes[rows], extra - extra.mean())) / len(extra)
    if extra.mean() <= max(GAP, 2 * error):
        return None
    means = targets.min(axis=0)  # a class's column is least where the row has another class
    errors = (
        np.mean((guess - means).argmax(axis=1) != (t - means).argmax(axis=1))
        if t.shape[1] > 1
        else np.square(guess - t).mean()
        for guess in (known, new)
    )
    return Clusters(name, codes, float(extra.mean()), *map(float, errors))


def _whole_clusters(codes: np.ndarray) -> np.ndarray:
    """Return about `ROWS` rows, from at least eight random clusters."""
    random = np.random.default_rng(0)
    order = random.permutation(codes.max() + 1)
    enough = max(8, int(np.searchsorted(np.cumsum(np.bincount(codes)[order]), ROWS)) + 1)
    rows = np.flatnonzero(np.isin(codes, order[:enough]))
    return random.choice(rows, 2 * ROWS, replace=False) if len(rows) > 2 * ROWS else rows


def _numbers(values: pd.Series) -> np.ndarray:
    if not pd.api.types.is_numeric_dtype(values):
        return codes_of(values)
    numbers = values.astype(float).clip(-1e30, 1e30)
    return np.asarray(numbers.fillna(numbers.median()).fillna(0))
