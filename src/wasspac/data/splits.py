"""Every way in which rows are divided: test, validation, the rows set aside, and the blocks.

Where rows belong together (see `wasspac.data.draws`), each division keeps every draw intact.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wasspac.config.preparation import Preparation
from wasspac.errors import UserError

FEWEST_TO_WARM_UP = 20
ASIDE_SHARE = 0.05
ASIDE_LEAST = 50
"""The fewest rows that are set aside to fit a certified model's preprocessing."""
SAMPLE_LEAST = 16
"""The fewest independent rows that must be left to certify the model."""
FEWEST_DRAWS = 4
"""The fewest multi-row draws that must be left to certify a model. Its bound is loose but valid."""


class TooFewDrawsError(UserError):
    """The rows cannot certify a model, because too few of them are independent."""


class Split(NamedTuple):
    """The numbers of the rows, or of the draws, in each part."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(
    n: int, how: Preparation, seed: int, shuffled: bool, drops_first: bool, test_rows: int = 0
) -> Split:
    """Split n rows. `test_rows` more, numbered from n, are a test set given by the user."""
    train, test = _train_and_test(n, how, seed, shuffled, test_rows)
    if drops_first and how.drop_first:
        train = train[1:]
    train, validation = np.split(train, [len(train) - int(np.ceil(len(train) * how.validation))])
    if len(train) < 2 or len(test) == 0:
        raise UserError(
            f"{n} rows leave {len(train)} to train on and {len(test)} to test: "
            "give more rows, or change test_share or validation"
        )
    return Split(train, validation, test)


def split_draws(count: int, how: Preparation, seed: int, has_test_file: bool) -> Split:
    """Split a training file's draws, leaving at least one for training and one for testing."""
    if count < 2 and not has_test_file:
        raise UserError(
            "all the rows belong to one draw, so none is left to test: check groups, or set "
            "independent=true"
        )
    train, test = _train_and_test(count, how, seed, False, int(has_test_file))
    if has_test_file:
        test = test[:0]
    elif not len(test):
        test, train = train[:1], train[1:]
    elif not len(train):
        train, test = test[:1], test[1:]
    kept = max(1, len(train) - int(np.ceil(len(train) * how.validation)))
    return Split(train[:kept], train[kept:], test)


def split_by_time(sizes: np.ndarray, how: Preparation) -> Split:
    """Split draws of these sizes, from the earliest: training, then validation, then test.

    Each cut is at the draw nearest to its share of the rows. A `test_share` of 0 leaves no test.
    """
    ends, draws = np.cumsum(sizes, dtype=np.int64), np.arange(len(sizes))

    def cut(before: int, share: float) -> int:
        if not share or before == 1:
            return before
        return 1 + int(np.abs(ends[: before - 1] - (1 - share) * ends[before - 1]).argmin())

    test = cut(len(sizes), how.test_share)
    return Split(*np.split(draws, [cut(test, how.validation), test]))


def split_table(
    codes: np.ndarray, test_file: np.ndarray, how: Preparation, seed: int, shuffled: bool = False
) -> Split:
    """Split a table's rows, keeping each draw intact. A draw's rows stay next to each other.

    `codes` has the draw of each row of the training file. `test_file` has the numbers of the test
    rows, if they come from a file of their own.
    """
    count = int(codes.max()) + 1
    if count == len(codes):
        train, validation, test = split(count, how, seed, shuffled, False, len(test_file))
    else:
        how = replace(how, shuffle=how.shuffle or shuffled)
        parts = split_draws(count, how, seed, len(test_file) > 0)
        train, validation, test = (_rows_of(part, codes) for part in parts)
    return Split(train, validation, test_file if len(test_file) else test)


def split_dated_table(codes: np.ndarray, how: Preparation) -> Split:
    """Split a table's rows by time. `codes` numbers each row's date, from the earliest."""
    return Split(*(_rows_of(part, codes) for part in split_by_time(np.bincount(codes), how)))


def is_shuffled(how: Preparation, seed: int) -> bool:
    """Return whether to shuffle a table that the paper would leave in order."""
    return how.shuffle or (seed > 0 and how.shuffle_seeds)


def as_stream(n: int, warm_up: float) -> Split:
    """Split a stream: train on every row in order, and test on each row after the warm-up.

    A row is tested before the model trains on it.
    """
    if n < 2 * FEWEST_TO_WARM_UP:
        raise UserError(f"{n} rows are too few for a stream: give {2 * FEWEST_TO_WARM_UP} or more")
    rows = np.arange(n)
    return Split(rows, rows[:0], rows[max(FEWEST_TO_WARM_UP, int(warm_up * n)) :])


