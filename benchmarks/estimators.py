"""The estimators beside scikit-learn's and river's: python benchmarks/estimators.py [SEED]

Times are CPU time on one thread, with ten features. The second table has each learner's error on
three of river's real streams, with every row predicted before it is learned. river is not a
dependency: without `pip install river`, its figures and the second table are left out.
"""

import importlib.util
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import HuberRegressor, SGDClassifier
from sklearn.preprocessing import StandardScaler
from tabulate import tabulate
from threadpoolctl import threadpool_limits
from timing import seconds

from wasspac import OnlineWassersteinClassifier, WassersteinRegressor

HAS_RIVER = importlib.util.find_spec("river") is not None


def row_by_row(kind: Callable[[], Any], X: np.ndarray, y: np.ndarray) -> float:
    """Return the error of predicting each row but the first, and then learning it."""
    model, wrong = kind().partial_fit(X[:1], y[:1], classes=np.unique(y)), 0
    for i in range(1, len(y)):
        wrong += model.predict(X[i : i + 1])[0] != y[i]
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    return wrong / (len(y) - 1)


def in_river(X: np.ndarray, y: np.ndarray, scaled: bool = True) -> float:
    from river import linear_model, preprocessing

    model, wrong = linear_model.LogisticRegression(), 0
    if scaled:
        model = preprocessing.StandardScaler() | model
    for i, (row, label) in enumerate(zip(X.tolist(), y.astype(bool).tolist(), strict=True)):
        named = dict(enumerate(row))
        wrong += i > 0 and model.predict_one(named) != label
        model.learn_one(named, label)
    return wrong / (len(y) - 1)


class ScaledSGD:
    """scikit-learn's SGD after a running standardisation, as its manual advises."""

    def __init__(self) -> None:
        self.scaler, self.sgd = StandardScaler(), SGDClassifier(random_state=0)

    def partial_fit(self, X: np.ndarray, y: np.ndarray, classes: Any = None) -> "ScaledSGD":
        self.sgd.partial_fit(self.scaler.partial_fit(X).transform(X), y, classes)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.sgd.predict(self.scaler.transform(X))


def times(random: np.random.Generator) -> list[list[str]]:
    X = random.normal(size=(200_000, 10))
    numbers = X @ random.normal(size=10) + random.standard_t(3, len(X))
    y, few, lines = (numbers > 0).astype(int), 2000, []

    def add(task: str, ours: float, peer: str, theirs: float, unit: str = "s") -> None:
        lines.append(
            [task, f"{ours:.3g} {unit}", peer, f"{theirs:.3g} {unit}", f"{ours / theirs:.2g}"]
        )

    def per_row(work: Callable[..., float], *kind: Any) -> float:
        return seconds(partial(work, *kind, X[:few], y[:few])) / few * 1e6

    task, ours = (
        "`predict` and `partial_fit`, a row",
        per_row(row_by_row, OnlineWassersteinClassifier),
    )
    add(task, ours, "`SGDClassifier`", per_row(row_by_row, SGDClassifier), "µs")
    if HAS_RIVER:
        add(task, ours, "river, with its scaler", per_row(in_river), "µs")
        add(task, ours, "river, without", per_row(partial(in_river, scaled=False)), "µs")
    add(
        "Online `fit`, 200,000 rows",
        seconds(lambda: OnlineWassersteinClassifier().fit(X, y)),
        "`SGDClassifier`, one pass",
        seconds(lambda: SGDClassifier().partial_fit(X, y, [0, 1])),
    )
    for m in (20_000, 200_000):
        fits = (
            partial(kind().fit, X[:m], numbers[:m])
            for kind in (WassersteinRegressor, HuberRegressor)
        )
        ours, theirs = map(seconds, fits)
        add(f"`WassersteinRegressor.fit`, {m:,} rows", ours, "`HuberRegressor`", theirs)
    return lines


def errors() -> list[list[str]]:
    from river import datasets

    lines = []
    for stream in (datasets.Phishing(), datasets.Bananas(), datasets.Shuttle()):
        rows, labels = zip(*stream, strict=True)
        X, y = np.array([list(row.values()) for row in rows], float), np.array(labels, int)
        found = (
            row_by_row(OnlineWassersteinClassifier, X, y),
            in_river(X, y),
            row_by_row(ScaledSGD, X, y),
        )
        lines.append([type(stream).__name__, f"{len(y):,}", *(f"{error:.4f}" for error in found)])
    return lines


if __name__ == "__main__":
    with threadpool_limits(1):
        found = times(np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0))
        print(tabulate(found, ["Task", "Ours", "Peer", "Its time", "Ours ÷ peer"], "github"))
        if HAS_RIVER:
            headings = ["Stream", "Rows", "Algorithm 2", "river's logistic regression", "SGD"]
            print("", tabulate(errors(), headings, "github", disable_numparse=True), sep="\n")
