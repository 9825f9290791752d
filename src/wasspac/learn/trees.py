"""Gradient-boosted trees as plain arrays, so that they can be stored without pickle."""

from typing import Any, NamedTuple, Self

import numpy as np

from wasspac.learn.models import answers

NEVER = -1e4
"""The score of a class that no training row has."""
ROWS_AT_ONCE = 256


class Trees(NamedTuple):
    """The nodes of all the trees, end to end.

    Attributes:
        feature, threshold: A node sends a row left if the feature is at most the threshold.
        children: Each node's left and right child. A leaf has −1.
        value: What a leaf adds to its tree's output.
        roots: The first node of each tree, by boosting round and by output.
        outputs_of: The output that each column of `roots` adds to.
        baseline: Where each output starts. A classifier has one for each class.
    """

    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    roots: np.ndarray
    outputs_of: np.ndarray
    baseline: np.ndarray

    @classmethod
    def of(cls, fitted: Any) -> Self:
        """Copy the trees of a `HistGradientBoostingClassifier` or of the regressor."""
        trees = [tree.nodes for round_ in fitted._predictors for tree in round_]
        sizes, nodes = [len(tree) for tree in trees], np.concatenate(trees)
        roots = np.cumsum(sizes) - sizes
        children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
        children[nodes["is_leaf"] == 1] = -1
        seen, starts = getattr(fitted, "classes_", np.array([0])), fitted._baseline_prediction[0]
        outputs_of, baseline = seen[-len(starts) :], np.full(seen.max() + 1, NEVER)
        baseline[seen] = 0  # with two classes, scikit-learn scores only the second
        baseline[outputs_of] = starts
        return cls(
            nodes["feature_idx"].astype(np.int32),
            nodes["num_threshold"],
            children.astype(np.int32),
            nodes["value"],
            roots.reshape(-1, len(starts)),
            outputs_of,
            baseline,
        )

    def with_outputs(self, count: int) -> Self:
        """Return the trees with a score for each class, even the last ones that training lacked."""
        missing = count - len(self.baseline)
        return self._replace(baseline=np.pad(self.baseline, (0, missing), constant_values=NEVER))

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """Return the logits of each row, or a regression's prediction in one column."""
        outputs = np.tile(self.baseline, (len(x), 1))
        for first in range(0, len(x), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            values = self.value[self._leaves(x[rows])].reshape(-1, *self.roots.shape)
            outputs[rows, self.outputs_of] += values.sum(axis=1)
        return outputs

    def _leaves(self, x: np.ndarray) -> np.ndarray:
        """Take every row down every tree at once, one level at a time."""
        nodes = np.tile(self.roots.ravel(), len(x))
        cells, children = x.ravel(), self.children.ravel()
        walking, at = np.arange(len(nodes)), nodes
        starts = np.arange(0, x.size, x.shape[1]).repeat(self.roots.size)
        while len(walking):
            is_right = cells.take(starts + self.feature.take(at)) > self.threshold.take(at)
            below = children.take(2 * at + is_right)
            going = np.flatnonzero(below >= 0)
            walking, starts, at = walking.take(going), starts.take(going), below.take(going)
            nodes[walking] = at
        return nodes

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return answers(self.outputs(x))
