import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

from wasspac.bounds.replays import Replays
from wasspac.data import readers

KINDS = {
    "numbers": lambda random, n: random.normal(size=(n, 10)),
    "rounded": lambda random, n: random.normal(size=(n, 2)).round(1),
    "3 bits": lambda random, n: random.integers(2, size=(n, 3)),
    "10 bits": lambda random, n: random.integers(2, size=(n, 10)),
    "Zipf": lambda random, n: random.zipf(1.5, (n, 2)),
    "one-hot": lambda random, n: np.eye(20)[random.integers(20, size=(n, 2))].reshape(n, -1),
    "often idle": lambda random, n: random.normal(size=(n, 4)) * (random.random((n, 1)) < 0.6),
    "catalogue": lambda random, n: np.arange(3000.0)[random.integers(3000, size=(n, 1))],
}


def rows_of(kind, n, seed=0):
    random = np.random.default_rng(seed)
    return KINDS[kind](random, n).astype(float), random.integers(2, size=n)


def epochs(n):
    return np.concatenate([np.random.default_rng(seed).permutation(n) for seed in range(4)])


@pytest.mark.parametrize("kind", KINDS)
def test_independent_rows_raise_no_alarm(kind):
    for seed, n in enumerate([1500] * 10 + [30_000]):
        x, y = rows_of(kind, n, seed)
        assert Replays().find(x, y) is None and Replays().find(x, 0 * y) is None


def test_one_pass_over_phishing_raises_no_alarm(mirror):
    assert Replays().find(*readers.read("phishing", mirror / "phishing", "class", False)) is None


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_a_loop_over_shuffled_epochs_is_found_where_it_starts(form):
    (x, y), order, replays = rows_of("numbers", 200), epochs(200), Replays()
    assert replays.find(x[order[:150]], y[order[:150]]) is None
    assert replays.find(form(x[order[150:]]), y[order[150:]]) == 50


def test_a_long_epoch_is_found_in_bounded_memory():
    (x, y), replays = rows_of("numbers", 100_000), Replays()
    assert replays.find(x, y) is None and len(pickle.dumps(replays)) < 250_000
    assert replays.find(x, y) == 0
