"""`facts.json`: every number that a published sentence uses."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.answer.contests import CONTESTS, effect_in, effects, records_of
from wasspac.config.experiments import experiments
from wasspac.files import write_text
from wasspac.report.compare.paired_tests import LEVEL
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper import diff
from wasspac.report.paper.claims import CLAIMS, ClaimScores, RiskPair, Verdict, tally
from wasspac.report.runs_table import best_runs
from wasspac.studies.certify.gather import CERTIFICATES

TESTED_BY = {
    "linear_erm": "erm",
    "linear_some_k": "erm",
    "linear_priors": "priors",
    "linear_ogd": "ogd",
    "linear_near_ogd": "ogd",
    "nn_erm": "erm",
    "nn_some_k": "erm",
    "nn_priors": "priors",
    "nn_ogd": "ogd",
    "nn_decay_1/sqrt(m)": "strong_decay",
}
"""The contest that is each claim's fair test."""
WINS = ("linear_erm", "nn_erm", "nn_ogd")
"""The claims that one method beats another."""


def facts() -> dict[str, Any]:
    paper = records_of("paper")
    contests = {
        name: {model: effects(contest, model) for model in MODEL_NAMES}
        for name, contest in CONTESTS.items()
    }
    scores = ClaimScores(paper)
    claims = {name: _claim(name, scores, contests) for name in CLAIMS}
    return {
        "numbers": _agreement(paper),
        "claims": claims,
        "bounds": _bounds(),
        "kl": _kl(),
        "more_etas": _more_etas(),
        "contests": contests,
    }


def write(path: Path) -> None:
    """Write the facts with six decimals, so that no processor's rounding shows."""
    rounded = json.loads(
        json.dumps(facts()), parse_float=lambda x: round(float(x), 6), parse_constant=lambda _: None
    )
    write_text(path, json.dumps(rounded, indent=1, ensure_ascii=False) + "\n")


def _agreement(runs: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Count the paper's numbers that agree with ours, for each model and for both."""
    numbers = diff.compare(runs).query("table != ''").assign(verdict=diff.shown_verdicts)
    return {
        str(name): {
            "total": len(own),
            "agree": int(own.verdict.isin(diff.AGREEING).sum()),
            "close": int(own.verdict.isin(["exact", "close"]).sum()),
            "differ": int((own.verdict == "differs").sum()),
            "unreplicated": int((own.verdict == "unreplicated").sum()),
        }
        for name, own in [("all", numbers), *numbers.groupby("model")]
    }


def _claim(name: str, scores: ClaimScores, contests: dict[str, Any]) -> dict[str, Any]:
    """Count the datasets on which a claim holds, and say whether its fair test supports it.

    A win must be significant across the datasets. Any other claim must reach the paper's count.
    """
    claim = CLAIMS[name]
    found = {"quote": claim.quote, "paper": claim.count, "fair": None, "holds": None}
    found["rerun"] = Verdict.of(claim, scores).score.with_ties
    if name in TESTED_BY and (effect := contests[TESTED_BY[name]][claim.model]["fair"]):
        pairs = [RiskPair(*effect["risks"][dataset]) for dataset in claim.datasets]
        count = tally(claim, pairs, as_printed=False)["win"]
        is_win = effect["lead"] > 0 and effect["p"] <= LEVEL
        found |= {"fair": count, "holds": is_win if name in WINS else count >= claim.count}
    return found


def _bounds() -> dict[str, Any]:
    rows = pd.read_csv(experiments()["certificates"].folder / CERTIFICATES).dropna(subset="bound")
    own = rows.query("kind == 'paper' and method == 'batch'").groupby("dataset").bound.min()
    mnist = rows.query("dataset == 'mnist' and asked == 'learned'").groupby("kind")
    return {
        "datasets": len(own),
        "above_one": int((own > 1).sum()),
        "least_online": rows.query("kind == 'paper' and method == 'online'").bound.min(),
        "mnist": mnist.bound.median().to_dict(),
        "mnist_test_error": mnist.test_error.median()["paper"],
    }


def _kl() -> dict[str, Any]:
    """Say whether `kl` had a fair chance, and set its bound beside Corollary 7's on one split."""
    runs = records_of("kl").query("method == 'kl'")
    best = best_runs(runs, "validation")
    scales = best.kl_scale.astype(float)
    grid = runs.kl_scale.astype(float)
    is_inside = scales.between(grid.min(), grid.max(), inclusive="neither").groupby(best.dataset)
    means = best.groupby("dataset")[["test", "prior_test"]].mean()
    first = best_runs(runs[runs.seed == 0], "kl_bound")
    rows = pd.read_csv(experiments()["kl-corollary"].folder / CERTIFICATES).query("kind == 'paper'")
    least = rows.groupby(["method", "dataset"]).bound.min()
    return {
        "beats_its_prior": int((means.test < means.prior_test).sum()),
        "mostly_inside_its_grid": int((is_inside.mean() > 0.5).sum()),
        "bounds": {
            row.dataset: [
                row.gibbs_test,
                row.kl_bound,
                *least.loc[["batch", "recipe"], row.dataset],
            ]
            for row in first.itertuples()
        },
    }


def _more_etas() -> dict[str, Any]:
    """Say whether Algorithm 2 had a fair chance on the network, from a run with four values of η.

    `gap_at_the_edge` is the median lead of OGD with ten steps, when both have the largest η.
    """
    name = "network-online-eta"
    edge = records_of(name).query("eta == '1000'").pivot_table("test", "dataset", "method")
    leads = {rival: effect_in(CONTESTS[rival], "nn", name) for rival in ("ogd", "ogd10")}
    return leads | {"gap_at_the_edge": (edge.online - edge.ogd10).median()}
