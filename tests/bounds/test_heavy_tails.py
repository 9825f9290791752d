"""Theorems 1 to 4 as certificates, and the simulations that measure them."""

import math
import pickle

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import QuantileRegressor

from wasspac import OnlineWassersteinClassifier, OnlineWassersteinRegressor, WassersteinRegressor
from wasspac.bounds import regression
from wasspac.bounds.theorems import theorem_2, theorem_4
from wasspac.config.settings import Settings
from wasspac.errors import UserError
from wasspac.studies import theory
from wasspac.studies.theory import drift
from wasspac.studies.theory.heavy_tails import TRUTH, Noise

NOISE = Noise()
X, Y = NOISE.sample(np.random.default_rng(0), 1200)
BATCH_BOUNDS = {"Theorem 1", "Theorem 2", "cross-validated", "Cantelli"}
ONLINE_BOUNDS = {"Theorem 3", "Theorem 4", "prequential"}


@pytest.mark.parametrize("noise", [Noise("student", 5), Noise("lomax", 5)])
def test_quadrature_against_sampling(noise):
    x, y = noise.sample(np.random.default_rng(0), 400_000)
    for w in (TRUTH, 0 * TRUTH, TRUTH + 0.3):
        assert noise.risk(w) == pytest.approx(np.abs(y - x @ w).mean(), abs=0.005)
    assert noise.second_moment == pytest.approx(np.square(y).mean(), rel=0.02)


@pytest.mark.slow
def test_the_regressor_is_as_good_as_exact_least_deviations():
    random, excess = np.random.default_rng(1), []
    for _ in range(6):
        x, y = NOISE.sample(random, 2000)
        models = WassersteinRegressor().fit(x, y), QuantileRegressor(alpha=0).fit(x, y)
        risks = [NOISE.risk_at(np.linalg.norm(m.coef_ - TRUTH), m.intercept_) for m in models]
        excess.append(np.subtract(risks, NOISE.risk(TRUTH)))
    ours, exact = np.mean(excess, axis=0)
    assert ours <= 1.1 * exact


@pytest.mark.parametrize("kind", [WassersteinRegressor, OnlineWassersteinRegressor])
def test_units_and_offsets_do_not_matter(kind):
    plain = kind(second_moment=2.8).fit(X, Y)
    scaled = kind(second_moment=2.8 * 2**40).fit(X, Y * 2**20)
    assert scaled.certificate_.valid
    for name, bound in plain.certificate_.bounds.items():
        assert scaled.certificate_.bounds[name].value == pytest.approx(bound.value * 2**20)
    moved = kind().fit(X, 1e6 + Y / 1000).predict(X)
    assert np.abs((moved - 1e6) * 1000 - kind().fit(X, Y).predict(X)).mean() < 0.05


def test_a_certificate_by_hand():
    x, y = np.array([[1.0], [-1.0], [0.5], [0.0]]), np.array([2.0, -1.0, 1.0, 1.0])
    priors = [np.array([1.0, 0.0]), np.array([2.0, 0.5])]
    found = regression.certificate(
        np.array([1.5, 0.0]), priors, [range(2), range(2, 4)], x, y, 4, 2 / math.e**2
    )
    confidence = (3 + 4.5) * math.sqrt(2 * 2 * 2) / 4
    expected = {"empirical": 2.25 / 4, "transport": 0.5 + 1, "confidence": confidence}
    assert found.bounds["Theorem 2"].terms == pytest.approx(expected)
    assert found.bounds["cross-validated"].value == pytest.approx(0.5 + confidence)
    variance = (13 + 2 * 9) / 3 / 2 + (32 + 2 * 4.5**2) / 4.5 / 2
    assert found.bounds["Theorem 1"].terms["variance"] == pytest.approx(variance / 4)
    assert found.bounds["trivial"].value == 2


def test_a_prior_and_the_preprocessing_ignore_its_block():
    order = np.random.RandomState(0)
    order.randint(2**31)
    last_block, x, y = order.permutation(1200)[-285:], X.copy(), Y.copy()
    x[last_block], y[last_block] = 50 * x[last_block], -y[last_block]
    one, two = (
        WassersteinRegressor(K=4, second_moment=3, steps=50).fit(*d) for d in ((X, Y), (x, y))
    )
    same = [np.array_equal(a.w, b.w) for a, b in zip(one.priors_, two.priors_, strict=True)]
    assert same == [False, False, False, True]
    assert np.linalg.norm(two.preprocess(x), axis=1).max() <= 1 + 1e-6


