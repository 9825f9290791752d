"""Maps from rows to the unit ball, fitted on rows that are set aside and on no others.

    plain          centre, and scale each column (images are only centred)
    whitened       then keep the leading principal axes, with their spreads evened out
    nonlinear      fixed features first: convolutional for images, random Fourier for other rows
    discriminant   the nonlinear features, on the axes that best separate the classes
    learned        the last hidden layer of a network: convolutional for images

Only the last two read labels. Every map ends on the unit sphere, and treats each row on its own.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import eigh
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.kernel_approximation import RBFSampler
from sklearn.utils.extmath import randomized_svd

from wasspac.files import Arrays

Step = Callable[[np.ndarray], np.ndarray]

AXES = 64
FOURIER_FEATURES = 512
ORIENTATIONS = 8
CELLS = 7
"""An image's edges are pooled on a grid of this many cells a side."""
CHUNK = 256


@dataclass(frozen=True)
class FeatureMap:
    name: str
    steps: tuple[Step, ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        parts = []
        for start in range(0, len(x), CHUNK):
            rows = x[start : start + CHUNK]
            for step in self.steps:
                rows = step(rows)
            parts.append(_to_sphere(rows))
        return np.concatenate(parts)

    def saved(self) -> tuple[list[Any], Arrays]:
        """The steps' names with their numbers of arrays, and those arrays."""
        steps: Any = self.steps
        arrays = [np.asarray(array) for step in steps for array in step.args]
        names = [[step.func.__name__, len(step.args)] for step in steps]
        return [self.name, names], {f"step_{i}": array for i, array in enumerate(arrays)}

    @classmethod
    def restored(cls, saved: list[Any], arrays: Arrays) -> "FeatureMap":
        known: list[Any] = [np.add, _standardise, _edges, _fourier, _project, _compress, _learned]
        functions, places = {f.__name__: f for f in known}, itertools.count()
        steps = [
            partial(functions[name], *[arrays[f"step_{next(places)}"] for _ in range(count)])
            for name, count in saved[1]
        ]
        return cls(saved[0], tuple(steps))


def fit_features(
    name: str, x: np.ndarray, y: np.ndarray, image_shape: tuple[int, int] | None, seed: int
) -> FeatureMap:
    """Fit the map `name` on the rows set aside, whose labels `y` are coded 0, 1, …"""
    steps: list[Step] = []

    def then(step: Step) -> None:
        nonlocal x
        steps.append(step)
        x = step(x)

    if image_shape is None:
        then(standardising(x))
    if name == "learned":
        from wasspac.bounds.networks import learn_features

        if image_shape is None:
            then(partial(_compress))
        then(
            partial(_learned, image_shape or x.shape[1:], *learn_features(x, y, image_shape, seed))
        )
    elif name in ("nonlinear", "discriminant") and image_shape:
        then(partial(_edges, image_shape))
    elif name in ("nonlinear", "discriminant"):
        waves = RBFSampler(gamma="scale", n_components=FOURIER_FEATURES, random_state=seed).fit(x)
        then(partial(_fourier, waves.random_weights_, waves.random_offset_))
    then(centring(x))
    if name not in ("plain", "learned"):
        axes = _discriminant_axes(x, y) if name == "discriminant" else _whitening_axes(x)
        then(partial(_project, axes.astype(np.float32)))
    return FeatureMap(name, tuple(steps))


def standardising(x: np.ndarray) -> Step:
    return partial(_standardise, x.mean(axis=0, dtype=float), _scales(x))


def centring(x: np.ndarray) -> Step:
    return partial(np.add, -x.mean(axis=0))


def _compress(x: np.ndarray) -> np.ndarray:
    return np.arcsinh(x)


def _learned(shape: tuple[int, ...], *state_and_rows: np.ndarray) -> np.ndarray:
    from wasspac.bounds.networks import features

    *state, x = state_and_rows
    parts = (x[start : start + CHUNK] for start in range(0, len(x), CHUNK))
    return np.concatenate([features(tuple(map(int, shape)), state, part) for part in parts])


def _fourier(weights: np.ndarray, offsets: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.cos(x @ weights + offsets) * (2 / len(offsets)) ** 0.5


def _scales(x: np.ndarray) -> np.ndarray:
    """Standard deviations, none below half the median one: a rare value must not swamp its row."""
    scales = x.std(axis=0, dtype=float)
    varied = scales[np.ptp(x, axis=0) > 0]
    return np.maximum(scales, np.median(varied) / 2 if len(varied) else 1)


def _standardise(centre: np.ndarray, scales: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.clip((x - centre) / scales, -1e6, 1e6).astype(np.float32)


def _edges(shape: tuple[int, int], x: np.ndarray) -> np.ndarray:
    """Oriented edge filters, rectified, pooled by Gaussian windows, and compressed by a root."""
    images = np.pad(x.reshape(-1, *shape).astype(np.float32), ((0, 0), (1, 1), (1, 1)))
    down = images[:, 2:, 1:-1] - images[:, :-2, 1:-1]
    across = images[:, 1:-1, 2:] - images[:, 1:-1, :-2]
    angles = np.linspace(0, 2 * np.pi, ORIENTATIONS, endpoint=False, dtype=np.float32)
    floor = np.cos(angles[1]) * np.hypot(down, across)  # silent from the next orientation on
    rows, columns = map(_windows, shape)
    pooled = [
        rows @ np.maximum(np.cos(angle) * across + np.sin(angle) * down - floor, 0) @ columns.T
        for angle in angles
    ]
    return _to_sphere(np.sqrt(np.hstack(pooled).reshape(len(x), -1)))


def _windows(length: int) -> np.ndarray:
    """One Gaussian window for each cell along a side, as the rows of a matrix."""
    position = (np.arange(length) + 0.5) * CELLS / length - 0.5
    offset = position - np.arange(CELLS)[:, None]
    return (np.exp(-2 * offset**2) * (abs(offset) < 3)).astype(np.float32)


def _whitening_axes(x: np.ndarray) -> np.ndarray:
    """Principal axes, each divided by the root of its spread: full whitening inflates noise."""
    _, spread, axes = randomized_svd(x.astype(float), min(AXES, *x.shape), random_state=0)
    return axes.T / np.maximum(spread**2 + np.mean(spread**2) / 100, 1e-30) ** 0.25


def _discriminant_axes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fisher's axes, under Ledoit and Wolf's estimate of the covariance within classes."""
    means = np.array([x[y == c].mean(axis=0, dtype=float) for c in range(y.max() + 1)])
    centres = means[y]
    residuals = x - centres
    within = residuals.T @ residuals
    shrinkage = max(ledoit_wolf_shrinkage(residuals, assume_centered=True), 1e-3)
    noise = max(np.trace(within) / len(within), 1e-12)
    within = (1 - shrinkage) * within + shrinkage * noise * np.eye(len(within))
    return eigh(centres.T @ centres, within)[1][:, -(len(means) - 1) :]


def _project(axes: np.ndarray, x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32, copy=False) @ axes


def _to_sphere(x: np.ndarray) -> np.ndarray:
    """Rows of norm just under 1, so that rounding leaves them in the ball. Zero stays zero."""
    x = x.astype(float)
    norms = np.sqrt(np.einsum("ij,ij->i", x, x))[:, None]
    return (x / np.maximum(norms * (1 + 1e-6), 1e-100)).astype(np.float32)
