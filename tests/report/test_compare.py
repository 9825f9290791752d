import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer

from support import compute, grid_of
from wasspac.cli import main
from wasspac.errors import UserError
from wasspac.report import best_model, contents, points, runs_table
from wasspac.report.build import build
from wasspac.report.compare import paired_tests
from wasspac.report.compare.differences import Comparison
from wasspac.report.compare.paired_tests import signed_ranks, typical_difference
from wasspac.report.reading import read_runs

SWEEP = {"datasets": "tictactoe", "models": "linear", "alphas": 0.2, "epochs": 20}


def made_up(**methods):
    """Each method's points, as {ε: (test risks, validation risks)}."""
    rows = [
        {"method": method, "epsilon": epsilon, "seed": seed, "test": test, "validation": validation}
        for method, found in methods.items()
        for epsilon, risks in found.items()
        for seed, (test, validation) in enumerate(zip(*risks, strict=True))
    ]
    fixed = {"dataset": "d", "model": "linear", "m": 400, "test_rows": 100, "status": "ok"}
    return runs_table.complete(pd.DataFrame(rows).assign(**fixed))


def test_a_difference_is_paired_by_seed_and_corrected_for_overlap():
    ours, theirs = np.array([0.30, 0.21, 0.12, 0.39]), np.array([0.33, 0.23, 0.13, 0.43])
    runs = made_up(l2={"1": (ours, ours)}, erm={"": (theirs, theirs)})
    row = Comparison(runs.sample(frac=1, random_state=0)).rows.set_index("method").loc["l2"]
    t = stats.ttest_rel(ours, theirs).statistic / np.sqrt(1 + 4 * 100 / 400)
    assert row.p == pytest.approx(2 * stats.t.sf(-t, 3))
    assert (row["mean"], row.difference) == pytest.approx((0.255, -0.025))
    assert (row.low, row.high) == pytest.approx((-0.0541, 0.0041), abs=1e-4)


def test_the_choice_never_looks_at_the_test_rows():
    l2 = {"1": ([0.1, 0.1, 0.1], [0.3, 0.3, 0.1]), "2": ([0.4, 0.4, 0.4], [0.2, 0.2, 0.2])}
    rows = Comparison(made_up(l2=l2, erm={"": ([0.2] * 3, [0.2] * 3)})).rows
    chosen = rows[rows.point == "chosen"].squeeze()
    assert (chosen["mean"], chosen.among, chosen.difference) == pytest.approx((0.3, 2, 0.1))
    unvalidated = made_up(l2=l2).assign(validation=np.nan)
    assert list(Comparison(unvalidated).rows.point) == ["ε = 1", "ε = 2"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "note"),
    [
        ([0.1, 0.2], "too few seeds"),
        ([0.1, 0.1, 0.1], "seeds all alike"),
        ([0.1, np.nan, 0.2], "diverged on 1 of 3"),
    ],
)
def test_there_is_no_p_where_none_is_deserved(ours, note, tmp_path):
    runs = made_up(l2={"1": (ours, ours)}, erm={"": ([0.3] * len(ours),) * 2})
    runs.loc[runs.test.isna(), "status"] = "diverged"
    row = Comparison(runs).rows.set_index("method").loc["l2"]
    assert row.note == note
    assert np.isnan(row.p)
    build(runs, tmp_path, baselines=["erm"])
    assert note in (tmp_path / "tables/compare.md").read_text()


def test_equal_methods_are_seldom_told_apart():
    """Two nearest-mean classifiers, each on its own half of columns that are alike."""
    random, corrected, plain = np.random.default_rng(0), [], []
    for _ in range(400):
        y = np.arange(200) % 2
        x = random.normal(size=(2, 200, 3)) + 0.5 * y[:, None]
        differences = []
        for train, test in (np.split(random.permutation(200), 2) for _ in range(10)):
            means = [x[:, train[y[train] == c]].mean(axis=1, keepdims=True) for c in (0, 1)]
            far = [np.square(x[:, test] - mean).sum(axis=2) for mean in means]
            differences.append(np.subtract(*((far[1] < far[0]) != y[test]).mean(axis=1)))
        corrected.append(paired_tests.corrected_t(np.array(differences), 1).p)
        plain.append(paired_tests.corrected_t(np.array(differences), 0).p)
    assert np.mean(np.array(corrected) <= 0.05) <= 0.065
    assert np.mean(np.array(plain) <= 0.05) > 0.4
    families = np.reshape(corrected, (-1, 4))
    assert np.mean([paired_tests.holm(p).min() <= 0.05 for p in families]) <= 0.065


def test_a_run_fails_to_fit_if_another_point_fits_its_rows_far_better():
    runs = made_up(erm={"": ([0.1] * 4,) * 2})
    slow = runs.assign(settings='{"eta": 0.1}', train=[0.1, 0.14, 0.16, np.nan])
    both = runs_table.merge([slow, runs.assign(train=0.1)], ["eta"])
    assert Comparison(both).failures().squeeze().to_dict() == {"eta=0.1": 0.5, "eta=1": 0}


def test_across_datasets():
    runs = made_up(l2={"1": ([0.1, 0.2, 0.3],) * 2}, erm={"": ([0.3, 0.3, 0.3],) * 2})
    many = [runs.assign(dataset=f"d{i}", test=runs.test * (1 + i / 10)) for i in range(6)]
    row = Comparison(pd.concat(many)).across().squeeze()
    assert (row.lower, row.higher, row.p) == (6, 0, 2 / 2**6)
    assert Comparison(pd.concat(many[:5])).across().p.isna().all()


