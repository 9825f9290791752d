"""The claims, evaluated on the paper's own figures, give the paper's counts."""

import pandas as pd
import pytest

from wasspac.report import runs_table
from wasspac.report.paper.claim_tables import ClaimTables
from wasspac.report.paper.claims import CLAIMS, ClaimScores, Score, Verdict

PAPER = ClaimScores(runs_table.printed())


BEATS_ERM, BEATS_OGD = CLAIMS["linear_erm"], CLAIMS["linear_ogd"]


def datasets(claim, as_printed, *outcomes):
    return {n for n, c in PAPER.contests(claim).items() if c.outcome(claim, as_printed) in outcomes}


@pytest.mark.parametrize(
    ("name", "as_printed", "strictly"),
    [
        ("linear_erm", 11, 9),
        ("nn_erm", 9, 7),
        ("linear_ogd", 5, 5),
        ("linear_near_ogd", 6, 5),
        ("nn_ogd", 11, 9),
    ],
)
def test_counts(name, as_printed, strictly):
    claim = CLAIMS[name]
    assert Score.of(claim, PAPER.contests(claim)) == (strictly, as_printed)
    assert claim.count == as_printed


def test_named_datasets():
    assert {"mnist", "fashionmnist"} <= datasets(CLAIMS["nn_erm"], False, "win")
    assert datasets(CLAIMS["nn_ogd"], True, "loss") == {"adult", "sensorless"}
    assert datasets(CLAIMS["linear_some_k"], False, "loss") == {"yeast"}
    assert not datasets(CLAIMS["nn_some_k"], False, "loss")
    assert datasets(CLAIMS["linear_priors"], False, "loss") == {"segmentation"}
    assert datasets(CLAIMS["nn_decay_1/m"], False, "win") == {"sensorless"}
    assert datasets(CLAIMS["nn_decay_1/sqrt(m)"], False, "win") == {"sensorless", "yeast"}


ONLINE = runs_table.printed().query("model == 'linear' and method in ('online', 'ogd')")


def online(*wins, margin=0.1):
    """Records in whose replica i Algorithm 2 beats OGD on the first `wins[i]` datasets."""
    place = pd.factorize(ONLINE.dataset)[0]
    risks = [
        0.3 + (ONLINE.method == "online") * ((place >= n) * (margin + 0.1) - 0.1) for n in wins
    ]
    return pd.concat(ONLINE.assign(replica=i, train=0.99, test=t) for i, t in enumerate(risks))


@pytest.mark.parametrize(
    ("runs", "word", "score", "reaching"),
    [  # the paper says 5 of 13
        (online(5), "yes", (5, 5), (0, 0)),
        (online(5, 5, 5, 5, 5, 4, 4, 4, 4), "yes", (5, 5), (5, 5)),
        (online(5, 5, 5, 5, 4, 4, 4, 4, 4), "in some reruns", (5, 5), (4, 4)),
        (online(4, 5, 5, 5, 5, 5, 5, 5, 5), "in some reruns", (4, 4), (8, 8)),
        (online(4, margin=0.0002), "only with ties", (4, 13), (0, 0)),
        (online(*[4] * 9, margin=0.0002), "only with ties", (4, 13), (0, 9)),
        (online(4, margin=0.004), "no", (4, 4), (0, 0)),
        (online(*[4] * 9, 13, 13), "no", (4, 4), (0, 0)),  # more runs do not widen it
        (online(4, 13), "no", (4, 4), (0, 0)),  # nor do undeclared ones
        (online(4).query("dataset != 'yeast'"), "not run", (4, 4), (0, 0)),
        (online(3).query("dataset != 'yeast'"), "no", (3, 3), (0, 0)),
    ],
)
def test_the_verdict_and_its_counts(runs, word, score, reaching):
    verdict = Verdict.of(BEATS_OGD, ClaimScores(runs))
    assert (verdict.word, verdict.score, verdict.reaching(5)) == (word, score, reaching)


def test_a_count_that_the_papers_own_tables_miss_is_judged_by_those_tables():
    claim = CLAIMS["linear_some_k"]
    linear = runs_table.printed().query("model == 'linear'").assign(train=0.99)
    verdict = Verdict.of(claim, ClaimScores(linear))
    assert (verdict.word, claim.count, verdict.in_its_tables) == ("as in its tables", 13, 12)
    worse = linear.test.mask((linear.dataset == "adult") & (linear.method == "batch"), 0.9)
    assert Verdict.of(claim, ClaimScores(linear.assign(test=worse))).word == "no"


def test_the_majority_class_counts_only_the_papers_cells():
    paper = runs_table.printed().query("dataset == 'yeast'").assign(majority=0.683)
    extra = paper.query("method == 'ogd'").assign(method="ogd10")
    (row,) = ClaimTables(pd.concat([paper, extra])).baseline().rows
    assert row[2:] == ["11 of 34", "11 of 34"]


def test_seeds_are_the_reruns_where_there_are_several():
    runs = online(6, 6, 3).assign(seed=lambda r: r.replica, replica=0, protocol="corrected")
    assert [s.strictly for s in Verdict.of(BEATS_OGD, ClaimScores(runs)).reruns] == [6, 6, 3]


def test_a_choice_on_training_rows_is_blind_to_the_test_rows():
    """ε = 1/m fits better, and ε = 1/√m alone beats ERM."""
    runs = runs_table.printed().query("model == 'linear' and (method == 'erm' or alpha == 0.2)")
    runs = runs.query("dataset != 'yeast'").assign(
        train=lambda r: r.epsilon.map({"1/m": 0.1, "1/sqrt(m)": 0.2, "": 0.1}),
        test=lambda r: r.epsilon.map({"1/m": 0.4, "1/sqrt(m)": 0.2, "": 0.3}),
    )
    (row,) = ClaimTables(runs).choice().rows
    assert row[:3] == ["Algorithm 1 beats ERM", "linear", "9 of 12"]
    assert row[4:] == ["12 of 12", "0 of 12"]
    assert not ClaimTables(runs.assign(validation=0.1)).choice().rows


def test_a_missing_cell_leaves_a_dataset_undecided():
    runs = runs_table.printed().query("not (dataset == 'adult' and epsilon == '1/m')")
    assert set(PAPER.contests(BEATS_ERM)) - set(ClaimScores(runs).contests(BEATS_ERM)) == {"adult"}


def test_a_users_file_decides_no_claim_even_if_it_is_named_like_a_dataset():
    claims = ClaimTables(online(13).assign(settings='{"data": "1"}', protocol="corrected"))
    assert not claims.summary().rows and len(claims.details(BEATS_OGD).rows) == 13


def test_small_wins_are_called_small():
    runs = online(*[2] * 8, 1).assign(majority=0.35, test_rows=1000.0)
    runs["test_rows"] = runs.test_rows.mask(runs.dataset == "adult", 10)
    caveats = {row[0]: row[2] for row in ClaimTables(runs).details(BEATS_OGD).rows}
    assert caveats["adult"] == "smaller than sampling error"
    assert caveats["fashionmnist"] == "not won in every rerun"
    assert caveats["yeast"] == "no better than the majority class"
