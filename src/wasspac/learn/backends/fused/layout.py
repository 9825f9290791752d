"""The layout in memory of the kernels' weights, inputs and intermediate values.

A layer is stored as its transposed matrix with the bias as one more row, which meets a constant 1
among the inputs. Its columns are cut into panels of 16 or 32 outputs, stored one after another,
and its rows are padded to whole strips of 10 inputs. Padding has no gradient and stays zero.

A linear model with few classes would leave most lanes idle, so a stack of priors shares a panel:
one wide layer, in which each member has its own run of outputs.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wasspac.data.scaling import Matrix, as_dense
from wasspac.learn.backends.fused.simd import LANES
from wasspac.learn.models import Network

STRIP = 10
CHUNK = 2 * LANES
"""Anchors are interleaved in runs of this many weights. It divides every strip of a panel."""
WORD = 32
"""The number of bits that are used in an entry of `Work.touched`."""
BAND = 2 * LANES
"""Transposed gradients are kept in bands of this many rows."""
START, L_, G_, THETA, R_ = (i * LANES for i in range(5))
COIN = 5
"""COCOB's state for LANES weights is COIN vectors in a row, at the offsets above."""
FAN_IN, FAN_OUT, HEIGHT, PANEL, OFFSET = range(5)
"""The columns of the table of layers."""
HUGE_PAGE = 2**21 // 4
SPARSE_BELOW = 0.3
"""The share of nonzero inputs below which a linear model gains by skipping zeros."""
WIDE_SPARSE_BELOW = 0.05
"""The threshold that replaces `SPARSE_BELOW` if the outputs fill more than one vector."""


class Rows(NamedTuple):
    """Input rows that end in a constant 1. They are dense if `starts` is empty, or else sparse."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    """The offset of each row's first nonzero, followed by the end of the last row."""
    y: np.ndarray
    """Classes, or the numbers that a model with one output predicts."""
    row_weights: np.ndarray


class State(NamedTuple):
    """The weights and the optimiser's state, which change as a learner runs."""

    w: np.ndarray
    coin: np.ndarray
    s: np.ndarray
    """Each member's log scale, with one lane per member."""
    s_coin: np.ndarray
    squares: np.ndarray
    """‖w − anchor‖² for each anchor."""


class Regulariser(NamedTuple):
    anchors: np.ndarray
    """The anchors, shaped (chunks, K, CHUNK) so that a step reads them once, front to back."""
    weights: np.ndarray
    distances: np.ndarray
    """‖w − anchor‖ at the start of this step. A zero is stored as infinity, to give no gradient."""
    factors: np.ndarray
    """weights / distances. The regulariser's gradient is Σᵢ factors[i] · (w − anchor i)."""
    partial: np.ndarray
    """Partial sums of squares that are not yet in `State.squares`, shaped (K, LANES)."""
    given: np.ndarray
    """Unless it is empty, the regulariser's gradient itself, which then replaces the anchors'."""


class Stack(NamedTuple):
    """The values that differ between the members of a stack. Each field has an entry per member."""

    leave_out: np.ndarray
    """The block that the member leaves out, as (first row, row after the last)."""
    scale: np.ndarray
    """This step's η · exp(s)."""
    unit: np.ndarray
    """This step's gradient of the loss for one active hinge."""
    gaps: np.ndarray
    """The sums of f_c − f_y over active hinges, shaped (member, LANES)."""
    s_gradient: np.ndarray


class Constants(NamedTuple):
    alpha: np.float32
    eta: np.float32
    slope: np.float32
    output_scale: bool
    barrier_t: float = 0.0
    online_distance: bool = False
    radius: float = 1.0


class Work(NamedTuple):
    """The shape of a network, and room for one step's intermediate values."""

    layers: np.ndarray
    rivals: np.ndarray
    """Row y is 1 at every class but y."""
    batch: np.ndarray
    """The numbers of this step's rows."""
    active: np.ndarray
    """The places in the batch of the rows with an active hinge."""
    starts: np.ndarray
    """The offset of each input row of the current layer."""
    outputs: np.ndarray
    """The outputs of every layer, shaped (layer, row, unit)."""
    delta: np.ndarray
    """The loss's gradient at the current layer's outputs, shaped (active row, unit)."""
    across: np.ndarray
    """Transposed `delta` of this layer and the one below: (2, band, unit, row in the band)."""
    gradient: np.ndarray
    touched: np.ndarray
    """A bit for each chunk of a linear model's weights that meets a nonzero input in this step."""


