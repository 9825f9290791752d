"""A certificate, and the simplest way to get one: count a model's errors on held-out rows."""

import math
from dataclasses import asdict, dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc, betainccinv

from wasspac.data.draws import Draws
from wasspac.data.splits import one_of_each
from wasspac.errors import UserError
from wasspac.migrations import with_coverage

IMPLAUSIBLE = 0.001
"""Errors that are less likely than this under a certificate contradict it."""


@dataclass(frozen=True)
class Bound:
    """An upper bound, as a sum of named terms."""

    source: str
    terms: dict[str, float]

    @property
    def value(self) -> float:
        return math.fsum(self.terms.values())

    def added_to(self, empirical: float, source: str = "") -> "Bound":
        """Add the empirical risk to this bound on the gap, which gives a bound on the risk."""
        return Bound(source or self.source, {"empirical": float(empirical), **self.terms})


@dataclass(frozen=True)
class Budget:
    """δ, and the choices among which a union bound divides it."""

    delta: float
    choices: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        check_delta(self.delta)

    def split(self, name: str, count: int) -> "Budget":
        return Budget(self.delta, (*self.choices, (name, count)))

    @property
    def level(self) -> float:
        """The probability of failure allowed to each single event."""
        return self.delta / math.prod(count for _, count in self.choices)

    def __str__(self) -> str:
        parts = " × ".join(f"{count} {name}" for name, count in self.choices if count > 1)
        return f"{self.delta:g} / ({parts})" if parts else f"{self.delta:g}"


@dataclass(frozen=True)
class Certificate(Bound):
    """With probability at least 1 − `budget.delta`, the error rate is at most `value`.

    Attributes:
        chosen: The choices that gave the least bound.
        rows: The number of rows that the bound uses: one block, or all for the paper's bound.
        grouped: Whether each of those rows stands for a draw of several rows.
        covers: What the error rate is about, such as "a row of a new patient".
        recalls: A lower bound on each class's recall. They hold together, at a δ of their own.
        never_predicted: The classes that the model predicted for none of the rows that judged it.
    """

    budget: Budget
    chosen: dict[str, float] = field(default_factory=dict)
    rows: int = 0
    grouped: bool = False
    covers: str = ""
    recalls: dict[Any, float] = field(default_factory=dict)
    never_predicted: tuple[Any, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(with_coverage(state))

    def __str__(self) -> str:
        text = f"error ≤ {round_up(self.value)} ({self.source}, δ = {self.budget})"
        if self.rows:
            text += f", from {self.rows:,} {'draws' if self.grouped else 'rows'}"
        if self.covers:
            text += f", for {self.covers}"
        return f"{text}\n{self.describe_recalls()}" if self.recalls else text

    def describe_recalls(self) -> str:
        bounds = (f"{round_down(bound)} for {name!r}" for name, bound in self.recalls.items())
        text = f"recall ≥ {', '.join(bounds)}"
        if self.never_predicted:
            text += f"; the model never predicts {' or '.join(map(repr, self.never_predicted))}"
        return text

    def is_contradicted_by(self, errors: int, rows: int) -> bool:
        """Return whether so many errors on new rows would be implausible if the bound held."""
        return errors > 0 and bool(bdtrc(errors - 1, rows, min(self.value, 1)) < IMPLAUSIBLE)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"recalls": list(self.recalls.items())}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Certificate":
        budget = Budget(saved["budget"]["delta"], tuple(map(tuple, saved["budget"]["choices"])))
        recalls, never = dict(saved["recalls"]), tuple(saved["never_predicted"])
        return replace(cls(**saved), budget=budget, recalls=recalls, never_predicted=never)


def on_held_out_rows(
    labels: np.ndarray, predicted: np.ndarray, classes: ArrayLike, draws: Draws, delta: float
) -> Certificate:
    """Return Clopper–Pearson bounds for a model that was neither trained nor chosen on these rows.

    The bound uses one random row of each draw, which counts a common pattern as little as a rare
    one. So where wasspac inferred the draws, the result is the larger of that bound and the bound
    on all rows. The rows were held out a draw at a time, so the bound on all rows counts them as
    Kish's effective number of rows.
    """
    names, wrong = np.asarray(classes).tolist(), predicted != labels
    samples = [(one_of_each(draws.codes, seed=0), 1.0)]
    if draws.inferred:
        samples.append((np.arange(len(labels)), draws.row_weight))
    found, recalls = [], []
    for rows, weight in samples:
        share = float(wrong[rows].mean())
        bound = clopper_pearson(weight * wrong[rows].sum(), weight * len(rows), delta)
        terms = {"empirical": share, "transport": 0.0, "confidence": float(bound) - share}
        grouped = len(rows) < len(labels)
        found.append(Certificate("holdout", terms, Budget(delta), {}, len(rows), grouped))
        recalls.append(recall_bounds(labels[rows], wrong[rows], names, delta, weight))
    answers = set(predicted.tolist())
    return replace(
        max(found, key=lambda certificate: certificate.value),
        covers=draws.covers,
        recalls=dict(zip(names, np.min(recalls, axis=0).tolist(), strict=True)),
        never_predicted=tuple(name for name in names if name not in answers),
    )


def recall_bounds(
    labels: np.ndarray, wrong: np.ndarray, classes: list[Any], level: float, weight: float = 1.0
) -> np.ndarray:
    """Return a lower bound on each class's recall, with `level` divided among the classes.

    Each row counts as `weight` independent rows.
    """
    places = {name: place for place, name in enumerate(classes)}
    codes = np.array([places[label] for label in labels.tolist()], int)
    misses, rows = (np.bincount(some, minlength=len(classes)) for some in (codes[wrong], codes))
    return 1 - clopper_pearson(weight * misses, weight * rows, level / len(classes))


def clopper_pearson(failures: ArrayLike, trials: ArrayLike, level: float) -> np.ndarray:
    """Return the largest p for which P(Binomial(trials, p) ≤ failures) ≥ `level`."""
    check_delta(level)
    k, n = np.asarray(failures), np.asarray(trials)
    return np.where(k < n, betainccinv(k + 1, np.where(k < n, n - k, 1), level), 1.0)


def check_delta(delta: float) -> None:
    if not 0 < delta < 1:
        raise UserError(f"delta is {delta}: give a probability strictly between 0 and 1, as 0.05")


def round_up(bound: float, digits: int = 3) -> str:
    """Format an upper bound, rounding up so that the printed value is still a bound."""
    return _rounded(bound, digits, ROUND_CEILING) if bound < 1e15 else "inf"


def round_down(bound: float, digits: int = 3) -> str:
    """Format a lower bound, rounding down so that the printed value is still a bound."""
    return _rounded(bound, digits, ROUND_FLOOR)


def _rounded(number: float, digits: int, rounding: str) -> str:
    return str(Decimal(repr(float(number))).quantize(Decimal(10) ** -digits, rounding))
