"""The permutation test, and which replicas it may use."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from support import ROOT
from wasspac.report import runs_table
from wasspac.report.paper import diff, replicas
from wasspac.report.paper.other_backends import other_backend
from wasspac.report.paper.permutations import RankedColumn, distance, furthest, misses, sign
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.report.paper.replicated_figures import FIGURE, by_figure, offer


@pytest.fixture(scope="module")
def reference():
    return runs_table.read(ROOT / "results/reference/runs.csv")


def column(risks, datasets=None, draws=20_000):
    numbers = np.arange(len(risks)) if datasets is None else np.array(datasets)
    return RankedColumn(np.array(risks), numbers, draws)


def test_a_case_worked_by_hand():
    """On each of three datasets, the first of four runs has rank 7/8 and the others have 3/8."""
    columns = [column([[0.9, 0.1, 0.1, 0.1]] * 2 + [[0.105, 0.1, 0.1, 0.1]])]
    assert misses(columns) == pytest.approx((2, 0.5, 1 / 16), abs=0.006)
    assert distance(columns).observed == sign(columns).observed == 7 / 8
    assert furthest(columns).observed == pytest.approx((9 / 8) / np.sqrt(3 * 3 / 64))
    assert furthest(columns).p == pytest.approx(1 / 64, abs=0.003)


def test_a_datasets_cells_move_together_and_near_values_tie():
    together = column([[0.9, 0.1, 0.1, 0.1]] * 5, [0] * 5)
    assert furthest([together] * 3).p == pytest.approx(1 / 4, abs=0.01)
    assert misses([together] * 3).p == pytest.approx(1 / 4, abs=0.01)
    tied = [column([[0.100001, 0.1, 0.1]] * 30)]
    assert (sign(tied).observed, sign(tied).p, distance(tied).p, furthest(tied).p) == (0.5, 1, 1, 1)


def noisy(random):
    """Six columns on 12 datasets. A dataset's figures share a noise, as real figures do."""
    return random.normal(0.3, 0.05, (12, 10)) + random.normal(0, 0.02, (6, 12, 10))


@pytest.mark.slow
def test_false_alarms_are_rare():
    random, alarms = np.random.default_rng(0), []
    for _ in range(600):
        columns = [column(risks, draws=1000) for risks in noisy(random)]
        alarms.append([test(columns).p <= 0.05 for test in (furthest, misses, distance, sign)])
    assert all(0.02 < rate < 0.08 for rate in np.mean(alarms, axis=0))


def test_a_fault_in_one_column_is_caught_where_pooling_misses_it():
    random, alarms = np.random.default_rng(0), []
    for _ in range(30):
        risks = noisy(random)
        risks[0, :, 0] += 0.15
        columns = [column(each, draws=1000) for each in risks]
        alarms.append([test(columns).p <= 0.05 for test in (furthest, distance)])
    headline, pooled = np.mean(alarms, axis=0)
    assert headline > 0.8 and pooled < 0.5


TABLE_1 = runs_table.printed().query(
    "model == 'linear' and (alpha == 0.2 or method in ('erm', 'online'))"
)


def scattered(replicas, spread=0.01, backend="fused", cells=TABLE_1, seed=0):
    """Made-up runs around the paper's figures. `spread` is each run's distance from them."""
    random = np.random.default_rng(seed)
    return pd.concat(
        cells.assign(
            replica=replica,
            backend=backend,
            train=cells.train + spread * random.normal(size=len(cells)),
            test=cells.test + spread * random.normal(size=len(cells)),
        )
        for replica in range(replicas)
    )


def shifted(runs, method, by):
    return runs.assign(**{s: runs[s] + by * (runs.method == method) for s in ("train", "test")})


def test_the_table_names_the_column_that_is_far_out():
    assert ReplicaTest(scattered(9)).models["linear"].headline.p > 0.05
    (row,) = ReplicaTest(shifted(scattered(9), "online", 0.05)).table().rows
    assert (row[2], row[-1]) == ("Alg. 2", "< 0.001")


def test_only_the_declared_runs_decide():
    nine = shifted(scattered(9), "online", 0.05)
    wide = scattered(33, spread=0.2).query("replica >= 9 and method == 'online'")
    test = ReplicaTest(pd.concat([nine, wide]))
    assert test.models["linear"].headline == ReplicaTest(nine).models["linear"].headline
    declared, every = test.table().rows
    assert (declared[1], declared[-1], every[1]) == ("9 declared", "< 0.001", "all, up to 33")
    assert float(every[-1]) > 0.05


