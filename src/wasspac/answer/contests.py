"""Each method against each rival: in the paper's numbers, in our reruns, and in the fair tests.

The paper has one split, and chooses ε and K on the test rows. A fair test has the corrected
protocol and several random splits, and makes no choice on the test rows.
"""

from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from wasspac.config.experiments import experiments
from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.report import runs_table
from wasspac.report.compare.differences import scored
from wasspac.report.compare.paired_tests import typical_difference
from wasspac.report.paper.claims import EVERY_K, Key, algorithm_1, alone, key_of
from wasspac.report.paper.replicas import TIE

SOURCES = {
    "printed": "The paper's numbers",
    "rerun": "Our rerun",
    "text": "As its text says",
    "unscaled": "Fair test, unscaled",
    "standardised": "Fair test, standardised",
}
FAIR = ("standardised", "unscaled")
"""The first of these that has run on every dataset gives the verdict."""


class Contest(NamedTuple):
    """A method against a rival. Each side is the best of its cells."""

    title: str
    ours: tuple[Key, ...]
    rivals: tuple[Key, ...]
    linear: tuple[str, ...]
    nn: tuple[str, ...]
    """For each model, the experiments that hold its fair tests."""


_TABLE_1 = algorithm_1(0.2)
_SWEEPS = ("sweep", "sweep-standardised")
_NETWORKS = ("network", "network-standardised")
_STREAMS = ("network-online", "network-online-standardised")
_DECAY = tuple(("l2", None, epsilon) for *_, epsilon in _TABLE_1)
CONTESTS = {
    "erm": Contest("Algorithm 1 against ERM", _TABLE_1, alone("erm"), _SWEEPS, _NETWORKS),
    "decay": Contest("Algorithm 1 against weight decay", _TABLE_1, _DECAY, _SWEEPS, _NETWORKS),
    "strong_decay": Contest(
        "At ε = 1/√m, Algorithm 1 against weight decay",
        _TABLE_1[1:],
        _DECAY[1:],
        _SWEEPS,
        _NETWORKS,
    ),
    "kl": Contest(
        "Algorithm 1 against the KL objective",
        algorithm_1(0.2, 0.4),
        (("kl", None, "1e-05"),),
        ("kl",),
        (),
    ),
    "priors": Contest(
        "Several priors against one", EVERY_K[2:], EVERY_K[:2], ("corrected",), ("network-priors",)
    ),
    "ogd": Contest(
        "Algorithm 2 against the paper's OGD",
        alone("online"),
        alone("ogd"),
        ("corrected", "sweep-standardised"),
        _STREAMS,
    ),
    "ogd10": Contest(
        "Algorithm 2 against OGD with ten steps", alone("online"), alone("ogd10"), _SWEEPS, _STREAMS
    ),
}


@cache
def records_of(experiment: str) -> pd.DataFrame:
    return runs_table.read(experiments()[experiment].folder / "runs.csv")


@cache
def _candidates(experiment: str) -> pd.DataFrame:
    """Return an experiment's runs, with the `score` by which a side chooses among them."""
    runs = scored(runs_table.printed() if experiment == "printed" else records_of(experiment))
    is_fair = (runs.protocol == "corrected").all()
    cells = [key_of(run) for run in runs.itertuples()]
    return runs.assign(cell=cells, score=runs.score if is_fair else runs.test)


def chosen(experiment: str, model: str, cells: tuple[Key, ...]) -> pd.DataFrame:
    """Return each dataset's mean test risk over the splits, and that of the commonest class.

    A run that diverged has a risk of 1.
    """
    runs = _candidates(experiment)
    runs = runs[(runs.model == model) & runs.cell.isin(cells)].fillna({"test": 1.0})
    return runs_table.best_runs(runs, "score").groupby("dataset")[["test", "majority"]].mean()


def effect_in(contest: Contest, model: str, experiment: str) -> dict[str, Any] | None:
    """Return the method's lead over its rival, which is the rival's risk minus its own."""
    ours, rival = (chosen(experiment, model, side) for side in (contest.ours, contest.rivals))
    leads = (rival.test - ours.test).dropna()
    if leads.empty:
        return None
    leads = leads.mask(leads.abs() <= TIE, 0.0)
    estimate = typical_difference(leads.to_numpy())
    return {
        "experiment": experiment,
        "datasets": len(leads),
        "complete": len(leads) == len(PAPER_DATASETS),
        "wins": int((leads > 0).sum()),
        "losses": int((leads < 0).sum()),
        "mean": leads.mean(),
        "lead": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "p": estimate.p,
        "risks": {name: [ours.test[name], rival.test[name]] for name in leads.index},
        "no_better_than_majority": [
            [name for name in leads.index if side.test[name] >= side.majority[name] - TIE]
            for side in (ours, rival)
        ],
    }


def effects(contest: Contest, model: str) -> dict[str, Any]:
    """Return the contest's effect in each source that has both sides.

    `fair` repeats the effect that gives the verdict, if any does.
    """
    sources = {"printed": "printed", "rerun": "paper", "text": "text"}
    for name in getattr(contest, model):
        is_standardised = "standardise" in experiments()[name].keys
        sources["standardised" if is_standardised else "unscaled"] = name
    found = {
        source: effect | {"source": source}
        for source, name in sources.items()
        if (effect := effect_in(contest, model, name))
    }
    complete = (found[source] for source in FAIR if source in found and found[source]["complete"])
    return found | {"fair": next(complete, None)}
