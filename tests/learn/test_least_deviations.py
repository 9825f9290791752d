import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import QuantileRegressor

from support import ROOT
from wasspac import WassersteinRegressor
from wasspac.data.splits import blocks_of
from wasspac.learn import least_deviations
from wasspac.learn.least_deviations import solve_algorithm_1

CASES = ROOT / "tests/fixtures/cases"
RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.normal(size=(1500, 3)), np.ones(1500)])
LINE, NOISE = X @ [2, -1, 0, 1], RANDOM.standard_t(2, 1500)
RARE = np.column_stack([X, np.eye(12)[np.minimum(RANDOM.geometric(0.5, 1500), 11)]])
PROBLEMS = {
    "heavy tails": (X, LINE + NOISE),
    "wild labels": (X, LINE + NOISE**5),
    "mostly zeros": (X, np.maximum(LINE - 2, 0)),
    "whole numbers": (X.round(), LINE.round()),
    "rare and dependent columns": (RARE, RARE.sum(axis=1) + LINE + NOISE),
}


@pytest.mark.parametrize("form", ["dense", "sparse", "wide"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_it_reaches_the_linear_programs_minimum(name, form, monkeypatch):
    x, y = PROBLEMS[name]
    if form == "wide":
        monkeypatch.setattr(least_deviations, "WIDE", 0)
    exact = QuantileRegressor(alpha=0, fit_intercept=False).fit(x, y).coef_
    ours, _ = solve_algorithm_1(x if form == "dense" else csr_array(x), y, blocks_of(1500, 2), 0)
    excess = (np.abs(y - x @ ours) - np.abs(y - x @ exact)).sum()
    assert excess < 0.05  # the sample's own excess is above 1


@pytest.mark.parametrize("epsilon", [0.01, 1])
def test_the_posterior_minimises_algorithm_1s_objective(epsilon):
    x, y = PROBLEMS["heavy tails"]
    w, priors = solve_algorithm_1(x, y, blocks_of(1500, 5), epsilon)

    def objective(v):
        return np.abs(y - x @ v).mean() + epsilon * np.linalg.norm(v - priors, axis=1).mean()

    moves = 1e-3 * np.random.default_rng(0).normal(size=(200, 4))
    assert objective(w) < min(objective(w + move) for move in moves) + 1e-6


def test_no_bit_of_a_prior_depends_on_its_block():
    x, y = PROBLEMS["heavy tails"]
    blocks = blocks_of(1500, 5)
    _, priors = solve_algorithm_1(x, y, blocks, 0)
    for i, block in enumerate(blocks):
        other_x, other_y = x.copy(), y.copy()
        other_x[block], other_y[block] = 3 * x[block], -y[block]
        same = (solve_algorithm_1(other_x, other_y, blocks, 0)[1] == priors).all(axis=1)
        assert np.flatnonzero(same).tolist() == [i]


def test_the_regressor_finds_a_straight_line():
    table = pd.read_csv(CASES / "exact_line.csv")
    fitted = WassersteinRegressor().fit(table[["a", "b", "c"]], table.y)
    assert fitted.coef_ == pytest.approx([20, 0, 0], abs=1e-3)


def test_a_certified_regressor_says_which_rows_it_projected():
    table = pd.read_csv(CASES / "flats.csv").to_numpy(float)
    x, y, areas = table[:, :1], table[:, 1], [[80], [200], [300]]
    with pytest.warns(UserWarning, match=r"2 rows of X .*: 1, 2\."):
        WassersteinRegressor(second_moment=2e11).fit(x, y).predict(areas)
    assert np.diff(WassersteinRegressor().fit(x, y).predict(areas)).min() > 2e5
