"""Forward and backward for a linear model of up to LANES classes, on the nonzero inputs alone."""

import numpy as np

from wasspac.learn.fused.jit import inline, inner
from wasspac.learn.fused.layout import Constants, Regulariser, Rows, State, Work
from wasspac.learn.fused.simd import LANES, Vec, fma, item, load, prefetch, store, zeros
from wasspac.learn.fused.update import collect_squares, update


@inline
def _add_term(rows: Rows, at: int, w: np.ndarray, z: Vec) -> Vec:
    return fma(load(w, item(rows.columns, at) * LANES, LANES), item(rows.values, at), z)


@inner
def forward(work: Work, rows: Rows, n: int, w: np.ndarray) -> None:
    """Fill `work.outputs`. Four rows go together, since each one's sum waits on itself."""
    stride, batch, counts = rows.values.shape[1], work.batch, rows.counts
    for row in range(n, n + 8):
        batch[row] = batch[n - 1]
    for row in range(0, n, 4):
        for later in range(row + 4, row + 8):
            start = item(batch, later) * stride
            for at in range(start, start + item(counts, item(batch, later)), 2 * LANES):
                prefetch(rows.values, at)
                prefetch(rows.values, at + LANES)
                prefetch(rows.columns, at)
        a, b, c, d = batch[row], batch[row + 1], batch[row + 2], batch[row + 3]
        za = zb = zc = zd = zeros(LANES)
        for i in range(max(item(counts, a), item(counts, b), item(counts, c), item(counts, d))):
            za = _add_term(rows, a * stride + i, w, za)
            zb = _add_term(rows, b * stride + i, w, zb)
            zc = _add_term(rows, c * stride + i, w, zc)
            zd = _add_term(rows, d * stride + i, w, zd)
        store(work.outputs, row * LANES, za)
        store(work.outputs, (row + 1) * LANES, zb)
        store(work.outputs, (row + 2) * LANES, zc)
        store(work.outputs, (row + 3) * LANES, zd)


@inner
def backward(work: Work, rows: Rows, n: int, state: State, reg: Regulariser, c: Constants) -> None:
    """Step every weight, given `work.delta` for the n rows of `work.active`."""
    gradient, stride = work.gradient, rows.values.shape[1]
    for at in range(0, len(gradient), LANES):
        store(gradient, at, zeros(LANES))
    for place in range(n):
        row, delta = (
            item(work.batch, item(work.active, place)),
            load(work.delta, place * LANES, LANES),
        )
        for i in range(row * stride, row * stride + item(rows.counts, row)):
            at = item(rows.columns, i) * LANES
            store(gradient, at, fma(delta, item(rows.values, i), load(gradient, at, LANES)))
    update(state, reg, gradient, 0, len(gradient), c.alpha)
    collect_squares(state, reg)
