"""The paper's claims about test risk, evaluated on its figures, on ours, and across reruns."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wasspac.config.training import PAPER_EPSILONS
from wasspac.data.catalogue import DATASETS
from wasspac.files import write_text
from wasspac.render.table import DASH, Table
from wasspac.tables.contents import MODEL_NAMES
from wasspac.tables.layout import (
    dataset_names,
    show_epsilon,
    thousandths,
    three_decimals,
)
from wasspac.tables.records import printed

Key = tuple[str, float | None, str]
"""(method, α, ε)."""
OUTCOMES = ("win", "tie", "loss", "undecided")


def _algorithm_1(*alphas: float) -> tuple[Key, ...]:
    return tuple(("batch", alpha, epsilon) for alpha in alphas for epsilon in PAPER_EPSILONS)


@dataclass(frozen=True)
class Claim:
    """That the best of the cells `ours` does better than the best of `rivals`."""

    statement: str
    model: str
    paper_says: str
    ours: tuple[Key, ...]
    rivals: tuple[Key, ...]
    lead: Callable[[float], float] = lambda gain: gain
    """From the rivals' risk less ours, to a number that is positive where the claim holds."""
    datasets: tuple[str, ...] = ()


_ERM, _OGD, _ONLINE = (("erm", None, ""),), (("ogd", None, ""),), (("online", None, ""),)
_SEVERAL = (0.2, 0.4, 0.6, 0.8, 1.0)
CLAIMS = (
    Claim("Alg. 1 beats ERM", "linear", "11 of 13", _algorithm_1(0.2), _ERM),
    Claim("Alg. 1 beats ERM", "nn", "9 of 13, both MNISTs too", _algorithm_1(0.2), _ERM),
    Claim("Alg. 2 beats OGD", "linear", "5 of 13", _ONLINE, _OGD),
    Claim(
        "Alg. 2 is within 0.05 of OGD", "linear", "6 of 13", _ONLINE, _OGD, lambda g: 0.05 - abs(g)
    ),
    Claim("Alg. 2 beats OGD", "nn", "11 of 13", _ONLINE, _OGD),
    *(
        Claim("Some K does as well as ERM", model, "13 of 13", _algorithm_1(0, *_SEVERAL), _ERM)
        for model in MODEL_NAMES
    ),
    *(
        Claim(
            "Some α > 0 does as well as K = 1",
            model,
            says,
            _algorithm_1(*_SEVERAL),
            _algorithm_1(0),
        )
        for model, says in (("linear", "10 of 13"), ("nn", "11 of 13"))
    ),
    *(
        Claim(
            f"Weight decay trails Alg. 1 by over 0.05 at ε = {show_epsilon(epsilon)}",
            "nn",
            "it fails on sensorless and yeast",
            (("batch", 0.2, epsilon),),
            (("l2", None, epsilon),),
            lambda gain: gain - 0.05,
            ("sensorless", "yeast"),
        )
        for epsilon in PAPER_EPSILONS
    ),
)


class Contest(NamedTuple):
    """A claim on one dataset."""

    ours: float
    rival: float

    def lead(self, claim: Claim, as_printed: bool = False) -> float:
        if as_printed:
            return round(claim.lead((thousandths(self.rival) - thousandths(self.ours)) / 1000), 9)
        return round(claim.lead(self.rival - self.ours), 9)


def outcome(claim: Claim, contest: Contest | None, as_printed: bool) -> str:
    if contest is None:
        return "undecided"
    lead = contest.lead(claim, as_printed)
    return "win" if lead > 0 else "loss" if lead < 0 else "tie"


