"""Detect where a stream starts to replay its earlier rows, in any order and in bounded memory.

A model has learned a replayed row, so its error there says nothing about new rows. But rows also
repeat by chance, where few different rows are possible. Page's CUSUM test therefore compares the
rows that come for the second time with the share that chance would give. It passes over a row that
comes more often, since any stream may have a few common rows.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammaln, xlogy

from wasspac.data.scaling import Matrix

CAPACITY = 4096
"""A memory forgets everything when it has this many different rows."""
LEVELS = 5
"""Each level watches one row in 16 of the level below, and so remembers 16 times as long."""
STRAYS = 0.02
"""The share of repeats that any stream may have."""
ALARM = 16.0
"""The log likelihood ratio at which the repeats count as a replay."""


def half_digests(x: Matrix, y: np.ndarray) -> np.ndarray:
    """Return two hashes of each row: of its even columns, and of its odd columns and its label."""
    salts = _mixed(np.arange(1, x.shape[1] + 2, dtype=np.uint64)) | 1
    if isinstance(x, np.ndarray):
        cells = _hashed(x, salts[:-1])
        halves = np.column_stack([cells[:, 0::2].sum(axis=1), cells[:, 1::2].sum(axis=1)])
    else:
        halves, rows = np.zeros((len(y), 2), np.uint64), np.arange(len(y)).repeat(np.diff(x.indptr))
        np.add.at(halves, (rows, x.indices % 2), _hashed(x.data, salts[x.indices]))
    halves[:, 1] += _hashed(y, salts[-1:]) + 1
    return halves


def _hashed(numbers: np.ndarray, salts: np.ndarray) -> np.ndarray:
    """Hash each number by its column's salt. Zero gives zero, so sparse and dense rows agree."""
    return _mixed(_mixed((numbers + 0.0).view(np.uint64)) * salts)


def _mixed(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> 29)


@dataclass
class _Variety:
    """Judges from the first rows whether rows are too varied to repeat by chance.

    If chance repeats whole rows, then far more often it repeats just one half of a row.
    """

    rows: set[int] = field(default_factory=set)
    halves: set[int] = field(default_factory=set)
    half_repeated: int = 0

    def see(self, digests: np.ndarray, halves: np.ndarray) -> np.ndarray:
        """Return the judgement as it stood before each of these rows."""
        found = np.empty(len(digests), bool)
        for place, digest in enumerate(digests.tolist()):
            is_varied = len(self.rows) > 30 and 4 * self.half_repeated < len(self.rows)
            if len(self.rows) == CAPACITY // 4:
                found[place:] = is_varied
                break
            found[place] = is_varied
            if digest not in self.rows:
                pair = halves[place].tolist()
                self.half_repeated += not self.halves.isdisjoint(pair)
                self.rows.add(digest)
                self.halves.update(pair)
        return found


@dataclass
class _Memory:
    """The rows that one level watches, and the evidence that they are being replayed."""

    times: dict[int, int] = field(default_factory=dict)
    singles: int = 0
    doubles: int = 0
    """The numbers of rows that have come once, and twice."""
    evidence: float = 0.0
    trusted: int = 0
    """The number of the stream's rows that came before the present evidence."""

    def see(self, row: int, digest: int, is_varied: bool) -> bool:
        """Remember the stream's row number `row`, and return whether that proves a replay."""
        times = self.times.get(digest, 0) + 1
        if times == 1:
            if self.evidence:
                self.evidence = max(0.0, self.evidence + math.log(2 / 3))
            if len(self.times) == CAPACITY:
                self.times, self.singles, self.doubles = {}, 0, 0
            self.singles += 1
        elif times == 2:
            # By Good and Turing, second and first comings have the odds of 2 · doubles to singles.
            odds = 0 if is_varied else 2 * (self.doubles + 1) / self.singles
            chance = max(odds / (1 + odds), STRAYS)
            # In a replay, at least a third of the rows that would have been new are repeats.
            self.evidence += math.log((chance + (1 - chance) / 3) / chance)
            self.singles, self.doubles = self.singles - 1, self.doubles + 1
        elif times == 3:
            self.doubles -= 1
        self.times[digest] = times
        if not self.evidence:
            self.trusted = row + 1
        return self.evidence > ALARM


@dataclass
class Replays:
    rows: int = 0
    start: int | None = None
    """The number of rows before the replay, once one is found."""
    memories: list[_Memory] = field(default_factory=lambda: [_Memory() for _ in range(LEVELS)])
    variety: _Variety = field(default_factory=_Variety)
    batches: set[int] = field(default_factory=set)

    def see(self, x: Matrix, y: np.ndarray, is_one_batch: bool = False) -> None:
        """Watch the next rows. `is_one_batch` says that the caller gave them all in one call."""
        halves = half_digests(x, y)
        digests = _mixed(halves.sum(axis=1))
        is_varied, alarms = self.variety.see(digests, halves), []
        if is_one_batch and self._is_replayed_batch(digests):
            alarms.append((self.rows, self.rows))
        for level, memory in enumerate(self.memories):
            watched = np.flatnonzero(digests % 16**level == 0)
            columns = watched + self.rows, digests[watched], is_varied[watched]
            for row, digest, varied in zip(*(part.tolist() for part in columns), strict=True):
                if memory.see(row, digest, varied):
                    alarms.append((row, memory.trusted))
                    memory.evidence = 0
        self.rows += len(y)
        if alarms:
            self.start = min(alarms)[1]

    def forgive(self) -> None:
        """Remember the rows so far, but drop the evidence of any replay among them."""
        self.start = None
        for memory in self.memories:
            memory.evidence, memory.trusted = 0.0, self.rows

    @property
    def possible_starts(self) -> set[int]:
        """The row numbers at which a replay has started, or may yet turn out to have started."""
        if self.start is not None:
            return {self.start}
        return {self.rows, *(memory.trusted for memory in self.memories)}

    def _is_replayed_batch(self, digests: np.ndarray) -> bool:
        """Return whether an earlier batch had just these rows, and chance cannot explain that.

        This finds a replay even among a few kinds of row, each of which is an ordinary repeat.
        """
        digest = int(digests.sum())
        if digest not in self.batches:
            if len(self.batches) == CAPACITY:
                self.batches.clear()
            self.batches.add(digest)
            return False
        n, counts = len(digests), np.unique(digests, return_counts=True)[1]
        likeliest = gammaln(n + 1) + (xlogy(counts, counts / n) - gammaln(counts + 1)).sum()
        return bool(likeliest + math.log(len(self.batches)) < -ALARM)
