"""Test Theorems 3 and 4 on streams whose rows drift and depend on each other.

The true weights w* make one full turn, and a large shock makes the next shock larger.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wasspac.bounds import streams as stream_bounds
from wasspac.bounds.theorems import Bound, theorem_3, theorem_4
from wasspac.studies.theory.heavy_tails import D, Noise, on_sphere

B = 4.0
"""The weights are projected onto the ball of this radius."""
STRETCHES = 50
LEARNERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Equation 4": lambda residual: 0 * residual,
    "Algorithm 2, r = 1": lambda residual: residual.clip(-1, 1),
    "Algorithm 2, r = 0.05": lambda residual: residual.clip(-0.05, 0.05),
    "subgradient descent": lambda residual: 0.05 * np.sign(residual),
}
"""Each learner's step along x, as a function of the residual.

Algorithm 2's step is the exact minimiser of the loss plus ε times the distance, within the radius
r, for any ε < 1. The paper's Equation 4 has ε = 2, and never moves.
"""


def _theorems(
    m: int, after: float, path: float, deviations: float, v: float, delta: float
) -> tuple[Bound, Bound]:
    """Return the paper's Theorems 3 and 4, for a length m that is fixed beforehand.

    The arguments are those of `wasspac.bounds.streams.theorems`, with v for both moments.
    """
    summed = theorem_3(
        lipschitz=1,
        distances=[path],
        lambda_=math.sqrt(math.log(1 / delta) / (m * v)),
        empirical_variances=[deviations],
        variances=[m * v],
        delta=delta,
    )
    third = Bound(summed.source, {name: term / m for name, term in summed.terms.items()})
    fourth = theorem_4(lipschitz=1, path_length=path, m=m, delta=delta, second_moment=v)
    return third.added_to(after / m), fourth.added_to(after / m)


def trials(rows: int, streams: int, delta: float) -> dict[str, Any]:
    """Run all the learners on all the streams at once, and return their bounds and true risks."""
    noise, random = Noise(), np.random.default_rng(0)
    root, grid = math.sqrt(noise.second_moment) + B, np.linspace(0, 4 * B, 4001)
    risks, w = noise.risk_at(grid), np.zeros((len(LEARNERS), streams, D))
    sums = {name: np.zeros(w.shape[:2]) for name in ("before", "after", "path", "deviations")}
    true = np.zeros((2, STRETCHES, *w.shape[:2]))  # before and after each update
    scale = np.ones(streams)
    for row in range(rows):
        angle, x = 2 * math.pi * row / rows, on_sphere(random, streams)
        truth = 3 * np.array([math.cos(angle), math.sin(angle), 0, 0, 0])
        shock = noise.draw(random, streams)
        residual = scale * shock + ((truth - w) * x).sum(axis=2)
        steps = np.array([step(r) for step, r in zip(LEARNERS.values(), residual, strict=True)])
        new = w + steps[..., None] * x
        new /= np.maximum(1, np.linalg.norm(new, axis=2, keepdims=True) / B)
        sums["before"] += np.abs(residual)
        sums["after"] += np.abs(scale * shock + ((truth - new) * x).sum(axis=2))
        sums["path"] += np.linalg.norm(new - w, axis=2)
        sums["deviations"] += stream_bounds.deviations(np.abs(residual)[None], root)
        apart = np.linalg.norm(np.stack([w, new]) - truth, axis=3)
        true[:, row * STRETCHES // rows] += scale * np.interp(apart / scale, grid, risks)
        w, scale = new, np.where(np.abs(shock) > 0.5, 1, 0.5)

    found: dict[str, Any] = {}
    for i, learner in enumerate(LEARNERS):
        bounds: dict[str, list[tuple[float, float]]] = {}
        for j, (earlier, later) in enumerate(true[:, :, i].sum(axis=1).T / rows):
            before, after, path, deviations = (total[i, j] for total in sums.values())
            both = _theorems(rows, after, path, deviations, root**2, delta)
            for bound in both:
                bounds.setdefault(bound.source, []).append((bound.value, later))
            prequential = before / rows + both[1].terms["confidence"]
            bounds.setdefault("prequential", []).append((prequential, earlier))
        curve = true[0, :, i].mean(axis=1) * STRETCHES / rows
        found[learner] = {"bounds": bounds, "curve": curve.tolist()}
    return {"learners": found, "trivial": root - B}
