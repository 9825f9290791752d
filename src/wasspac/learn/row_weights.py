"""Rows' weights as factors on the loss. Their mean is near 1, so their scale does not matter."""

from typing import NamedTuple

import numpy as np


class WeightsSoFar(NamedTuple):
    """The number and the sum of the weights that a stream has had."""

    rows: int = 0
    total: float = 0.0

    def relative(self, weights: np.ndarray) -> tuple[np.ndarray, "WeightsSoFar"]:
        """Divide each weight by the mean weight up to its row. Also return the new totals.

        >>> WeightsSoFar().relative(np.array([0.0, 0.5, 1.0]))[0].tolist()
        [0.0, 2.0, 2.0]
        """
        if len(weights) == 1:  # the same sums, without numpy's cost for each call
            rows, total = self.rows + 1, self.total + weights.item()
            return weights / (total / rows or 1), WeightsSoFar(rows, total)
        totals = np.concatenate([[self.total], weights]).cumsum()[1:]
        means = totals / np.arange(self.rows + 1, self.rows + 1 + len(weights))
        factors = weights / np.where(means > 0, means, 1)
        return factors, WeightsSoFar(self.rows + len(weights), float(totals[-1]))


def balanced(y: np.ndarray) -> np.ndarray:
    """Return weights with a mean of 1, that give each class the same total.

    >>> balanced(np.array([0, 0, 2])).tolist()
    [0.75, 0.75, 1.5]
    """
    counts = np.bincount(y)
    return len(y) / np.count_nonzero(counts) / counts[y]


def balanced_so_far(y: np.ndarray) -> np.ndarray:
    """Return the weight that `balanced` would give each row if the stream ended with that row.

    >>> balanced_so_far(np.array([0, 0, 2, 0])).round(2).tolist()
    [1.0, 1.0, 1.5, 0.67]
    """
    counts = np.empty(len(y))
    for label, total in enumerate(np.bincount(y)):
        counts[y == label] = np.arange(1, total + 1)
    return np.arange(1, len(y) + 1) / np.cumsum(counts == 1) / counts
