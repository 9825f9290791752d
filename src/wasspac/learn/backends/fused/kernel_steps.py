"""One training step, and the two loops that repeat it: over batches, and over a stream of rows."""

import math

import numpy as np

from wasspac.learn.backends.fused import dense, sparse
from wasspac.learn.backends.fused.exponential import exp
from wasspac.learn.backends.fused.jit import entry, inline, inner
from wasspac.learn.backends.fused.layout import (
    STRIP,
    Constants,
    Regulariser,
    Rows,
    Stack,
    State,
    Work,
)
from wasspac.learn.backends.fused.simd import (
    LANES,
    count_positive,
    item,
    load,
    put,
    store,
    total,
    where_positive,
    zeros,
)
from wasspac.learn.backends.fused.update import bet
from wasspac.learn.interface import OnlineTrace


@inner
def _forward(work: Work, rows: Rows, n: int, w: np.ndarray, c: Constants) -> None:
    if len(rows.starts):
        sparse.forward(work, rows, n, w)
    else:
        dense.forward(work, rows, n, w, c.slope)


@inline
def _keeps(stack: Stack, member: int, row: int) -> bool:
    first, end = item(stack.leave_out, 2 * member), item(stack.leave_out, 2 * member + 1)
    return (row < first) | (row >= end)


@inner
def _hinge(work: Work, rows: Rows, n: int, stack: Stack) -> int:
    """Differentiate the loss: fill `work.active` and `work.delta` for the rows with a gradient.

    Return the number of such rows. A member's vector overlaps the next member's outputs, which
    `rivals` masks, and the next member's delta, which is written afterwards.
    """
    f, (classes, padded), stride = work.outputs[-1], work.rivals.shape, work.delta.shape[1]
    active = 0
    for place in range(n):
        row, hinges = item(work.batch, place), 0
        y, weight = np.int64(item(rows.y, row)), item(rows.row_weights, row)
        for member in range(len(stack.scale)):
            source, target = place * stride + member * classes, active * stride + member * classes
            scale, unit = item(stack.scale, member), item(stack.unit, member) * weight
            f_y, count = item(f, source + y), 0
            lead = (
                np.float32(1) - scale * f_y if _keeps(stack, member, row) else np.float32(-np.inf)
            )
            for lane in range(0, padded, LANES):
                f_c, rivals = (
                    load(f, source + lane, LANES),
                    load(work.rivals, y * padded + lane, LANES),
                )
                beaten = where_positive(f_c * scale + lead, rivals, 0)
                store(work.delta, target + lane, beaten * unit)
                gaps = load(stack.gaps, member * LANES, LANES)
                gaps = gaps + where_positive(beaten, (f_c - f_y) * weight, 0)
                store(stack.gaps, member * LANES, gaps)
                count += count_positive(beaten)
            put(work.delta, target + y, -np.float32(count) * unit)
            hinges += count
        if padded > LANES and padded % (2 * LANES):
            store(work.delta, active * stride + padded, zeros(LANES))  # the rest of the last panel
        put(work.active, active, place)
        active += hinges > 0
    return active


@inner
def _absolute(work: Work, rows: Rows, n: int, stack: Stack) -> int:
    """Differentiate the loss |f − y| of models with one output, as `_hinge` does its own loss."""
    f, stride = work.outputs[-1], work.delta.shape[1]
    for place in range(n):
        row = item(work.batch, place)
        store(work.delta, place * stride, zeros(LANES))  # the backward pass reads whole vectors
        for member in range(len(stack.scale)):
            sign = np.sign(item(f, place * stride + member) - item(rows.y, row))
            unit = item(stack.unit, member) * item(rows.row_weights, row)
            slope = sign * unit if _keeps(stack, member, row) else np.float32(0)
            put(work.delta, place * stride + member, slope)
        put(work.active, place, place)
    return n


