import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

from wasspac.bounds._replays import Replays, half_digests

KINDS = {
    "numbers": lambda random, n: random.normal(size=(n, 10)),
    "rounded": lambda random, n: random.normal(size=(n, 2)).round(1),
    "3 bits": lambda random, n: random.integers(2, size=(n, 3)),
    "10 bits": lambda random, n: random.integers(2, size=(n, 10)),
    "Zipf": lambda random, n: random.zipf(1.5, (n, 2)),
    "one-hot": lambda random, n: np.eye(20)[random.integers(20, size=(n, 2))].reshape(n, -1),
    "often idle": lambda random, n: random.normal(size=(n, 4)) * (random.random((n, 1)) < 0.6),
}


def rows_of(kind, n, seed=0):
    random = np.random.default_rng(seed)
    return KINDS[kind](random, n).astype(float), random.integers(2, size=n)


def start_of_replay(x, y, batch=None):
    replays, step = Replays(), batch or len(y)
    for first in range(0, len(y), step):
        if replays.start is None:
            replays.see(x[first : first + step], y[first : first + step], bool(batch))
    return replays.start


def epochs(n):
    return np.concatenate([np.random.default_rng(seed).permutation(n) for seed in range(4)])


@pytest.mark.parametrize("kind", KINDS)
def test_independent_rows_raise_no_alarm(kind):
    for seed, (n, batch) in enumerate([(1500, None)] * 10 + [(4000, 20), (30_000, None)]):
        assert start_of_replay(*rows_of(kind, n, seed), batch) is None


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_batch_again_is_a_replay(kind):
    (x, y), order = rows_of(kind, 200), epochs(200)
    assert start_of_replay(x[order], y[order], 200) == 200


@pytest.mark.parametrize("kind", ["numbers", "rounded", "10 bits", "often idle"])
def test_a_replay_row_by_row(kind):
    (x, y), order = rows_of(kind, 200), epochs(200)
    assert 150 <= start_of_replay(x[order], y[order]) <= 205


def test_a_replay_of_more_rows_than_are_remembered():
    (x, y), order = rows_of("numbers", 100_000), epochs(100_000)[:110_000]
    assert 99_000 <= start_of_replay(x[order], y[order]) <= 100_300


def test_a_short_loop_late_in_a_long_stream():
    (x, y), order = rows_of("numbers", 50_000), np.r_[:50_000, 49_900:50_000]
    assert start_of_replay(x[order], y[order]) == 50_000


@pytest.mark.parametrize(
    "order", [np.random.default_rng(0).integers(200, size=2000), np.arange(200).repeat(3)]
)
def test_rows_drawn_with_replacement_or_each_given_thrice(order):
    x, y = rows_of("numbers", 200)
    assert start_of_replay(x[order], y[order]) < 120


def test_memory_is_bounded():
    replays = Replays()
    replays.see(*rows_of("numbers", 200_000))
    assert len(pickle.dumps(replays)) < 250_000


def test_sparse_and_dense_rows_are_the_same_rows():
    x, y = rows_of("often idle", 50)
    assert np.array_equal(half_digests(x, y), half_digests(csr_array(x), y))
