"""A single-weight sampler for a one-convolution network, whose moves never rerun the network.

It keeps the pre-activations Z and the class probabilities P of one fixed batch. If a move adds ΔS
to the logits, the summed cross-entropy changes by

    ΔL = Σ_i [log Σ_c P_ic exp(ΔS_ic) − ΔS_i,y_i].

A dense weight touches one class, and a convolution weight one feature map. Arrays have the examples
on their last axis, sorted by class, so every sum runs over contiguous memory.
"""

from itertools import pairwise
from typing import Any

import numba
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax
from torch import nn

from wasspac.errors import UserError
from wasspac.power import _checks
from wasspac.power.batches import examples
from wasspac.power.moves import Jump, Layer, Move, Nudge, step
from wasspac.power.prior import Prior
from wasspac.power.weights import Trace, assign, flatten

EPOCH = 200
"""The number of moves between two records of the trace."""


def _parts(model: nn.Module) -> tuple[nn.Conv2d, nn.Linear]:
    match list(model) if type(model) is nn.Sequential else None:
        case [
            nn.Conv2d(
                padding=(0, 0), dilation=(1, 1), groups=1, bias=torch.Tensor()
            ) as convolution,
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(bias=torch.Tensor()) as dense,
        ] if dense.weight.is_cpu and dense.weight.dtype in (torch.float32, torch.float64):
            return convolution, dense
    raise UserError(
        "the cached sampler needs Sequential(Conv2d, ReLU, Flatten, Linear) on the CPU, unpadded "
        "and with biases, such as networks.shallow(); for other models use mcmc.optimise"
    )


class Cache:
    """A network and its state on a batch, in the model's precision.

    `store` writes the sampled weights back into the model.
    """

    def __init__(self, model: nn.Module, x: Any, y: Any) -> None:
        self.modules = convolution, dense = _parts(model)
        images, labels = (tensor.numpy() for tensor in examples(model, x, y))
        if labels.ndim != 1:
            raise UserError("the cached sampler needs y to hold one class number for each image")
        order = np.argsort(labels, kind="stable")
        self.n, self.labels = len(order), labels[order]
        edges = np.searchsorted(self.labels, np.arange(dense.out_features + 1))
        self.rows_of = [slice(a, b) for a, b in pairwise(edges)]

        pixels = np.ascontiguousarray(np.moveaxis(images[order], 0, -1))
        self.pixels = pixels.reshape(-1, self.n)
        grid = np.arange(len(self.pixels)).reshape(pixels.shape[:-1])
        down, across = convolution.stride
        windows = sliding_window_view(grid, convolution.weight.shape[1:])[0, ::down, ::across]
        self.pixel_of = windows.reshape(-1, convolution.weight[0].numel()).T.copy()
        """pixel_of[k, s] is the pixel under a filter's k-th weight at position s."""
        self.ones = np.ones(self.n, pixels.dtype)
        """The constant input that a bias multiplies."""

        self.convolution, self.dense = Convolution(self, convolution), Dense(self, dense)
        kernels = self.convolution.matrix.astype(pixels.dtype)
        self.z = np.empty((len(kernels), self.pixel_of.shape[1], self.n), pixels.dtype)
        """Pre-activations, by filter, position and example."""
        for s, patch in enumerate(self.pixel_of.T):
            self.z[:, s] = kernels @ self.pixels[patch]
        self.z += self.convolution.bias.astype(pixels.dtype)[:, None, None]
        self.macs = self.z.size * kernels.shape[1]
        self.rebuild()

    def rebuild(self) -> None:
        """Recompute P, whose multiplicative updates gather rounding errors and can underflow."""
        readout = self.dense.matrix.astype(self.z.dtype)
        logits = np.outer(self.dense.bias, self.ones)
        for weights, z in zip(np.hsplit(readout, len(self.z)), self.z, strict=True):
            logits += weights @ np.maximum(z, 0)
        self.p = softmax(logits, axis=0).astype(self.z.dtype)
        """Probabilities, by class and example."""
        self.macs += self.n * readout.size

    def store(self) -> None:
        for module, layer in zip(self.modules, (self.convolution, self.dense), strict=True):
            assign(list(module.parameters()), layer.weights)


class _Affine:
    """A layer's weights as one vector, with views of its matrix and its bias."""

    def __init__(self, cache: Cache, module: nn.Conv2d | nn.Linear) -> None:
        self.cache, self.weights = cache, flatten(list(module.parameters()))
        outputs = len(module.weight)
        self.matrix = self.weights[:-outputs].reshape(outputs, -1)
        self.bias = self.weights[-outputs:]

    def locate(self, index: int) -> tuple[int, int | None]:
        """Return a weight's output unit and its input. The input of a bias is None."""
        if index < self.matrix.size:
            return divmod(index, self.matrix.shape[1])
        return index - self.matrix.size, None


