"""The claims, evaluated on the paper's own figures, give the paper's counts."""

import pandas as pd
import pytest

from wasspac.tables import claims, records
from wasspac.tables.claims import CLAIMS, Evidence, outcome

PAPER = Evidence(records.printed())


def find(words, model):
    (claim,) = (c for c in CLAIMS if words in c.statement and c.model == model)
    return claim


def datasets(claim, as_printed, *outcomes):
    contests = {name: PAPER.contest(claim, name) for name in PAPER.scope(claim)}
    return {name for name, c in contests.items() if outcome(claim, c, as_printed) in outcomes}


@pytest.mark.parametrize(
    ("words", "model", "as_printed", "strictly"),
    [
        ("beats ERM", "linear", 11, 9),
        ("beats ERM", "nn", 9, 7),
        ("beats OGD", "linear", 5, 5),
        ("within 0.05", "linear", 6, 5),
        ("beats OGD", "nn", 11, 9),
    ],
)
def test_counts(words, model, as_printed, strictly):
    claim = find(words, model)
    assert len(datasets(claim, True, "win", "tie")) == as_printed
    assert PAPER.tally(claim, as_printed=False)["win"] == strictly


def test_named_datasets():
    assert {"mnist", "fashionmnist"} <= datasets(find("beats ERM", "nn"), False, "win")
    assert datasets(find("beats OGD", "nn"), True, "loss") == {"adult", "sensorless"}
    assert datasets(find("Some K", "linear"), False, "loss") == {"yeast"}
    assert not datasets(find("Some K", "nn"), False, "loss")
    lost = {"segmentation", "letter", "mushrooms", "pendigits", "phishing"}
    assert datasets(find("K = 1", "linear"), False, "loss") == lost
    assert datasets(find("ε = 1/m", "nn"), False, "win") == {"sensorless"}
    assert datasets(find("ε = 1/√m", "nn"), False, "win") == {"sensorless", "yeast"}


def test_a_missing_cell_leaves_a_claim_undecided():
    runs = records.printed().query("not (dataset == 'adult' and epsilon == '1/m')")
    assert Evidence(runs).tally(find("beats ERM", "linear"), False) == {
        "win": 8, "tie": 1, "loss": 3, "undecided": 1,
    }  # fmt: skip


def test_small_wins_are_called_small():
    runs = records.printed().query("model == 'linear' and method in ('online', 'ogd')")
    runs = runs.assign(majority=0.45, test_rows=1000.0)
    flipped = runs.assign(replica=1, test=runs.test.mask(runs.dataset == "mnist", 0.5))
    both = pd.concat([runs, flipped])
    caveats = {row[0]: row[2] for row in claims.details(both)[0].rows}
    assert caveats["adult"] == "smaller than sampling error"
    assert caveats["mnist"] == "smaller than rerun noise"
    assert caveats["yeast"] == "no better than the majority class"
    assert sorted(Evidence(both).wins_by_draw(find("beats OGD", "linear"))) == [4, 5]
