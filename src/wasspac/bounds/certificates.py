"""Certificates on the error rate, from margins and distances alone.

The caller must guarantee that the rows are i.i.d., that every row is in one block, that nothing
fitted on block i has reached prior i, and that the grid was fixed beforehand. Each function takes
`delta`, the chance that it is wrong, and divides that among its own choices. A caller with choices
of its own passes the `Budget` that they leave.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wasspac.bounds.margins import mean_ramp_losses
from wasspac.bounds.theorems import corollary_7, theorem_4
from wasspac.errors import UserError
from wasspac.model.certificate import Bound, Budget, Certificate, clopper_pearson

GRID = tuple(np.geomspace(0.02, 20, 32).tolist())
"""The values of the ramp's width γ, and of the threshold t."""


def paper(
    margins: np.ndarray,
    sizes: Sequence[int],
    distances: ArrayLike,
    delta: float | Budget = 0.05,
    lipschitz: float = 1.0,
    grid: Sequence[float] = GRID,
) -> Certificate:
    """Return Corollary 7 on the ramp loss, at the best γ of the grid.

    `margins` holds the posterior's margins on the rows of all blocks, and `distances` the
    posterior's distances from the priors. `lipschitz` is the Lipschitz constant of a margin: 1 for
    the margin metric, and Lemma 8 or 9 for the Euclidean metric.
    """
    _check_margins(margins)
    if len(margins) != sum(sizes):
        raise UserError(
            f"there are {len(margins)} margins, but the blocks hold {sum(sizes)} rows: "
            "give the margins of the blocks' rows and of no others"
        )
    budget = Budget.of(delta).split("γ", len(grid))
    gaps = [  # the corollary itself divides its δ among the K priors
        corollary_7(lipschitz=lipschitz / g, sizes=sizes, distances=distances, delta=budget.level)
        for g in _checked(grid)
    ]
    return _best_ramp("paper", margins, grid, gaps, budget.split("priors", len(sizes)))


def online(
    margins: np.ndarray,
    path_length: float,
    delta: float | Budget,
    lipschitz: float,
    grid: Sequence[float] = GRID,
) -> Certificate:
    """Return Theorem 4 on the ramp loss, at the best γ of the grid.

    `margins[i]` is the margin of row i under the model that has just learned that row. The bound is
    on the mean over i of that model's error on a fresh draw of row i, given the rows before.
    """
    _check_margins(margins)
    budget = Budget.of(delta).split("γ", len(grid))
    m = len(margins)
    gaps = [
        theorem_4(lipschitz=lipschitz / g, path_length=path_length, m=m, delta=budget.level)
        for g in _checked(grid)
    ]
    return _best_ramp("paper", margins, grid, gaps, budget)


def transfer(
    prior_margins: Sequence[np.ndarray],
    distances: ArrayLike,
    delta: float | Budget = 0.05,
    grid: Sequence[float] = GRID,
    row_weight: float = 1.0,
) -> Certificate:
    """Return the transfer bound, which certifies the posterior through the priors' margins.

    A model within margin-distance t of prior i errs only where that prior's margin is ≤ t.

    `prior_margins[i]` holds the margins of prior i on block i, and `distances[i]` the posterior's
    distance from it in the margin metric. Block i bounds P(margin of prior i ≤ t) for every t of
    the grid; the result is the least such bound over the priors, each at its first t ≥ distance.
    Each row counts as `row_weight` independent rows.
    """
    distances = np.asarray(distances, dtype=float)
    if distances.shape != (len(prior_margins),) or not (distances >= 0).all():
        raise UserError(f"give {len(prior_margins)} distances, one for each prior, none negative")
    budget = Budget.of(delta).split("thresholds", len(grid))
    return _best_block(
        "transfer", prior_margins, thresholds_for(distances, grid), budget, row_weight
    )


def thresholds_for(distances: ArrayLike, grid: Sequence[float]) -> np.ndarray:
    """Return, for each distance, the first threshold of the grid that is at least as large."""
    # A distance beyond the grid gets an infinite threshold, which gives the bound 1.
    thresholds = np.append(np.sort(_checked(grid)), np.inf)
    return thresholds[np.searchsorted(thresholds, np.asarray(distances))]


def holdout(
    prior_margins: Sequence[np.ndarray], delta: float | Budget = 0.05, row_weight: float = 1.0
) -> Certificate:
    """Return the Clopper–Pearson bound that certifies the best prior, on its held-out block."""
    thresholds = np.zeros(len(prior_margins))
    return _best_block("holdout", prior_margins, thresholds, Budget.of(delta), row_weight)


def _best_ramp(
    kind: str, margins: np.ndarray, grid: Sequence[float], gaps: list[Bound], budget: Budget
) -> Certificate:
    candidates = [
        Certificate(kind, gap.added_to(loss).terms, budget, {"γ": g}, len(margins))
        for g, gap, loss in zip(grid, gaps, mean_ramp_losses(margins, grid), strict=True)
    ]
    return min(candidates, key=lambda certificate: certificate.value)


def _best_block(
    kind: str, margins: Sequence[np.ndarray], thresholds: np.ndarray, budget: Budget, weight: float
) -> Certificate:
    for block in margins:
        _check_margins(block)
    budget = budget.split("priors", len(margins))
    sizes = np.array([len(block) for block in margins])
    below = np.array([np.sum(block <= t) for block, t in zip(margins, thresholds, strict=True)])
    bounds = clopper_pearson(weight * below, weight * sizes, budget.level)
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
