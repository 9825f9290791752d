"""The claims, evaluated on the paper's own figures, give the paper's counts."""

from dataclasses import replace

import pandas as pd
import pytest

from wasspac.report import runs_table
from wasspac.report.paper.claim_answers import ClaimAnswers
from wasspac.report.paper.claims import CLAIMS, ClaimScores, Score, Verdict

PAPER = ClaimScores(runs_table.printed())


def find(words, model):
    (claim,) = (c for c in CLAIMS if words in c.statement and c.model == model)
    return claim


BEATS_ERM, BEATS_OGD = find("beats ERM", "linear"), find("beats OGD", "linear")


def datasets(claim, as_printed, *outcomes):
    return {n for n, c in PAPER.contests(claim).items() if c.outcome(claim, as_printed) in outcomes}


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
    assert Score.of(claim, PAPER.contests(claim)) == (strictly, as_printed)
    assert claim.count == as_printed


def test_named_datasets():
    assert {"mnist", "fashionmnist"} <= datasets(find("beats ERM", "nn"), False, "win")
    assert datasets(find("beats OGD", "nn"), True, "loss") == {"adult", "sensorless"}
    assert datasets(find("Some K", "linear"), False, "loss") == {"yeast"}
    assert not datasets(find("Some K", "nn"), False, "loss")
    assert datasets(find("K = 1", "linear"), False, "loss") == {"segmentation"}
    assert datasets(find("ε = 1/m", "nn"), False, "win") == {"sensorless"}
    assert datasets(find("ε = 1/√m", "nn"), False, "win") == {"sensorless", "yeast"}


ONLINE = runs_table.printed().query("model == 'linear' and method in ('online', 'ogd')")


def online(*wins, margin=0.1):
    """Records in whose replica i Algorithm 2 beats OGD on the first `wins[i]` datasets."""
    place = pd.factorize(ONLINE.dataset)[0]
    risks = [
        0.3 + (ONLINE.method == "online") * ((place >= n) * (margin + 0.1) - 0.1) for n in wins
    ]
    return pd.concat(ONLINE.assign(replica=i, train=0.99, test=t) for i, t in enumerate(risks))


@pytest.mark.parametrize(
    ("runs", "word", "sentence"),
    [  # the paper says 5 of 13
        (online(5), "yes", "we find 5. It has no reruns."),
        (online(5, 5, 5, 5, 5, 4, 4, 4, 4), "yes", "We reach 5 in 5 of 9 reruns."),
        (online(5, 5, 5, 5, 4, 4, 4, 4, 4), "in some reruns", "We reach 5 in 4 of 9 reruns."),
        (online(4, 5, 5, 5, 5, 5, 5, 5, 5), "in some reruns", "We reach 5 in 8 of 9 reruns."),
        (online(4, margin=0.0002), "only with ties", "we find 4, or 13 with ties"),
        (online(*[4] * 9, margin=0.0002), "only with ties", "0 of 9 reruns, or in 9 with ties."),
        (online(4, margin=0.004), "no", "we find 4."),
        (online(*[4] * 9, 13, 13), "no", "0 of 9 reruns"),  # more runs do not widen it
        (online(4, 13), "no", "It has no reruns."),  # nor do undeclared ones
        (online(4).query("dataset != 'yeast'"), "not run", "we find 4 of the 12 run."),
        (online(3).query("dataset != 'yeast'"), "no", "we find 3 of the 12 run."),
    ],
)
def test_the_word_and_its_sentence(runs, word, sentence):
    (answer,) = (answer for answer in ClaimAnswers(runs).answers if answer.claim is BEATS_OGD)
    assert answer.word == word and sentence in answer.sentence


def test_a_count_that_the_papers_own_tables_miss_is_judged_by_those_tables():
    linear = runs_table.printed().query("model == 'linear'").assign(train=0.99)
    assert some_k(linear).word == "as in its tables"
    assert "says 13 of 13 datasets (its tables give 12); we find 12" in some_k(linear).sentence
    worse = linear.test.mask((linear.dataset == "adult") & (linear.method == "batch"), 0.9)
    assert some_k(linear.assign(test=worse)).word == "no"


