"""Synthetic experiments that set each learner's loss beside its bound."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from wasspac.power import descent, forecaster, transport
from wasspac.power.prior import Prior


def regrets(dimensions: Sequence[int], horizons: Sequence[int], seed: int) -> list[dict[str, Any]]:
    """Run both geometries on the simplex, at their default steps, on fair ±1 linear losses."""
    rng, rows = np.random.default_rng(seed), []
    for n, rounds in product(dimensions, horizons):
        gradients = rng.choice([-1.0, 1.0], (rounds, n))
        losses = [descent.linear(g) for g in gradients]
        best = np.arange(n) == gradients.sum(axis=0).argmin()
        euclidean, entropic = descent.Euclidean(descent.simplex), descent.Entropic()
        learners: list[tuple[descent.Geometry, float]] = [
            (euclidean, euclidean.step_size(np.sqrt(2), np.sqrt(n), rounds)),
            (entropic, entropic.step_size(n, 1, rounds)),
        ]
        for geometry, eta in learners:
            run = descent.descend(losses, np.full(n, 1 / n), eta, geometry)
            setting = {"geometry": type(geometry).__name__, "n": n, "rounds": rounds}
            rows.append(setting | {"regret": run.regret(best), "bound": run.bound(best)})
    return rows


def forecasts(
    truths: dict[str, list[float]], rounds: int, runs: int, tau: float, seed: int
) -> list[dict[str, Any]]:
    """Run the forecaster over a 41×41 grid of two-weight logistic models, with a sparsity prior."""
    grid = np.array(list(product(np.linspace(-4, 4, 41), repeat=2)))
    prior = softmax(Prior(tau).log_pi(grid).sum(axis=1))
    rng, rows = np.random.default_rng(seed), []
    x, chance = rng.standard_normal((rounds, 2)), rng.random(rounds)
    for name, truth in truths.items():
        signed = np.where(chance < expit(x @ truth), 1, -1)[:, None] * x
        result = forecaster.forecast(np.logaddexp(0, -signed @ grid.T), prior, runs=runs, seed=rng)
        curves = result.loss.mean(axis=0), result.bound, np.logaddexp(0, -signed @ truth).cumsum()
        rows += [
            {"truth": name, "round": t, "loss": loss, "bound": bound, "truth_loss": own}
            for t, (loss, bound, own) in enumerate(np.transpose(curves).tolist(), start=1)
        ]
    return rows


def counterexample(horizons: Sequence[int]) -> list[dict[str, Any]]:
    """Run both transport learners on two models.

    The learners start on the first model, and the second wins three rounds in four.
    """
    cost, start, rows = 1 - np.eye(2), [1, 0], []
    for rounds in horizons:
        losses = np.resize([[1, 0], [1, 0], [1, 0], [0, 1]], (rounds, 2))
        anchored = transport.anchored(losses, cost, start)
        rows.append(
            {
                "rounds": rounds,
                "recursive": transport.recursive(losses, cost, start, lam=1).regret,
                "anchored": anchored.regret,
                "anchored_bound": anchored.bound() - float(losses.sum(axis=0).min()),
            }
        )
    return rows
