"""Theorems 3 and 4, and the prequential bound, from sums that grow along a stream.

The rows need not be independent. Each bound is on a mean over the rows of a risk given the past.
The theorems bound the risk of the model that has just learned the row, on a fresh draw of that row.
The prequential bound is on the risk of the model that predicted the row.

Each bound holds at all times at once, so it may be read as often as one likes. The paper proves its
theorems with a supermartingale for one λ, which suits one length of the stream. Here that
supermartingale is averaged over a normal distribution of λ, as in Robbins (1970).
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wasspac.bounds import _second_moment
from wasspac.bounds.certificates import GRID
from wasspac.bounds.lipschitz import lemma_8
from wasspac.bounds.margins import ramp_loss
from wasspac.files import Arrays
from wasspac.migrations import with_reach
from wasspac.model.certificate import STREAM, Bound, Certificate, check_delta

WIDTHS = np.array([*(GRID[0] / 4 ** np.arange(4, 0, -1)), *GRID[::3]])
"""The ramp's widths γ, among which δ is divided."""
ROOTS = 1.5 ** np.arange(1, 13)
"""Bounds on the root of the loss's second moment, as multiples of σ, among which δ is divided."""
MIXTURE_ROWS = 200
"""Sets the spread of λ. The bounds are then tightest, for their length, near 2,000 rows."""


def at_all_times(variance: float, per_row: float, delta: float) -> float:
    """Return a level that a martingale ever exceeds with a probability of at most δ.

    `variance` is the martingale's variance term so far, and `per_row` is a value, fixed beforehand,
    for one row's share of that term.
    """
    prior = MIXTURE_ROWS * per_row
    return math.sqrt((variance + prior) * (math.log1p(variance / prior) - 2 * math.log(delta)))


def theorems(
    m: int,
    after: float,
    path: float,
    deviations: float,
    variance: float,
    second_moment: float,
    delta: float,
) -> tuple[Bound, Bound]:
    """Return Theorems 3 and 4 as bounds on the mean risk, for a 1-Lipschitz loss.

    `after`, `path` and `deviations` are sums over the rows: of the loss after the update, of the
    step's length, and of V̂. `variance` and `second_moment` bound the variance and the second
    moment of each row's loss before the update.
    """
    third = at_all_times(deviations + m * variance, second_moment + variance, delta)
    fourth = at_all_times(m * second_moment, second_moment, delta)
    terms = {"empirical": float(after / m), "transport": float(2 * path / m)}
    return (
        Bound("Theorem 3", terms | {"confidence": third / m}),
        Bound("Theorem 4", terms | {"confidence": fourth / m}),
    )


def deviations(before: np.ndarray, most: np.ndarray | float) -> np.ndarray:
    """Return the largest possible V̂, summed over rows, for a conditional mean in [0, `most`]."""
    return np.maximum(before**2, (before - most) ** 2).sum(axis=0)


def _certificate(bounds: list[Bound], trivial: float, delta: float, **fields: Any) -> Certificate:
    bounds = [*bounds, Bound("trivial", {"confidence": trivial})]
    return Certificate.among(bounds, "prequential", delta, covers=STREAM, **fields)


@dataclass
class ErrorSums:
    """The running sums that bound a classifier's error rate.

    The theorems use the ramp loss, and need a linear model whose step lengths are known.
    """

    with_theorems: bool
    m: int = 0
    errors: float = 0.0
    path: float = 0.0
    after: np.ndarray = field(default_factory=lambda: np.zeros(len(WIDTHS)))
    deviations: np.ndarray = field(default_factory=lambda: np.zeros(len(WIDTHS)))

    def add(self, curves: Arrays) -> None:
        """Add the rows that have these curves, as `wasspac.learn.driver.curves_of` gives them."""
        self.m += len(curves["before"])
        self.errors += curves["before"].sum()
        self.path += curves["step"].sum(dtype=float)
        self.after += ramp_loss(curves["margin"][:, None], WIDTHS).sum(axis=0)
        self.deviations += deviations(ramp_loss(curves["margin_before"][:, None], WIDTHS), 1)

    def certificate(self, delta: float, reason: str = "") -> Certificate:
        check_delta(delta)
        found = [
            theorems(self.m, after, lemma_8() * self.path / g, V, 1 / 4, 1, delta / len(WIDTHS))
            for g, after, V in zip(WIDTHS, self.after, self.deviations, strict=True)
        ]
        least = [min(kind, key=lambda bound: bound.value) for kind in zip(*found, strict=True)]
        width = at_all_times(self.m / 4, 1 / 4, delta) / self.m
        bounds = least if self.with_theorems else []
        bounds.append(Bound("prequential", {"confidence": width}).added_to(self.errors / self.m))
        return _certificate(bounds, 1, delta, rows=self.m, reason=reason)


