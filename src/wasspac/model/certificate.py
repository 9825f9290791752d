"""A certificate, and the simplest way to get one: count a model's errors on held-out rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc, betainccinv

from wasspac.data.draws import NEW_ROW, Draws
from wasspac.data.splits import one_of_each
from wasspac.errors import UserError
from wasspac.migrations import older_certificate

IMPLAUSIBLE = 0.001
"""Errors that are less likely than this under a certificate contradict it."""
COVERAGE = 0.9
"""The share of new rows that a regression's interval holds."""
STREAM = (
    "the rows of this stream as they came. That is not the error on new rows, since a row that "
    "comes again has been learned"
)
"""What the bounds on a stream cover."""
MODELS = {
    "Theorem 1": "this model",
    "Theorem 2": "this model",
    "cross-validated": "the mean of its priors",
    "Theorem 3": "the models that had just learned each row",
    "Theorem 4": "the models that had just learned each row",
    "prequential": "the models that predicted each row",
    "trivial": "a model that always predicts 0",
}
"""The model whose risk each of the theorems' bounds is about."""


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

    @classmethod
    def of(cls, delta: "float | Budget") -> "Budget":
        return delta if isinstance(delta, Budget) else cls(delta)

    def split(self, name: str, count: int) -> "Budget":
        return Budget(self.delta, (*self.choices, (name, count)))

    @property
    def level(self) -> float:
        """The probability of failure allowed to each single event."""
        return self.delta / math.prod(count for _, count in self.choices)

    def __str__(self) -> str:
        parts = " × ".join(f"{count} {name}" for name, count in self.choices if count > 1)
        return f"{self.delta:g} / ({parts})" if parts else f"{self.delta:g}"


