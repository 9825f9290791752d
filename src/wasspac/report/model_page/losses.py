"""Each test row's loss, and whether two models differ by more than sampling error."""

import numpy as np

from wasspac.learn.row_weights import balanced
from wasspac.runs.final_model import Tested

CLEARLY = 2.24
"""This many standard errors are a two-sided test at 5%, for two baselines at once."""
TRIFLE = 0.01
"""A difference of less than this share of the error is none, however sure it is."""


def losses(predicted: np.ndarray, y: np.ndarray, is_regression: bool, by_class: bool) -> np.ndarray:
    """Return losses whose mean is the error or, `by_class`, one minus the mean recall."""
    if is_regression:
        return np.asarray(np.abs(predicted - y))
    return np.asarray((predicted != y) * (balanced(y) if by_class else 1.0))


def compared(theirs: np.ndarray, ours: np.ndarray, tested: Tested) -> str:
    """Say how a rival compares. Under chance, each draw's difference could have either sign."""
    differences = np.bincount(tested.draws.codes, theirs - ours)
    if abs(differences.sum()) <= max(CLEARLY * np.linalg.norm(differences), TRIFLE * ours.sum()):
        return "no clear difference"
    return "worse" if differences.sum() > 0 else "better"


def sampling_interval(ours: np.ndarray, tested: Tested) -> tuple[float, float]:
    """Return a 95% interval for the mean loss. It is widened where a draw's rows are alike."""
    mean, n = float(ours.mean()), len(ours)
    spread = max(
        np.linalg.norm(np.bincount(tested.draws.codes, ours - mean)) / n, ours.std() / n**0.5
    )
    half = 1.96 * float(spread) + (0 if tested.model.is_regression else 1 / n)
    high = mean + half if tested.model.is_regression else min(1.0, mean + half)
    return max(0.0, mean - half), high
