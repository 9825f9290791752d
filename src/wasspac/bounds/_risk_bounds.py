"""Several bounds on one risk, side by side, and the second moment that unbounded losses need."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np
from scipy.special import rel_entr

from wasspac.model.certificate import Bound

ESTIMATED = "no second_moment was given, and no sample can vouch for an estimate of it"
CAP = 10
"""The test of a second moment caps each y² at this many times it."""


@dataclass(frozen=True)
class RiskBounds:
    """Each bound holds with probability at least 1 − δ, unless `reason` says why it may not."""

    bounds: dict[str, Bound]
    """By name. The last is the one that needs no data."""
    m: int
    delta: float
    reason: str = ""
    covers: str = ""
    """What the risk is about, where rows were joined into draws."""

    @property
    def valid(self) -> bool:
        return not self.reason

    @property
    def value(self) -> float:
        """The paper's Theorem 2 or 4 or, for a model that they do not cover, the first bound."""
        papers = (self.bounds[name] for name in ("Theorem 2", "Theorem 4") if name in self.bounds)
        return next(papers, next(iter(self.bounds.values()))).value

    def __str__(self) -> str:
        kind = f"A diagnostic, not a certificate: {self.reason}" if self.reason else "Certified"
        lines = [f"{name:>16}: risk ≤ {rounded_up(b.value)}" for name, b in self.bounds.items()]
        basis = f"{self.m:,} draws, for {self.covers}" if self.covers else f"{self.m:,} rows"
        return "\n".join([f"{kind}. From {basis}, each at δ = {self.delta:g}:", *lines])


def side_by_side(*bounds: Bound, trivial: float) -> dict[str, Bound]:
    return {b.source: b for b in (*bounds, Bound("trivial", {"confidence": trivial}))}


def rounded_up(bound: float, digits: int = 4) -> str:
    """
    >>> rounded_up(0.123401), rounded_up(123401)
    ('0.1235', '123500')
    """
    return f"{Context(digits, ROUND_CEILING).plus(Decimal(repr(float(bound)))):f}"


def capped_squares(y: np.ndarray, second_moment: float) -> float:
    """Their sum, each scaled into [0, 1]."""
    return float(np.minimum(np.square(y) / (CAP * second_moment), 1).sum())


def contradiction(capped: float, m: int, second_moment: float) -> str:
    """Empty, unless a true `second_moment` gives such labels less than once in 1,000 samples.

    Each capped square then has a mean of at most 1/CAP, and Chernoff's bound applies.
    """
    mean = capped / max(m, 1)
    divergence = rel_entr(mean, 1 / CAP) + rel_entr(1 - mean, 1 - 1 / CAP)
    if mean <= 1 / CAP or m * divergence <= np.log(1000):
        return ""
    return (
        f"the labels contradict second_moment={second_moment:g}, which must bound the mean of y², "
        f"not its variance: here that mean is at least {mean * CAP * second_moment:.3g}"
    )
