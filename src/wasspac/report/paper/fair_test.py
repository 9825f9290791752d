"""Whether a fair test supports each of the paper's claims, from the runs in a report's subfolders.

The paper has one split, chooses ε and K on the test rows, and gives Algorithm 2 ten steps a row to
OGD's one. A fair test has the corrected protocol, several splits, no choice on the test rows, and
ten steps for both.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from wasspac.render.table import DASH, Table
from wasspac.report import points
from wasspac.report.compare.differences import choose, scored
from wasspac.report.compare.paired_tests import FEWEST_SEEDS, LEVEL, signed_ranks
from wasspac.report.paper.claims import CLAIMS, Claim, Contest, Key, key_of, tally
from wasspac.report.paper.phrases import joined, p_equals, show_p
from wasspac.report.paper.replicas import TIE

WORDS = (
    f"A fair test has the corrected protocol and at least {FEWEST_SEEDS} random splits. It chooses "
    "among a method's runs without the test rows, and gives OGD as many steps as Alg. 2. A claim "
    "that one method beats another is supported, or reversed, if Wilcoxon's test across datasets "
    f"gives p ≤ {LEVEL}, uncorrected, in that direction. Any other claim is supported if the mean "
    "risks reach the paper's count. A test that lacks a dataset is incomplete, and so is one that "
    "falls short of the count without having run every K."
)
_UNFIT = {"steps", "epochs", "online_rows", "data", "plugin", "code"}
"""A run with one of these settings is cut short, or has other data or code than the paper's."""


@dataclass(frozen=True)
class FairTest:
    """One claim's contests in one subfolder, with the test risks averaged over the splits."""

    claim: Claim
    folder: str
    contests: dict[str, Contest]
    splits: int
    choices: tuple[int, int]
    """The number of runs among which each side chooses."""
    cells: frozenset[Key]
    """The cells of the claim's own side that were run."""

    @property
    def is_complete(self) -> bool:
        return len(self.contests) == len(self.claim.datasets)

    def count(self, outcome: str) -> int:
        return tally(self.claim, self.contests.values(), False)[outcome]

    def _gains(self) -> np.ndarray:
        gains = np.array([contest.rival - contest.ours for contest in self.contests.values()])
        return np.where(abs(gains) <= TIE, 0, gains)

    @cached_property
    def p(self) -> float:
        return signed_ranks(self._gains())

    @property
    def word(self) -> str:
        if not self.is_complete:
            return "incomplete"
        if self.claim.is_superiority:
            if self.p > LEVEL:
                return "not supported"
            ranks = pd.Series(self._gains()).abs().replace(0, np.nan).rank()
            return "supported" if (ranks * np.sign(self._gains())).sum() > 0 else "reversed"
        if self.count("win") >= self.claim.count:
            return "supported"
        return "not supported" if self.cells == set(self.claim.ours) else "incomplete"

    def verdict(self, method: str, rival: str) -> str:
        """Say which of the two beats the other, if either does. The test must be complete."""
        total, wins, losses = len(self.claim.datasets), self.count("win"), self.count("loss")
        p = p_equals(self.p)
        if self.word == "supported":
            return f"{method} beats {rival} (on {wins} of {total} datasets, {p})"
        if self.word == "reversed":
            return f"{rival} beats {method} (on {losses} of {total} datasets, {p})"
        return (
            f"{method} is not shown to beat {rival} (it wins on {wins} of {total} datasets and "
            f"loses on {losses}, {p})"
        )

    def sentence(self) -> str:
        total = len(self.claim.datasets)
        if not self.is_complete:
            return f"It has run on {len(self.contests)} of {total} datasets."
        text = f"Over {self.splits} splits, it holds on {self.count('win')} of {total} datasets"
        if self.claim.is_superiority:
            return f"{text}, and the reverse on {self.count('loss')} ({p_equals(self.p)})."
        if self.cells != set(self.claim.ours):
            alphas = sorted({f"{alpha:g}" for _, alpha, _ in self.cells})
            text += f", with α = {joined(alphas)} alone"
        return f"{text}."