@pytest.mark.parametrize("kind", [WassersteinRegressor, OnlineWassersteinRegressor])
def test_a_second_moment_that_is_estimated_or_false_gives_a_diagnostic(kind):
    estimated = kind().fit(X, Y).certificate_
    assert "no second_moment" in str(estimated) and not estimated.contradicted
    with pytest.warns(UserWarning, match="contradict second_moment=1"):
        false = kind(second_moment=1).fit(X, Y).certificate_
    assert false.contradicted and not false.valid
    with pytest.raises(UserError, match="linear model only"):
        kind("nn", second_moment=3).fit(X, Y)
    network = kind("nn", **({"K": 2, "steps": 500} if kind is WassersteinRegressor else {}))
    assert np.abs(network.fit(X, Y).predict(X) - Y).mean() < 0.8
    assert not hasattr(network, "certificate_")


def test_half_of_theorem_2s_last_term_would_be_caught():
    p, m = 0.02, 2000
    term = theorem_2(lipschitz=1, sizes=[m], distances=[0], delta=0.05).value
    misses = [binom.cdf(np.ceil((p - t * math.sqrt(p)) * m) - 1, m, p) for t in (term, term / 2)]
    assert misses[0] < 0.01 and misses[1] > 0.1
    scaled = theorem_4(lipschitz=1, path_length=0, m=m, delta=0.05, second_moment=9)
    assert scaled.value == pytest.approx(3 * term)


@pytest.mark.parametrize("regress", [True, False])
def test_online_sums_take_bounded_memory_and_ignore_the_chunks(regress):
    y, sizes = Y if regress else Y > 0, []

    def learn(step):
        if regress:
            model = OnlineWassersteinRegressor(second_moment=2.8).partial_fit(X[:100], y[:100])
        else:
            model = OnlineWassersteinClassifier().partial_fit(X[:100], y[:100], [False, True])
        assert not model.certificate_.valid
        for first in range(100, 1200, step):
            model.partial_fit(X[first : first + step], y[first : first + step])
            sizes.append(len(pickle.dumps(model)))
        return model.certificate_

    whole, pieces = learn(1100), learn(100)
    assert whole.valid and whole.m == pieces.m == 1100 and max(sizes) < 100_000
    values = {name: bound.value for name, bound in whole.bounds.items()}
    assert values == pytest.approx({name: bound.value for name, bound in pieces.bounds.items()})
    assert values["prequential"] < min(values["Theorem 3"], values["Theorem 4"])


@pytest.mark.filterwarnings("ignore:.*outside the ball")
def test_the_prequential_bound_scores_each_row_before_it_is_learned():
    model = OnlineWassersteinRegressor(second_moment=2.8).partial_fit(X[:100], Y[:100])
    errors, reach = [], []
    for i in range(100, 140):
        errors.append(abs(model.predict(X[[i]])[0] - Y[i]))
        reach.append(regression.norm(regression.in_units(model.weights_, model.units_)))
        model.partial_fit(X[[i]], Y[[i]])
    terms = model.certificate_.bounds["prequential"].terms
    assert terms["empirical"] == pytest.approx(np.mean(errors), rel=1e-5)
    assert terms["confidence"] >= (2.8**0.5 + max(reach)) * math.sqrt(2 * math.log(240) / 40)


def check_bounds(pairs_by_name, required, simple, paper):
    """Check that every bound is above its risk, and that `simple` is never larger than `paper`."""
    assert required <= pairs_by_name.keys()
    values = {}
    for name, pairs in pairs_by_name.items():
        values[name], risks = np.transpose(pairs)
        if name != "normal":  # the normal interval is not a valid bound
            assert (values[name] > risks).all(), name
    assert (values[simple] <= values[paper]).all()


@pytest.mark.slow
def test_the_study(tmp_path):
    """A few samples of each setting. The simpler bounds are never larger, and none misses."""
    done, batch_names = [], set()
    for task in theory.tasks(Settings()):
        smaller = {"trials": 2, "streams": 3, "rows": 500}
        task.options.update({key: n for key, n in smaller.items() if key in task.options})
        done.append((task, result := task.perform(task, None)))
        if task.options["function"] == "batch.trials":
            check_bounds(
                result["bounds"], BATCH_BOUNDS, simple="cross-validated", paper="Theorem 2"
            )
            batch_names |= result["bounds"].keys()
    assert batch_names == BATCH_BOUNDS | {
        "Catoni",
        "normal",
    }  # these two need enough rows in a block
    for learner in done[-1][1]["learners"].values():
        check_bounds(learner["bounds"], ONLINE_BOUNDS, simple="prequential", paper="Theorem 4")
    narrowing = done[-2][1]
    assert narrowing["KL"][-1] > 2 * narrowing["KL"][0] and np.ptp(narrowing["W"]) < 0.3
    assert set(done[-1][1]["learners"]) == set(drift.LEARNERS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(theory, "USUAL", theory.USUAL | {"trials": 2})
        for points in theory.POINTS.values():
            for point in points:
                patch.setitem(point, "trials", 2)
        theory.publish(done, tmp_path)
    assert {path.stem for path in tmp_path.glob("theory/*.png")} == set(theory.FIGURES)
