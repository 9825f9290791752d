"""The permutation test, and which replicas it may use."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from support import ROOT
from wasspac.report import runs_table
from wasspac.report.paper import diff, replicas
from wasspac.report.paper.replica_test import Permutations, ReplicaTest


@pytest.fixture(scope="module")
def reference():
    return runs_table.read(ROOT / "results/reference/runs.csv")


def figures(risks, datasets=None):
    return pd.DataFrame({"dataset": datasets or range(len(risks)), "risks": list(risks)})


def test_a_case_worked_by_hand():
    outcome = Permutations(figures([[0.9, 0.1, 0.1, 0.1]] * 2 + [[0.105, 0.1, 0.1, 0.1]])).test()
    assert outcome.misses == pytest.approx((2, 0.5, 2, 1 / 16), abs=0.006)
    assert outcome.distance.observed == outcome.sign.observed == 7 / 8
    assert outcome.distance.p == pytest.approx(1 / 64, abs=0.003)


def test_a_datasets_cells_move_together_and_near_values_tie():
    together = Permutations(figures([[0.9, 0.1, 0.1, 0.1]] * 5, ["a"] * 5)).test()
    assert together.misses.p == pytest.approx(1 / 4, abs=0.01)
    tied = Permutations(figures([[0.100001, 0.1, 0.1]] * 30)).test()
    assert (tied.sign.observed, tied.sign.p, tied.distance.p) == (0.5, 1, 1)


def test_false_alarms_are_rare_and_a_shift_is_caught():
    """Each dataset's figures share a noise, which a test of independent cells would not survive."""
    random, datasets = np.random.default_rng(0), [i // 6 for i in range(72)]
    alarms = []
    for _ in range(30):
        risks = random.normal(0.3, 0.05, (12, 10))[datasets] + random.normal(0, 0.02, (72, 10))
        outcomes = map(Permutations(figures(risks, datasets)).test, range(10))
        alarms += [[s.p <= 0.05 for s in (o.misses, o.distance, o.sign)] for o in outcomes]
    assert all(0.02 < rate < 0.08 for rate in np.mean(alarms, axis=0))
    risks[:, 0] += 0.1
    shifted = Permutations(figures(risks, datasets)).test()
    assert shifted.misses.p < 0.01 and shifted.sign.p < 0.01


def test_the_declared_replicas_follow_their_rule():
    lines = replicas.declared()
    assert (lines.query("model == 'linear'").runs == 9).all() and len(lines) == 260

    def hashed(line):
        alpha = "" if np.isnan(line.alpha) else f"{line.alpha:g}"
        return hashlib.sha256(f"nn,{line.dataset},{line.method},{alpha}".encode()).digest()

    left = 5 * 3600
    for line in sorted(lines.query("model == 'nn'").itertuples(), key=hashed):
        fits = 3 * line.seconds <= min(left, 1800)
        assert line.runs == (4 if fits else 1)
        left -= 3 * line.seconds * fits


def test_replicas_chosen_after_the_fact_stay_out():
    cells = (
        runs_table.printed().query("model == 'nn' and method == 'ogd'").assign(train=0.0, test=1.0)
    )
    again = cells.query("dataset in ('segmentation', 'tictactoe', 'mushrooms', 'phishing')")
    found = replicas.blind(pd.concat([cells, *(again.assign(replica=i) for i in range(1, 6))]))
    # yeast is declared before mushrooms and lacks its replicas, and phishing is declared none.
    assert found.groupby("dataset").size().to_dict() == {"segmentation": 4, "tictactoe": 4}


def test_the_shipped_noise_is_that_of_the_committed_records(reference):
    assert replicas.noise_text(reference) == replicas.NOISE.read_text()


def test_a_run_without_replicas_is_judged_against_the_shipped_ones(reference):
    linear = reference.query("model == 'linear'")
    alone = linear.query("replica == 0")
    cells = diff.compare(alone)
    assert cells.verdict.equals(diff.compare(linear).verdict)
    assert "come with wasspac" in diff.headline(cells)
    assert "come with wasspac" not in diff.headline(diff.compare(linear))
    assert (
        ReplicaTest(alone).outcomes["linear"].misses
        == ReplicaTest(linear).outcomes["linear"].misses
    )


def test_the_shipped_noise_does_not_vouch_for_a_run_unlike_it(reference):
    cell = "model == 'linear' and dataset == 'mnist' and method == 'online'"
    run = reference.query(f"{cell} and replica == 0")
    assert set(diff.compare(run).query(cell).verdict) == {"within noise"}
    assert set(diff.compare(run.assign(test=0.95)).query(cell).verdict) == {"differs"}