def _side(runs: pd.DataFrame, keys: Iterable[Key]) -> pd.DataFrame:
    """Return the runs of these cells, with OGD at ten steps a row in the place of OGD."""
    wanted = {("ogd10", *key[1:]) if key[0] == "ogd" else key for key in keys}
    return runs[runs.cell.map(wanted.__contains__).astype(bool)]


def _chosen(runs: pd.DataFrame) -> pd.Series:
    """Return the test risk of each seed's chosen run. A diverged run counts as a risk of 1."""
    return choose(runs).set_index("seed").test.fillna(1.0)


def _test(claim: Claim, folder: str, runs: pd.DataFrame) -> FairTest | None:
    runs = runs[(runs.model == claim.model) & runs.dataset.isin(claim.datasets)]
    sides = _side(runs, claim.ours), _side(runs, claim.rivals)
    if any(side.empty for side in sides):
        return None
    ours, rivals = (int(side.groupby(["dataset", "seed"]).size().max()) for side in sides)
    contests, splits = {}, []
    for name in claim.datasets:
        first, second = (
            _chosen(_with_all_choices(side[side.dataset == name], choices))
            for side, choices in zip(sides, (ours, rivals), strict=True)
        )
        first, second = first.align(second, "inner")
        if len(first) >= FEWEST_SEEDS:
            contests[name] = Contest(first.mean(), second.mean())
            splits.append(len(first))
    if not contests:
        return None
    return FairTest(claim, folder, contests, min(splits), (ours, rivals), frozenset(sides[0].cell))


def _with_all_choices(runs: pd.DataFrame, choices: int) -> pd.DataFrame:
    return runs[runs.groupby("seed").seed.transform("size") == choices]


def _eligible(runs: pd.DataFrame) -> pd.DataFrame:
    is_fit = runs.settings.map(lambda text: _UNFIT.isdisjoint(points.settings_of(text)))
    runs = runs[(runs.protocol == "corrected") & is_fit.astype(bool)]
    if runs.empty:
        return runs
    runs = scored(points.at_one_point(runs, points.DATA_COLUMNS))
    return runs.assign(cell=[key_of(run) for run in runs.itertuples()])


class FairTests:
    """Every fair test in the subfolders. `parts` maps a subfolder's name to its runs."""

    def __init__(self, parts: Mapping[str, pd.DataFrame]) -> None:
        self.runs = {folder: _eligible(runs) for folder, runs in parts.items()}
        self.tests = [
            test
            for claim in CLAIMS
            for folder, runs in self.runs.items()
            if len(runs) and (test := _test(claim, folder, runs))
        ]

    def of(self, claim: Claim) -> FairTest | None:
        """Return the claim's test on the most datasets, and then with the most splits."""
        tests = [test for test in self.tests if test.claim == claim]
        return max(tests, key=lambda test: (len(test.contests), test.splits), default=None)

    def against(self, test: FairTest, rivals: tuple[Key, ...]) -> FairTest | None:
        """Repeat a test in its own folder, with other cells as the rivals."""
        return _test(replace(test.claim, rivals=rivals), test.folder, self.runs[test.folder])

    def table(self) -> Table:
        rows = []
        for test in self.tests:
            found = [DASH] * 3
            if test.is_complete:
                p = show_p(test.p) if test.claim.is_superiority else DASH
                found = [str(test.count("win")), str(test.count("loss")), p]
            rows.append(
                [
                    test.claim.statement,
                    test.claim.model,
                    test.folder if test is self.of(test.claim) else f"({test.folder})",
                    test.word,
                    f"{len(test.contests)} of {len(test.claim.datasets)}",
                    str(test.splits),
                    " and ".join(map(str, test.choices)),
                    *found,
                ]
            )
        names = ["Claim", "Model", "Folder", "Verdict", "Datasets", "Splits", "Choices"]
        note = (
            "Choices are the runs among which the method and its rival each choose. Where several "
            "folders test a claim, the one with the most datasets, and then the most splits, gives "
            "the verdict. The others are in brackets."
        )
        return Table("The fair tests", [*names, "Won", "Lost", "p"], rows, note, text_columns=4)