class Evidence:
    """Test risks, by model and dataset, then by (seed, replica), then by cell."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self.datasets = dataset_names(runs)
        self._risks: dict[tuple[str, str], dict[tuple[int, int], dict[Key, tuple[float, float]]]]
        self._risks = defaultdict(lambda: defaultdict(dict))
        # Another protocol may test a claim; a cut-down run of the published one may not.
        fair = (runs.settings == "") | ~runs.protocol.isin(["published", ""])
        for run in runs[fair & (runs.status == "ok")].itertuples():
            key = (run.method, None if math.isnan(run.alpha) else run.alpha, run.epsilon)
            # The paper takes the better ε on the test rows; given validation rows, we use those.
            choose_by = run.test if math.isnan(run.validation) else run.validation
            self._risks[run.model, run.dataset][run.seed, run.replica][key] = (choose_by, run.test)

    def draws(self, claim: Claim, dataset: str) -> dict[tuple[int, int], Contest]:
        """The contest in each (seed, replica) that has all of its cells."""

        def best(risks: dict[Key, tuple[float, float]], keys: Iterable[Key]) -> float:
            return min((risks[key] for key in keys), key=lambda pair: pair[0])[1]

        return {
            draw: Contest(best(risks, claim.ours), best(risks, claim.rivals))
            for draw, risks in self._risks[claim.model, dataset].items()
            if {*claim.ours, *claim.rivals} <= set(risks)
        }

    def contest(self, claim: Claim, dataset: str) -> Contest | None:
        """As the tables print it: replica 0, averaged over seeds."""
        found = [c for (_, replica), c in self.draws(claim, dataset).items() if replica == 0]
        if not found:
            return None
        return Contest(*(sum(side) / len(found) for side in zip(*found, strict=True)))

    def scope(self, claim: Claim) -> list[str]:
        return [name for name in self.datasets if not claim.datasets or name in claim.datasets]

    def tally(self, claim: Claim, as_printed: bool) -> Counter[str]:
        contests = (self.contest(claim, name) for name in self.scope(claim))
        return Counter(outcome(claim, contest, as_printed) for contest in contests)

    def wins_by_draw(self, claim: Claim) -> list[int]:
        """Strict wins in each draw that covers every decided dataset."""
        decided = [draws for name in self.scope(claim) if (draws := self.draws(claim, name))]
        shared = set.intersection(*map(set, decided)) if decided else set()
        return [sum(draws[draw].lead(claim) > 0 for draws in decided) for draw in shared]


def sampling_error(risk: float, rows: float) -> float:
    """Half the width of the 95% normal interval for a risk measured on this many rows."""
    return 1.96 * math.sqrt(risk * (1 - risk) / rows)


def _show_tally(tally: Counter[str]) -> str:
    decided = " / ".join(str(tally[name]) for name in OUTCOMES[:3])
    if tally["undecided"] == tally.total():
        return "undecided"
    return decided + (f" ({tally['undecided']} undecided)" if tally["undecided"] else "")


def overview(runs: pd.DataFrame) -> Table:
    paper, ours = Evidence(printed()), Evidence(runs)
    rows = []
    for claim in (claim for claim in CLAIMS if ours.scope(claim)):
        tallies = [
            side.tally(claim, reading) for side in (paper, ours) for reading in (True, False)
        ]
        wins = ours.wins_by_draw(claim)
        spread = " to ".join(map(str, sorted({min(wins), max(wins)}))) if len(wins) > 1 else ""
        spread = f"{spread}, in {len(wins)} runs" if spread else DASH
        rows.append(
            [claim.statement, claim.model, claim.paper_says, *map(_show_tally, tallies), spread]
        )
    note = (
        "Datasets won / tied / lost. The paper compares values as printed and counts a tie as a "
        "win; the strict reading uses unrounded values. The better ε and K are taken on validation "
        "rows where there are any, and otherwise on the test rows, as in the paper. Reruns are "
        "replicas or seeds."
    )
    if protocols := sorted(set(runs.protocol) - {"published", ""}):
        note += f" Ours were run under the protocol {protocols[0]}."
    return Table(
        "The claims",
        ["Claim", "Model", "The paper says", *["as printed", "strict"] * 2, "strict wins"],
        rows,
        note,
        [("", 3), ("Its figures", 2), ("Ours", 2), ("Reruns", 1)],
        text_columns=3,
    )


def details(runs: pd.DataFrame) -> list[Table]:
    """A table for each claim that our runs decide anywhere."""
    paper, ours = Evidence(printed()), Evidence(runs)
    facts = runs.groupby("dataset")[["majority", "test_rows"]].mean()
    tables = []
    for claim in CLAIMS:
        rows = []
        for name in ours.scope(claim):
            if (contest := ours.contest(claim, name)) is None:
                continue
            majority, test_rows = facts.loc[name]
            if math.isnan(test_rows) and name in DATASETS:
                test_rows = DATASETS[name].rows // 2
            leads = [c.lead(claim) for c in ours.draws(claim, name).values()]
            lead, theirs = contest.lead(claim), paper.contest(claim, name)
            doubts = {
                "smaller than rerun noise": 0 < lead <= max(leads) - min(leads),
                "smaller than sampling error": 0 < lead <= sampling_error(contest.rival, test_rows),
                "no better than the majority class": round(contest.ours - majority, 6) >= 0,
            }
            rows.append(
                [
                    name,
                    outcome(claim, contest, as_printed=False),
                    "; ".join(doubt for doubt, holds in doubts.items() if holds),
                    *map(three_decimals, contest),
                    f"{lead:+.4f}",
                    f"{theirs.lead(claim):+.4f}" if theirs else DASH,
                    f"{sum(x > 0 for x in leads)} of {len(leads)}" if len(leads) > 1 else DASH,
                    DASH if math.isnan(majority) else three_decimals(majority),
                ]
            )
        names = ["Dataset", "Ours", "Caveats", "Risk", "Rival's", "Lead", "Paper's lead"]
        names += ["Reruns won", "Majority class"]
        note = (
            "Rerun noise is the width of the lead's range over reruns. Sampling error is half the "
            "95% interval of the rival's risk on the test rows."
        )
        if rows:
            title = f"{claim.statement}: {MODEL_NAMES[claim.model]}"
            tables.append(Table(title, names, rows, note, text_columns=3))
    return tables


def baseline(runs: pd.DataFrame) -> Table:
    """What always answering the commonest training class gets, and which cells do no better."""
    paper, ours = printed(), runs[(runs.replica == 0) & (runs.seed == 0) & (runs.status == "ok")]
    rows = []
    for name, cells in ours.dropna(subset="majority").groupby("dataset"):
        majority = cells.majority.iloc[0]
        theirs = paper[paper.dataset == name] if (cells.settings == "").any() else paper.iloc[:0]
        counts = [
            f"{(side.test >= majority - 1e-6).sum()} of {len(side)}" if len(side) else DASH
            for side in (theirs, cells)
        ]
        rows.append([str(name), three_decimals(majority), *counts])
    names = ["Dataset", "Majority-class test error", "Paper's cells no better", "Ours no better"]
    return Table("The majority class", names, rows)


def write(runs: pd.DataFrame, folder: Path) -> None:
    parts = [table.markdown() for table in (overview(runs), baseline(runs), *details(runs))]
    write_text(folder / "claims.md", "\n".join(["# The paper's claims\n", *parts]))
