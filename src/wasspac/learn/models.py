"""The linear model and the network, as functions of one flat vector of weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix
from wasspac.learn.normal_numbers import normal_numbers
from wasspac.migrations import with_renamed_fields


class Weights(NamedTuple):
    """A model's scores are exp(s) · f_w(x). The scalar s is no part of any distance or norm."""

    w: np.ndarray
    s: float = 0.0

    @property
    def diverged(self) -> bool:
        return not (np.isfinite(self.w).all() and -np.inf < self.s < 88.7)  # exp overflows float32


class Model(Protocol):
    @property
    def classes(self) -> int:
        """The number of outputs. A model with one is a regression, with the loss |f_w(x) − y|."""

    def start(self) -> np.ndarray:
        """Return the initial w, from which priors, posteriors and baselines all start."""

    def outputs(self, w: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return f_w(x), with one row for each row of x."""


@dataclass(frozen=True)
class Network:
    """Dense layers with leaky ReLUs between them; the linear model has no hidden layer.

    w holds each layer's matrix, shaped (out, in), and then its bias.
    """

    sizes: tuple[int, ...]
    hyperparameters: Hyperparameters
    seed: int = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(with_renamed_fields(state))

    @classmethod
    def named(
        cls, model: str, d: int, classes: int, hyperparameters: Hyperparameters, seed: int = 0
    ) -> "Network":
        hidden = (hyperparameters.width,) * hyperparameters.depth if model == "nn" else ()
        return cls((d, *hidden, classes), hyperparameters, seed)

    @property
    def classes(self) -> int:
        return self.sizes[-1]

    @property
    def size(self) -> int:
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(self.sizes))

    @property
    def stack_size(self) -> int:
        """The number of linear models that fit side by side in one or two vectors of 16 outputs."""
        classes = self.classes
        if len(self.sizes) > 2 or classes > 16:
            return 1
        return (16 if classes <= 8 else 32) // classes

    def layers(self, w: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each layer's matrix and bias, as views of w."""
        at = 0
        for fan_in, fan_out in pairwise(self.sizes):
            end = at + fan_in * fan_out
            yield w[at:end].reshape(fan_out, fan_in), w[end : end + fan_out]
            at = end + fan_out

    def start(self) -> np.ndarray:
        return _start_of(self).copy() if len(self.sizes) > 2 else np.zeros(self.size, np.float32)

    def outputs(self, w: np.ndarray, x: Matrix) -> np.ndarray:
        if x.shape[0] > 4096:  # limits the memory that the hidden layers take
            parts = (x[first : first + 4096] for first in range(0, x.shape[0], 4096))
            return np.concatenate([self.outputs(w, part) for part in parts])
        *hidden, (last_matrix, last_bias) = self.layers(w)
        for matrix, bias in hidden:
            x = x @ matrix.T + bias
            x = np.maximum(x, self.hyperparameters.slope * x)
        return x @ last_matrix.T + last_bias


@lru_cache(maxsize=1)  # the runs of a cell ask for it many times
def _start_of(network: Network) -> np.ndarray:
    w, given = np.zeros(network.size, np.float32), network.hyperparameters
    biased = 1 if given.biased_layers == "first" else len(network.sizes) - 2
    for index, (matrix, bias) in enumerate(network.layers(w)):
        normal = normal_numbers(matrix.size, network.seed).reshape(matrix.shape)
        matrix[:] = (np.float32(given.init_std) * normal).clip(-given.init_clip, given.init_clip)
        bias[:] = given.init_bias if index < biased else 0
    return w


def margins(outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the true class's output minus the largest output of any other class."""
    by_class, own = outputs.T.copy(), (y, np.arange(len(y)))  # numpy is slow along short rows
    true = by_class[own]
    by_class[own] = -np.inf
    return true - by_class.max(axis=0)


def answers(outputs: np.ndarray) -> np.ndarray:
    """Return each row's class, by its number, or a regression's prediction."""
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def errors(outputs: np.ndarray, y: np.ndarray, ties: str = "argmax") -> np.ndarray:
    """Return whether each row is misclassified or, for a regression, its absolute error."""
    if outputs.shape[1] == 1:
        return np.abs(outputs[:, 0] - y)
    return outputs.argmax(axis=1) != y if ties == "argmax" else ~(margins(outputs, y) > 0)


def mean_loss(outputs: np.ndarray, y: np.ndarray, s: float, eta: float) -> float:
    """Return the mean of (1/C) Σ_{c≠y} max(0, 1 − η(z_y − z_c)), with z = exp(s) · outputs.

    For a regression, return the mean absolute error.
    """
    if outputs.shape[1] == 1:
        return float(errors(outputs, y).mean(dtype=float))
    z = eta * np.exp(s) * outputs.astype(np.float64)
    hinges = np.maximum(0, 1 - z[np.arange(len(y)), y, None] + z)
    hinges[np.arange(len(y)), y] = 0
    return float(hinges.mean())


def distance(w: np.ndarray, other: np.ndarray) -> float:
    """Return ‖w − other‖₂, summed in float64."""
    return float(np.sqrt(np.square(w.astype(np.float64) - other).sum()))