def test_a_point_shares_whatever_its_key_does_not_touch():
    methods = "batch,erm,online,ogd,logistic,sgd"
    grid = grid_of(**SWEEP, methods=methods, inner_steps="2,3", cocob_alpha=[100, 1000, 1e5])
    counts = pd.Series([cell.method for cell in grid.cells]).value_counts().to_dict()
    assert counts == {"batch": 6, "erm": 3, "online": 6, "ogd": 3, "logistic": 1, "sgd": 1}
    assert len({cell.run().data.key for cell in grid.cells}) == 1
    assert set(contents.compared_keys(grid.cells)) == {"cocob_alpha", "inner_steps", "epsilon"}
    alone = grid_of(**SWEEP, methods="erm", cocob_alpha=1000).cells[0]
    assert alone.run().key in {cell.run().key for cell in grid.cells}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"cocob_alpha": "100,-1"}, "cocob_alpha=-1 is out of range"),
        ({"ties": "argmax,first"}, "first"),
        ({"baseline": "logistic"}, "add it to methods"),
        ({"name": "Store"}, "another name"),
        ({"name": "../up"}, "letters, digits"),
        (dict.fromkeys(["eta", "steps", "barrier_t", "width"], tuple(range(1, 99))), "limits are"),
    ],
)
def test_bad_experiments_are_refused(config, message):
    with pytest.raises(UserError, match=message):
        grid_of(**config)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    results = tmp_path_factory.mktemp("sweep")
    lists = {"cocob_alpha": "100,100000", "validation": "0.2,0.4", "online_rows": 40}
    methods = "batch,erm,logistic,online,ogd,sgd"
    runs, _ = compute(results, **SWEEP, **lists, protocol="corrected", methods=methods, seeds=3)
    build(runs, results / "out")
    return results


@pytest.mark.slow
def test_swept_keys_are_columns_and_data_keys_make_other_problems(swept):
    runs, rows = read_runs(swept / "out"), pd.read_csv(swept / "out/compare.csv")
    assert points.swept(runs) == ["cocob_alpha", "validation_share"]
    assert set(runs.cocob_alpha[runs.method == "logistic"]) == {""}
    chosen = rows[rows.point == "chosen"].groupby("method").among.agg(list).to_dict()
    assert chosen == {"batch": [4, 4], "erm": [2, 2], "online": [2, 2], "ogd": [2, 2]}
    here = runs.query("cocob_alpha == '100' and validation_share == '0.4' and epsilon != '1/m'")
    means = here.groupby("method").test.mean()
    row = rows.query("cocob_alpha == 100 and validation_share == 0.4 and epsilon == '1/sqrt(m)'")
    assert row.difference.item() == pytest.approx(means["batch"] - means["erm"], abs=1e-8)
    assert set(rows.baseline[rows.method == "sgd"]) == {"ogd, chosen"}
    drawn = {path.stem for path in swept.glob("out/figures/compare_*.png")}
    assert drawn == {
        "compare_cocob_alpha",
        "compare_epsilon",
        "compare_validation",
        "compare_differences",
    }
    assert "Alg. 1 (best of 4)" in (swept / "out/tables/compare.tex").read_text()
    assert "one point of a sweep" in (swept / "out/tables/table1.md").read_text()


@pytest.mark.slow
def test_merge_keeps_differing_runs_as_a_sweep(swept, tmp_path, capsys):
    words = ["merge", str(swept / "cells"), "--out", str(tmp_path)]
    with pytest.raises(SystemExit):
        main(words)
    assert "--sweep cocob_alpha" in capsys.readouterr().err
    main([*words, "--sweep", "cocob_alpha,validation"])
    assert set(read_runs(tmp_path).key) == set(read_runs(swept / "out").key)
    assert len(runs_table.merge([read_runs(tmp_path)] * 2)) == len(read_runs(tmp_path))


@pytest.fixture
def cancer(tmp_path):
    load_breast_cancer(as_frame=True).frame.to_csv(tmp_path / "cancer.csv", index=False)
    return {"preset": "own", "data": str(tmp_path / "cancer.csv"), "label": "target"}


def test_a_run_that_learns_nothing_names_the_protocol_that_does(cancer, tmp_path):
    runs, _ = compute(
        tmp_path, **cancer, models="linear", methods="online,erm", protocol="corrected"
    )
    warning = best_model.best_models(runs)[1]
    assert "Alg. 2" in warning
    assert "ERM" not in warning
    assert "protocol=practical" in warning
    methods = "batch,online,logistic,boosting,sgd"
    runs, _ = compute(tmp_path, **cancer, models="linear", protocol="practical", methods=methods)
    assert runs.test.max() < 0.12
    assert len(best_model.best_models(runs)) == 1


def test_a_plugin_may_take_an_outside_baselines_name(tmp_path):
    (plugin := tmp_path / "mine.py").write_text(
        "from wasspac import Method\n"
        "METHODS = [Method('logistic', fit=lambda x, y, seed: lambda x: 0 * x[:, 0])]"
    )
    runs, _ = compute(tmp_path, **SWEEP, methods="logistic", plugin=str(plugin))
    assert runs.test.item() > 0.25


def test_the_typical_difference_has_wilcoxons_interval():
    """An end of the interval is the last shift at which Wilcoxon's test does not reject."""
    differences = np.random.default_rng(0).normal(0.02, 0.03, 13)
    found = typical_difference(differences)
    for end, outwards in ((found.low, -1e-9), (found.high, 1e-9)):
        assert signed_ranks(differences - end + outwards) > 0.05
        assert signed_ranks(differences - end - outwards) <= 0.05
    assert found.low < found.mean < found.high
