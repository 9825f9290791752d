"""The forward and backward passes of a linear model, on the nonzero inputs alone.

A weight whose input is zero has no gradient, and COCOB leaves it where it is. So a step visits only
the weights of its rows' nonzero inputs, unless a regulariser pulls on all the weights. Algorithm
2's regulariser pulls only on the weights that the same row has moved.
"""

import numpy as np

from wasspac.learn.backends.fused.jit import inline, inner
from wasspac.learn.backends.fused.layout import (
    CHUNK,
    FAN_OUT,
    HEIGHT,
    PANEL,
    WORD,
    Constants,
    Regulariser,
    Rows,
    State,
    Work,
)
from wasspac.learn.backends.fused.simd import (
    LANES,
    Vec,
    fma,
    item,
    load,
    prefetch,
    put,
    store,
    zeros,
)
from wasspac.learn.backends.fused.update import collect_squares, update


@inline
def _top(work: Work, unit: int) -> int:
    """Return the offset of the first input's weights, for the vector of outputs from `unit`."""
    panel = item(work.layers, PANEL)
    return unit // panel * panel * item(work.layers, HEIGHT) + unit % panel


@inline
def _add_term(rows: Rows, at: int, w: np.ndarray, top: int, panel: int, z: Vec) -> Vec:
    return fma(load(w, top + item(rows.columns, at) * panel, LANES), item(rows.values, at), z)


@inline
def _finish(rows: Rows, at: int, row: int, w: np.ndarray, top: int, panel: int, z: Vec) -> Vec:
    for i in range(at, item(rows.starts, row + 1)):
        z = _add_term(rows, i, w, top, panel, z)
    return z


@inner
def forward(work: Work, rows: Rows, n: int, w: np.ndarray) -> None:
    """Fill `work.outputs`, four rows at a time, since the additions within one row are serial."""
    batch, starts, panel = work.batch, rows.starts, item(work.layers, PANEL)
    stride = work.outputs.shape[2]
    for place in range(n, n + 8):
        batch[place] = batch[n - 1]
    for place in range(0, n, 4):
        for later in range(place + 4, place + 8):
            row = item(batch, later)
            for at in range(item(starts, row), item(starts, row + 1), LANES):
                prefetch(rows.values, at)
                prefetch(rows.columns, at)
        ra, rb, rc, rd = batch[place], batch[place + 1], batch[place + 2], batch[place + 3]
        a, b, c, d = item(starts, ra), item(starts, rb), item(starts, rc), item(starts, rd)
        shared = min(item(starts, ra + 1) - a, item(starts, rb + 1) - b)
        shared = min(shared, item(starts, rc + 1) - c, item(starts, rd + 1) - d)
        for unit in range(0, item(work.layers, FAN_OUT), LANES):
            top, out = _top(work, unit), place * stride + unit
            za = zb = zc = zd = zeros(LANES)
            for i in range(shared):
                za = _add_term(rows, a + i, w, top, panel, za)
                zb = _add_term(rows, b + i, w, top, panel, zb)
                zc = _add_term(rows, c + i, w, top, panel, zc)
                zd = _add_term(rows, d + i, w, top, panel, zd)
            store(work.outputs, out, _finish(rows, a + shared, ra, w, top, panel, za))
            store(work.outputs, out + stride, _finish(rows, b + shared, rb, w, top, panel, zb))
            store(work.outputs, out + 2 * stride, _finish(rows, c + shared, rc, w, top, panel, zc))
            store(work.outputs, out + 3 * stride, _finish(rows, d + shared, rd, w, top, panel, zd))


@inner
def _mark(work: Work, rows: Rows, row: int) -> None:
    panel = item(work.layers, PANEL)
    for unit in range(0, item(work.layers, FAN_OUT), panel):
        top = _top(work, unit)
        for i in range(item(rows.starts, row), item(rows.starts, row + 1)):
            chunk = (top + item(rows.columns, i) * panel) // CHUNK
            put(work.touched, chunk // WORD, item(work.touched, chunk // WORD) | 1 << chunk % WORD)


@inline
def _next_marked(work: Work, chunk: int, end: int) -> int:
    """Unmark and return the first marked chunk from `chunk` on, or return `end` if none is."""
    while chunk < end:
        word = item(work.touched, chunk // WORD)
        if word >> chunk % WORD & 1:
            put(work.touched, chunk // WORD, word ^ 1 << chunk % WORD)
            return chunk
        chunk += 1 if word >> chunk % WORD else WORD - chunk % WORD
    return end


@inner
def backward(
    work: Work, rows: Rows, active: int, state: State, reg: Regulariser, c: Constants
) -> None:
    """Step the weights, given `work.delta` for the first `active` rows of `work.active`.

    `work.gradient` and `work.touched` are zero before, and are left so.
    """
    gradient, panel, nonzeros = work.gradient, item(work.layers, PANEL), 0
    for place in range(active):
        row = item(work.batch, item(work.active, place))
        first, end = item(rows.starts, row), item(rows.starts, row + 1)
        nonzeros += end - first
        for unit in range(0, item(work.layers, FAN_OUT), LANES):
            top, delta = (
                _top(work, unit),
                load(work.delta, place * work.delta.shape[1] + unit, LANES),
            )
            for i in range(first, end):
                at = top + item(rows.columns, i) * panel
                store(gradient, at, fma(delta, item(rows.values, i), load(gradient, at, LANES)))
    proximal = c.barrier_t > 0
    everywhere = (len(reg.factors) > 0 and not proximal) or nonzeros > item(work.layers, HEIGHT)
    if proximal:
        _mark(work, rows, item(work.batch, 0))
    elif not everywhere:
        for place in range(active):
            _mark(work, rows, item(work.batch, item(work.active, place)))
    chunks = item(work.layers, HEIGHT) * panel // CHUNK
    for first in range(0, len(gradient) // CHUNK, chunks):  # a panel at a time, as dense rows go
        chunk, end = first, first + chunks
        while (chunk := chunk if everywhere else _next_marked(work, chunk, end)) < end:
            update(state, reg, gradient, chunk * CHUNK, chunk * CHUNK, CHUNK, c.alpha)
            store(gradient, chunk * CHUNK, zeros(CHUNK))
            chunk += 1
        collect_squares(state, reg)


@inner
def anchor(work: Work, rows: Rows, row: int, state: State, reg: Regulariser) -> None:
    """Copy a proximal learner's weights into its anchor, wherever `row` has moved them."""
    _mark(work, rows, row)
    end = len(state.w) // CHUNK
    chunk = _next_marked(work, 0, end)
    while chunk < end:
        store(reg.anchors, chunk * CHUNK, load(state.w, chunk * CHUNK, CHUNK))
        chunk = _next_marked(work, chunk + 1, end)