def round_up(n: int, multiple: int) -> int:
    return -(-n // multiple) * multiple


def aligned(*shape: int) -> np.ndarray:
    """Return an array of zeros that starts on a cache line or, if it is large, on a huge page.

    numpy asks for huge pages from 4 MB up. They spare the processor's address cache, and spread an
    array evenly over its data cache.
    """
    size = math.prod(shape)
    boundary = HUGE_PAGE if size >= HUGE_PAGE // 16 else LANES
    buffer = np.zeros(size + 2 * boundary, np.float32)
    skip = -buffer.ctypes.data % (4 * boundary) // 4
    return buffer[skip : skip + size].reshape(shape)


def new_coin(w: np.ndarray) -> np.ndarray:
    coin = aligned(len(w) // LANES, COIN * LANES)
    coin[:, START : START + LANES] = w.reshape(-1, LANES)
    coin[:, L_ : L_ + LANES] = 1e-9
    return coin


class Layout:
    def __init__(self, member: Network, members: int = 1) -> None:
        self.classes = member.sizes[-1]
        network = Network((*member.sizes[:-1], members * self.classes), member.hyperparameters)
        self.network, self.linear = network, len(network.sizes) == 2
        layers, self.size = [], 0
        for fan_in, fan_out in pairwise(network.sizes):
            height, panel = round_up(fan_in + 1, STRIP), LANES if fan_out <= LANES else 2 * LANES
            layers.append((fan_in, fan_out, height, panel, self.size))
            self.size += height * round_up(fan_out, panel)
        self.layers = np.array(layers, np.int64)

        place = np.empty(network.size, np.int64)
        for (matrix, bias), layer in zip(network.layers(place), layers, strict=True):
            fan_in, fan_out, height, panel, offset = layer
            unit = np.arange(fan_out)
            top = offset + unit // panel * panel * height + unit % panel
            matrix[:] = top[:, None] + panel * np.arange(fan_in)
            bias[:] = top + panel * fan_in
        parts = [part.reshape(members, -1) for layer in network.layers(place) for part in layer]
        self.places = np.hstack(parts)
        """The position in the packed array of each entry of each member's flat w."""

    def pack(self, w: np.ndarray) -> np.ndarray:
        """Return the packed weights of a stack in which every member has the weights w."""
        packed = aligned(self.size)
        packed[self.places] = w
        return packed

    def work(self, batch_size: int) -> Work:
        classes = self.classes
        rivals = aligned(classes, round_up(classes, LANES))
        rivals[:, :classes] = 1 - np.eye(classes, dtype=np.float32)
        # An odd number of cache lines, so that a column does not crowd into a few cache sets.
        widest = max(self.layers[1:, HEIGHT].max(initial=0), *self.network.sizes[1:])
        units = LANES if widest <= LANES else round_up(widest, 2 * LANES) + LANES
        capacity = batch_size + STRIP
        return Work(
            self.layers,
            rivals,
            np.zeros(capacity, np.int64),
            np.zeros(capacity, np.int64),
            np.zeros(capacity, np.int64),
            aligned(len(self.layers), capacity, units),
            aligned(capacity, units),
            aligned(2, 0 if self.linear else -(-capacity // BAND), units, BAND),
            aligned(self.size if self.linear else STRIP * 2 * LANES),
            np.zeros(-(-self.size // (CHUNK * WORD)) if self.linear else 0, np.int64),
        )

    def skips_zeros(self, density: float) -> bool:
        """Return whether to use the sparse kernels. Either choice gives the same bits."""
        narrow = self.network.sizes[-1] <= LANES
        return self.linear and density < (SPARSE_BELOW if narrow else WIDE_SPARSE_BELOW)


class Inputs:
    """Rows that are converted to the dense or the sparse form when that form is first needed."""

    def __init__(self, x: Matrix, y: np.ndarray, row_weights: np.ndarray | None = None) -> None:
        self.x, self.y = x, np.array(y, np.float32)
        self.row_weights = np.empty(len(y), np.float32)
        self.row_weights[:] = 1 if row_weights is None else row_weights
        nonzeros = np.count_nonzero(x) if isinstance(x, np.ndarray) else x.nnz
        self.density = nonzeros / math.prod(x.shape)
        self._forms: dict[bool, Rows] = {}

    def for_layout(self, layout: Layout) -> Rows:
        is_sparse = layout.skips_zeros(self.density)
        if is_sparse not in self._forms:
            self._forms[is_sparse] = self._sparse() if is_sparse else self._dense()
        return self._forms[is_sparse]

    def _dense(self) -> Rows:
        n, d = self.x.shape
        shape = n, round_up(d + 1, STRIP)
        values = aligned(*shape) if n > STRIP else np.zeros(shape, np.float32)
        values[:, :d], values[:, d] = as_dense(self.x), 1
        return Rows(values, np.zeros(0, np.int32), np.zeros(0, np.int64), self.y, self.row_weights)

    def _sparse(self) -> Rows:
        x, (n, d) = self.x, self.x.shape
        nonzeros = np.count_nonzero(x, 1) if isinstance(x, np.ndarray) else np.diff(x.indptr)
        starts = np.concatenate([[0], np.cumsum(nonzeros + 1, dtype=np.int64)])
        values, columns = np.ones(starts[-1], np.float32), np.full(starts[-1], d, np.int32)
        for first in range(0, n, 1024):
            part = x[first : first + 1024]
            if isinstance(part, np.ndarray):
                found = np.flatnonzero(part != 0)
                entries = part.ravel()[found], found % d
            else:
                entries = part.data, part.indices
            counts = nonzeros[first : first + 1024]
            places = starts[first] + np.arange(counts.sum()) + np.arange(len(counts)).repeat(counts)
            values[places], columns[places] = entries
        return Rows(values[None], columns, starts, self.y, self.row_weights)
