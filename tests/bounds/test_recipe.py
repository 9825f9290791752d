import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from wasspac.bounds import _posterior, _priors, recipe
from wasspac.bounds._sample import sample_of
from wasspac.bounds.choices import FEATURES, KINDS
from wasspac.bounds.lipschitz import margin_distance
from wasspac.bounds.recipe import certify, search
from wasspac.data.splits import blocks_of
from wasspac.errors import UserError
from wasspac.model.encoding import UNSEEN

QUICK = {"features": "plain", "blocks": [4], "penalties": [1e-2]}


def blobs(rows, width=5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    return rng.normal(size=(rows, width)) + 3 * np.eye(width)[y], y


def test_priors_are_the_logistic_regressions_of_the_other_blocks():
    x, y = blobs(403)
    x = (x / np.linalg.norm(x, axis=1).max()).astype(np.float32)
    y[::50] = UNSEEN
    blocks, penalties = blocks_of(403, 4), [1e-1, 1e-4]
    path = _priors.fit_priors([(x[b], y[b]) for b in blocks], 3, penalties, x[:50])
    for penalty, fitted in zip(penalties, path, strict=True):
        for prior, block in zip(fitted, blocks, strict=True):
            rows = np.setdiff1d(np.flatnonzero(y != UNSEEN), np.arange(403)[block])
            oracle = LogisticRegression(
                C=1 / (penalty * len(rows)), fit_intercept=False, solver="newton-cg", tol=1e-10
            ).fit(np.column_stack([x, np.ones(403)])[rows], y[rows])
            assert np.linalg.norm(prior - oracle.coef_) <= _priors.TOLERANCE * np.linalg.norm(prior)


@pytest.mark.parametrize(("m", "k"), [(16, 16), (403, 4), (1000, 32)])
def test_every_row_is_in_one_block(m, k):
    blocks = [np.arange(m)[block] for block in blocks_of(m, k)]
    assert np.concatenate(blocks).tolist() == list(range(m))
    assert {len(block) for block in blocks} <= {m // k, m // k + 1}


def table_case(rows):
    """Raw columns; the given rows gain a wild scale, a new category and a new label."""
    x, y = blobs(350)
    frame = pd.DataFrame(x).add_prefix("x").assign(kind=np.where(x[:, 4] > 0, "b", "c"))
    labels = np.array(["ant", "bee", "cat"], object)[y]
    frame.iloc[rows, :5] *= -1e4
    frame.iloc[rows, 5] = "a"
    labels[rows] = np.resize(["aardvark", "cat"], len(rows))
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), remainder=StandardScaler()
    )
    return sample_of(frame, labels, 0, encoder), None


def image_case(rows):
    x, y = (part[:350] for part in load_digits(return_X_y=True))
    x[rows], y[rows] = 300 - x[rows], -5
    return sample_of(x, y, 0), (8, 8)


@pytest.mark.slow
@pytest.mark.parametrize(("case", "i"), [(table_case, 0), (table_case, 3), (image_case, 1)])
def test_block_i_never_reaches_prior_i(case, i):
    def trained(sample, shape):
        return search(sample, 0, FEATURES, [4], [1e-1, 1e-3], shape).candidates

    sample, shape = case([])
    changed = case(sample.division.rows[blocks_of(len(sample.S.y), 4)[i]])
    for before, after in zip(trained(sample, shape), trained(*changed), strict=True):
        same = [
            a.tobytes() == b.tobytes() for a, b in zip(before.priors, after.priors, strict=True)
        ]
        assert same == [j == i for j in range(4)]
        assert np.linalg.norm(after.views[0][i].x.astype(float), axis=1).max() <= 1


@pytest.fixture(scope="module")
def searched():
    return search(sample_of(*blobs(1500), 0), blocks=[4, 8], penalties=[1e-1, 1e-2])


def test_the_shares_of_delta_sum_to_delta(searched):
    ragged = recipe.Search(searched.sample, searched.candidates[1:-2])
    for found in (searched, ragged):
        assert sum(found.budget(c, 0.05).level for c in found.candidates) == pytest.approx(0.05)
    result = searched.certify()
    for kind, grid in zip(KINDS, (32, 32, 1), strict=True):
        model = getattr(result, kind)
        assert model.certificate.budget.level == pytest.approx(0.05 / (12 * grid * model.k))


def test_a_narrowed_search_is_the_narrow_search(searched):
    direct = certify(*blobs(1500), features="whitened", blocks=[4], penalties=[1e-2, 1e-1])
    narrowed = searched.only(["whitened"], [4]).certify()
    assert narrowed.paper.certificate == direct.paper.certificate


def test_certificates_are_ordered_and_above_the_error(searched):
    result, (x, y) = searched.certify(), blobs(5000, seed=1)
    models = [result.holdout, result.transfer, result.paper, result.euclidean]
    values = [model.certificate.value for model in models]
    assert values == sorted(values) and values[1] < 0.2
    for model in models:
        assert model.error(x, y) == np.mean(model.predict(x) != y) < model.certificate.value
    assert result.transfer.error(x, y + 10) == 1