@dataclass(frozen=True, repr=False)
class Certificate(Bound):
    """With probability at least 1 − `delta`, the `measure` is at most `value`.

    Attributes:
        measure: The error rate, the mean absolute error, or the half-width of an interval that
            holds `COVERAGE` of the labels.
        bounds: Where several theorems bound one risk, each by name. The certificate's own `source`
            is among them. It is fixed beforehand, so it costs no δ.
        reason: Why this is only a diagnostic, if it is.
        contradicted: Whether that reason is that the labels contradict the given second moment.
        stopped: Why the later rows of a stream are left out, if they are.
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
    measure: Literal["error", "mean absolute error", "half-width"] = "error"
    bounds: dict[str, Bound] = field(default_factory=dict)
    reason: str = ""
    contradicted: bool = False
    stopped: str = ""

    @classmethod
    def among(
        cls, bounds: Sequence[Bound], main: str, delta: float, **fields: Any
    ) -> "Certificate":
        by_name = {bound.source: bound for bound in bounds}
        return cls(main, by_name[main].terms, Budget(delta), bounds=by_name, **fields)

    @property
    def delta(self) -> float:
        return self.budget.delta

    @property
    def m(self) -> int:
        return self.rows

    @property
    def valid(self) -> bool:
        return not self.reason

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(older_certificate(state, Budget))

    def __str__(self) -> str:
        if self.bounds:
            return "\n".join(self._side_by_side())
        shown = round_up(self.value) if self.measure == "error" else digits_up(self.value)
        text = f"{self.measure} ≤ {shown} ({self.source}, δ = {self.budget})"
        if self.rows:
            text += f", from {self.rows:,} {'draws' if self.grouped else 'rows'}"
        if self.covers:
            text += f", for {self.covers}"
        return f"{text}\n{self.describe_recalls()}" if self.recalls else text

    __repr__ = __str__

    def _side_by_side(self) -> Iterator[str]:
        if self.reason:
            yield f"There is no certificate: {self.reason}."
            return
        basis = f"{self.rows:,} {'draws' if self.grouped else 'rows'}"
        yield f"Certified. From {basis}, each at δ = {self.delta:g}, for {self.covers or NEW_ROW}:"
        models = MODELS | {"trivial": "any model"} if self.measure == "error" else MODELS
        for name, bound in self.bounds.items():
            yield f"{name:>16}: {self.measure} ≤ {digits_up(bound.value)} for {models[name]}"
        if "trivial" in self.bounds and self.value >= self.bounds["trivial"].value:
            yield f"The main bound ({self.source}) is of no use: the trivial one is lower."
        if self.stopped:
            yield f"The certificate has stopped: {self.stopped}."

    def in_words(self) -> str:
        """Say what is certified, in one sentence with no technical term."""
        if self.reason:
            return f"There is no certificate: {self.reason}."
        if self.measure == "error" and self.value >= 1:
            return f"Its bound on the error is {round_up(self.value)}, which says nothing."
        claims = {
            "error": f"the error is at most {round_up(self.value)}",
            "mean absolute error": f"the mean absolute error is at most {digits_up(self.value)}",
            "half-width": f"a prediction is within {digits_up(self.value)} of the truth at least "
            f"{COVERAGE:.0%} of the time",
        }
        return (
            f"It is certified, with {100 * (1 - self.delta):g}% confidence, that "
            f"{claims[self.measure]}. That is for {self.covers or NEW_ROW}, from the same source."
        )

    def describe_recalls(self) -> str:
        bounds = (f"{round_down(bound)} for {name!r}" for name, bound in self.recalls.items())
        text = f"recall ≥ {', '.join(bounds)}"
        if self.never_predicted:
            text += f"; the model never predicts {' or '.join(map(repr, self.never_predicted))}"
        return text

    def is_contradicted_by(self, losses: np.ndarray) -> bool:
        """Return whether these losses on new rows would be implausible if the bound held."""
        if self.measure == "mean absolute error":
            return False  # no sample of heavy-tailed losses is implausible
        is_rate = self.measure == "error"
        misses = int(np.sum(losses > (0 if is_rate else self.value)))
        rate = min(self.value, 1) if is_rate else 1 - COVERAGE
        return misses > 0 and bool(bdtrc(misses - 1, len(losses), rate) < IMPLAUSIBLE)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"recalls": list(self.recalls.items())}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Certificate":
        budget = Budget(saved["budget"]["delta"], tuple(map(tuple, saved["budget"]["choices"])))
        recalls, never = dict(saved["recalls"]), tuple(saved["never_predicted"])
        bounds = {name: Bound(**bound) for name, bound in saved.get("bounds", {}).items()}
        found = replace(cls(**saved), budget=budget, bounds=bounds)
        return replace(found, recalls=recalls, never_predicted=never)


def on_held_out_rows(
    labels: np.ndarray, predicted: np.ndarray, classes: ArrayLike, draws: Draws, delta: float
) -> Certificate:
    """Return Clopper–Pearson bounds for a model neither trained nor chosen on these rows."""
    names, wrong = np.asarray(classes).tolist(), predicted != labels
    found, recalls = [], []
    for rows, weight in _samples(draws):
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


def interval_on_held_out_rows(errors: np.ndarray, draws: Draws, delta: float) -> Certificate | None:
    """Return the least half-width that Clopper–Pearson shows to hold `COVERAGE` of new rows.

    `errors` are the absolute errors of a model that was neither trained nor chosen on these rows.
    With too few draws, no width can be shown to, and the result is None.
    """
    found = []
    for rows, weight in _samples(draws):
        widths, n = np.sort(errors[rows])[::-1], len(rows)
        allowed = clopper_pearson(weight * np.arange(n), weight * n, delta) <= 1 - COVERAGE
        if not allowed.any():
            return None
        terms = {"half-width": float(widths[allowed][-1])}
        grouped = n < len(errors)
        found.append(Certificate("holdout", terms, Budget(delta), {}, n, grouped, draws.covers))
    return replace(max(found, key=lambda one: one.value), measure="half-width")


def _samples(draws: Draws) -> list[tuple[np.ndarray, float]]:
    """Return the sets of held-out rows that a bound must hold on, and what one row is worth.

    One random row of each draw counts a common pattern as little as a rare one. So where wasspac
    inferred the draws, the bound must hold on all the rows too. They were held out a draw at a
    time, so they count as Kish's effective number of rows.
    """
    one_each = (one_of_each(draws.codes, seed=0), 1.0)
    every = (np.arange(len(draws.codes)), draws.row_weight)
    return [one_each, every] if draws.inferred else [one_each]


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


def digits_up(bound: float, digits: int = 4) -> str:
    """Format an upper bound, rounded up to this many significant digits.

    >>> digits_up(0.123401), digits_up(123401)
    ('0.1235', '123500')
    """
    return f"{Context(digits, ROUND_CEILING).plus(Decimal(repr(float(bound)))):f}"


def _rounded(number: float, digits: int, rounding: str) -> str:
    return str(Decimal(repr(float(number))).quantize(Decimal(10) ** -digits, rounding))
