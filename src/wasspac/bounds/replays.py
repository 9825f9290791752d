"""Notice that a stream has started to replay its rows, as a loop over epochs does.

In a replay, in any order, row after row comes for exactly the second time. Among independent draws,
a row does so with a chance of at most about 1/e, however few kinds of row there are.
"""

from dataclasses import dataclass, field

import numpy as np

from wasspac.data.scaling import Matrix

IN_A_ROW = 32
"""This many second comings in succession are a replay."""
CAPACITY = 2**14
"""Only so many rows are remembered, so a longer epoch is noticed only if it keeps its order."""


@dataclass
class Replays:
    times: dict[int, int] = field(default_factory=dict)
    """How often each remembered row has come, by its hash."""
    run: int = 0

    def find(self, x: Matrix, y: np.ndarray) -> int | None:
        """Watch the next rows. If they show a replay, return how many of them came before it."""
        for place, digest in enumerate(_digests(x, y).tolist()):
            times = self.times.get(digest, 0)
            if times or len(self.times) < CAPACITY:
                self.times[digest] = times + 1
            self.run = self.run + 1 if times == 1 else 0
            if self.run >= IN_A_ROW:
                return max(0, place + 1 - self.run)
        return None


def stopped_after(rows: int) -> str:
    return f"after {rows:,} rows the stream was replaying earlier ones, as a loop over epochs does"


def _digests(x: Matrix, y: np.ndarray) -> np.ndarray:
    """Return a hash of each row with its label. A zero adds nothing, so sparse rows agree."""
    salts = _mixed(np.arange(1, x.shape[1] + 2, dtype=np.uint64)) | 1
    sums = _hashed(y, salts[-1:])
    if isinstance(x, np.ndarray):
        return np.asarray(sums + _hashed(x, salts[:-1]).sum(axis=1))
    np.add.at(sums, np.arange(len(y)).repeat(np.diff(x.indptr)), _hashed(x.data, salts[x.indices]))
    return sums


def _hashed(numbers: np.ndarray, salts: np.ndarray) -> np.ndarray:
    return _mixed(_mixed((numbers.astype(float) + 0.0).view(np.uint64)) * salts)


def _mixed(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ (bits >> 29)