def test_training_on_the_bound_lowers_it_for_the_model_that_is_returned(searched):
    mean, trained = (searched.certify(posterior=name).paper for name in ("mean", "bound"))
    assert trained.certificate.value < mean.certificate.value
    (home,) = (
        c
        for c in searched.candidates
        if (c.features, c.k, c.penalty) == (trained.features, trained.k, trained.penalty)
    )
    distances = [margin_distance(trained.weights, prior) for prior in home.priors]
    transport = 2 * np.average(distances, weights=home.sizes) / trained.certificate.chosen["γ"]
    assert trained.certificate.terms["transport"] == pytest.approx(transport)


@pytest.mark.parametrize("i", range(4))
def test_posteriors_learn_from_every_block(i):
    x, y = blobs(400)
    before = certify(x, y, **QUICK)
    rows = sample_of(x, y, 0).division.rows[blocks_of(350, 4)[i]][:10]
    y[rows] = (y[rows] + 1) % 3
    after = certify(x, y, **QUICK)
    for a, b in [(before.paper, after.paper), (before.transfer, after.transfer)]:
        assert margin_distance(a.weights, b.weights) > 0.01
        assert b.nearest_prior > 0.01


def test_a_posterior_that_would_become_a_prior_is_given_up():
    """Three priors nearly coincide, so the bound is least right at them."""
    x, y = blobs(400)
    stack = np.random.default_rng(0).normal(size=(4, 3, 6)) * [[[1e-3]], [[1e-3]], [[1e-3]], [[1]]]
    mean = stack.mean(axis=0)
    assert _posterior.train_on_bound(mean, stack, [100] * 4, x / 10, y, 1.0) is mean


def test_gradients_of_the_bound():
    x, y = blobs(50)
    y[0] = UNSEEN
    w = np.random.default_rng(0).normal(size=18)

    def risk(w):
        return _posterior.ramp_risk(w.reshape(3, 6), x, y, 5.0)

    def distance(w):
        return [part[0] for part in _posterior.soft_margin_distances(w.reshape(1, 3, 6))]

    for f in (risk, distance):
        assert check_grad(lambda w, f=f: f(w)[0], lambda w, f=f: f(w)[1].ravel(), w) < 1e-5
    assert distance(w)[0] == pytest.approx(margin_distance(w.reshape(3, 6), 0), abs=0.03)


@pytest.mark.slow
def test_the_recipe_covers_the_true_risk_and_a_leak_would_not(monkeypatch):
    """Labels are coins, and there are more columns than rows. The population is finite."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2000, 200)), rng.integers(2, size=2000)

    def failures():
        count = np.zeros(3)
        for rows in rng.integers(2000, size=(8, 200)):
            result = certify(x[rows], y[rows], **QUICK)
            models = [getattr(result, kind) for kind in KINDS]
            count += [model.error(x, y) > model.certificate.value for model in models]
        return count

    assert failures().max() <= 1

    def leaky(*arguments):
        """Each prior is handed a block that it was trained on."""
        return (np.roll(stack, 1, axis=0) for stack in _priors.fit_priors(*arguments))

    monkeypatch.setattr(recipe, "fit_priors", leaky)
    assert failures()[KINDS.index("holdout")] == 8


def test_degenerate_rows_give_true_certificates():
    y = np.arange(200) % 2
    result = certify(np.ones((200, 3)), y, features=FEATURES, blocks=[4], penalties=[0.1])
    assert min(getattr(result, kind).certificate.value for kind in KINDS) >= 0.5


X, Y = blobs(100)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (X[:60], Y[:60], {}, "too few"),
        (X, Y[:-1], {}, "one label for each row"),
        (X, 0 * Y, {}, "two classes"),
        (X, X[:, 0], {}, "different labels"),
        (X, np.where(Y == 0, np.nan, Y), {}, "no label"),
        (np.where(X > 4, np.inf, X), Y, {}, "infinite"),
        (np.where(X > 4, np.nan, X), Y, {}, "missing"),
        (np.full((100, 2), "a"), Y, {}, "or an encoder"),
        (X, Y, {"blocks": [51]}, "from 2 to 50"),
        (X, Y, {"blocks": [1]}, "from 2 to 50"),
        (X, Y, {"penalties": [0]}, "above 0"),
        (X, Y, {"delta": 5}, "between 0 and 1"),
        (X, Y, {"features": "plain,whitend"}, "did you mean 'whitened'"),
        (X, Y, {"posterior": "meen"}, "did you mean 'mean'"),
        (X, Y, {"image_shape": (2, 2)}, "5 pixels"),
    ],
)
def test_bad_input_names_its_cause(x, y, options, message):
    with pytest.raises(UserError, match=message):
        certify(x, y, **options)


def test_more_rows_are_set_aside_until_a_rare_class_appears():
    x, _ = blobs(300)
    order = np.random.default_rng(0).permutation(300)
    y = np.zeros(300, int)
    y[order[[70, 200]]] = 1
    sample = sample_of(x, y, 0)
    assert sample.division.rows.tolist() == order[
        71:
    ].tolist() and sample.encoding.classes.tolist() == [0, 1]


def test_a_second_call_leaves_the_first_model_alone():
    scaler = StandardScaler()
    model = certify(X, Y, encoder=scaler, **QUICK).transfer
    before = model.predict(X)
    certify(X + 100 * np.eye(5)[0], Y, encoder=scaler, **QUICK)
    assert (model.predict(X) == before).all()