def blocks_of(m: int, K: int, full: bool = True) -> list[range]:
    """Return the blocks S₁ … S_K of m rows. Unless `full`, leftover rows are in no block.

    >>> blocks_of(7, 2), blocks_of(7, 2, full=False)
    ([range(0, 3), range(3, 7)], [range(0, 3), range(3, 6)])
    """
    if not 1 <= K <= m:
        raise UserError(f"K={K} priors need a training row each, and there are {m}: lower K")
    ends = [i * m // K if full else i * (m // K) for i in range(K + 1)]
    return [range(*pair) for pair in pairwise(ends)]


def blocks_of_draws(sizes: np.ndarray, K: int, full: bool = True) -> list[range]:
    """Return blocks of intact draws, as ranges of rows, for consecutive draws of these sizes.

    >>> blocks_of_draws(np.array([2, 5, 1, 1]), 2)
    [range(0, 7), range(7, 9)]
    """
    starts = [0, *np.cumsum(sizes, dtype=np.int64).tolist()]
    return [range(starts[b.start], starts[b.stop]) for b in blocks_of(len(sizes), K, full)]


def one_of_each(codes: np.ndarray, seed: int) -> np.ndarray:
    """Return the number of one random row from each draw."""
    order = np.random.default_rng(seed).permutation(len(codes))
    return order[np.unique(codes[order], return_index=True)[1]]


class Division(NamedTuple):
    """The numbers of the rows that have each role in a certificate.

    Attributes:
        aside: The rows used only to fit the preprocessing or a model, not for the certificate.
        rows: The sample S, in its order. It has one random row of each of the other draws.
        others: The remaining rows of those draws, in the same order of draws.
        leaders: For each of `others`, the place in S of its draw's row.
    """

    aside: np.ndarray
    rows: np.ndarray
    others: np.ndarray
    leaders: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows in each draw of S."""
        return 1 + np.bincount(self.leaders, minlength=len(self.rows))

    @property
    def held_out(self) -> np.ndarray:
        """The rows that are not set aside, grouped by draw. Each draw's row in S comes first."""
        places = np.concatenate([np.arange(len(self.rows)), self.leaders])
        return np.concatenate([self.rows, self.others])[np.argsort(places, kind="stable")]


def divide_shuffled(codes: np.ndarray, seed: int) -> Division:
    """Divide already shuffled rows as `divide` does. Independent rows keep their order."""
    n = len(codes)
    if codes.max() + 1 < n:
        return divide(codes, seed, None)
    aside, rows = np.split(np.arange(n), [rows_aside(n)])
    return Division(aside, rows, rows[:0], rows[:0])


def divide(
    codes: np.ndarray, seed: int, share: float | None, classes: np.ndarray | None = None
) -> Division:
    """Shuffle the draws, and set a share of them aside: by default 5%, and at least 50 rows.

    Given each row's class, more draws are set aside until two classes have appeared. That rule
    reads only the draws that it takes, so the rest are still independent.
    """
    if share is not None and not 0 < share < 1:
        raise UserError(f"aside is {share}: give a share between 0 and 1, such as 0.6")
    random, n = np.random.default_rng(seed), len(codes)
    order, draws = random.permutation(n), int(codes.max(initial=-1)) + 1
    if draws == n:
        starts, count, least = np.arange(n), rows_aside(n, share or ASIDE_SHARE), SAMPLE_LEAST
    else:
        places = random.permutation(draws)[codes]
        order = order[np.argsort(places[order], kind="stable")]
        starts, least = np.flatnonzero(np.diff(places[order], prepend=-1)), FEWEST_DRAWS
        count = _draws_aside(starts, share or ASIDE_SHARE)
    if classes is not None:
        unlike = np.flatnonzero((classes[order] != classes[order[0]])[: starts[-least]])
        if not len(unlike):
            raise (UserError if draws == n else TooFewDrawsError)(
                f"nearly every row has the label {classes[order[:1]].tolist()[0]!r}: a classifier "
                "needs two classes, so give more rows of the others"
            )
        count = max(count, int(np.searchsorted(starts, unlike[0], "right")))
    starts = starts[count:]
    rest = np.setdiff1d(np.arange(starts[0], n), starts)
    leaders = np.searchsorted(starts, rest) - 1
    return Division(order[: starts[0]], order[starts], order[rest], leaders)


def rows_aside(rows: int, share: float = ASIDE_SHARE) -> int:
    """Return how many independent rows are set aside for preprocessing, and so cannot certify."""
    count = max(ASIDE_LEAST, min(int(share * rows), rows - SAMPLE_LEAST))
    if rows < count + SAMPLE_LEAST:
        raise UserError(
            f"there are {rows} training rows, too few to certify: {count} are set aside, "
            f"so give at least {count + SAMPLE_LEAST}"
        )
    return count


def _draws_aside(starts: np.ndarray, share: float) -> int:
    """Return how many draws are set aside, given the number of rows before each draw."""
    draws = len(starts)
    if draws <= FEWEST_DRAWS:
        raise TooFewDrawsError(
            f"the training rows form {draws} independent draws, too few to certify. Give more, "
            "name the column of subjects in groups, or set independent=true if every row is a draw"
        )
    count = max(int(share * draws), int(np.searchsorted(starts, ASIDE_LEAST)))
    return min(count, draws - FEWEST_DRAWS)


def _train_and_test(
    n: int, how: Preparation, seed: int, shuffled: bool, test_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    shuffled = shuffled or is_shuffled(how, seed)
    order = np.random.RandomState(42 + seed).permutation(n) if shuffled else np.arange(n)
    if test_rows:
        return order, np.arange(n, n + test_rows)
    if how.train_half == "second":
        test, train = np.split(order, [int(n * how.test_share)])
    else:
        train, test = np.split(order, [int(n * (1 - how.test_share))])
    return train, test


def _rows_of(draws: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the rows of these draws, in the order of the draws."""
    places = np.full(codes.max() + 1, -1)
    places[draws] = np.arange(len(draws))
    rows = np.flatnonzero(places[codes] >= 0)
    return rows[np.argsort(places[codes[rows]], kind="stable")]
