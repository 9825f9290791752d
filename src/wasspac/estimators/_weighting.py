"""Apply sample weights by repeating rows, which works on any backend and under any loss."""

from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight

from wasspac.data.scaling import Matrix, row_digests
from wasspac.errors import UserError

COPIES = 4
"""Weights that are not small whole numbers are scaled to this mean, and then rounded."""


def weights_of(y: np.ndarray, sample_weight: Any, class_weight: Any) -> np.ndarray:
    weights = np.ones(len(y))
    if sample_weight is not None:
        weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="weights")
    if weights.shape != y.shape or (weights < 0).any():
        raise UserError(f"sample_weight must be {len(y)} numbers, one per row, and none negative")
    if class_weight is not None:
        classes, codes = np.unique(y, return_inverse=True)
        if isinstance(class_weight, dict):  # a batch may lack some of its classes
            class_weight = {name: class_weight.get(name, 1) for name in classes}
        factors = compute_class_weight(class_weight, classes=classes, y=y, sample_weight=weights)
        weights = weights * np.nan_to_num(factors, posinf=0)[codes]
    return weights


def repeats(weights: np.ndarray, carried: float = 0.5) -> np.ndarray:
    """Return the row numbers in order, each repeated by its weight.

    The rounding error of one row's count is carried to the next row.
    """
    counts = np.diff(np.floor(np.cumsum([carried, *weights]))).astype(int)
    return np.repeat(np.arange(len(weights)), counts)


def weighted(X: Matrix, y: np.ndarray, weights: np.ndarray) -> tuple[Matrix, np.ndarray]:
    if not weights.any():
        raise UserError("every sample weight is zero: give some rows a weight")
    if not np.ptp(weights):
        return X, y
    if (weights % 1).any() or weights.mean() > 2 * COPIES:
        weights = weights * COPIES / weights.mean()
    rows = repeats(weights)
    return X[rows], y[rows]


def shuffled(X: Matrix, y: np.ndarray, random: np.random.RandomState) -> tuple[Matrix, np.ndarray]:
    """Shuffle the rows.

    If many rows are copies, they are sorted first, so that the result does not depend on the order
    given. A weight of 2 then gives the same model as two copies of the row.
    """
    digests, order = row_digests(X, np.unique(y, return_inverse=True)[1]), np.arange(len(y))
    if 3 * len(np.unique(digests)) < 2 * len(y):
        order = np.argsort(digests)
    order = order[random.permutation(len(y))]
    return X[order], y[order]
