"""Theorems 1 and 2 for a linear regression under the loss |y − w·x − b|, with ‖x‖ ≤ 1.

The loss is 1-Lipschitz for the norm ‖w‖₂ + |b|. If σ² ≥ E y², a prior's loss has a second moment of
at most (σ + its norm)², however heavy the tails.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wasspac.bounds import _risk_bounds
from wasspac.bounds._risk_bounds import RiskBounds
from wasspac.bounds.theorems import theorem_1, theorem_2
from wasspac.data.draws import Draws
from wasspac.data.scaling import Matrix, Units
from wasspac.data.splits import blocks_of, blocks_of_draws
from wasspac.learn.models import Weights
from wasspac.model.certificate import Bound, check_delta


def blocks_after(aside: int, sizes: np.ndarray, K: int) -> list[range]:
    """Return Algorithm 1's blocks, with the first `aside` rows in no block.

    Those rows fitted the preprocessing: every prior may be trained on them, and no certificate uses
    them. The remaining rows form draws of the given `sizes`.
    """
    return [range(aside + b.start, aside + b.stop) for b in blocks_of_draws(sizes, K)]


def in_units(weights: Weights, units: Units) -> np.ndarray:
    """Return the model as (w, b), rescaled so that it predicts in the label's own units."""
    model = units.scale * weights.w.astype(float)
    model[-1] += units.centre
    return model


def losses(model: np.ndarray, x: Matrix, y: np.ndarray) -> np.ndarray:
    return np.abs(y - x @ model[:-1] - model[-1])


def norm(model: np.ndarray) -> float:
    """Return ‖w‖₂ + |b|, which is the model's largest absolute prediction on the unit ball."""
    return float(np.linalg.norm(model[:-1]) + abs(model[-1]))


def certificate(
    posterior: np.ndarray,
    priors: Sequence[np.ndarray],
    blocks: Sequence[range],
    x: Matrix,
    y: np.ndarray,
    second_moment: float | None,
    delta: float,
) -> RiskBounds:
    """Return bounds on the mean absolute error. Every model is given as (w, b).

    Prior i must not depend on block i. The theorems certify the posterior. The cross-validated
    bound certifies the priors' mean, by convexity, and the trivial bound certifies the model that
    predicts 0.
    """
    check_delta(delta)
    parts = [(x[block.start : block.stop], y[block.start : block.stop]) for block in blocks]
    labels = np.concatenate([part[1] for part in parts])
    sizes = np.array([len(block) for block in blocks])
    sigma, reason = math.sqrt(second_moment or np.square(labels).mean()), _risk_bounds.ESTIMATED
    contradicted = False
    if second_moment:
        capped = _risk_bounds.capped_squares(labels, second_moment)
        reason = _risk_bounds.contradiction(capped, len(labels), second_moment)
        contradicted = bool(reason)

    empirical = sum(losses(posterior, *part).sum() for part in parts) / len(labels)
    held_out = [losses(prior, *part) for prior, part in zip(priors, parts, strict=True)]
    roots = np.array([sigma + norm(prior) for prior in priors]).clip(min=1e-100)
    distances = [norm(posterior - prior) for prior in priors]
    first = theorem_1(
        lipschitz=1,
        sizes=sizes,
        distances=distances,
        lambdas=np.sqrt(math.log(len(priors) / delta) / sizes) / roots,
        # V̂ is convex in the prior's risk, which lies between 0 and the root of its second moment.
        empirical_variances=[
            max(np.square(loss).sum(), np.square(loss - root).sum())
            for loss, root in zip(held_out, roots, strict=True)
        ],
        variances=sizes * roots**2,
        delta=delta,
    )
    second = theorem_2(
        lipschitz=1, sizes=sizes, distances=distances, delta=delta, second_moment=roots**2
    )
    validated = Bound("cross-validated", {"confidence": second.terms["confidence"]})
    bounds = _risk_bounds.side_by_side(
        first.added_to(empirical),
        second.added_to(empirical),
        validated.added_to(np.concatenate(held_out).mean()),
        trivial=sigma,
    )
    return RiskBounds(bounds, len(labels), delta, reason, contradicted=contradicted)


def certificate_of_draws(
    posterior: np.ndarray,
    priors: Sequence[np.ndarray],
    draws: Draws,
    sizes: np.ndarray,
    x: Matrix,
    y: np.ndarray,
    second_moment: float | None,
    delta: float,
) -> RiskBounds:
    """Return `certificate` for the models that `blocks_after` gave, on the rows in the blocks.

    The bounds use the first row of each draw, which must be a random row of that draw. Where
    wasspac inferred the draws, each bound is the larger of that bound and the bound on all rows.
    """
    K, first = len(priors), np.cumsum(sizes) - sizes
    found = certificate(
        posterior, priors, blocks_of(len(sizes), K), x[first], y[first], second_moment, delta
    )
    if draws.inferred:
        on_all = certificate(
            posterior, priors, blocks_of_draws(sizes, K), x, y, second_moment, delta
        )
        bounds = {
            name: max(bound, on_all.bounds[name], key=lambda either: either.value)
            for name, bound in found.bounds.items()
        }
        found = replace(
            found,
            bounds=bounds,
            reason=found.reason or on_all.reason,
            contradicted=found.contradicted or on_all.contradicted,
        )
    return replace(found, covers=draws.covers) if draws.joins_rows else found
