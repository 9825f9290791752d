"""Scale rows into the unit ball, and a regression's labels into standard units."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from wasspac.config.source import MAX_CELLS
from wasspac.wording import count

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Matrix: TypeAlias = "np.ndarray | csr_array"


class Units(NamedTuple):
    """The centre and scale of a regression's labels. The model learns (y − centre) / scale."""

    centre: Any = 0.0
    scale: Any = 1.0
    """Both are numbers or, along a stream, arrays with an entry for each row."""

    @classmethod
    def of(cls, y: np.ndarray) -> "Units":
        """Use the median and the median absolute deviation, which heavy tails do not move."""
        centre = float(np.median(y))
        apart = np.abs(y - centre)
        return cls(centre, float(np.median(apart) or apart.mean() or abs(centre) or 1))

    def standard(self, y: np.ndarray) -> np.ndarray:
        return ((y - self.centre) / self.scale).clip(-1e30, 1e30).astype(np.float32)

    def natural(self, outputs: np.ndarray) -> np.ndarray:
        return self.centre + self.scale * outputs[:, 0].astype(float)


def as_dense(x: Matrix) -> np.ndarray:
    return x if isinstance(x, np.ndarray) else x.toarray()


def take(x: Any, rows: np.ndarray | slice) -> Any:
    """Return some rows of a data frame, an array or a sparse matrix."""
    return x.iloc[rows] if hasattr(x, "iloc") else x[rows]


def without_column(x: Any, name: str | None) -> Any:
    """Return a data frame without the named column. Any other table is returned as it is."""
    found = [column for column in getattr(x, "columns", ()) if str(column) == name]
    return x.drop(columns=found) if found else x


def row_norms(x: Matrix) -> np.ndarray:
    """Return each row's norm. Up to `MAX_CELLS`, sparse and dense matrices give the same bits."""
    rows, columns = x.shape
    if not isinstance(x, np.ndarray) and rows * columns > MAX_CELLS:
        return np.sqrt(x.astype(float).power(2).sum(axis=1)).astype(x.dtype)
    step = max(64, 250_000 // columns)  # spares a second copy of x
    if rows <= step:
        return np.sqrt(_pairwise_sum(np.square(as_dense(x).T, order="C")))
    return np.concatenate([row_norms(x[first : first + step]) for first in range(0, rows, step)])


def _pairwise_sum(terms: np.ndarray) -> np.ndarray:
    """Sum along the first axis, in the order that NumPy 2 uses but does not promise to keep."""
    n = len(terms)
    if n > 128:
        half = n // 2 - n // 2 % 8
        return np.asarray(_pairwise_sum(terms[:half]) + _pairwise_sum(terms[half:]))
    if n < 8:
        return np.asarray(sum(terms))
    sums = sum(terms[: n - n % 8].reshape(n // 8, 8, -1), np.zeros(1, terms.dtype))
    while len(sums) > 1:
        sums = sums[::2] + sums[1::2]
    return np.asarray(sum(terms[n - n % 8 :], sums[0]))


def radius_of(x: Matrix) -> float:
    """Return the largest row norm, or 1 if every row is zero."""
    return float(row_norms(x).max()) or 1.0


def typical_radius(x: Matrix) -> float:
    """Return the 99th percentile of the row norms, which a few outliers do not move."""
    return float(np.percentile(row_norms(x).astype(float), 99)) or radius_of(x)


def standardised(x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Give each column a mean of 0 and a deviation of 1 on the `fitted` rows.

    The sums are exact, so the result does not depend on the order in which a processor adds.
    """
    result = np.empty(x.shape, np.float32)
    for place, column in enumerate(x.T.astype(float)):
        centred = column - math.fsum(column[fitted]) / len(fitted)
        deviation = math.sqrt(math.fsum(np.square(centred[fitted])) / len(fitted))
        result[:, place] = centred / (deviation or 1)
    return result


def into_unit_ball(x: Matrix, radius: float, limit: float = 1.0) -> None:
    """Divide the rows by `radius`, in place, and project any row outside the ball onto it.

    With a `limit` above 1, a row may stay that far out, where a linear model still extrapolates.
    That suits a regression that needs no bound.
    """
    divisors = np.maximum(row_norms(x) / limit, radius)
    if isinstance(x, np.ndarray):
        x /= divisors[:, None]
    else:
        x.data /= np.repeat(divisors, np.diff(x.indptr))


def projection_note(norms: np.ndarray, source: str, first_row: int = 0) -> str:
    """Say which rows have norms above 1, where a regression with bounds stops extrapolating."""
    far = np.flatnonzero(norms > 1 + 1e-6) + first_row
    if not len(far):
        return ""
    shown = ", ".join(map(str, far[:8])) + (" and others" if len(far) > 8 else "")
    return (
        f"{count(len(far), 'row')} of {source} lay outside the ball that the bounds need, and got "
        f"the prediction for a point on its edge: {shown}."
    )


def nudge(x: Matrix, rows: int, seed: list[int]) -> None:
    """Move each nonzero float32 of the first rows by −1, 0 or +1 in its last place, in place."""
    random = np.random.default_rng(seed)
    values = x[:rows] if isinstance(x, np.ndarray) else x.data[: x.indptr[rows]]
    for part in np.array_split(values, rows // 4096 + 1):
        part.view(np.int32)[:] += random.integers(-1, 2, part.shape, np.int8) * (part != 0)
