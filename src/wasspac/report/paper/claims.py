"""The paper's claims about test risk, and whether they hold: on its figures, ours, and reruns."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import pandas as pd

from wasspac.config.hyperparameters import PAPER_EPSILONS
from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.report.paper.replicas import TIE, TOLERANCE, blind, declared
from wasspac.report.paper.tables import show_epsilon, thousandths
from wasspac.report.runs_table import is_own, printed

Key = tuple[str, float | None, str]
"""A cell's method, α and ε."""
Risks = dict[Key, tuple[float, float]]
"""For each cell, the risk by which it is chosen, and its test risk."""


def key_of(run: Any) -> Key:
    return (run.method, None if math.isnan(run.alpha) else run.alpha, run.epsilon)


def _beats(gain: float) -> float:
    return gain


def algorithm_1(*alphas: float) -> tuple[Key, ...]:
    return tuple(("batch", alpha, epsilon) for alpha in alphas for epsilon in PAPER_EPSILONS)


@dataclass(frozen=True)
class Claim:
    """A claim that the best cell of `ours` beats the best cell of `rivals`, on `count` datasets."""

    statement: str
    quote: str
    """The paper's own words, from Section 4.3 or Appendix C."""
    model: str
    count: int
    ours: tuple[Key, ...]
    rivals: tuple[Key, ...]
    lead: Callable[[float], float] = _beats
    """Maps the rival's risk minus our risk to a number that is positive where the claim holds."""
    datasets: tuple[str, ...] = tuple(PAPER_DATASETS)


def _similar(gain: float) -> float:
    """The paper says "similar or better", which we read as no worse by more than 0.005."""
    return gain + TOLERANCE


def _comparable(gain: float) -> float:
    return 0.05 - abs(gain)


def _fails(gain: float) -> float:
    """The paper says "fails to learn", which we read as worse by more than 0.05."""
    return gain - 0.05


def alone(method: str) -> tuple[Key, ...]:
    """Return the one cell of a method that has neither α nor ε."""
    return ((method, None, ""),)


_TABLE_1, EVERY_K = algorithm_1(0.2), algorithm_1(0, 0.2, 0.4, 0.6, 0.8, 1.0)
_K_1, _SEVERAL = EVERY_K[:2], EVERY_K[2:]
_ERM, _OGD, _ONLINE = alone("erm"), alone("ogd"), alone("online")
_BEATS_ERM = (
    "Algorithm 1 beats ERM",
    "a lower population risk … on 11 datasets for the linear models and 9 datasets for the neural "
    "networks",
)
_SOME_K = (
    "Some K does as well as ERM",
    "either similar or significantly better performances than ERM on every dataset",
)
_PRIORS_HELP = (
    "Some K > 1 does as well as K = 1",
    "similar or better when considering data-dependent priors",
)
CLAIMS = {
    "linear_erm": Claim(*_BEATS_ERM, "linear", 11, _TABLE_1, _ERM),
    "linear_ogd": Claim(
        "Algorithm 2 is comparable to OGD: lower on some datasets",
        "comparable: we have a tighter population classification risk … on 5 datasets over 13",
        "linear",
        5,
        _ONLINE,
        _OGD,
    ),
    "linear_near_ogd": Claim(
        "Algorithm 2 is comparable to OGD: within 0.05 on some",
        "the risk difference is less than 0.05 on 6 datasets",
        "linear",
        6,
        _ONLINE,
        _OGD,
        _comparable,
    ),
    "linear_some_k": Claim(*_SOME_K, "linear", 13, EVERY_K, _ERM, _similar),
    "linear_priors": Claim(*_PRIORS_HELP, "linear", 10, _SEVERAL, _K_1, _similar),
    "nn_erm": Claim(*_BEATS_ERM, "nn", 9, _TABLE_1, _ERM),
    "nn_ogd": Claim(
        "Algorithm 2 beats OGD",
        "we improve the performance in all datasets except ADULT and SENSORLESS",
        "nn",
        11,
        _ONLINE,
        _OGD,
    ),
    "nn_some_k": Claim(*_SOME_K, "nn", 13, EVERY_K, _ERM, _similar),
    "nn_priors": Claim(*_PRIORS_HELP, "nn", 11, _SEVERAL, _K_1, _similar),
} | {
    f"nn_decay_{epsilon}": Claim(
        f"Weight decay fails on sensorless and yeast, at ε = {show_epsilon(epsilon)}",
        "the weight decay regularisation fails to learn while ours succeeds",
        "nn",
        2,
        ours=(("batch", 0.2, epsilon),),
        rivals=(("l2", None, epsilon),),
        lead=_fails,
        datasets=("sensorless", "yeast"),
    )
    for epsilon in PAPER_EPSILONS
}


class RiskPair(NamedTuple):
    """The two test risks that decide a claim on one dataset."""

    ours: float
    rival: float

    def lead(self, claim: Claim, as_printed: bool = False) -> float:
        if as_printed:
            return claim.lead((thousandths(self.rival) - thousandths(self.ours)) / 1000)
        return claim.lead(self.rival - self.ours)

    def outcome(self, claim: Claim, as_printed: bool = False) -> str:
        lead = self.lead(claim, as_printed)
        return "win" if lead > TIE else "loss" if lead < -TIE else "tie"


def tally(claim: Claim, contests: Iterable[RiskPair], as_printed: bool) -> Counter[str]:
    return Counter(contest.outcome(claim, as_printed) for contest in contests)


class Score(NamedTuple):
    """The number of datasets on which a claim holds, counted in two ways."""

    strictly: int
    with_ties: int
    """The count by the paper's rule: values are compared as printed, and a tie is a win."""

    @classmethod
    def of(cls, claim: Claim, contests: Mapping[str, RiskPair]) -> "Score":
        found = [contests[name] for name in claim.datasets if name in contests]
        strict, rounded = tally(claim, found, False), tally(claim, found, True)
        return cls(strict["win"], len(found) - rounded["loss"])


