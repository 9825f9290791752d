"""What the network's fair test shows beyond the paper's claims, in sentences."""

import math
from collections.abc import Iterator

import pandas as pd

from wasspac.config.hyperparameters import PAPER_EPSILONS
from wasspac.report.paper.claims import Key
from wasspac.report.paper.fair_test import FairTest, FairTests
from wasspac.report.paper.replicas import comparable

RIVALS: dict[str, tuple[Key, ...]] = {
    "weight decay": tuple(("l2", None, epsilon) for epsilon in PAPER_EPSILONS),
    "the plain mean of its priors": (("prior_mean", 0.2, ""),),
}
LARGE_SCALE = 100


def answer(runs: pd.DataFrame, test: FairTest, fair: FairTests) -> str:
    """Return the sentences. `test` is the complete test of Algorithm 1 against ERM."""
    published, corrected = _erm(comparable(runs)), _erm(fair.runs[test.folder])
    return " ".join([*_stopping_short(published, corrected), *_against_rivals(test, fair)])


def _erm(runs: pd.DataFrame) -> pd.DataFrame:
    """Return where ERM's network ends on each dataset, as a mean over the splits."""
    erm = runs.query("model == 'nn' and method == 'erm' and replica == 0")
    return erm.groupby("dataset")[["train", "moved", "log_scale"]].mean().dropna()


def _stopping_short(published: pd.DataFrame, corrected: pd.DataFrame) -> Iterator[str]:
    if published.empty or not published.index.equals(corrected.index):
        return
    yield (
        f"ERM's median training error is {published.train.median():.3f} at the paper's settings, "
        f"and {corrected.train.median():.3f} in the fair test."
    )
    is_held_back = published.moved < corrected.moved / 10
    if count := (is_held_back & (published.log_scale > math.log(LARGE_SCALE))).sum():
        yield (
            f"On {count} of {len(published)} datasets, the published weights move less than a "
            f"tenth as far, and an output scale above {LARGE_SCALE} makes up the margins."
        )


def _against_rivals(test: FairTest, fair: FairTests) -> Iterator[str]:
    tests = {name: fair.against(test, cells) for name, cells in RIVALS.items()}
    verdicts = [t.verdict("Algorithm 1", name) for name, t in tests.items() if t and t.is_complete]
    if verdicts:
        yield f"In the fair test, {', and '.join(verdicts)}."
