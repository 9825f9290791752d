"""Checks of the learners' inputs. Each returns the converted value, or raises a `UserError`."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from wasspac.errors import UserError

Seed = int | np.random.Generator | None
TOLERANCE = 1e-9


def positive(name: str, value: float, *, or_zero: bool = False) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)) or not (
        value > 0 or (or_zero and value == 0)
    ):
        sign = "≥" if or_zero else ">"
        raise UserError(f"{name} must be a finite number {sign} 0, not {value!r}")
    return float(value)


def count(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, Integral) or value < least:
        raise UserError(f"{name} must be a whole number ≥ {least}, not {value!r}")
    return int(value)


def finite(name: str, values: ArrayLike, *shape: int | str) -> np.ndarray:
    """Return an array of finite numbers. In `shape`, a word stands for any length but zero."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise UserError(f"{name} must be numbers, in rows of equal length") from None
    fits = array.ndim == len(shape) and all(
        have > 0 if isinstance(want, str) else have == want
        for have, want in zip(array.shape, shape, strict=True)
    )
    if shape and not fits:
        raise UserError(f"{name} must have shape ({', '.join(map(str, shape))}), not {array.shape}")
    _refuse(name, array, ~np.isfinite(array), "finite: remove or clip such values")
    return array


def nonnegative(name: str, values: ArrayLike, *shape: int | str) -> np.ndarray:
    array = finite(name, values, *shape)
    _refuse(name, array, array < 0, "≥ 0: shift or clip negative values")
    return array


def unit_interval(name: str, values: np.ndarray) -> np.ndarray:
    _refuse(name, values, (values < 0) | (values > 1), "in [0, 1] for this bound: rescale them")
    return values


def distribution(name: str, values: ArrayLike | None, n: int | str) -> np.ndarray:
    """Return a probability vector of length n. None gives the uniform distribution."""
    if values is None and isinstance(n, int):
        return np.full(n, 1 / n)
    array = nonnegative(name, values, n)  # type: ignore[arg-type]
    if abs(array.sum() - 1) > 1e-6:
        raise UserError(f"{name} must sum to 1, not {array.sum():g}: divide it by its sum")
    return array / array.sum()


def cost_matrix(name: str, values: ArrayLike) -> np.ndarray:
    cost = nonnegative(name, values, "n", "n")
    if cost.shape[0] != cost.shape[1]:
        raise UserError(f"{name} must be square, one row and column per model, not {cost.shape}")
    _refuse(name, cost, np.diag(cost.diagonal() != 0), "0 on the diagonal: staying is free")
    return cost


def metric(name: str, values: ArrayLike) -> np.ndarray:
    d = cost_matrix(name, values)
    slack = TOLERANCE * max(1.0, d.max())
    _refuse(name, d, abs(d - d.T) > slack, "symmetric: average it with its transpose")
    for via in range(len(d)):
        shortcut = d > d[:, via, None] + d[via] + slack
        _refuse(name, d, shortcut, f"a metric, but via {via} is cheaper: use shortest-path costs")
    return d


def index(name: str, value: int, n: int) -> int:
    if not isinstance(value, Integral) or not 0 <= int(value) < n:
        raise UserError(f"{name} must be an index from 0 to {n - 1}, not {value!r}")
    return int(value)


def _refuse(name: str, array: np.ndarray, bad: np.ndarray, rule: str) -> None:
    if bad.any():
        where = np.argwhere(bad)[0].tolist()
        raise UserError(f"{name}{where or ''} is {array[tuple(where)]:g}; it must be {rule}")
