"""The numbers on which the hand-written sentences rest. If one moves, reread the templates."""

import json

import pytest

from support import ROOT
from wasspac.answer import contests
from wasspac.report.compare.differences import CHOSEN, Comparison

FACTS = json.loads((ROOT / "results/reference/facts.json").read_text())


def effect(contest, model, source="fair"):
    return FACTS["contests"][contest][model][source]


def test_the_numbers_that_agree():
    assert FACTS["numbers"]["linear"]["agree"] == 436
    for counts in FACTS["numbers"].values():
        assert counts["agree"] + counts["differ"] + counts["unreplicated"] == counts["total"]
        assert counts["agree"] > 0.85 * counts["total"]


def test_claims_of_matching_hold_and_claims_of_beating_do_not():
    verdicts = {name: claim["holds"] for name, claim in FACTS["claims"].items()}
    unsupported = {name for name, holds in verdicts.items() if holds is False}
    assert unsupported == {"linear_erm", "nn_erm", "nn_ogd"}
    assert [name for name, holds in verdicts.items() if holds is None] == ["nn_decay_1/m"]


def test_weight_decay_trails_at_the_larger_epsilon_and_still_learns():
    strong = effect("strong_decay", "nn")
    assert strong["source"] == "standardised" and strong["low"] > 0.02
    assert effect("strong_decay", "linear")["low"] > 0
    assert strong["no_better_than_majority"] == [[], []]
    assert FACTS["claims"]["nn_decay_1/sqrt(m)"]["fair"] == 2


@pytest.mark.parametrize(
    ("contest", "model", "source", "within"),
    [
        ("erm", "linear", "standardised", 0.005),
        ("erm", "nn", "standardised", 0.005),
        ("decay", "nn", "standardised", 0.005),
        ("priors", "nn", "standardised", 0.005),
        ("decay", "linear", "standardised", 0.005),
        ("kl", "linear", "standardised", 0.005),
        ("ogd", "linear", "standardised", 0.05),
        ("ogd10", "linear", "standardised", 0.005),
    ],
)
def test_the_ties(contest, model, source, within):
    found = effect(contest, model)
    assert found["source"] == source and -within < found["low"] < 0 < found["high"] < within


def test_the_leads_that_the_pages_explain():
    means = {source: effect("erm", "nn", source)["mean"] for source in ("printed", "rerun", "text")}
    assert means == pytest.approx({"printed": 0.031, "rerun": -0.008, "text": 0.001}, abs=6e-4)
    assert effect("priors", "nn", "rerun")["low"] > 0
    assert effect("ogd", "nn", "rerun")["lead"] > 0 > effect("ogd10", "nn", "rerun")["high"]


def test_the_rivals_had_a_fair_chance_and_few_methods_are_useless():
    assert min(FACTS["kl"]["beats_its_prior"], FACTS["kl"]["mostly_inside_its_grid"]) > 13 / 2
    for contest in ("ogd", "ogd10"):
        assert effect(contest, "linear")["no_better_than_majority"] == [[], []]
    assert all(effect("ogd", "nn")["no_better_than_majority"]) and effect("ogd", "nn")["high"] < 0


def test_more_values_of_eta_do_not_help_algorithm_2():
    wider = FACTS["more_etas"]
    for rival in ("ogd", "ogd10"):
        assert wider[rival]["complete"] and wider[rival]["high"] < 0
        assert wider[rival]["lead"] == pytest.approx(effect(rival, "nn")["lead"], abs=0.01)
    assert 0 < wider["gap_at_the_edge"] < 0.01


def test_the_bounds():
    assert all(error < kl < min(others) for error, kl, *others in FACTS["kl"]["bounds"].values())
    bounds = FACTS["bounds"]
    assert bounds["above_one"] == bounds["datasets"] == 13
    assert bounds["mnist_test_error"] < bounds["mnist"]["paper"] < 0.035


def test_a_fair_test_agrees_with_the_comparison_of_its_experiment():
    rows = Comparison(contests.records_of("network")).rows
    rows = rows[(rows.method == "batch") & (rows.point == CHOSEN)]
    risks = effect("erm", "nn", "unscaled")["risks"]
    differences = {name: ours - rival for name, (ours, rival) in risks.items()}
    assert dict(zip(rows.dataset, rows.difference, strict=True)) == pytest.approx(
        differences, abs=2e-6
    )


def test_a_fair_test_chooses_without_the_test_rows_and_needs_every_dataset(monkeypatch):
    runs = contests.records_of("network").query("dataset != 'yeast'")
    is_weak = runs.epsilon == "1/m"
    runs = runs.assign(validation=0.2 - 0.1 * is_weak, test=0.1 + 0.3 * is_weak)
    made_up = {"network": runs, "paper": runs.assign(protocol="published"), "text": runs}
    monkeypatch.setattr(contests, "records_of", lambda name: made_up.get(name, runs))
    monkeypatch.setattr(contests, "_candidates", contests._candidates.__wrapped__)
    found = contests.effects(contests.CONTESTS["erm"], "nn")
    assert found["unscaled"]["mean"] == pytest.approx(-0.3) and found["rerun"]["mean"] == 0
    assert found["unscaled"]["datasets"] == 12 and found["fair"] is None
