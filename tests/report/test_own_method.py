"""A researcher's own method: against the committed records, by any figure, and in a notebook."""

import numpy as np
import pandas as pd
import pytest

from support import ROOT, compute, grid_of, wasspac
from wasspac import UserError, make_problem
from wasspac.cli import main
from wasspac.report.build import build
from wasspac.runs.borrowed import borrowed_rows

PLUGIN = """
import numpy as np
from wasspac import Method

def train(problem):
    weights = problem.minimise()
    return weights, {"first_half": problem.risk(weights, range(problem.m // 2))}

def broken(problem):
    return {}["absent"]

def wordy(problem):
    return problem.minimise(), {"verdict": "good"}

METHODS = [
    Method("mine", base="erm", train=train, label="Ours & 100%"),
    Method("broken", base="erm", train=broken),
    Method("wordy", base="erm", train=wordy),
]
"""
SHORT = {"datasets": "tictactoe", "models": "linear", "protocol": "practical", "steps": 50}


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    return str(tmp_path / "mine.py")


@pytest.mark.slow
def test_only_the_new_method_is_trained_and_the_committed_records_are_its_rivals(plugin, tmp_path):
    keys = ["experiment=sweep-standardised", "plugin=mine.py", "datasets=tictactoe", "seeds=3"]
    text = " ".join(wasspac(tmp_path, "run", "compare", "--config", *keys, "methods=mine").split())
    assert "To do: 24 runs" in text and "8 for ERM" in text and "8 for Ours & 100%" in text
    folder = tmp_path / "results/sweep-standardised"
    rows = pd.read_csv(folder / "compare.csv").query("point == 'chosen'").set_index("method")
    assert set(rows.index) == {"batch", "erm", "l2", "mine"}
    assert rows.difference["mine"] == 0  # it is ERM under another name, on the same splits
    latex = (folder / "tables/compare-methods-compared-batch-learning-linear-model.tex").read_text()
    assert r"Ours \& 100\%" in latex and r"\pm" in latex
    assert (folder / "figures/compare_differences.pdf").exists()

    text = wasspac(tmp_path, "run", "compare", "--config", *keys, "methods=broken", status=1)
    log = text.split("The job's log is ")[1].split()[0]
    assert 'in broken\n    return {}["absent"]' in (tmp_path / log).read_text()


@pytest.mark.parametrize("change", [{"steps": 100}, {"seeds": 11}, {"standardise": True}])
def test_a_baseline_with_other_settings_is_refused(change, plugin):
    keys = {"experiment": "sweep", "preset": "table1", "plugin": plugin, "methods": "mine"}
    assert len(borrowed_rows(grid_of(**keys, datasets="yeast", seeds=2))) == 2 * (8 + 8 + 1)
    with pytest.raises(UserError, match="would be unfair"):
        borrowed_rows(grid_of(**keys, datasets="yeast", **change))


def test_any_figure_can_be_compared_and_chooses_nothing(plugin, tmp_path):
    runs, _ = compute(tmp_path, **SHORT, plugin=plugin, methods="mine,erm", seeds=3, eta="1,100")
    with pytest.raises(UserError, match="erm has no first_half: set metric=first_half,test"):
        build(runs, tmp_path / "a", metric=["first_half"])
    with pytest.raises(UserError, match="did you mean 'first_half'"):
        build(runs, tmp_path / "a", metric=["first_hlaf"])
    assert "its first_half or test error" in " ".join(
        build(runs, tmp_path / "a", metric=["first_half", "test"]).split()
    )
    rows = pd.read_csv(tmp_path / "a/compare.csv").query("point == 'chosen'").set_index("method")
    best = runs.sort_values("validation", kind="stable").drop_duplicates(["method", "seed"])
    means = best.groupby("method")[["first_half", "test"]].mean()
    assert rows["mean"].to_dict() == pytest.approx(
        {"mine": means.first_half["mine"], "erm": means.test["erm"]}
    )


def test_one_dataset_at_several_values_of_a_data_key_is_one_dataset(tmp_path):
    runs, _ = compute(tmp_path, **SHORT, methods="l2,erm", epsilons="1/m", test_share="0.2,0.4,0.6")
    text = " ".join(build(runs, tmp_path / "a").split())
    assert "of 3 cases, which are 1 dataset at each test_share" in text


def test_a_figure_that_is_no_number_is_named(plugin, tmp_path):
    with pytest.raises(UserError, match="the figure 'verdict' is a str"):
        compute(tmp_path, **SHORT, plugin=plugin, methods="wordy")


def test_a_notebook_gets_the_jobs_problem(tmp_path):
    keys = SHORT | {"alphas": 0.2, "epsilons": "1/m", "results": tmp_path / "b"}
    problem = make_problem(**keys, seed=1)
    runs, done = compute(tmp_path, **SHORT, methods="batch", alphas=0.2, epsilons="1/m", seeds=2)
    sizes = np.array([len(block) for block in problem.blocks])
    weights = problem.minimise([p.w for p in problem.priors], problem.epsilon * sizes / problem.m)
    assert np.array_equal(weights.w, done.trainer.weights(done.runs[1]).w)
    assert problem.risk(weights) == pytest.approx(runs.train[1])
    risks = [problem.risk(weights, block) for block in problem.blocks]
    assert np.average(risks, weights=sizes) == pytest.approx(runs.train[1])


@pytest.mark.slow
def test_train_prints_the_epochs_of_descend_and_the_figures(tmp_path, capsys):
    main(["train", "method=kl", "protocol=practical", "epochs=3", f"results={tmp_path}"])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [line[0] for line in lines[1:5]] == ["epoch", "1", "2", "3"]
    assert ["gibbs_test", "="] in [line[:2] for line in lines]


def test_the_global_generators_are_seeded(tmp_path):
    keys = {"data": str(ROOT / "tests/fixtures/cases/flag.csv"), "methods": "trees", "seeds": 5}
    keys |= {"plugin": str(ROOT / "tests/fixtures/cases/unseeded_plugin.py"), "models": "linear"}
    first, second = (compute(tmp_path / name, **keys)[0] for name in "ab")
    assert first.test.equals(second.test)