def test_the_majority_class_counts_only_the_papers_cells():
    paper = runs_table.printed().query("dataset == 'yeast'").assign(majority=0.683)
    extra = paper.query("method == 'ogd'").assign(method="ogd10")
    (row,) = ClaimAnswers(pd.concat([paper, extra])).baseline().rows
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
    (row,) = ClaimAnswers(runs).choice().rows
    assert row[:3] == ["Alg. 1 beats ERM", "linear", "9 of 12"]
    assert row[4:] == ["12 of 12", "0 of 12"]
    assert not ClaimAnswers(runs.assign(validation=0.1)).choice().rows


def test_a_missing_cell_leaves_a_dataset_undecided():
    runs = runs_table.printed().query("not (dataset == 'adult' and epsilon == '1/m')")
    assert set(PAPER.contests(BEATS_ERM)) - set(ClaimScores(runs).contests(BEATS_ERM)) == {"adult"}


def some_k(runs):
    (answer,) = (
        a for a in ClaimAnswers(runs).answers if "Some K" in a.claim.statement and a.evidence
    )
    return answer


NETWORK = runs_table.printed().query("model == 'nn'")
WHOLE_ON_YEAST = NETWORK.query("not alpha > 0.2 or dataset == 'yeast'").assign(
    test=lambda r: 0.3 + 0.1 * (r.method == "batch") * (r.alpha != 0.2)
)


def test_the_evidence_says_what_margin_is_in_a_lead():
    notes = {a.claim: a.evidence.note for a in ClaimAnswers(runs_table.printed()).answers}
    assert "the rival's risk less ours" in notes[BEATS_ERM]
    assert "equal risks give +0.005." in notes[find("Some K", "nn")]
    assert "equal risks give -0.05." in notes[find("ε = 1/m", "nn")]


def test_a_claim_holds_early_if_the_missing_cells_can_only_help():
    answer = some_k(WHOLE_ON_YEAST)
    assert answer.word == "yes"
    assert "we find 13, though some of its cells are not run on 12 of them" in answer.sentence
    marked = {row[0] for row in answer.evidence.rows if "some cells not run" in row[2]}
    assert marked == set(NETWORK.dataset) - {"yeast"}


@pytest.mark.parametrize(
    "runs",
    [
        WHOLE_ON_YEAST.query("not (dataset == 'adult' and alpha == 0.2)"),  # behind so far
        WHOLE_ON_YEAST.query("not (dataset == 'adult' and method == 'erm')"),
        WHOLE_ON_YEAST.assign(validation=lambda r: r.test),
    ],
)
def test_otherwise_only_datasets_with_every_cell_count(runs):
    answer = some_k(runs)
    assert answer.word == "not run" and "we find 1 of the 1 run." in answer.sentence
    assert [row[0] for row in answer.evidence.rows] == ["yeast"]


@pytest.mark.parametrize("alpha", [0.2, 0.4, 0.6, 0.8])
def test_a_part_of_the_papers_figures_never_counts_more_than_the_whole(alpha):
    part = ClaimScores(runs_table.printed().query(f"not alpha > {alpha}"))
    for claim in CLAIMS:
        early, whole = part.contests(replace(claim, so_far=True)), PAPER.contests(claim)
        assert all(early[name].lead(claim) <= whole[name].lead(claim) for name in claim.datasets)


def test_a_users_file_decides_no_claim_even_if_it_is_named_like_a_dataset():
    claims = ClaimAnswers(online(13).assign(settings='{"data": "1"}', protocol="corrected"))
    assert not claims.answers and len(claims.details[0].rows) == 13


def test_small_wins_are_called_small():
    runs = online(*[2] * 8, 1).assign(majority=0.35, test_rows=1000.0)
    runs["test_rows"] = runs.test_rows.mask(runs.dataset == "adult", 10)
    caveats = {row[0]: row[2] for row in ClaimAnswers(runs).details[0].rows}
    assert caveats["adult"] == "smaller than sampling error"
    assert caveats["fashionmnist"] == "not won in every rerun"
    assert caveats["yeast"] == "no better than the majority class"
