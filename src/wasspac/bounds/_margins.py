"""Margins, and the two losses that are functions of them."""

import numpy as np

from wasspac.learn import models
from wasspac.model.encoding import UNSEEN
from wasspac.model.steps import linear


def margins(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's score for its true class, less its best other score."""
    return np.where(y == UNSEEN, -np.inf, models.margins(np.asarray(scores, dtype=float), y))


def linear_margins(model: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return margins(linear(model, x), y)


def ramp_loss(margin: np.ndarray, gamma: float | np.ndarray) -> np.ndarray:
    """clip(1 − margin/γ, 0, 1): above the error, within [0, 1], and 1/γ-Lipschitz in the margin."""
    return np.clip(1 - margin / gamma, 0, 1)


def error_rate(margin: np.ndarray) -> float:
    """The share of rows that are not strictly right: a tie is an error, however it is broken."""
    return float(np.mean(~(margin > 0)))
