"""Theorems 3 and 4, and the prequential bound, from sums that grow along a stream.

The rows need not be independent. Each bound is on a mean over the rows of a risk given the past.
The theorems bound the risk of the model that has just learned the row, on a fresh draw of that row.
The prequential bound is on the risk of the model that predicted the row. The number of rows must
not be chosen by looking at the bounds.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from wasspac.bounds import _risk_bounds
from wasspac.bounds._margins import ramp_loss
from wasspac.bounds._risk_bounds import RiskBounds
from wasspac.bounds.certificates import GRID
from wasspac.bounds.lipschitz import lemma_8
from wasspac.bounds.theorems import Bound, check_delta, theorem_3, theorem_4
from wasspac.data.scaling import Units
from wasspac.files import Arrays

WIDTHS = np.array([*(GRID[0] / 4 ** np.arange(4, 0, -1)), *GRID[::3]])
"""The ramp's widths γ, among which δ is divided."""
ROOTS = 1.5 ** np.arange(1, 13)
"""Bounds on the root of the loss's second moment, as multiples of σ, among which δ is divided."""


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
    check_delta(delta)
    summed = theorem_3(
        lipschitz=1,
        distances=[path],
        lambda_=math.sqrt(2 * math.log(1 / delta) / (m * (second_moment + variance))),
        empirical_variances=[deviations],
        variances=[m * variance],
        delta=delta,
    )
    third = Bound(summed.source, {name: term / m for name, term in summed.terms.items()})
    fourth = theorem_4(lipschitz=1, path_length=path, m=m, delta=delta, second_moment=second_moment)
    return third.added_to(after / m), fourth.added_to(after / m)


def deviations(before: np.ndarray, most: np.ndarray | float) -> np.ndarray:
    """Return the largest possible V̂, summed over rows, for a conditional mean in [0, `most`]."""
    return np.maximum(before**2, (before - most) ** 2).sum(axis=0)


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

    def add(self, curves: Arrays, y: np.ndarray) -> None:
        """Add the rows whose curves a `Stream` has recorded."""
        self.m += len(y)
        self.errors += curves["before"].sum()
        self.path += curves["step"].sum(dtype=float)
        self.after += ramp_loss(curves["margin"][:, None], WIDTHS).sum(axis=0)
        self.deviations += deviations(ramp_loss(curves["margin_before"][:, None], WIDTHS), 1)

    def certificate(self, delta: float, reason: str = "") -> RiskBounds:
        check_delta(delta)
        found = [
            theorems(self.m, after, lemma_8() * self.path / g, V, 1 / 4, 1, delta / len(WIDTHS))
            for g, after, V in zip(WIDTHS, self.after, self.deviations, strict=True)
        ]
        least = [min(kind, key=lambda bound: bound.value) for kind in zip(*found, strict=True)]
        hoeffding = Bound("prequential", {"confidence": math.sqrt(-math.log(delta) / 2 / self.m)})
        bounds = least if self.with_theorems else []
        bounds.append(hoeffding.added_to(self.errors / self.m))
        return RiskBounds(_risk_bounds.side_by_side(*bounds, trivial=1), self.m, delta, reason)


@dataclass
class LossSums:
    """The running sums that bound a linear regression's mean absolute error.

    A row, with its constant 1, has a norm of at most √2.

    The loss's second moment depends on how large the weights become. The certificate takes the
    least bound in `ROOTS` that held throughout, so that the learner needs no projection.
    """

    with_theorems: bool
    units: Units
    second_moment: float
    is_estimate: bool
    norm: float
    """The largest ‖(w, b)‖₂ so far, in the learner's units."""
    m: int = 0
    before: float = 0.0
    after: float = 0.0
    path: float = 0.0
    capped: float = 0.0
    deviations: np.ndarray = field(default_factory=lambda: np.zeros(len(ROOTS)))

    def add(self, curves: Arrays, y: np.ndarray) -> None:
        """Add the rows whose curves a `Stream` has recorded. `y` is in the label's own units."""
        before = self.units.scale * curves["before"].astype(float)
        self.m += len(y)
        self.before += before.sum()
        self.after += self.units.scale * curves["after"].sum(dtype=float)
        self.path += self.units.scale * math.sqrt(2) * curves["step"].sum(dtype=float)
        self.norm = max(self.norm, float(curves["norm"].max()))
        self.capped += _risk_bounds.capped_squares(y, self.second_moment)
        self.deviations += deviations(before[:, None], math.sqrt(self.second_moment) * ROOTS)

    def certificate(self, delta: float, reason: str = "") -> RiskBounds:
        check_delta(delta)
        sigma, m = math.sqrt(self.second_moment), self.m
        reach = abs(self.units.centre) + self.units.scale * math.sqrt(2) * self.norm
        place = int(np.searchsorted(sigma * ROOTS, sigma + reach))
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
            doubt, contradicted = _risk_bounds.ESTIMATED, False
        else:
            doubt = _risk_bounds.contradiction(self.capped, m, self.second_moment)
            contradicted = bool(doubt)
        reason = "; ".join(filter(None, [reason, doubt]))
        by_name = _risk_bounds.side_by_side(*bounds, trivial=sigma)
        return RiskBounds(by_name, m, delta, reason, contradicted=contradicted)

    @classmethod
    def after_first(
        cls, y: np.ndarray, second_moment: float | None, norm: float, with_theorems: bool = True
    ) -> "LossSums":
        """Return empty sums for the rest of a stream, given the labels `y` of its first rows.

        The first rows are the rows that fitted the preprocessing.
        """
        estimate = float(np.square(y).mean()) or 1.0
        return cls(with_theorems, Units.of(y), second_moment or estimate, not second_moment, norm)
