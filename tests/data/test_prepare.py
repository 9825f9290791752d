import numpy as np
import pytest

from wasspac.config.hyperparameters import Hyperparameters, number_of_priors
from wasspac.config.preparation import Preparation
from wasspac.data import readers
from wasspac.data.dataset import Data, fingerprint_of
from wasspac.data.own import Source
from wasspac.data.scaling import nudge, standardised
from wasspac.data.splits import blocks_of, split
from wasspac.data.survey import Survey
from wasspac.data.tictactoe import generate
from wasspac.errors import UserError
from wasspac.learn.models import errors


def test_the_published_split():
    train, validation, test = split(7, Preparation(), 0, shuffled=False, drops_first=True)
    assert (list(test), list(train), list(validation)) == ([0, 1, 2], [4, 5, 6], [])
    train, _, test = split(7, Preparation(train_half="first"), 0, shuffled=False, drops_first=False)
    assert (list(train), list(test)) == ([0, 1, 2], [3, 4, 5, 6])


def test_no_row_is_in_two_parts():
    parts = split(101, Preparation(validation=0.2), 3, shuffled=False, drops_first=False)
    assert sorted(np.concatenate(parts)) == list(range(101))
    assert [len(part) for part in parts] == [40, 11, 50]


def test_blocks():
    assert blocks_of(11, 3, full=False) == [range(3), range(3, 6), range(6, 9)]
    assert blocks_of(11, 3) == [range(3), range(3, 7), range(7, 11)]
    assert [number_of_priors(alpha, 25) for alpha in (0, 0.2, 0.6, 1)] == [1, 1, 3, 5]


def test_epochs():
    assert [Hyperparameters().epochs_on(m) for m in (479, 35_000, 30)] == [4176, 58, 20_000]


def test_ties():
    outputs, y = np.zeros((2, 2)), np.array([0, 1])
    assert list(errors(outputs, y)) == [False, True] and errors(outputs, y, "error").all()


def test_a_nudge_moves_nonzeros_by_at_most_one_unit_in_the_last_place():
    x = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32)
    x[::3] = 0
    moved = x.copy()
    nudge(moved, len(moved), [1])
    assert set(np.unique(moved.view(np.int32) - x.view(np.int32))) == {-1, 0, 1}
    assert not moved[::3].any()


def test_test_rows_reach_nothing_that_is_fitted(tmp_path):
    def prepared(test_value):
        (tmp_path / "a.csv").write_text("v,label\n" + "1.5,a\n2.5,b\n?,a\n7.25,b\n" * 5)
        (tmp_path / "b.csv").write_text(f"v,label\n{test_value},a\n")
        source = Source(str(tmp_path / "a.csv"), test=str(tmp_path / "b.csv"))
        data = Data(
            "a",
            Survey.of(source, is_stream=False).shape,
            fingerprint_of(source, source.label),
            Preparation(scale_on="train"),
            source=source,
        )
        rows, about = data.prepare(tmp_path)
        assert about["notes"][-1].endswith("included: 5.")
        return rows.x

    usual, wild = prepared(2.0), prepared(1e6)
    assert np.array_equal(usual[:-1], wild[:-1]) and wild[-1] == 1


def test_a_wrong_shape_is_refused(tmp_path):
    (tmp_path / "tic-tac-toe.data").write_bytes(generate().split(b"\n", 1)[1])
    with pytest.raises(UserError, match=r"\(958, 9, 2\).*\(957, 9, 2\)"):
        readers.read("tictactoe", tmp_path)


def test_standardising_uses_the_training_rows_alone():
    x = np.array([[1, 5], [3, 5], [1000, 7]], np.float32)
    assert standardised(x, np.array([0, 1])).tolist() == [[-1, 0], [1, 0], [998, 2]]


def test_standardised_rows_are_scaled_by_a_typical_norm_and_then_projected(tmp_path):
    (tmp_path / "tic-tac-toe.data").write_bytes(generate())
    data = Data.built_in("tictactoe", Preparation(standardise=True))
    (x, _), about = data.prepare(tmp_path)
    norms = np.linalg.norm(x, axis=1)
    assert norms.max() == pytest.approx(1)
    assert np.mean(norms[: data.m] > 0.999999) == pytest.approx(0.01, abs=0.005)
    np.testing.assert_allclose(x[: data.m].mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(x[: data.m].std(axis=0) * about["radius"], 1, atol=1e-3)


def test_images_are_not_standardised_and_so_keep_their_keys():
    def key(name, standardise):
        return Data.built_in(name, Preparation(standardise=standardise)).key

    assert key("mnist", True) == key("mnist", False)
    assert key("yeast", True) != key("yeast", False)
