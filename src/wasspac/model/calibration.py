"""Calibrate probabilities, by choosing the factor on a model's scores before the softmax."""

import numpy as np
from scipy.special import log_softmax

SHARPNESS = np.geomspace(1e-3, 1e7, 81)
"""The factors to choose among."""
CALIBRATION_ROWS = 5000


def log_losses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the summed log loss at each `SHARPNESS`.

    As in Platt's scaling, the labels are softened by one row's worth, so that the best factor does
    not give probabilities of exactly 0 or 1.
    """
    softness, rows, found = 1 / (len(y) + 2), np.arange(len(y)), []
    for factor in SHARPNESS:
        logs = log_softmax(factor * scores, axis=1)
        found.append(-((1 - softness) * logs[rows, y] + softness * logs.mean(axis=1)).sum())
    return np.array(found)


def margin_log_losses(margins: np.ndarray, seen: int) -> np.ndarray:
    """Return `log_losses` for rows whose class leads one rival by these margins.

    The rows follow `seen` earlier rows.
    """
    leads = SHARPNESS[:, None] * margins
    softness = 1 / (seen + len(margins) + 2)
    return (np.logaddexp(0, -leads) + softness / 2 * leads).sum(axis=1)


def best_sharpness(scores: np.ndarray, y: np.ndarray) -> float:
    """Return the factor with the least log loss. The rows should be held out from training."""
    return float(SHARPNESS[np.nan_to_num(log_losses(scores.astype(float), y)).argmin()])
