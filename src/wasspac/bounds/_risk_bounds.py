"""Several bounds on one risk, side by side, and the second moment that unbounded losses need."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal

import numpy as np
from scipy.special import rel_entr

from wasspac.model.certificate import Bound

ESTIMATED = "no second_moment was given, and an estimate of it from the sample gives no guarantee"
MODELS = {
    "Theorem 1": "this model",
    "Theorem 2": "this model",
    "cross-validated": "the mean of its priors",
    "Theorem 3": "the models that had just learned each row",
    "Theorem 4": "the models that had just learned each row",
    "prequential": "the models that predicted each row",
    "trivial": "a model that always predicts 0",
}
"""The model whose risk each bound is about."""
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
    stopped: str = ""
    """Why the bounds leave out the later rows of a stream, if they do."""
    is_error_rate: bool = False

    @property
    def valid(self) -> bool:
        return not self.reason

    @property
    def main(self) -> str:
        """The name of the bound that `value` gives. It is fixed beforehand, so it costs no δ."""
        return next((name for name in self.bounds if name in ("Theorem 2", "prequential")), "")

    @property
    def value(self) -> float:
        """Theorem 2's bound for a batch learner, and the prequential bound for an online one."""
        return self.bounds[self.main].value

    def __str__(self) -> str:
        kind = f"A diagnostic, not a certificate: {self.reason}" if self.reason else "Certified"
        basis = f"{self.m:,} draws, for {self.covers}" if self.covers else f"{self.m:,} rows"
        lines = [f"{kind}. From {basis}, each at δ = {self.delta:g}:"]
        models = MODELS | {"trivial": "any model"} if self.is_error_rate else MODELS
        for name, bound in self.bounds.items():
            lines.append(f"{name:>16}: risk ≤ {rounded_up(bound.value)} for {models[name]}")
        if self.main and "trivial" in self.bounds and self.value >= self.bounds["trivial"].value:
            lines.append(f"The main bound ({self.main}) is of no use: the trivial one is lower.")
        if self.stopped:
            lines.append(f"The certificate has stopped: {self.stopped}.")
        return "\n".join(lines)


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