@inner
def _step(
    work: Work, rows: Rows, n: int, state: State, reg: Regulariser, stack: Stack, c: Constants
) -> bool:
    """Take a step from the outputs in `work`. If the gradient is zero, just return False."""
    for member in range(len(stack.scale)):
        kept = 0
        for place in range(n):
            kept += _keeps(stack, member, item(work.batch, place))
        stack.scale[member] = c.eta * exp(state.s[member])
        share = np.float32(1) / np.float32(max(kept, 1) * len(work.rivals))
        stack.unit[member] = stack.scale[member] * share
        store(stack.gaps, member * LANES, zeros(LANES))
    regression = len(work.rivals) == 1
    active = _absolute(work, rows, n, stack) if regression else _hinge(work, rows, n, stack)
    regularised = len(reg.given) > 0
    for k in range(len(reg.factors)):
        reg.distances[k] = math.sqrt(state.squares[k]) if state.squares[k] > 0 else math.inf
        reg.factors[k] = reg.weights[k] / reg.distances[k]
        regularised |= reg.factors[k] != 0
    if active == 0 and not regularised:
        return False
    for k in range(len(reg.factors)):
        state.squares[k] = 0
    if len(rows.starts):
        sparse.backward(work, rows, active, state, reg, c)
    else:
        dense.backward(work, rows, active, state, reg, c)
    if c.output_scale:
        for member in range(len(stack.scale)):
            gaps = total(load(stack.gaps, member * LANES, LANES))
            stack.s_gradient[member] = gaps * stack.unit[member]
        bet(state.s, state.s_coin, 0, load(stack.s_gradient, 0, LANES), c.alpha)
    return True


@inner
def _barrier_slope(a: float, t: float) -> float:
    return -1 / (t * a) if a <= -1 / (t * t) else t


@entry
def score(work: Work, rows: Rows, w: np.ndarray, c: Constants, outputs: np.ndarray) -> None:
    """Fill `outputs` with f_w on each of the rows."""
    f, size = work.outputs[-1], len(work.batch) - STRIP
    for first in range(0, len(outputs), size):
        n = min(size, len(outputs) - first)
        for place in range(n):
            work.batch[place] = first + place
        _forward(work, rows, n, w, c)
        for place in range(n):
            for unit in range(outputs.shape[1]):
                outputs[first + place, unit] = f[place, unit]


@entry
def descend(
    work: Work,
    rows: Rows,
    state: State,
    reg: Regulariser,
    stack: Stack,
    c: Constants,
    batches: np.ndarray,
) -> int:
    first, end = stack.leave_out[0, 0], stack.leave_out[0, 1]
    for member in range(len(stack.leave_out)):  # narrow it to the rows that every member leaves out
        first, end = max(first, stack.leave_out[member, 0]), min(end, stack.leave_out[member, 1])
    idle = 0
    for batch in range(len(batches)):
        n = 0
        for place in range(batches.shape[1]):
            row = batches[batch, place]
            put(work.batch, n, row)
            n += (row >= 0) & ((row < first) | (row >= end))
        idle += 1
        if n > 0:
            _forward(work, rows, n, state.w, c)
            if _step(work, rows, n, state, reg, stack, c):
                idle = 0
    return idle


@entry
def stream(
    work: Work,
    rows: Rows,
    state: State,
    reg: Regulariser,
    stack: Stack,
    c: Constants,
    order: np.ndarray,
    probes: np.ndarray,
    steps: int,
    trace: OnlineTrace,
) -> None:
    """Learn the rows in order. A proximal learner's one anchor is its weights before the row."""
    proximal, f = len(reg.factors) > 0, work.outputs[-1]
    for i in range(len(order)):
        if proximal:
            if i > 0 and len(rows.starts):
                sparse.anchor(work, rows, order[i - 1], state, reg)
            else:
                for at in range(0, len(state.w), LANES):
                    store(reg.anchors, at, load(state.w, at, LANES))
            state.squares[0] = 0
        work.batch[0] = order[i]
        for step in range(steps):
            _forward(work, rows, np.int64(1), state.w, c)
            if step == 0:
                for unit in range(trace.before.shape[1]):
                    trace.before[i, unit] = f[0, unit]
            if proximal:  # the slope of D + B(D − r)
                slope = _barrier_slope(math.sqrt(state.squares[0]) - c.radius, c.barrier_t)
                reg.weights[0] = slope + c.online_distance
            if not _step(work, rows, np.int64(1), state, reg, stack, c):
                break
        work.batch[1] = probes[i]
        _forward(work, rows, np.int64(2), state.w, c)
        for unit in range(trace.after.shape[1]):
            trace.after[i, unit], trace.probe[i, unit] = f[0, unit], f[1, unit]
        trace.step[i] = math.sqrt(state.squares[0]) if proximal else 0
        if len(work.rivals) == 1:
            for at in range(0, len(state.w), LANES):
                w = load(state.w, at, LANES)
                trace.square[i] += total(w * w)
