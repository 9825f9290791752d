"""Normalise rows into the unit ball and split them."""

from typing import NamedTuple

import numpy as np

from wasspac.config.preparation import Preparation
from wasspac.errors import UserError


class Split(NamedTuple):
    """Row numbers."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(
    n: int, how: Preparation, seed: int, shuffled: bool, drops_first: bool, test_rows: int = 0
) -> Split:
    """Split n rows. `test_rows` more, numbered from n, are a test set given by the user."""
    shuffled = shuffled or how.shuffle or seed > 0
    order = np.random.RandomState(42 + seed).permutation(n) if shuffled else np.arange(n)
    if test_rows:
        train, test = order, np.arange(n, n + test_rows)
    elif how.train_half == "second":
        test, train = np.split(order, [int(n * how.test_share)])
    else:
        train, test = np.split(order, [int(n * (1 - how.test_share))])
    if drops_first and how.drop_first:
        train = train[1:]
    train, validation = np.split(train, [len(train) - int(np.ceil(len(train) * how.validation))])
    if len(train) < 2 or len(test) == 0:
        raise UserError(
            f"{n} rows leave {len(train)} to train on and {len(test)} to test: "
            "give more rows, or change test_share or validation"
        )
    return Split(train, validation, test)


def row_norms(x: np.ndarray) -> np.ndarray:
    parts = np.array_split(x, len(x) // 4096 + 1)  # spares a second copy of x
    return np.concatenate([np.linalg.norm(part, axis=1) for part in parts])


def radius_of(x: np.ndarray) -> float:
    """The largest row norm; 1 if every row is zero."""
    return float(row_norms(x).max()) or 1.0


def into_unit_ball(x: np.ndarray, radius: float) -> None:
    """Divide the rows by `radius`, in place; a row that would lie outside goes to the sphere."""
    x /= np.maximum(row_norms(x), x.dtype.type(radius))[:, None]


def nudge(x: np.ndarray, seed: list[int]) -> None:
    """Move each nonzero float32 by −1, 0 or +1 unit in the last place, in place."""
    random = np.random.default_rng(seed)
    for part in np.array_split(x, len(x) // 4096 + 1):
        part.view(np.int32)[:] += random.integers(-1, 2, part.shape, np.int8) * (part != 0)