def test_the_power_is_measured_without_the_papers_figures():
    """The paper's run fails here, which must not count as an alarm in any trial."""
    alike = scattered(9, cells=TABLE_1.assign(train=0.4, test=0.4))
    apart = shifted(alike, "erm", 0.1)
    assert ReplicaTest(alike).models["linear"].headline.p <= 0.05
    weak, strong = (ReplicaTest(runs).models["linear"] for runs in (alike, apart))
    assert weak.trials.erm_for_algorithm_1().furthest <= 1
    assert strong.trials.erm_for_algorithm_1()[:2] == (9, 9)
    swaps = strong.trials.swaps()  # of the 12 ordered pairs of columns, 6 have ERM
    assert swaps.trials == 12 * 9 and 6 * 9 <= swaps.furthest < 7 * 9
    assert strong.trials.false_alarms().furthest <= 2


def test_methods_and_cells_that_the_paper_lacks_are_not_counted():
    runs = scattered(9)
    online = runs.query("method == 'online'")
    extra = pd.concat([runs, online.assign(method="ogd10"), online.assign(epsilon="1/m")])
    assert ReplicaTest(extra).table().rows[0][3] == "104 of 442"


def test_runs_on_another_backend_are_offered_as_the_paper():
    ours = shifted(scattered(9), "erm", 0.02)
    cells = TABLE_1.query("method in ('erm', 'online')")
    near = shifted(scattered(3, 0.001, "torch", cells), "erm", 0.02)
    torch = near.assign(**{s: near[s] + 0.5 * (near.replica == 2) for s in ("train", "test")})
    other = other_backend(ReplicaTest(ours).models["linear"].figures, torch)
    further = [row[1] for row in other.table().rows[1:]]
    assert "ERM" not in further[0] + further[1] and further[2] == "Alg. 2 and ERM"


def test_the_paper_and_the_other_backend_are_judged_alike():
    """A backend whose runs are the paper's must score as the paper does, on what all have run."""
    ours = shifted(scattered(9), "erm", 0.02)
    copies = scattered(2, 0, "torch").query("method == 'erm'")
    copies = copies.query("not (replica == 1 and dataset == 'adult')")
    other = other_backend(ReplicaTest(ours).models["linear"].figures, copies)
    assert {name: found.figures for name, found in other.paper.items()} == {"ERM": 24}
    paper, *runs = other.table().rows
    assert [run[2:] for run in runs] == [paper[2:]] * 2


@pytest.mark.slow
def test_the_findings_on_why_the_papers_run_is_far_out(reference):
    test = ReplicaTest(reference.query("model == 'linear'")).models["linear"]
    erm = test.figures.query("column == 'ERM'")
    repeats = runs_table.published().query("model == 'linear' and method == 'erm'")
    repeats = repeats.query("printed_in == ''")
    scores = [
        offer(erm, erm[FIGURE].merge(by_figure(run), "left").risk.set_axis(erm.index))["ERM"].score
        for _, run in repeats.groupby(repeats.groupby("dataset").cumcount())
    ]
    without_erm = furthest([found for name, found in test.columns.items() if name != "ERM"])
    ogd = test.columns["OGD"].null_scores
    page = " ".join((ROOT / "docs/results/findings.md").read_text().split())
    assert (
        f"their {len(scores)} unprinted repeats score {min(scores):.1f} to {max(scores):.1f}"
        in page
    )
    assert f"Without ERM's column, p = {without_erm.p:.2f}" in page
    assert f"scores {ogd.max():.2f} in {np.mean(ogd == ogd.max()):.0%} of the draws" in page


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


@pytest.mark.slow
def test_a_run_without_replicas_is_judged_against_the_shipped_ones(reference):
    linear = reference.query("model == 'linear'")
    alone = linear.query("replica == 0")
    cells = diff.compare(alone)
    assert cells.verdict.equals(diff.compare(linear).verdict)
    assert "come with wasspac" in diff.headline(cells)
    assert "come with wasspac" not in diff.headline(diff.compare(linear))
    first, second = (ReplicaTest(runs).models["linear"].headline for runs in (alone, linear))
    assert first == pytest.approx(second)


def test_the_shipped_noise_does_not_vouch_for_a_run_unlike_it(reference):
    cell = "model == 'linear' and dataset == 'mnist' and method == 'online'"
    run = reference.query(f"{cell} and replica == 0")
    assert set(diff.compare(run).query(cell).verdict) == {"within noise"}
    assert set(diff.compare(run.assign(test=0.95)).query(cell).verdict) == {"differs"}
