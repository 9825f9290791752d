import numpy as np
import pytest
import torch
from scipy.special import rel_entr

from support import compute
from wasspac import UserError
from wasspac.bounds.theorems import pac_bayes_kl
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn import kl
from wasspac.learn.backends import open_backend
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Network
from wasspac.learn.problem import Problem


@pytest.mark.slow
def test_least_squares_has_a_closed_form():
    """Under the squared loss, the best Gaussian has a ridge regression's mean."""
    random, sigma, epsilon = np.random.default_rng(0), 0.5, 0.2
    scale = sigma / np.sqrt(2 / 3)  # the prior is (1, −1, 0)
    x = random.normal(size=(40, 2)).astype(np.float32) * [1, 0.3]
    y = np.where(np.arange(40) < 20, x @ [1, -1], x @ [3, 2] + 1).astype(np.float32)
    how = Hyperparameters(steps=6000, cocob_alpha=100, output_scale=False)
    backend = open_backend("torch", Network((2, 1), how), how, loss=torch.nn.functional.mse_loss)
    S = TrainingSet(backend, x.astype(np.float32), y)
    mean, figures = kl.train(Problem(S, Stream(S, np.arange(0)), [], [], epsilon), scale)

    rows, prior, pull = np.column_stack([x, np.ones(40)]), np.array([1, -1, 0]), epsilon / sigma**2
    curvature = 2 * rows.T @ rows / 40 + pull * np.eye(3)
    best = np.linalg.solve(curvature, 2 * rows.T @ y / 40 + pull * prior)
    ratios = pull / np.diag(curvature)  # each weight's variance, over σ²
    divergence = (((best - prior) / sigma) ** 2 + ratios - 1 - np.log(ratios)).sum() / 2
    assert mean.w == pytest.approx(best, abs=0.03)
    assert float(figures["kl"]) == pytest.approx(divergence, rel=0.05)
    assert np.std(figures["gibbs_test"], axis=0) == pytest.approx(sigma * ratios**0.5, rel=0.2)


@pytest.mark.slow
def test_it_is_a_method_of_the_workflow(tmp_path):
    config = {"datasets": "tictactoe", "models": "linear", "protocol": "practical", "steps": 300}
    runs, _ = compute(tmp_path, **config, methods="kl,erm", epsilons="1/m", kl_scale="1e-5,3")
    narrow, wide = runs[runs.method == "kl"].itertuples()
    assert (narrow.kl_scale, wide.kl_scale) == ("1e-05", "3")
    assert narrow.gibbs_test == pytest.approx(narrow.test, abs=0.02)
    assert wide.gibbs_test > wide.test + 0.02 and wide.gibbs_train > wide.train and wide.kl > 0
    assert runs.kl[runs.method == "erm"].isna().all()
    assert narrow.test == pytest.approx(narrow.prior_test, abs=0.01)
    assert narrow.gibbs_test < narrow.kl_bound < narrow.gibbs_test + 0.25


def test_the_bound_solves_its_equation_from_above():
    for empirical, divergence, m in [(0.1, 5, 300), (0, 0, 10), (0.5, 1000, 20), (1e-9, 3, 10**8)]:
        bound = pac_bayes_kl(empirical=empirical, kl=divergence, m=m, delta=0.05).value
        budget = (divergence + np.log(2 * np.sqrt(m) / 0.05)) / m
        reached = rel_entr(empirical, bound) + rel_entr(1 - empirical, 1 - bound)
        assert bound == 1 or reached == pytest.approx(budget, rel=1e-6)
    with pytest.raises(UserError, match="from 0 to 1"):
        pac_bayes_kl(empirical=2, kl=0, m=10, delta=0.05)
