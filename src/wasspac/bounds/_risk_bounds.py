"""Several bounds on one risk, side by side, and the second moment that unbounded losses need."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np
from scipy.special import rel_entr

from wasspac.model.certificate import Bound

ESTIMATED = "no second_moment was given, and an estimate of it from the sample gives no guarantee"
CAP = 10
"""The test of a second moment caps each y² at this multiple of that moment."""


@dataclass(frozen=True)
class RiskBounds:
    """Each bound holds with probability at least 1 − δ, unless `reason` says why it may not."""

    bounds: dict[str, Bound]
    """The bounds by name. The last is the trivial bound, which needs no data."""
    m: int
    delta: float
    reason: str = ""
    covers: str = ""
    """What the risk is about, where rows were joined into draws."""
    contradicted: bool = False
    """Whether `reason` reports that the labels contradict the second moment that was given."""

    @property
    def valid(self) -> bool:
        return not self.reason

    @property
    def value(self) -> float:
        """The value of Theorem 2 or 4 or, if neither covers the model, of the first bound."""
        for name in ("Theorem 2", "Theorem 4"):
            if name in self.bounds:
                return self.bounds[name].value
        return next(iter(self.bounds.values())).value

    def __str__(self) -> str:
        kind = f"A diagnostic, not a certificate: {self.reason}" if self.reason else "Certified"
        lines = [f"{name:>16}: risk ≤ {rounded_up(b.value)}" for name, b in self.bounds.items()]
        basis = f"{self.m:,} draws, for {self.covers}" if self.covers else f"{self.m:,} rows"
        return "\n".join([f"{kind}. From {basis}, each at δ = {self.delta:g}:", *lines])


def side_by_side(*bounds: Bound, trivial: float) -> dict[str, Bound]:
    return {b.source: b for b in (*bounds, Bound("trivial", {"confidence": trivial}))}


def rounded_up(bound: float, digits: int = 4) -> str:
    """Format an upper bound, rounded up to this many significant digits.

    >>> rounded_up(0.123401), rounded_up(123401)
    ('0.1235', '123500')
    """
    return f"{Context(digits, ROUND_CEILING).plus(Decimal(repr(float(bound)))):f}"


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
