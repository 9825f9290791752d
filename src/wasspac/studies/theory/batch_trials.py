"""Solve Algorithm 1 on many samples, and compare Theorems 1 and 2 with other bounds."""

import math
from typing import Any

import numpy as np
from scipy import optimize, special

from wasspac.bounds import regression
from wasspac.bounds.theorems import theorem_2
from wasspac.data.splits import blocks_of
from wasspac.learn.least_deviations import least_deviations, reweighted, solve_algorithm_1
from wasspac.studies.theory.heavy_tails import TRUTH, D, Noise

HUBER = 1.345 * 0.5
"""Huber's usual threshold, for noise whose centre is as wide as a Gaussian of deviation 0.5."""


def algorithm_1(x: np.ndarray, y: np.ndarray, K: int) -> tuple[np.ndarray, np.ndarray, list[range]]:
    """Return the posterior at ε = 1/√m, the priors and their blocks."""
    blocks = blocks_of(len(y), K)
    return *solve_algorithm_1(x, y, blocks, 1 / math.sqrt(len(y))), blocks


def holdout_bounds(losses: np.ndarray, second_moment: float, delta: float) -> dict[str, float]:
    """Bound a model's risk from its losses on rows that it has not seen.

    The normal interval is included for comparison, but it is not a valid bound.
    """
    n, log = len(losses), math.log(1 / delta)
    found = {"Cantelli": losses.mean() + math.sqrt(second_moment / n * (1 / delta - 1))}
    if n > 2 * log:  # Catoni (2012), Proposition 2.4
        width = math.sqrt(2 * second_moment * log / (n - 2 * log))
        rate = math.sqrt(2 * log / (n * (second_moment + width**2)))

        def influence(mean: float) -> float:
            t = rate * (losses - mean)
            return float((np.sign(t) * np.log1p(np.abs(t) + t**2 / 2)).sum())

        found["Catoni"] = optimize.brentq(influence, 0, losses.max()) + width
    if n > 1:
        found["normal"] = losses.mean() - special.ndtri(delta) * losses.std(ddof=1) / math.sqrt(n)
    return found


def trials(noise: str, tail: float, m: int, K: int, trials: int, delta: float) -> dict[str, Any]:
    """Return each bound's values with the true risks, and each learner's excess risks."""
    problem, random = Noise(noise, tail), np.random.default_rng([m, K, round(10 * tail)])
    bounds: dict[str, list[tuple[float, float]]] = {}
    excess: dict[str, list[float]] = {}
    for _ in range(trials):
        x, y = problem.sample(random, m)
        posterior, priors, blocks = algorithm_1(x, y, K)
        ours, *theirs = np.pad([posterior, *priors], [(0, 0), (0, 1)])  # the intercept is 0
        found = regression.certificate(ours, theirs, blocks, x, y, problem.second_moment, delta)
        models = {"Theorem 1": posterior, "Theorem 2": posterior, "cross-validated": priors.mean(0)}
        values = {name: found.bounds[name].value for name in models}
        root = math.sqrt(problem.second_moment) + regression.norm(theirs[0])
        losses = regression.losses(theirs[0], x[blocks[0]], y[blocks[0]])
        for name, value in (values | holdout_bounds(losses, root**2, delta)).items():
            bounds.setdefault(name, []).append((value, problem.risk(models.get(name, priors[0]))))
        learners = {
            "least squares": np.linalg.lstsq(x, y)[0],
            "Huber": reweighted(x, y, kink=HUBER),
            "least deviations": least_deviations(x, y, priors.mean(axis=0)),
            "Algorithm 1": posterior,
        }
        for name, w in learners.items():
            excess.setdefault(name, []).append(problem.risk(w) - problem.risk(TRUTH))
    return {"bounds": bounds, "excess": excess, "trivial": math.sqrt(problem.second_moment)}


def narrowing(m: int, delta: float, K: int = 4, spread: float = 0.05) -> dict[str, Any]:
    """Return bounds for a posterior N(w, s²I) as s falls from the priors' `spread` towards 0.

    The KL bound is Haddouche and Guedj's (2023) for a loss that is not negative, on each block:
    the gap is at most (KL + ln(K/δ))/(λn) + λv/2, where λ is set for the KL that s alone causes.
    """
    problem, log = Noise(), math.log(K / delta)
    x, y = problem.sample(np.random.default_rng(0), m)
    w, priors, blocks = algorithm_1(x, y, K)
    sizes, apart = np.array([*map(len, blocks)]), np.square(w - priors).sum(axis=1)
    sigma, residuals = math.sqrt(problem.second_moment), np.abs(y - x @ w)

    def moment(centre: np.ndarray, s: float) -> np.ndarray:
        return (sigma + np.sqrt(np.square(centre).sum(axis=-1) + D * s**2)) ** 2

    found: dict[str, Any] = {"s": np.geomspace(spread, 1e-16, 30).tolist(), "KL": [], "W": []}
    for s in found["s"]:
        z = residuals / s / math.sqrt(2)  # the mean of a folded normal, since ‖x‖ = 1
        loss = (s * math.sqrt(2 / math.pi) * np.exp(-(z**2)) + residuals * special.erf(z)).mean()
        distances = np.sqrt(apart + D * (s - spread) ** 2)  # W₂, which is above W₁
        v = moment(priors, spread)
        gap = theorem_2(lipschitz=1, sizes=sizes, distances=distances, delta=delta, second_moment=v)
        narrower = D * (math.log(spread / s) + (s / spread) ** 2 / 2 - 0.5)
        rates = np.sqrt(2 * (narrower + log) / (sizes * v))
        gaps = (narrower + apart / 2 / spread**2 + log) / (rates * sizes) + rates * moment(w, s) / 2
        found["W"].append(loss + gap.value)
        found["KL"].append(loss + gaps @ sizes / m)
    return found | {"risk": problem.risk(w), "trivial": sigma}
