"""The steps from encoded rows to scores.

A step is a function below with its constants filled in by `functools.partial`, so that it takes the
rows alone. It treats each row on its own. A model's file names its steps as `STORED` does.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix, Units, as_dense, into_unit_ball
from wasspac.learn.models import Network
from wasspac.learn.trees import Trees

Step = Callable[[Any], Any]

CHUNK = 256
"""How many rows pass through the steps at a time."""
ORIENTATIONS = 8
CELLS = 7
"""An image's edges are pooled on a grid of this many cells a side."""


def through(steps: Iterable[Step], x: Matrix) -> np.ndarray:
    parts, steps = [], tuple(steps)
    for start in range(0, x.shape[0] or 1, CHUNK):
        rows = x[start : start + CHUNK]
        for step in steps:
            rows = step(rows)
        parts.append(rows)
    return np.concatenate(parts)


def into_ball(radius: float, projects: bool, x: Matrix) -> Matrix:
    x = x.copy()
    into_unit_ball(x, float(radius), 1 if projects else np.inf)
    return x


def network(sizes: Iterable[int], slope: float, w: np.ndarray, x: Matrix) -> np.ndarray:
    """Return the outputs of the paper's linear model or network."""
    return Network(tuple(map(int, sizes)), Hyperparameters(slope=float(slope))).outputs(w, x)


def in_label_units(centre: float, scale: float, outputs: np.ndarray) -> np.ndarray:
    return Units(float(centre), float(scale)).natural(outputs)[:, None]


def linear(model: np.ndarray, x: Matrix) -> np.ndarray:
    """Return Wx + b in double precision. `model` is the matrix [W b], with a row for each class."""
    model, starts = np.asarray(model, dtype=float), range(0, x.shape[0] or 1, 1024)
    parts = [x[start : start + 1024] @ model[:, :-1].T for start in starts]
    return np.concatenate(parts) + model[:, -1]


def trees(*arrays_and_rows: np.ndarray) -> np.ndarray:
    *arrays, x = arrays_and_rows
    return Trees(*arrays).outputs(x)


def weighted_mean(
    weights: np.ndarray, sharpness: np.ndarray, x: Matrix, *, members: Iterable[Iterable[Step]]
) -> np.ndarray:
    return mean_of(weights, sharpness, np.array([through(steps, x) for steps in members], float))


def mean_of(weights: np.ndarray, sharpness: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Return the mean of the members' predictions, or the log of their mean probabilities."""
    if outputs.shape[2] == 1:
        return np.tensordot(weights, outputs, 1)
    logs = log_softmax(sharpness[:, None, None] * outputs, axis=2)
    return np.asarray(logsumexp(logs, axis=0, b=weights[:, None, None]))


def compress(x: np.ndarray) -> np.ndarray:
    return np.arcsinh(x)


def learned(shape: tuple[int, ...], *state_and_rows: np.ndarray) -> np.ndarray:
    from wasspac.model.extractor import features

    *state, x = state_and_rows
    parts = (x[start : start + CHUNK] for start in range(0, len(x), CHUNK))
    return np.concatenate([features(tuple(map(int, shape)), state, part) for part in parts])


def fourier(weights: np.ndarray, offsets: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.cos(x @ weights + offsets) * (2 / len(offsets)) ** 0.5


def standardise(centre: np.ndarray, scales: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.clip((x - centre) / scales, -1e6, 1e6).astype(np.float32)


def edges(shape: tuple[int, int], x: np.ndarray) -> np.ndarray:
    """Apply oriented edge filters, rectify, pool by Gaussian windows, and take the square root."""
    images = np.pad(x.reshape(-1, *shape).astype(np.float32), ((0, 0), (1, 1), (1, 1)))
    down = images[:, 2:, 1:-1] - images[:, :-2, 1:-1]
    across = images[:, 1:-1, 2:] - images[:, 1:-1, :-2]
    angles = np.linspace(0, 2 * np.pi, ORIENTATIONS, endpoint=False, dtype=np.float32)
    # Subtracting this floor leaves a filter no response to edges at the next orientation or beyond.
    floor = np.cos(angles[1]) * np.hypot(down, across)
    rows, columns = map(_windows, shape)
    pooled = [
        rows @ np.maximum(np.cos(angle) * across + np.sin(angle) * down - floor, 0) @ columns.T
        for angle in angles
    ]
    return to_sphere(np.sqrt(np.hstack(pooled).reshape(len(x), -1)))


def _windows(length: int) -> np.ndarray:
    """Return one Gaussian window for each cell along a side, as the rows of a matrix."""
    position = (np.arange(length) + 0.5) * CELLS / length - 0.5
    offset = position - np.arange(CELLS)[:, None]
    return (np.exp(-2 * offset**2) * (abs(offset) < 3)).astype(np.float32)


def project(axes: np.ndarray, x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32, copy=False) @ axes


def to_sphere(x: np.ndarray) -> np.ndarray:
    """Scale each row to a norm just under 1, so that rounding leaves it in the unit ball.

    A row of zeros stays zero.
    """
    x = x.astype(float)
    norms = np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    return (x / np.maximum(norms * (1 + 1e-6), 1e-100)).astype(np.float32)


STORED: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "compress": compress,
    "dense": as_dense,
    "edges": edges,
    "fourier": fourier,
    "in_label_units": in_label_units,
    "into_ball": into_ball,
    "learned": learned,
    "linear": linear,
    "network": network,
    "project": project,
    "standardise": standardise,
    "to_sphere": to_sphere,
    "trees": trees,
    "weighted_mean": weighted_mean,
}
"""The steps, by their names in a model's file. Never rename an entry or change its result."""
