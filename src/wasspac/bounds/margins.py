"""Margins, and the two losses that are functions of them."""

import numpy as np

from wasspac.learn import models

UNSEEN = -1
"""The code of a label that the model has no score for. Such a row always counts as an error."""


def margins(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's score for its true class, less its best other score."""
    return np.where(y == UNSEEN, -np.inf, models.margins(np.asarray(scores, dtype=float), y))


def linear_scores(model: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Wx + b in double precision. A linear model is the matrix [W b], with a row for each class."""
    model = np.asarray(model, dtype=float)
    parts = [x[start : start + 1024] @ model[:, :-1].T for start in range(0, len(x) or 1, 1024)]
    return np.concatenate(parts) + model[:, -1]


def linear_margins(model: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return margins(linear_scores(model, x), y)


def ramp_loss(margin: np.ndarray, gamma: float | np.ndarray) -> np.ndarray:
    """clip(1 − margin/γ, 0, 1): above the error, within [0, 1], and 1/γ-Lipschitz in the margin."""
    return np.clip(1 - margin / gamma, 0, 1)


def error_rate(margin: np.ndarray) -> float:
    """The share of rows that are not strictly right: a tie is an error, however it is broken."""
    return float(np.mean(~(margin > 0)))
