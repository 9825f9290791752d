"""One step, and the two loops made of it: over batches, and over a stream of rows."""

import math

import numpy as np

from wasspac.learn.backend import Trace
from wasspac.learn.fused import dense, sparse
from wasspac.learn.fused.jit import entry, inner
from wasspac.learn.fused.layout import Constants, Pull, Rows, State, Work
from wasspac.learn.fused.simd import (
    LANES,
    count_positive,
    fma,
    item,
    load,
    store,
    total,
    where_positive,
    zeros,
)
from wasspac.learn.fused.update import bet


@inner
def _forward(work: Work, rows: Rows, n: int, state: State, c: Constants) -> None:
    if len(rows.counts):
        sparse.forward(work, rows, n, state.w)
    else:
        dense.forward(work, rows, n, state.w, c.slope)


@inner
def _hinge(work: Work, rows: Rows, n: int, scale: np.float32) -> tuple[int, np.float32]:
    """Differentiate the loss: fill `work.active` and `work.delta` for the rows with a gradient.

    Returns how many those are, and the gradient for s.
    """
    f, (classes, padded), stride = work.outputs[-1], work.rivals.shape, work.delta.shape[1]
    unit = scale * (np.float32(1) / np.float32(n * classes))
    active, gaps = 0, zeros(LANES)
    for row in range(n):
        y = item(rows.y, item(work.batch, row))
        f_y, count = item(f, row * stride + y), 0
        for lane in range(0, padded, LANES):
            f_c = load(f, row * stride + lane, LANES)
            hinge = f_c * scale + (np.float32(1) - scale * f_y)
            beaten = where_positive(hinge, load(work.rivals, y * padded + lane, LANES), 0)
            store(work.delta, active * stride + lane, beaten * unit)
            gaps = fma(beaten, f_c - f_y, gaps)
            count += count_positive(beaten)
        if padded > LANES and padded % (2 * LANES):
            store(work.delta, active * stride + padded, zeros(LANES))  # the rest of the last panel
        work.delta[np.uint64(active), np.uint64(y)] = -np.float32(count) * unit
        work.active[np.uint64(active)] = row
        active += count > 0
    return active, total(gaps) * unit


@inner
def _step(work: Work, rows: Rows, n: int, state: State, pull: Pull, c: Constants) -> bool:
    """Take a step from the outputs in `work`, unless it has no gradient and would move nothing."""
    active, s_gradient = _hinge(work, rows, n, c.eta * np.exp(state.s[0]))
    pulled = False
    for k in range(len(pull.factors)):
        pull.distances[k] = math.sqrt(state.squares[k]) if state.squares[k] > 0 else math.inf
        pull.factors[k] = pull.weights[k] / pull.distances[k]
        pulled |= pull.factors[k] != 0
    if active == 0 and not pulled:
        return False
    for k in range(len(pull.factors)):
        state.squares[k] = 0
    if len(rows.counts):
        sparse.backward(work, rows, active, state, pull, c)
    else:
        dense.backward(work, rows, active, state, pull, c)
    if c.output_scale:
        bet(state.s, state.s_coin, 0, zeros(LANES) + s_gradient, c.alpha)
    return True


@inner
def _barrier_slope(a: float, t: float) -> float:
    return -1 / (t * a) if a <= -1 / t**2 else t


@entry
def descend(
    work: Work,
    rows: Rows,
    state: State,
    pull: Pull,
    c: Constants,
    batches: np.ndarray,
    leave_out: tuple[int, int],
) -> int:
    idle = 0
    for batch in range(len(batches)):
        n = 0
        for place in range(batches.shape[1]):
            row = batches[batch, place]
            work.batch[np.uint64(n)] = row
            n += (row >= 0) & ((row < leave_out[0]) | (row >= leave_out[1]))
        idle += 1
        if n > 0:
            _forward(work, rows, n, state, c)
            if _step(work, rows, n, state, pull, c):
                idle = 0
    return idle


@entry
def stream(
    work: Work,
    rows: Rows,
    state: State,
    pull: Pull,
    c: Constants,
    order: np.ndarray,
    probes: np.ndarray,
    steps: int,
    trace: Trace,
) -> None:
    """A proximal learner has one anchor, which is its weights before the row."""
    proximal, f = len(pull.factors) > 0, work.outputs[-1]
    for i in range(len(order)):
        if proximal:
            for at in range(0, len(state.w), LANES):
                store(pull.anchors, at, load(state.w, at, LANES))
            state.squares[0] = 0
        work.batch[0] = order[i]
        for step in range(steps):
            _forward(work, rows, np.int64(1), state, c)
            if step == 0:
                for unit in range(trace.before.shape[1]):
                    trace.before[i, unit] = f[0, unit]
            if proximal:  # the slope of D + B(D − 1)
                slope = _barrier_slope(math.sqrt(state.squares[0]) - 1, c.barrier_t)
                pull.weights[0] = slope + c.online_distance
            if not _step(work, rows, np.int64(1), state, pull, c):
                break
        work.batch[1] = probes[i]
        _forward(work, rows, np.int64(2), state, c)
        for unit in range(trace.after.shape[1]):
            trace.after[i, unit], trace.probe[i, unit] = f[0, unit], f[1, unit]
        trace.step[i] = math.sqrt(state.squares[0]) if proximal else 0
