"""Forward and backward through dense layers.

A library's SGEMM would copy each weight matrix twice a step and write its gradient to memory.
Here a strip's gradient is used while it is in cache, and COCOB's state arrives during the products.
"""

from typing import Any

import numpy as np

from wasspac.learn.fused.jit import inline, inner
from wasspac.learn.fused.layout import (
    COIN,
    FAN_IN,
    FAN_OUT,
    HEIGHT,
    OFFSET,
    PANEL,
    STRIP,
    Constants,
    Pull,
    Rows,
    State,
    Work,
)
from wasspac.learn.fused.simd import (
    LANES,
    add_outer,
    item,
    listed,
    load,
    load_tile,
    maximum,
    prefetch,
    spaced,
    store,
    store_tile,
    tile_height,
    zero_tile,
)
from wasspac.learn.fused.update import collect_squares, update


def _send_down(lanes: int, width: int) -> Any:
    tall = tile_height(lanes)

    @inline
    def send_down(w: np.ndarray, strip: int, across: np.ndarray, source: int, target: int) -> None:
        """Add a strip's share of delta · Wᵀ to the gradient at its inputs, for `lanes` rows."""
        stride = across.shape[2]
        for i in range(0, STRIP, tall):
            tile = load_tile(across, target + i * stride, stride, tall, lanes)
            for unit in range(width):
                delta = load(across, source + unit * stride, lanes)
                tile = add_outer(tile, w, strip + i * width + unit, spaced(width, tall), delta)
            store_tile(across, target + i * stride, stride, tile)

    return send_down


def _layer_kernels(width: int) -> tuple[Any, Any]:
    """The forward and backward kernels of a layer whose panels are `width` outputs wide."""
    tall = tile_height(width)
    send_down_16, send_down_32 = _send_down(LANES, width), _send_down(2 * LANES, width)

    @inner
    def forward(work: Work, layer: int, inputs: np.ndarray, n: int, w: np.ndarray) -> None:
        shape, outputs = work.layers[layer], work.outputs[layer]
        depth, stride, panel_size = shape[FAN_IN] + 1, outputs.shape[1], shape[HEIGHT] * width
        pace = -(-width * tall // n)
        for unit in range(0, shape[FAN_OUT], width):
            panel = shape[OFFSET] + unit * shape[HEIGHT]
            for row in range(0, n, tall):
                starts, tile = listed(work.starts, row, tall), zero_tile(tall, width)
                if width == LANES:  # one panel: the rows are what is far away
                    coming = item(work.starts, row + tall)
                    for i in range(depth):
                        prefetch(inputs, coming + i * tall)
                        tile = add_outer(tile, inputs, i, starts, load(w, panel + i * width, width))
                else:
                    coming = panel + panel_size + row // tall * depth * pace
                    for i in range(depth):
                        prefetch(w, coming + i * pace)
                        tile = add_outer(tile, inputs, i, starts, load(w, panel + i * width, width))
                store_tile(outputs, row * stride + unit, stride, tile)

    @inner
    def backward(
        work: Work,
        layer: int,
        inputs: np.ndarray,
        n: int,
        state: State,
        pull: Pull,
        alpha: np.float32,
    ) -> None:
        shape, delta, across = work.layers[layer], work.delta, work.across
        stride, (_, units, capacity) = delta.shape[1], across.shape
        for unit in range(0, shape[FAN_OUT], width):
            for first in range(0, shape[HEIGHT], STRIP):
                strip = shape[OFFSET] + unit * shape[HEIGHT] + first * width
                coming = COIN * (strip + 2 * STRIP * width)
                if layer > 0:
                    source, target = unit * capacity, (units + first) * capacity
                    for row in range(0, n, 2 * LANES):
                        if n - row > LANES:
                            send_down_32(state.w, strip, across, source + row, target + row)
                        else:
                            send_down_16(state.w, strip, across, source + row, target + row)
                for i in range(0, STRIP, tall):
                    tile = zero_tile(tall, width)
                    for row in range(n):
                        if width > LANES:
                            prefetch(state.coin, coming + row * LANES)
                        at, d = item(work.starts, row), load(delta, row * stride + unit, width)
                        tile = add_outer(tile, inputs, at + first + i, spaced(1, tall), d)
                    store_tile(work.gradient, i * width, width, tile)
                update(state, pull, work.gradient, strip, STRIP * width, alpha)
            collect_squares(state, pull)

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
                    store(outputs, at, maximum(h, h * slope))
                outputs[row, fan_out] = 1


@inner
def _through_activation(work: Work, layer: int, n: int, slope: np.float32) -> None:
    """Turn the gradient that came down to a hidden layer's outputs into that layer's delta."""
    outputs, delta, fan_out = work.outputs[layer], work.delta, work.layers[layer, FAN_OUT]
    _, units, capacity = work.across.shape
    for row in range(n):
        at = work.active[row] * outputs.shape[1]
        for unit in range(fan_out):
            factor = np.float32(1) if item(outputs, at + unit) > 0 else slope
            delta[row, unit] = factor * item(work.across, (units + unit) * capacity + row)
        for unit in range(fan_out, units):
            delta[row, unit] = 0


@inner
def _transpose_delta(work: Work, layer: int, n: int) -> None:
    """Copy delta into `across[0]`, and clear `across[1]` for the layer below."""
    across, delta, shape = work.across, work.delta, work.layers[layer]
    for unit in range(-(-shape[FAN_OUT] // shape[PANEL]) * shape[PANEL]):
        for row in range(n):
            across[0, unit, row] = delta[row, unit] if unit < shape[FAN_OUT] else 0
    for unit in range(shape[HEIGHT]):
        for row in range(-(-n // LANES) * LANES):
            across[1, unit, row] = 0


@inner
def backward(work: Work, rows: Rows, n: int, state: State, pull: Pull, c: Constants) -> None:
    """Step every weight, given `work.delta` at the outputs for the n rows of `work.active`."""
    for layer in range(len(work.layers) - 1, -1, -1):
        inputs = rows.values if layer == 0 else work.outputs[layer - 1]
        for row in range(n):
            place = item(work.active, row)
            work.starts[row] = (item(work.batch, place) if layer == 0 else place) * inputs.shape[1]
        if layer > 0:
            _transpose_delta(work, layer, n)
        if work.layers[layer, PANEL] == LANES:
            _backward_16(work, layer, inputs, n, state, pull, c.alpha)
        else:
            _backward_32(work, layer, inputs, n, state, pull, c.alpha)
        if layer > 0:
            _through_activation(work, layer - 1, n, c.slope)
