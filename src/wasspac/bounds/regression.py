"""Theorems 1 and 2 for a linear regression under the loss |y − w·x − b|, with ‖x‖ ≤ 1.

The loss is 1-Lipschitz for the norm ‖w‖₂ + |b|. If σ² ≥ E y², a prior's loss has a second moment of
at most (σ + its norm)², however heavy the tails.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wasspac.bounds import _second_moment
from wasspac.bounds.theorems import theorem_1, theorem_2
from wasspac.data.draws import Draws
from wasspac.data.scaling import Matrix, Units
from wasspac.data.splits import blocks_of, blocks_of_draws
from wasspac.learn.models import Weights
from wasspac.model.certificate import Bound, Certificate, check_delta

MAIN, MEASURE = "Theorem 2", "mean absolute error"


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
) -> Certificate:
    """Return bounds on the mean absolute error. Every model is given as (w, b).

    Prior i must not depend on block i. The theorems certify the posterior. The cross-validated
    bound certifies the priors' mean, by convexity, and the trivial bound certifies the model that
    predicts 0.
    """
    check_delta(delta)
    parts = [(x[block.start : block.stop], y[block.start : block.stop]) for block in blocks]
    labels = np.concatenate([part[1] for part in parts])
    sizes = np.array([len(block) for block in blocks])
    sigma, reason = math.sqrt(second_moment or np.square(labels).mean()), _second_moment.ESTIMATED
    contradicted = False
    if second_moment:
        capped = _second_moment.capped_squares(labels, second_moment)
        reason = _second_moment.contradiction(capped, len(labels), second_moment)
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
    bounds = [
        first.added_to(empirical),
        second.added_to(empirical),
        validated.added_to(np.concatenate(held_out).mean()),
        Bound("trivial", {"confidence": sigma}),
    ]
    doubts = {"reason": reason, "contradicted": contradicted}
    return Certificate.among(bounds, MAIN, delta, rows=len(labels), measure=MEASURE, **doubts)


def certified(
    weights: Weights,
    prior_weights: Sequence[Weights],
    units: Units,
    draws: Draws,
    sizes: np.ndarray,
    x: Matrix,
    y: np.ndarray,
    second_moment: float | None,
    delta: float,
) -> tuple[Certificate, dict[str, np.ndarray]]:
    """Certify what Algorithm 1 learned on the blocks of `blocks_after`, on the rows in them.

    Return the certificate, and the model (w, b) that each of its bounds is about. The bounds use
    the first row of each draw, which must be a random row of that draw. Where wasspac inferred the
    draws, each bound is the larger of that bound and the bound on all rows.
    """
    posterior, *priors = (in_units(one, units) for one in (weights, *prior_weights))
    K, first = len(priors), np.cumsum(sizes) - sizes
    samples = [(blocks_of(len(sizes), K), x[first], y[first])]
    if draws.inferred:
        samples.append((blocks_of_draws(sizes, K), x, y))
    found = [certificate(posterior, priors, *sample, second_moment, delta) for sample in samples]
    bounds = {
        name: max((one.bounds[name] for one in found), key=lambda bound: bound.value)
        for name in found[0].bounds
    }
    others = {"cross-validated": np.mean(priors, axis=0), "trivial": 0 * posterior}
    return replace(
        max(found, key=lambda one: one.contradicted),
        terms=bounds[MAIN].terms,
        bounds=bounds,
        rows=len(sizes),
        grouped=draws.joins_rows,
        covers=draws.covers,
    ), dict.fromkeys(bounds, posterior) | others
