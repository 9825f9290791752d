"""A dataset as standardised 32×32 images, split into training, validation and test rows."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wasspac.data import catalogue, readers
from wasspac.power.networks import SIDE
from wasspac.studies.power.experiments import cifar
from wasspac.studies.power.experiments.cifar import Pool


class Examples(NamedTuple):
    x: np.ndarray
    y: np.ndarray


def _cut(images: np.ndarray, labels: np.ndarray, tests: int) -> tuple[Pool, Pool]:
    return (
        Pool(labels[:-tests], images[:-tests].__getitem__),
        Pool(labels[-tests:], images[-tests:].__getitem__),
    )


def read(name: str, folder: Path | None) -> tuple[Pool, Pool]:
    """Return a dataset's training and test images. Only `digits` needs no folder."""
    if name == "digits":
        from sklearn.datasets import load_digits

        digits = load_digits()
        enlarged = np.kron(digits.images, np.ones((4, 4), np.float32))
        return _cut(enlarged[:, None], digits.target, tests=400)
    assert folder is not None
    if name.startswith("cifar10"):
        reader = cifar.read_archive if name == "cifar10" else cifar.read_lossy
        return reader(folder / catalogue.files_of(name)[0].name)
    x, y = readers.read(name, folder)
    return _cut(x.reshape(-1, 1, 28, 28), y, tests=10_000)


class Images:
    """A dataset's training, validation and test images.

    The seed picks the training and validation rows. The test rows are the publisher's, in order.
    Each channel is standardised by the training rows alone.
    """

    def __init__(self, pools: tuple[Pool, Pool], training_rows: int, seed: int) -> None:
        self._pool, self._test_pool = pools
        order = np.random.default_rng(seed).permutation(len(self._pool.labels))
        self._spare = order[training_rows:]
        x, y = _padded(self._pool, order[:training_rows])
        self._mean = x.mean(axis=(0, 2, 3), keepdims=True, dtype=np.float64).astype(np.float32)
        self._deviation = np.sqrt(np.mean((x - self._mean) ** 2, axis=(0, 2, 3), keepdims=True))
        self.train = self._standardised(Examples(x, y))
        self.channels = x.shape[1]

    def _standardised(self, split: Examples) -> Examples:
        return Examples((split.x - self._mean) / self._deviation, split.y)

    @cached_property
    def validation(self) -> Examples:
        """The validation set. It is as large as the test set, if enough rows are left."""
        return self._standardised(_padded(self._pool, self._spare[: len(self._test_pool.labels)]))

    @cached_property
    def test(self) -> Examples:
        return self._standardised(_padded(self._test_pool, np.arange(len(self._test_pool.labels))))


def _padded(pool: Pool, rows: np.ndarray) -> Examples:
    x = pool.pixels(rows).astype(np.float32)
    margin = (SIDE - x.shape[-1]) // 2
    return Examples(np.pad(x, [(0, 0)] * 2 + [(margin, margin)] * 2), pool.labels[rows].astype(int))
