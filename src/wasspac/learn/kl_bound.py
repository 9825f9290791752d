"""The arithmetic of the PAC-Bayes-kl bound, for the method `kl` and for `bounds.theorems`."""

import math


def kl_inverse(empirical: float, budget: float) -> float:
    """Return the largest p with kl(empirical ‖ p) ≤ budget, rounded up.

    >>> round(kl_inverse(0, math.log(2)), 6), kl_inverse(1, 0.1)
    (0.5, 1.0)
    """
    low, high, q = empirical, 1.0, empirical
    while low < (p := (low + high) / 2) < high:
        kl = (1 - q) * math.log((1 - q) / (1 - p)) + (q and q * math.log(q / p))
        low, high = (p, high) if kl <= budget else (low, p)
    return high


def pac_bayes_budget(divergence: float, m: int, delta: float) -> float:
    """Return (KL + ln(2√m/δ)) / m, as in Maurer (2004)."""
    return (divergence + math.log(2 * math.sqrt(m) / delta)) / m