@dataclass
class LossSums:
    """The running sums that bound a linear regression's mean absolute error.

    A row, with its constant 1, has a norm of at most √2.

    The loss's second moment depends on how large the weights become. The certificate takes the
    least bound in `ROOTS` that held throughout, so that the learner needs no projection.
    """

    with_theorems: bool
    second_moment: float
    is_estimate: bool
    norm: float
    """The latest ‖(w, b)‖₂, in the learner's units."""
    reach: float = 0.0
    """The largest absolute value that any model so far could have predicted."""
    m: int = 0
    before: float = 0.0
    after: float = 0.0
    path: float = 0.0
    capped: float = 0.0
    deviations: np.ndarray = field(default_factory=lambda: np.zeros(len(ROOTS)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(with_reach(state))

    def add(self, curves: Arrays) -> None:
        """Add the rows that have these curves, as `wasspac.learn.driver.curves_of` gives them.

        The curves also hold each row's `label`, and the `centre` and `scale` of its units.
        """
        y, scale, norms = curves["label"], curves["scale"], np.append(self.norm, curves["norm"])
        before = scale * curves["before"]
        self.m += len(y)
        self.before += before.sum()
        self.after += scale @ curves["after"]
        self.path += math.sqrt(2) * float(scale @ curves["step"])
        outputs = math.sqrt(2) * np.maximum(norms[:-1], norms[1:])
        self.reach = max(self.reach, float((np.abs(curves["centre"]) + scale * outputs).max()))
        self.norm = float(norms[-1])
        self.capped += _second_moment.capped_squares(y, self.second_moment)
        self.deviations += deviations(before[:, None], math.sqrt(self.second_moment) * ROOTS)

    def certificate(self, delta: float, reason: str = "") -> Certificate:
        check_delta(delta)
        sigma, m = math.sqrt(self.second_moment), self.m
        place = int(np.searchsorted(sigma * ROOTS, sigma + self.reach))
        if place == len(ROOTS):
            names = ["Theorem 3", "Theorem 4"] if self.with_theorems else []
            names.append("prequential")
            bounds = [Bound(name, {"confidence": math.inf}) for name in names]
        else:
            v, level = (sigma * ROOTS[place]) ** 2, delta / len(ROOTS)
            both = theorems(m, self.after, self.path, self.deviations[place], v, v, level)
            prequential = Bound("prequential", {"confidence": both[1].terms["confidence"]})
            bounds = list(both) if self.with_theorems else []
            bounds.append(prequential.added_to(self.before / m))
        if self.is_estimate:
            doubt, contradicted = _second_moment.ESTIMATED, False
        else:
            doubt = _second_moment.contradiction(self.capped, m, self.second_moment)
            contradicted = bool(doubt)
        reason = "; ".join(filter(None, [reason, doubt]))
        doubts = {"reason": reason, "contradicted": contradicted}
        return _certificate(bounds, sigma, delta, rows=m, measure="mean absolute error", **doubts)

    @classmethod
    def after_first(
        cls, y: np.ndarray, second_moment: float | None, norm: float, with_theorems: bool = True
    ) -> "LossSums":
        """Return empty sums for the rest of a stream, given the labels `y` of its first rows.

        The first rows are the rows that fitted the preprocessing.
        """
        estimate = float(np.square(y).mean()) or 1.0
        return cls(with_theorems, second_moment or estimate, not second_moment, norm)
