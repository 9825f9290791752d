"""Maps from rows to the unit ball, fitted on rows that are set aside and on no others.

    plain          centre, and scale each column (images are only centred)
    whitened       then keep the leading principal axes, with their spreads evened out
    nonlinear      fixed features first: convolutional for images, random Fourier for other rows
    discriminant   the nonlinear features, on the axes that best separate the classes
    learned        the last hidden layer of a network: convolutional for images

Only the last two read labels. Every map ends on the unit sphere, and treats each row on its own.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigh
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.kernel_approximation import RBFSampler
from sklearn.utils.extmath import randomized_svd

from wasspac.model.steps import (
    Step,
    compress,
    edges,
    fourier,
    learned,
    project,
    standardise,
    through,
    to_sphere,
)

AXES = 64
FOURIER_FEATURES = 512


@dataclass(frozen=True)
class FeatureMap:
    name: str
    steps: tuple[Step, ...]

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return through((*self.steps, to_sphere), x)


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
        from wasspac.bounds._network_training import learn_features

        if image_shape is None:
            then(partial(compress))
        then(partial(learned, image_shape or x.shape[1:], *learn_features(x, y, image_shape, seed)))
    elif name in ("nonlinear", "discriminant") and image_shape:
        then(partial(edges, image_shape))
    elif name in ("nonlinear", "discriminant"):
        waves = RBFSampler(gamma="scale", n_components=FOURIER_FEATURES, random_state=seed).fit(x)
        then(partial(fourier, waves.random_weights_, waves.random_offset_))
    then(centring(x))
    if name not in ("plain", "learned"):
        axes = _discriminant_axes(x, y) if name == "discriminant" else _whitening_axes(x)
        then(partial(project, axes.astype(np.float32)))
    return FeatureMap(name, tuple(steps))


def standardising(x: np.ndarray) -> Step:
    return partial(standardise, x.mean(axis=0, dtype=float), _scales(x))


def centring(x: np.ndarray) -> Step:
    return partial(np.add, -x.mean(axis=0))


def _scales(x: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, raised to at least half the median deviation.

    Without that floor, a rare value would swamp its row.
    """
    scales = x.std(axis=0, dtype=float)
    varied = scales[np.ptp(x, axis=0) > 0]
    return np.maximum(scales, np.median(varied) / 2 if len(varied) else 1)


def _whitening_axes(x: np.ndarray) -> np.ndarray:
    """Return the principal axes, each divided by the square root of its spread.

    Dividing by the spread itself, as full whitening does, would inflate the noise.
    """
    _, spread, axes = randomized_svd(x.astype(float), min(AXES, *x.shape), random_state=0)
    return axes.T / np.maximum(spread**2 + np.mean(spread**2) / 100, 1e-30) ** 0.25


def _discriminant_axes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return Fisher's axes, under Ledoit and Wolf's estimate of the covariance within classes."""
    means = np.array([x[y == c].mean(axis=0, dtype=float) for c in range(y.max() + 1)])
    centres = means[y]
    residuals = x - centres
    within = residuals.T @ residuals
    shrinkage = max(ledoit_wolf_shrinkage(residuals, assume_centered=True), 1e-3)
    noise = max(np.trace(within) / len(within), 1e-12)
    within = (1 - shrinkage) * within + shrinkage * noise * np.eye(len(within))
    return eigh(centres.T @ centres, within)[1][:, -(len(means) - 1) :]
