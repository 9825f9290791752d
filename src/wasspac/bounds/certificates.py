"""Certificates on the error rate, from margins and distances alone.

What the caller must guarantee: the rows are i.i.d., every row is in one block, nothing fitted on
block i has reached prior i, and the grid was fixed beforehand. Each function takes the `Budget`
left by the caller's own choices, and divides it further among those that it makes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Decimal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv

from wasspac.bounds.margins import ramp_loss
from wasspac.bounds.theorems import Bound, check_delta, corollary_7, theorem_4
from wasspac.errors import UserError

GRID = tuple(np.geomspace(0.02, 20, 32).tolist())
"""The values of the ramp's width γ, and of the threshold t."""
GROUPS = "groups, for a random row of a new group"


@dataclass(frozen=True)
class Budget:
    """δ, and the choices among which a union bound divides it."""

    delta: float
    choices: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        check_delta(self.delta)

    def split(self, name: str, count: int) -> "Budget":
        return Budget(self.delta, (*self.choices, (name, count)))

    @property
    def level(self) -> float:
        """The probability of failure allowed to each single event."""
        return self.delta / math.prod(count for _, count in self.choices)

    def __str__(self) -> str:
        parts = " × ".join(f"{count} {name}" for name, count in self.choices if count > 1)
        return f"{self.delta:g} / ({parts})" if parts else f"{self.delta:g}"


@dataclass(frozen=True)
class Certificate(Bound):
    """With probability at least 1 − `budget.delta`, the error rate is at most `value`."""

    budget: Budget
    chosen: dict[str, float] = field(default_factory=dict)
    """The choices that gave the least bound."""
    rows: int = 0
    """How many independent draws it rests on: one block's, or all for the paper's bound."""
    grouped: bool = False
    """Whether those are groups, of which it has seen one row each."""

    def __str__(self) -> str:
        text = f"error ≤ {round_up(self.value)} ({self.source}, δ = {self.budget})"
        behind = GROUPS if self.grouped else "rows"
        return text + f", from {self.rows:,} {behind}" * bool(self.rows)


def paper(
    margins: np.ndarray,
    sizes: Sequence[int],
    distances: ArrayLike,
    budget: Budget,
    lipschitz: float = 1.0,
    grid: Sequence[float] = GRID,
) -> Certificate:
    """Corollary 7 on the ramp loss, at the best γ of the grid.

    `margins` are the posterior's on the rows of all blocks, and `distances` its distances from
    the priors. `lipschitz` is the constant of a margin: 1 for the margin metric, and Lemma 8 or 9
    for the Euclidean one.
    """
    _check_margins(margins)
    if len(margins) != sum(sizes):
        raise UserError(
            f"there are {len(margins)} margins, but the blocks hold {sum(sizes)} rows: "
            "give the margins of the blocks' rows and of no others"
        )
    budget = budget.split("γ", len(grid))
    gaps = [  # the corollary itself divides its δ among the K priors
        corollary_7(lipschitz=lipschitz / g, sizes=sizes, distances=distances, delta=budget.level)
        for g in _checked(grid)
    ]
    return _best_ramp("paper", margins, grid, gaps, budget.split("priors", len(sizes)))


def online(
    margins: np.ndarray,
    path_length: float,
    budget: Budget,
    lipschitz: float,
    grid: Sequence[float] = GRID,
) -> Certificate:
    """Theorem 4 on the ramp loss, at the best γ of the grid.

    `margins[i]` is that of row i under the model that has just learned it. What is bounded is the
    mean over i of that model's error on a fresh draw of row i, given the rows before.
    """
    _check_margins(margins)
    budget = budget.split("γ", len(grid))
    m = len(margins)
    gaps = [
        theorem_4(lipschitz=lipschitz / g, path_length=path_length, m=m, delta=budget.level)
        for g in _checked(grid)
    ]
    return _best_ramp("paper", margins, grid, gaps, budget)


def transfer(
    prior_margins: Sequence[np.ndarray],
    distances: ArrayLike,
    budget: Budget,
    grid: Sequence[float] = GRID,
) -> Certificate:
    """A model within margin-distance t of prior i errs only where that prior's margin is ≤ t.

    `prior_margins[i]` holds the margins of prior i on block i, and `distances[i]` the posterior's
    distance from it in the margin metric. Block i bounds P(margin of prior i ≤ t) for every t of
    the grid; the result is the least such bound over the priors, each at its first t ≥ distance.
    """
    distances = np.asarray(distances, dtype=float)
    if distances.shape != (len(prior_margins),) or not (distances >= 0).all():
        raise UserError(f"give {len(prior_margins)} distances, one for each prior, none negative")
    thresholds = np.append(np.sort(_checked(grid)), np.inf)  # every row is below the last: bound 1
    reached = thresholds[np.searchsorted(thresholds, distances)]
    budget = budget.split("thresholds", len(grid))
    return _best_block("transfer", prior_margins, reached, budget)


def holdout(prior_margins: Sequence[np.ndarray], budget: Budget) -> Certificate:
    """The Clopper–Pearson bound of the best prior on its own block. It certifies that prior."""
    return _best_block("holdout", prior_margins, np.zeros(len(prior_margins)), budget)


def clopper_pearson(failures: ArrayLike, trials: ArrayLike, level: float) -> np.ndarray:
    """The largest p for which P(Binomial(trials, p) ≤ failures) ≥ `level`."""
    check_delta(level)
    k, n = np.asarray(failures), np.asarray(trials)
    return np.where(k < n, betainccinv(k + 1, np.maximum(n - k, 1), level), 1.0)


def round_up(bound: float, digits: int = 3) -> str:
    """A bound in print, which is never below the bound."""
    if not bound < 1e15:
        return "inf"
    return str(Decimal(repr(float(bound))).quantize(Decimal(10) ** -digits, ROUND_CEILING))


def _best_ramp(
    kind: str, margins: np.ndarray, grid: Sequence[float], gaps: list[Bound], budget: Budget
) -> Certificate:
    candidates = [
        Certificate(
            kind, gap.added_to(ramp_loss(margins, g).mean()).terms, budget, {"γ": g}, len(margins)
        )
        for g, gap in zip(grid, gaps, strict=True)
    ]
    return min(candidates, key=lambda certificate: certificate.value)


def _best_block(
    kind: str, margins: Sequence[np.ndarray], thresholds: np.ndarray, budget: Budget
) -> Certificate:
    for block in margins:
        _check_margins(block)
    budget = budget.split("priors", len(margins))
    sizes = np.array([len(block) for block in margins])
    below = np.array([np.sum(block <= t) for block, t in zip(margins, thresholds, strict=True)])
    bounds = clopper_pearson(below, sizes, budget.level)
    i = int(np.argmin(bounds))
    wrong = np.sum(margins[i] <= 0)
    terms = {
        "empirical": float(wrong / sizes[i]),
        "transport": float((below[i] - wrong) / sizes[i]),
        "confidence": float(bounds[i] - below[i] / sizes[i]),
    }
    return Certificate(kind, terms, budget, {"prior": i, "t": float(thresholds[i])}, int(sizes[i]))


def _check_margins(margins: np.ndarray) -> None:
    if np.ndim(margins) != 1 or len(margins) == 0 or np.isnan(margins).any():
        raise UserError("margins are missing or NaN: give one number for each row of each block")


def _checked(grid: Sequence[float]) -> Sequence[float]:
    if not all(0 < value < math.inf for value in grid):
        raise UserError("the grid holds a value that is not finite and above 0: remove it")
    return grid
