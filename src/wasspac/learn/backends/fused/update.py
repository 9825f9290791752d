"""Add the regulariser to a gradient and take COCOB's step, in one pass over the weights."""

import numpy as np

from wasspac.learn.backends.fused.jit import inline, inner
from wasspac.learn.backends.fused.layout import (
    CHUNK,
    COIN,
    G_,
    L_,
    R_,
    START,
    THETA,
    Regulariser,
    State,
)
from wasspac.learn.backends.fused.simd import (
    LANES,
    Vec,
    fma,
    fold_squares,
    item,
    load,
    magnitude,
    maximum,
    prefetch,
    store,
    total,
    zeros,
)

AHEAD = 1024
"""The distance, in floats, at which the anchors are prefetched."""


@inline
def bet(weights: np.ndarray, coin: np.ndarray, at: int, gradient: Vec, alpha: np.float32) -> None:
    """Take COCOB's step on LANES weights, as `wasspac.learn.cocob` does."""
    here = COIN * at
    g = zeros(LANES) - gradient
    w, w1 = load(weights, at, LANES), load(coin, here + START, LANES)
    L = maximum(load(coin, here + L_, LANES), magnitude(g))
    G = load(coin, here + G_, LANES) + magnitude(g)
    theta = load(coin, here + THETA, LANES) + g
    R = maximum(load(coin, here + R_, LANES) + (w - w1) * g, 0)
    store(weights, at, w1 + theta / (L * maximum(G + L, L * alpha)) * (R + L))
    store(coin, here + L_, L)
    store(coin, here + G_, G)
    store(coin, here + THETA, theta)
    store(coin, here + R_, R)


@inline
def update(
    state: State,
    reg: Regulariser,
    gradient: np.ndarray,
    source: int,
    first: int,
    count: int,
    alpha: np.float32,
) -> None:
    """Step `count` weights from `first`, given the loss's gradient for them, from `source`.

    The regulariser needs each anchor twice: for its direction, and for its distance. The distances
    for the *next* step are taken here, while the anchors are still in cache.
    """
    K, anchors = len(reg.factors), reg.anchors
    if K == 0:
        for at in range(0, count, LANES):
            bet(state.w, state.coin, first + at, load(gradient, source + at, LANES), alpha)
        return
    for at in range(0, count, CHUNK):
        here = (first + at) * K
        later = here + K * CHUNK + AHEAD
        w, g = load(state.w, first + at, CHUNK), load(gradient, source + at, CHUNK)
        if len(reg.given):
            g = g + load(reg.given, first + at, CHUNK)
        elif K == 1:  # round as autograd does: Algorithm 2 amplifies a last bit a thousandfold
            direction = (w - load(anchors, here, CHUNK)) / item(reg.distances, 0)
            g = g + direction * item(reg.weights, 0)
        else:
            for k in range(K):
                prefetch(anchors, later + k * LANES)
                g = fma(w - load(anchors, here + k * CHUNK, CHUNK), item(reg.factors, k), g)
        store(gradient, source + at, g)
        for lane in range(at, at + CHUNK, LANES):
            bet(state.w, state.coin, first + lane, load(gradient, source + lane, LANES), alpha)
        w = load(state.w, first + at, CHUNK)
        for k in range(K):
            prefetch(anchors, later + (K + k) * LANES)
            squares = fold_squares(w - load(anchors, here + k * CHUNK, CHUNK))
            store(reg.partial, k * LANES, load(reg.partial, k * LANES, LANES) + squares)


@inner
def collect_squares(state: State, reg: Regulariser) -> None:
    """Move the float32 partial sums into float64, before they grow long enough to lose digits."""
    for k in range(len(reg.factors)):
        state.squares[k] += total(load(reg.partial, k * LANES, LANES))
        store(reg.partial, k * LANES, zeros(LANES))
