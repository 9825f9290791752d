"""A plugin: name this file with `plugin=`, as docs/experiments.md shows."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.neighbors import KNeighborsClassifier

from wasspac import Method


def manhattan(w: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
    return (w - anchor).abs().sum()


def neighbours(x: np.ndarray, y: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    return KNeighborsClassifier().fit(x, y).predict


METHODS = [
    Method("batch_l1", base="batch", distance=manhattan),
    Method("ogd_logistic", base="ogd", loss=torch.nn.functional.cross_entropy),
    Method("knn", fit=neighbours),
]
