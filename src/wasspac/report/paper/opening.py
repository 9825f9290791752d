"""The few sentences with which the report and the README open, computed from the records."""

import math
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from wasspac.config.keys import RELEASED
from wasspac.config.presets import PROTOCOLS
from wasspac.report import points
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper import diff, trained_network
from wasspac.report.paper.claims import BEATS_ERM, BEATS_OGD, ClaimScores, papers_scores
from wasspac.report.paper.fair_test import FairTest, FairTests
from wasspac.report.paper.findings import Parts
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.report.paper.replicas import TOLERANCE, comparable

_SIDES = {"batch": ("Algorithm 1", "ERM"), "online": ("Algorithm 2", "OGD")}


class Point(NamedTuple):
    """A question, its answer, and a link to the evidence from the report's folder."""

    question: str
    answer: str
    link: str


def opening(
    runs: pd.DataFrame, cells: pd.DataFrame, test: ReplicaTest, fair: FairTests, parts: Parts
) -> list[Point]:
    """Return what the records say of the paper, or nothing if none of its figures was rerun.

    `cells` is the diff of `runs`.
    """
    if not cells.verdict.isin(diff.COMPARED).any():
        return []
    text = [_departures(runs), *_leads_as_in_the_text(parts.protocol("text"))]
    found = [
        Point("Do the figures reproduce?", " ".join(_figures(cells)), "diff.md"),
        Point("Is the paper's run like ours?", " ".join(test.sentences()), "diff.md"),
        Point("Is the text what was run?", " ".join(text), ""),
        Point("Do the conclusions survive a fair test?", _conclusions(fair), "claims.md"),
    ]
    if (network := fair.of(BEATS_ERM["nn"])) and network.is_complete:
        question, link = "What of a network that trains?", parts.links[network.folder][0]
        found.append(Point(question, trained_network.answer(runs, network, fair), link))
    for name, certificates in parts.certificates.items():
        link = parts.links[name][0]
        found.append(Point("Does the bound say anything?", _bound(certificates), link))
    return [point for point in found if point.answer]


def _figures(cells: pd.DataFrame) -> Iterator[str]:
    printed = cells[cells.paper.notna()].assign(verdict=diff.shown_verdicts)
    meaning = f" to within {TOLERANCE}, or within the range of reruns that differ by rounding alone"
    meaning += " (replicas)"
    for model, own in printed.groupby("model"):
        rerun = own.verdict[own.verdict.isin([*diff.COMPARED, "unreplicated"])]
        if rerun.empty:
            continue
        agreeing = rerun.isin(diff.AGREEING).sum()
        among = f"the paper's {len(own)} figures"
        if len(rerun) < len(own):
            among = f"the {len(rerun)} figures that were rerun, out of {len(own)},"
        text = f"For the {MODEL_NAMES[str(model)]}, {agreeing} of {among} agree{meaning}"
        if alone := (rerun == "unreplicated").sum():
            text += f"; {alone} of the other {len(rerun) - agreeing} have no replicas"
        yield f"{text}."
        meaning = ""
    if (cells.shipped > 0).any():
        yield "Replicas that come with wasspac stand in for those that were not run here."


def _departures(runs: pd.DataFrame) -> str:
    """Say how the published protocol, which these runs follow, departs from the paper's text."""
    scale = comparable(runs).query("method == 'batch' and replica == 0").log_scale.max()
    size = ""
    if scale > math.log(10):
        size = f" (it reaches {float(f'{math.exp(scale):.2g}'):,.0f} here)"
    ratio = RELEASED["cocob_alpha"] / PROTOCOLS["text"]["cocob_alpha"]
    return (
        f"No. The published runs learn an output scale that escapes the regulariser{size}, give "
        f"the optimiser COCOB an α {ratio:g} times larger, and on nursery predict an input "
        "attribute in place of the class."
    )


def _leads_as_in_the_text(text: pd.DataFrame | None) -> Iterator[str]:
    """Say how much of the paper's lead of Algorithm 1 over ERM is left under `protocol=text`."""
    if text is None:
        return
    sides, clauses = (papers_scores(), ClaimScores(points.at_one_point(text))), []
    for model, claim in BEATS_ERM.items():
        paper, ours = ([c.lead(claim) for c in side.contests(claim).values()] for side in sides)
        if len(ours) == len(paper):
            mean, median = (
                f"from {average(paper):.3f} to {average(ours):.3f}".replace("-", "−")
                for average in (statistics.mean, statistics.median)
            )
            clauses.append(f"{mean} for the {MODEL_NAMES[model]} (in the median, {median})")
    if clauses:
        yield (
            "Run once as the text describes, the paper's mean lead of Algorithm 1 over ERM goes "
            f"{', and '.join(clauses)}."
        )


def _conclusions(fair: FairTests) -> str:
    if not fair.tests:
        return "These records hold no such test, which needs corrected data and several splits."
    sentences = [
        "Our test has corrected data, several splits, no choice on the test rows, and equal steps."
    ]
    for model, name in MODEL_NAMES.items():
        claims = [BEATS_ERM[model], BEATS_OGD[model]]
        tests = [fair.of(claim) for claim in claims]
        counts = {len(test.contests) if test else 0 for test in tests}
        total = len(claims[0].datasets)
        if counts == {0}:
            sentences.append(f"For the {name}, it has not been run.")
        elif len(counts) == 1 and counts != {total}:
            sentences.append(
                f"For the {name}, it is incomplete: it has run on {min(counts)} of {total} "
                "datasets, so no conclusion is drawn."
            )
        else:
            clauses = [
                _conclusion(*_SIDES[claim.ours[0][0]], test)
                for claim, test in zip(claims, tests, strict=True)
            ]
            splits = " or ".join(map(str, sorted({test.splits for test in tests if test})))
            sentences.append(f"For the {name}, over {splits} splits, {', and '.join(clauses)}.")
    return " ".join(sentences)


def _conclusion(method: str, rival: str, test: FairTest | None) -> str:
    if test is None:
        return f"{method} has not been tested"
    if not test.is_complete:
        total = len(test.claim.datasets)
        return f"the test of {method} is incomplete, on {len(test.contests)} of {total} datasets"
    return test.verdict(method, rival)


def _bound(certificates: pd.DataFrame) -> str:
    own = certificates.query("model == 'linear' and kind == 'paper'").dropna(subset="bound")
    least = own[own.method == "batch"].groupby("dataset").bound.min()
    if least.empty:
        return ""
    clauses = [
        "On the paper's own linear models, its bound for Algorithm 1 exceeds 1, and so says "
        f"nothing, on {(least > 1).sum()} of {len(least)} datasets"
    ]
    if len(online := own.bound[own.method == "online"]):
        clauses.append(f"for Algorithm 2 it is at least {math.floor(100 * online.min()) / 100:g}")
    return f"{'; '.join(clauses)}."
