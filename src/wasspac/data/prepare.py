"""Normalise rows into the unit ball and split them."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from wasspac.config.preparation import Preparation
from wasspac.config.source import MAX_CELLS
from wasspac.errors import UserError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray | csr_array"
FEWEST_TO_WARM_UP = 20


class Split(NamedTuple):
    """Row numbers."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


class Units(NamedTuple):
    """A regression learns (y − centre) / scale."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, y: np.ndarray) -> "Units":
        """The median, and the median distance from it, which heavy tails do not move."""
        centre = float(np.median(y))
        apart = np.abs(y - centre)
        return cls(centre, float(np.median(apart) or apart.mean() or abs(centre) or 1))

    def standard(self, y: np.ndarray) -> np.ndarray:
        return ((y - self.centre) / self.scale).clip(-1e30, 1e30).astype(np.float32)

    def natural(self, outputs: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * outputs[:, 0].astype(float)


def split(
    n: int, how: Preparation, seed: int, shuffled: bool, drops_first: bool, test_rows: int = 0
) -> Split:
    """Split n rows. `test_rows` more, numbered from n, are a test set given by the user."""
    shuffled = shuffled or how.shuffle or (seed > 0 and how.shuffle_seeds)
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


def as_stream(n: int, warm_up: float) -> Split:
    """Every row trains, in order. Those after the first stretch test, each before it trains."""
    if n < 2 * FEWEST_TO_WARM_UP:
        raise UserError(f"{n} rows are too few for a stream: give {2 * FEWEST_TO_WARM_UP} or more")
    rows = np.arange(n)
    return Split(rows, rows[:0], rows[max(FEWEST_TO_WARM_UP, int(warm_up * n)) :])


def as_dense(x: Matrix) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.toarray()


def row_norms(x: Matrix) -> np.ndarray:
    """Up to the usual size limit, a sparse matrix gets the very bits of its dense twin."""
    rows, columns = x.shape
    if not isinstance(x, np.ndarray) and rows * columns > MAX_CELLS:
        return np.sqrt(x.astype(float).power(2).sum(axis=1)).astype(x.dtype)
    step = max(1, 4_000_000 // columns)  # spares a second copy of x
    parts = (as_dense(x[first : first + step]) for first in range(0, rows, step))
    return np.concatenate([np.linalg.norm(part, axis=1) for part in parts])


def row_digests(x: Matrix, y: np.ndarray) -> np.ndarray:
    """A number for each row with its label, which only its copies share."""
    rows: Iterable[bytes]
    if isinstance(x, np.ndarray):
        rows = (row.tobytes() for row in x)
    else:
        parts = (slice(*ends) for ends in pairwise(x.indptr))
        rows = (x.indices[part].tobytes() + x.data[part].tobytes() for part in parts)
    pairs = zip(rows, y, strict=True)
    digests = (blake2b(row + label.tobytes(), digest_size=8).digest() for row, label in pairs)
    return np.frombuffer(b"".join(digests), "<u8")


def radius_of(x: Matrix) -> float:
    """The largest row norm; 1 if every row is zero."""
    return float(row_norms(x).max()) or 1.0


def into_unit_ball(x: Matrix, radius: float, project: bool = True) -> None:
    """Divide the rows by `radius`, in place; a row that would lie outside goes to the sphere.

    A regression that needs no bound leaves it outside, where a linear model still extrapolates.
    """
    divisors = np.maximum(row_norms(x) * project, x.dtype.type(radius))
    if isinstance(x, np.ndarray):
        x /= divisors[:, None]
    else:
        x.data /= np.repeat(divisors, np.diff(x.indptr))


def nudge(x: Matrix, rows: int, seed: list[int]) -> None:
    """Move each nonzero float32 of the first rows by −1, 0 or +1 in its last place, in place."""
    random = np.random.default_rng(seed)
    values = x[:rows] if isinstance(x, np.ndarray) else x.data[: x.indptr[rows]]
    for part in np.array_split(values, rows // 4096 + 1):
        part.view(np.int32)[:] += random.integers(-1, 2, part.shape, np.int8) * (part != 0)