class Dense(_Affine):
    def attempt(self, index: int, value: float) -> float:
        """Return ΔL for a change δ in the weight from feature h to class c.

        ΔL = Σ log(1 + P_c(e^{δh} − 1)) − δ Σ_{y=c} h.
        """
        cache, (c, feature) = self.cache, self.locate(index)
        h = cache.ones if feature is None else np.maximum(cache.z.reshape(-1, cache.n)[feature], 0)
        shift = float(value - self.weights[index]) * h
        factor = np.exp(shift)
        partition = 1 + cache.p[c] * (factor - 1)
        self._attempt = index, value, c, factor
        cache.macs += 2 * cache.n
        return float(np.log(partition).sum()) - float(shift[cache.rows_of[c]].sum())

    def accept(self) -> None:
        index, self.weights[index], c, factor = self._attempt
        self.cache.p[c] *= factor
        _normalise(self.cache.p)
        self.cache.macs += self.cache.p.size


class Convolution(_Affine):
    def _inputs(self, k: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return an array of inputs, and the row that weight k multiplies at each position."""
        cache = self.cache
        if k is None:
            return cache.ones[None], np.zeros_like(cache.pixel_of[0])
        return cache.pixels, cache.pixel_of[k]

    def attempt(self, index: int, value: float) -> float:
        cache, (f, k) = self.cache, self.locate(index)
        z, number = cache.z[f], cache.z.dtype.type
        readout = cache.dense.matrix[:, f * len(z) : (f + 1) * len(z)].astype(number)
        delta = number(value - self.weights[index])
        shift = _logit_shift(z, *self._inputs(k), delta, readout)
        weighted = cache.p * np.exp(shift)
        self._attempt = index, value, delta, weighted
        cache.macs += cache.n * int(readout.any(axis=0).sum() + (readout != 0).sum() + len(shift))
        own = sum(float(shift[c, rows].sum()) for c, rows in enumerate(cache.rows_of))
        return float(np.log(weighted.sum(axis=0)).sum()) - own

    def accept(self) -> None:
        index, self.weights[index], delta, self.cache.p = self._attempt
        f, k = self.locate(index)
        _add_rows(self.cache.z[f], *self._inputs(k), delta)
        _normalise(self.cache.p)
        self.cache.macs += self.cache.z[f].size + self.cache.p.size


@numba.njit(cache=True)
def _logit_shift(
    z: np.ndarray, inputs: np.ndarray, rows: np.ndarray, delta: float, readout: np.ndarray
) -> np.ndarray:
    """Return ΔS = readout @ (relu(z + δx) − relu(z)), skipping positions that no class reads."""
    n, zero = z.shape[1], z.dtype.type(0)
    shift, change = np.zeros((len(readout), n), z.dtype), np.empty(n, z.dtype)
    for s in range(len(z)):
        readers = np.flatnonzero(readout[:, s])
        if len(readers):
            before, x = z[s], inputs[rows[s]]
            for i in range(n):
                change[i] = max(before[i] + delta * x[i], zero) - max(before[i], zero)
        for c in readers:
            logit, weight = shift[c], readout[c, s]
            for i in range(n):
                logit[i] += weight * change[i]
    return shift


@numba.njit(cache=True)
def _add_rows(z: np.ndarray, inputs: np.ndarray, rows: np.ndarray, delta: float) -> None:
    """Compute z += δx without a temporary array."""
    for s in range(len(z)):
        target, x = z[s], inputs[rows[s]]
        for i in range(len(x)):
            target[i] += delta * x[i]


def _normalise(p: np.ndarray) -> None:
    p *= 1 / p.sum(axis=0)


def sample(
    model: nn.Module,
    x: Any,
    y: Any,
    *,
    moves: int = 200_000,
    lam: float = 2.0,
    tau: float = 0.1,
    p: float = 0.05,
    scale: float = 0.03,
    convolution_share: float = 0.05,
    rebuild_every: int = 20_000,
    seed: _checks.Seed = None,
) -> Trace:
    """Draw the model from the prior, then run a chain for the Gibbs posterior on (x, y), in place.

    Half the moves are births or deaths, unless p = 1. The others add scale·Cauchy to one non-zero
    weight. The batch and the steps are fixed, so the chain is an exact sampler.
    """
    _checks.positive("lam", lam, or_zero=True)
    _checks.count("moves", moves)
    _checks.count("rebuild_every", rebuild_every)
    if not 0 <= convolution_share <= 1:
        raise UserError(f"convolution_share must be between 0 and 1, not {convolution_share}")
    rng, prior = np.random.default_rng(seed), Prior(tau, p)
    nudge = Nudge(prior, scale)
    jump: Move = Jump(prior) if p < 1 else nudge
    modules = _parts(model)
    x, y = examples(model, x, y)
    for module in modules:
        parameters = list(module.parameters())
        assign(parameters, prior.sample(rng, sum(w.numel() for w in parameters)))

    cache = Cache(model, x, y)
    layers: list[Layer] = [cache.convolution, cache.dense]
    trace = Trace([layer.weights.copy() for layer in layers])
    with np.errstate(all="ignore"):  # a wild Cauchy step overflows, and is rejected
        for t in range(1, moves + 1):
            layer = layers[rng.random() >= convolution_share]
            trace.count(step(layer, jump if rng.random() < 0.5 else nudge, lam, rng))
            if t % EPOCH == 0:
                trace.record([layer.weights for layer in layers])
            if t % rebuild_every == 0 and t < moves:
                cache.rebuild()
    cache.store()
    trace.macs = cache.macs
    return trace
