"""Probabilities are a softmax of a model's scores. This chooses the factor on those scores."""

import numpy as np
from scipy.special import log_softmax

SHARPNESS = np.geomspace(1e-3, 1e7, 81)
"""The factors to choose among."""
CALIBRATION_ROWS = 5000


def log_losses(scores: np.ndarray, y: np.ndarray, seen: int = 0) -> np.ndarray:
    """The summed log loss at each `SHARPNESS`, of rows that follow `seen` others.

    As in Platt's scaling, the labels are softened by one row's worth, lest it end in certainty.
    """
    softness, rows, found = 1 / (seen + len(y) + 2), np.arange(len(y)), []
    for factor in SHARPNESS:
        logs = log_softmax(factor * scores, axis=1)
        found.append(-((1 - softness) * logs[rows, y] + softness * logs.mean(axis=1)).sum())
    return np.array(found)


def best_sharpness(scores: np.ndarray, y: np.ndarray) -> float:
    """The factor with the least log loss. The model should not have been trained on these rows."""
    return float(SHARPNESS[np.nan_to_num(log_losses(scores.astype(float), y)).argmin()])