def _risks(runs: pd.DataFrame, draw: str, split: str) -> dict[tuple[str, str], dict[int, Risks]]:
    """Return the risks by model and dataset, and then by the column `draw`: seed or replica."""
    found: dict[tuple[str, str], dict[int, Risks]] = defaultdict(lambda: defaultdict(dict))
    for run in runs[runs.status == "ok"].itertuples():
        choose_by = getattr(run, split) if math.isnan(run.validation) else run.validation
        found[run.model, run.dataset][getattr(run, draw)][key_of(run)] = (choose_by, run.test)
    return found


def _contest(claim: Claim, risks: Risks) -> RiskPair | None:
    if not {*claim.ours, *claim.rivals} <= set(risks):
        return None
    sides = ([risks[key] for key in keys] for keys in (claim.ours, claim.rivals))
    return RiskPair(*(min(side, key=lambda pair: pair[0])[1] for side in sides))


class ClaimScores:
    """The evidence that a table of runs gives on the claims.

    ε and K are chosen on validation rows where there are any, and otherwise on `split`. The paper
    chooses on the test rows.
    """

    def __init__(self, runs: pd.DataFrame, split: str = "test") -> None:
        # A run under another protocol may test a claim. A cut-down published run may not.
        fair = runs[(runs.settings == "") | ~runs.protocol.isin(["published", ""])]
        self.own = set(runs.dataset[is_own(runs)])
        self._seeds = _risks(fair[fair.replica == 0], "seed", split)
        self._runs, self._split = runs, split

    @cached_property
    def _replicas(self) -> dict[tuple[str, str], dict[int, Risks]]:
        return _risks(blind(self._runs), "replica", self._split)

    def _by_seed(self, claim: Claim) -> dict[str, dict[int, RiskPair]]:
        return {
            name: found
            for (model, name), seeds in self._seeds.items()
            if model == claim.model
            and (name in claim.datasets or (name in self.own and len(claim.datasets) > 2))
            and (found := {n: c for n, risks in seeds.items() if (c := _contest(claim, risks))})
        }

    def contests(self, claim: Claim) -> dict[str, RiskPair]:
        """Return the contest on each dataset with all the claim's cells.

        The risks are those of replica 0, averaged over the seeds.
        """
        return {
            name: RiskPair(*(sum(side) / len(side) for side in zip(*seeds.values(), strict=True)))
            for name, seeds in self._by_seed(claim).items()
        }

    def reruns(self, claim: Claim) -> list[dict[str, RiskPair]]:
        """Return the contests for each seed if there are several, or else each declared replica.

        A cell that lacks its declared replicas keeps its first run in all of them.
        """
        by_seed = self._by_seed(claim)
        shared = set.intersection(*map(set, by_seed.values())) if by_seed else set()
        if len(shared) > 1:
            return [{name: found[n] for name, found in by_seed.items()} for n in sorted(shared)]
        if not self.replicated(claim):
            return []
        return [
            {name: contest for name in by_seed if (contest := self._replica(claim, name, replica))}
            for replica in range(declared().runs[declared().model == claim.model].max())
        ]

    def _replica(self, claim: Claim, name: str, replica: int) -> RiskPair | None:
        place = (claim.model, name)
        return _contest(claim, self._seeds[place][0] | self._replicas[place][replica])

    def replicated(self, claim: Claim) -> float:
        """Return the share of the claim's cells that have their declared replicas."""
        cells = [(name, key) for name in self._by_seed(claim) for key in claim.ours + claim.rivals]
        found = sum(key in self._replicas[claim.model, name][0] for name, key in cells)
        return found / max(1, len(cells))


@cache
def papers_scores() -> ClaimScores:
    return ClaimScores(printed())


@dataclass(frozen=True)
class Verdict:
    """Whether we get the paper's count of datasets for a claim."""

    claim: Claim
    decided: int
    """The number of datasets that have all the claim's cells."""
    score: Score
    reruns: list[Score]
    in_its_tables: int
    """The count that the paper's own figures give, which its text may overstate."""

    @classmethod
    def of(cls, claim: Claim, evidence: ClaimScores) -> "Verdict":
        def papers(contests: dict[str, RiskPair]) -> dict[str, RiskPair]:
            return {name: c for name, c in contests.items() if name not in evidence.own}

        contests = papers(evidence.contests(claim))
        reruns = [Score.of(claim, papers(rerun)) for rerun in evidence.reruns(claim)]
        tables = Score.of(claim, papers_scores().contests(claim)).with_ties
        return cls(claim, len(contests), Score.of(claim, contests), reruns, tables)

    def reaching(self, count: int) -> Score:
        """Return the number of reruns that reach a count, for each way of counting."""
        return Score(*(sum(score[way] >= count for score in self.reruns) for way in range(2)))

    def _usually(self, count: int, way: int) -> bool:
        """Return whether the printed run and half of the reruns reach a count."""
        return self.score[way] >= count and 2 * self.reaching(count)[way] >= len(self.reruns)

    @property
    def word(self) -> str:
        strictly, with_ties = range(2)
        count, undecided = self.claim.count, len(self.claim.datasets) - self.decided
        if self._usually(count, strictly):
            return "yes"
        if self._usually(count, with_ties):
            return "only with ties"
        best = max(score.with_ties for score in (self.score, *self.reruns))
        if best + undecided < min(count, self.in_its_tables):
            return "no"
        if undecided and self.score.with_ties < count:
            return "not run"
        if self._usually(self.in_its_tables, with_ties):
            return "as in its tables"
        return "in some reruns" if best >= count else "no"
