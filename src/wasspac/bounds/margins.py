"""Margins, and the two losses that are functions of them."""

from collections.abc import Sequence

import numpy as np

from wasspac.learn import models
from wasspac.model.encoding import UNSEEN
from wasspac.model.steps import linear


def margins(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return each row's score for its true class, minus its best score for another class."""
    return np.where(y == UNSEEN, -np.inf, models.margins(np.asarray(scores, dtype=float), y))


def linear_margins(model: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return margins(linear(model, x), y)


def ramp_loss(margin: np.ndarray, gamma: float | np.ndarray) -> np.ndarray:
    """Return clip(1 − margin/γ, 0, 1).

    This loss is at least the 0–1 error, lies in [0, 1], and is 1/γ-Lipschitz in the margin.
    """
    return np.clip(1 - margin / gamma, 0, 1)


def mean_ramp_losses(margin: np.ndarray, gammas: Sequence[float]) -> np.ndarray:
    """Return the mean of `ramp_loss` at each γ, from a single sort of the margins."""
    positive = np.sort(margin[margin > 0]).astype(float)
    on_ramp = np.searchsorted(positive, gammas)
    sums = np.append(0, positive.cumsum())[on_ramp]
    return (len(margin) - len(positive) + on_ramp - sums / gammas) / len(margin)
