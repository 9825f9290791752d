"""The forward and backward passes through dense layers.

A library's SGEMM would copy each weight matrix twice a step and write its gradient to memory.
Here a strip's gradient is used while it is in cache, and COCOB's state arrives during the products.
"""

from typing import Any

import numpy as np

from wasspac.learn.backends.fused.jit import inline, inner
from wasspac.learn.backends.fused.layout import (
    BAND,
    COIN,
    FAN_IN,
    FAN_OUT,
    HEIGHT,
    OFFSET,
    PANEL,
    STRIP,
    Constants,
    Regulariser,
    Rows,
    State,
    Work,
)
from wasspac.learn.backends.fused.simd import (
    LANES,
    add_outer,
    item,
    listed,
    load,
    prefetch,
    spaced,
    store,
    store_tile,
    tile_shape,
    where_positive,
    zero_tile,
)
from wasspac.learn.backends.fused.update import collect_squares, update

UNROLL = STRIP // 2


def _send_down(rows: int, width: int) -> Any:
    tall, lanes = tile_shape(rows)

    @inline
    def send_down(work: Work, layer: int, w: np.ndarray, first: int, row: int) -> None:
        """Compute delta · Wᵀ for a strip of inputs and `rows` rows, from `across[0]` into `[1]`."""
        shape = work.layers[layer]
        source, target = work.across[0, row // BAND], work.across[1, row // BAND]
        for i in range(first, first + STRIP, tall):
            for lane in range(0, rows, lanes):
                tile = zero_tile(tall, lanes)
                for panel in range(0, shape[FAN_OUT], width):
                    at = shape[OFFSET] + panel * shape[HEIGHT] + i * width
                    for unit in range(width):
                        prefetch(w, at + STRIP * width + unit * tall)
                        delta = load(source, (panel + unit) * BAND + lane, lanes)
                        tile = add_outer(tile, w, at + unit, spaced(width, tall), delta)
                store_tile(target, i * BAND + lane, BAND, tile)

    return send_down


def _layer_kernels(width: int) -> tuple[Any, Any]:
    """Return the forward and backward kernels of a layer whose panels are `width` outputs wide."""
    tall, lanes = tile_shape(width)
    send_down_16, send_down_32 = _send_down(LANES, width), _send_down(2 * LANES, width)

    @inner
    def forward(work: Work, layer: int, inputs: np.ndarray, n: int, w: np.ndarray) -> None:
        shape, outputs = work.layers[layer], work.outputs[layer]
        depth, stride = shape[HEIGHT], outputs.shape[1]
        # Fetch ahead whatever is far away: the next rows if there is one panel, or the next panel.
        narrow = shape[FAN_OUT] <= width
        origin = (np.int64(w.ctypes.data) - np.int64(inputs.ctypes.data)) // 4  # w, from inputs
        pace = tall if narrow else -(-width * tall // n)
        for unit in range(0, shape[FAN_OUT], width):
            panel = shape[OFFSET] + unit * depth
            for row in range(0, n, tall):
                starts = listed(work.starts, row, tall)
                next_panel = origin + panel + depth * (width + row // tall * pace)
                coming = item(work.starts, row + tall) if narrow else next_panel
                for lane in range(0, width, lanes):
                    tile = zero_tile(tall, lanes)
                    for first in range(0, depth, UNROLL):
                        for offset in range(UNROLL):
                            i = first + offset
                            prefetch(inputs, coming + i * pace)
                            weights = load(w, panel + i * width + lane, lanes)
                            tile = add_outer(tile, inputs, i, starts, weights)
                    store_tile(outputs, row * stride + unit + lane, stride, tile)

    @inner
    def backward(
        work: Work,
        layer: int,
        inputs: np.ndarray,
        n: int,
        state: State,
        reg: Regulariser,
        alpha: np.float32,
    ) -> None:
        shape, delta, stride = work.layers[layer], work.delta, work.delta.shape[1]
        for first in range(0, shape[FAN_IN] if layer > 0 else 0, STRIP):
            for row in range(0, n, BAND):
                if n - row > LANES:
                    send_down_32(work, layer, state.w, first, row)
                else:
                    send_down_16(work, layer, state.w, first, row)
        # Each tile fetches its own share of a later strip's state, at most a cache line a row.
        pace = min(LANES, -(-COIN * tall * lanes // max(n, 1)))
        for unit in range(0, shape[FAN_OUT], width):
            for first in range(0, shape[HEIGHT], STRIP):
                strip = shape[OFFSET] + unit * shape[HEIGHT] + first * width
                coming = COIN * (strip + 2 * STRIP * width)
                for i in range(0, STRIP, tall):
                    for lane in range(0, width, lanes):
                        tile = zero_tile(tall, lanes)
                        for row in range(n):
                            if width > LANES:
                                prefetch(state.coin, coming)
                                coming += pace
                            at = item(work.starts, row) + first + i
                            d = load(delta, row * stride + unit + lane, lanes)
                            tile = add_outer(tile, inputs, at, spaced(1, tall), d)
                        store_tile(work.gradient, i * width + lane, width, tile)
                update(state, reg, work.gradient, 0, strip, STRIP * width, alpha)
            collect_squares(state, reg)

    return forward, backward


_forward_16, _backward_16 = _layer_kernels(LANES)
_forward_32, _backward_32 = _layer_kernels(2 * LANES)


@inner
def forward(work: Work, rows: Rows, n: int, w: np.ndarray, slope: np.float32) -> None:
    """Fill `work.outputs` for the first n rows of `work.batch`."""
    for layer in range(len(work.layers)):
        inputs = rows.values if layer == 0 else work.outputs[layer - 1]
        for row in range(n + STRIP):  # the last tile's spare rows repeat a real one
            place = min(row, n - 1)
            work.starts[row] = (item(work.batch, place) if layer == 0 else place) * inputs.shape[1]
        if work.layers[layer, PANEL] == LANES:
            _forward_16(work, layer, inputs, n, w)
        else:
            _forward_32(work, layer, inputs, n, w)
        if layer < len(work.layers) - 1:
            outputs, fan_out = work.outputs[layer], work.layers[layer, FAN_OUT]
            for row in range(n):
                for at in range(row * outputs.shape[1], row * outputs.shape[1] + fan_out, LANES):
                    h = load(outputs, at, LANES)
                    store(outputs, at, h * where_positive(h, 1, slope))
                outputs[row, fan_out] = 1


@inner
def _through_activation(work: Work, layer: int, n: int, slope: np.float32) -> None:
    """Turn the gradient that came down to a hidden layer's outputs into that layer's delta."""
    outputs, delta, fan_out = work.outputs[layer], work.delta, work.layers[layer, FAN_OUT]
    for row in range(n):
        h, down, out = outputs[work.active[row]], work.across[1, row // BAND], delta[row]
        for unit in range(len(out)):
            out[unit] = item(down, unit * BAND + row % BAND) if unit < fan_out else 0
        for unit in range(0, fan_out, LANES):
            d = load(out, unit, LANES)
            store(out, unit, where_positive(load(h, unit, LANES), d, d * slope))


@inner
def _transpose_delta(work: Work, layer: int, n: int) -> None:
    shape = work.layers[layer]
    for first in range(0, n, BAND):
        band, stride = work.across[0, first // BAND], work.delta.shape[1]
        for unit in range(-(-shape[FAN_OUT] // shape[PANEL]) * shape[PANEL]):
            for row in range(min(BAND, n - first)):
                band[unit, row] = item(work.delta, (first + row) * stride + unit)


@inner
def backward(work: Work, rows: Rows, n: int, state: State, reg: Regulariser, c: Constants) -> None:
    """Step every weight, given `work.delta` at the outputs for the n rows of `work.active`."""
    for layer in range(len(work.layers) - 1, -1, -1):
        inputs = rows.values if layer == 0 else work.outputs[layer - 1]
        for row in range(n):
            place = item(work.active, row)
            work.starts[row] = (item(work.batch, place) if layer == 0 else place) * inputs.shape[1]
        if layer > 0:
            _transpose_delta(work, layer, n)
        if work.layers[layer, PANEL] == LANES:
            _backward_16(work, layer, inputs, n, state, reg, c.alpha)
        else:
            _backward_32(work, layer, inputs, n, state, reg, c.alpha)
        if layer > 0:
            _through_activation(work, layer - 1, n, c.slope)
