"""Train a linear posterior on Corollary 7 itself: Algorithm 1 with the bound's own constants."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from wasspac.bounds.lipschitz import margin_distance
from wasspac.model.encoding import UNSEEN

STEPS = 40
SOFTNESS = 0.01
"""The width over which kinks of the margin metric are rounded, as a share of the distances."""


def train_on_bound(
    start: np.ndarray,
    priors: np.ndarray,
    sizes: Sequence[int],
    x: np.ndarray,
    y: np.ndarray,
    gamma: float,
) -> np.ndarray:
    """Descend from `start` on  mean ramp loss + (2/γ) Σᵢ (|Sᵢ|/m) d(w, wᵢ),  d the margin metric.

    The bound holds for all posteriors at once, so this costs no δ. The descent uses a smoothed d,
    so evaluate the bound exactly on the result. If the result has come more than halfway to a
    prior, `start` is returned instead, since a copy of prior i has not learned from block i.
    """
    distances = [margin_distance(start, prior) for prior in priors]
    if min(distances) == 0:
        return start
    unit = float(np.mean(distances))
    shares = np.divide(sizes, sum(sizes))

    def objective(move: np.ndarray) -> tuple[float, np.ndarray]:
        w = start + unit * move.reshape(start.shape)
        loss, loss_slope = ramp_risk(w, x, y, gamma)
        apart, apart_slopes = soft_margin_distances((w - priors) / unit)
        value = gamma / unit * loss + 2 * shares @ apart
        return value, (gamma * loss_slope + 2 * np.tensordot(shares, apart_slopes, 1)).ravel()

    options = {"maxiter": STEPS, "maxfun": 2 * STEPS}
    best = minimize(objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    trained = start + unit * best.x.reshape(start.shape)
    nearest = min(margin_distance(trained, prior) for prior in priors)
    return trained if nearest >= min(distances) / 2 else start


def ramp_risk(
    w: np.ndarray, x: np.ndarray, y: np.ndarray, gamma: float
) -> tuple[float, np.ndarray]:
    """Return the mean ramp loss of a linear model, and its gradient."""
    rows = np.arange(len(y))
    scores = x @ w[:, :-1].T.astype(x.dtype) + w[:, -1]
    true = np.where(y == UNSEEN, -np.inf, scores[rows, y])
    scores[rows, y] = -np.inf
    rival = scores.argmax(axis=1)
    loss = np.clip(1 - (true - scores[rows, rival]) / gamma, 0, 1)
    sloped = np.flatnonzero((loss > 0) & (loss < 1))
    slope = np.zeros(scores.shape, x.dtype)
    slope[sloped, rival[sloped]], slope[sloped, y[sloped]] = 1, -1
    return float(loss.mean()), np.column_stack([slope.T @ x, slope.sum(axis=0)]) / (gamma * len(y))


def soft_margin_distances(changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a smoothed margin metric and its gradient, for each difference of two models."""
    weights, biases = changes[:, :, :-1], changes[:, :, -1]
    gram = weights @ weights.transpose(0, 2, 1)
    squares = np.einsum("kcc->kc", gram)
    weight_gaps = np.sqrt(squares[:, :, None] + squares[:, None] - 2 * gram + SOFTNESS**2)
    bias_steps = biases[:, :, None] - biases[:, None]
    bias_gaps = np.hypot(bias_steps, SOFTNESS)
    reach = (weight_gaps + bias_gaps) / SOFTNESS
    peak = logsumexp(reach, axis=(1, 2))
    blame = 2 * np.exp(reach - peak[:, None, None])  # a pair appears as (a, b) and as (b, a)
    springs = blame / weight_gaps
    weight_slopes = springs.sum(axis=2, keepdims=True) * weights - springs @ weights
    bias_slopes = (blame * bias_steps / bias_gaps).sum(axis=2, keepdims=True)
    return SOFTNESS * peak, np.concatenate([weight_slopes, bias_slopes], axis=2)
