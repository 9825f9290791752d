"""The second moment that bounds on unbounded losses need, and a test of the user's value."""

import numpy as np
from scipy.special import rel_entr

ESTIMATED = "no second_moment was given, and an estimate of it from the sample gives no guarantee"
CAP = 10
"""The test of a second moment caps each y² at this multiple of that moment."""


def capped_squares(y: np.ndarray, second_moment: float) -> float:
    """Return the sum of the y², each divided by CAP · `second_moment` and capped at 1."""
    return float(np.minimum(np.square(y) / (CAP * second_moment), 1).sum())


def contradiction(capped: float, m: int, second_moment: float) -> str:
    """Return a message if the labels contradict `second_moment`, and otherwise an empty string.

    They contradict it if a true `second_moment` would give such labels less than once in 1,000
    samples. If it is true, each capped square has a mean of at most 1/CAP, and Chernoff's bound
    applies.
    """
    mean = capped / max(m, 1)
    divergence = rel_entr(mean, 1 / CAP) + rel_entr(1 - mean, 1 - 1 / CAP)
    if mean <= 1 / CAP or m * divergence <= np.log(1000):
        return ""
    return (
        f"the labels contradict second_moment={second_moment:g}, which must bound the mean of y², "
        f"not its variance: here that mean is at least {mean * CAP * second_moment:.3g}"
    )
