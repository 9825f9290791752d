"""Algorithm 1 for the linear model under the loss |y − w·x|, solved to a tolerance.

COCOB's last step on this loss can be far from the minimum, so the linear regression is solved by
iteratively reweighted least squares instead.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.linalg import LinearOperator, cg

from wasspac.data.scaling import Matrix, as_dense
from wasspac.learn.models import Weights

TOLERANCE = 1e-4
"""A fit ends when a step gains less than this share of a large residual, for each weight. The
sample's own error costs about half a residual for each weight."""
KINK = 1e-6
"""Within this distance of 0, the loss is a parabola."""
MOST_STEPS = 200
WIDE = 200
"""With more columns than this, each step is solved by conjugate gradients."""


class Pull(NamedTuple):
    """The regulariser Σᵢ strengths[i] · ‖w − anchors[i]‖₂."""

    anchors: np.ndarray
    strengths: np.ndarray


def solve_with_intercept(
    x: Matrix,
    y: np.ndarray,
    blocks: Sequence[range],
    epsilon: float,
    row_weights: np.ndarray | None = None,
) -> tuple[Weights, list[Weights]]:
    """Run `solve_algorithm_1` for the linear model of `wasspac.learn.models`, which has a bias."""
    factors = (np.ones(len(y)) if row_weights is None else row_weights)[:, None]
    if isinstance(x, np.ndarray):
        rows = np.hstack([x * factors, factors])
    else:
        rows = hstack([x * factors, csr_array(factors)], format="csr")
    posterior, priors = solve_algorithm_1(rows, y * factors[:, 0], blocks, epsilon)
    return Weights(posterior.astype(np.float32)), [Weights(w.astype(np.float32)) for w in priors]


def solve_algorithm_1(
    x: Matrix, y: np.ndarray, blocks: Sequence[range], epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior and the priors. No row of a block affects that block's prior at all.

    Each prior starts from a fit to the half of the rows that does not hold its block.
    """
    rows, middle = np.arange(len(y)), blocks[len(blocks) // 2].start
    early, late = (least_deviations(x[part], y[part]) for part in np.split(rows, [middle]))
    priors = []
    for block in blocks:
        kept = np.delete(rows, slice(block.start, block.stop))
        priors.append(least_deviations(x[kept], y[kept], late if block.start < middle else early))
    pull = Pull(np.array(priors), epsilon * np.array([len(block) for block in blocks]))
    return least_deviations(x, y, pull.anchors.mean(axis=0), pull), pull.anchors


def least_deviations(
    x: Matrix, y: np.ndarray, start: np.ndarray | None = None, pull: Pull | None = None
) -> np.ndarray:
    """Minimise Σ |y − w·x|, plus the `pull`.

    A row that lies far from the fit at `start` will stay on its side, where its loss is linear in
    w. So only the near rows need reweighting. Any other row that does change sides joins them, and
    the fit is repeated. The idea is Portnoy and Koenker's (1997).
    """
    n, d = x.shape
    few = math.ceil(6 * math.sqrt(n * d))
    if start is None or 2 * few >= n:
        return reweighted(x, y, start, pull=pull)
    residuals = y - x @ start
    sides, apart = np.sign(residuals), np.abs(residuals)
    near = apart <= np.partition(apart, few)[few]
    for _ in range(5):
        rows = np.flatnonzero(near)
        w = reweighted(x[rows], y[rows], start, pull=pull, slope=np.where(near, 0, sides) @ x)
        crossed = ~near & (sides * (y - x @ w) < -KINK)
        if not crossed.any():
            return w
        near |= crossed
    return reweighted(x, y, start, pull=pull)


def reweighted(
    x: Matrix,
    y: np.ndarray,
    start: np.ndarray | None = None,
    kink: float = KINK,
    pull: Pull | None = None,
    slope: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Minimise Σ |y − w·x| − slope·w, plus the `pull`. Within `kink` of 0 the loss is Huber's.

    Each step minimises a parabola that lies above the objective and touches it at the present w.
    The kink starts wide and narrows, so that rows which the start happens to fit do not hold it.
    """
    w = np.zeros(x.shape[1]) if start is None else start
    if not len(y):
        return w
    residuals = y - x @ w
    width = float(np.quantile(np.abs(residuals), 0.9))
    for _ in range(MOST_STEPS):
        width = max(kink, 0.6 * width)
        shares = 1 / np.maximum(np.abs(residuals), width)
        downhill, stiffness = (shares * residuals) @ x + slope, 1e-12 * shares.sum()
        if pull:
            apart = pull.anchors - w
            springs = pull.strengths / np.maximum(np.linalg.norm(apart, axis=1), width)
            downhill, stiffness = downhill + springs @ apart, stiffness + springs.sum()
        step = _step(x, shares, stiffness, downhill)
        w = w + step
        residuals = y - x @ w
        if width <= max(kink, 10 * KINK):
            large = max(KINK, np.quantile(np.abs(residuals), 0.9))
            if downhill @ step < TOLERANCE * large * len(w):
                break
    return w


def _step(x: Matrix, shares: np.ndarray, stiffness: float, downhill: np.ndarray) -> np.ndarray:
    """Solve (xᵀ·diag(shares)·x + stiffness·I) step = downhill."""
    d = len(downhill)
    if d <= WIDE:
        curvature = (x.T * shares) @ x
        return np.linalg.solve(as_dense(curvature) + stiffness * np.eye(d), downhill)
    product = LinearOperator((d, d), lambda v: (shares * (x @ v)) @ x + stiffness * v, dtype=float)
    return cg(product, downhill, rtol=1e-2, maxiter=30)[0]
