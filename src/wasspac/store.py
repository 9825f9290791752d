"""The store of finished work. Everything in it is named by a key, so nothing in it is stale.

raw/DATASET/FILE       downloads
data/KEY.npz, .json    prepared arrays, and how they were made
runs/KE/KEY.json       a run's record, written last
runs/KE/KEY.npz        its weights w and s, and an online run's curves
checkpoints/KEY.npz    a run in progress
tasks/KEY.json         the result of a study's task
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.data.catalogue import folder_of
from wasspac.data.dataset import Data, Prepared
from wasspac.errors import warn
from wasspac.learn.models import Weights
from wasspac.runs import Run
from wasspac.storage import (
    Arrays,
    DamagedError,
    digest,
    read_arrays,
    read_json,
    write_arrays,
    write_json,
)


def is_readable(path: Path, read: Callable[[Path], object]) -> bool:
    """Whether the file is there and whole. A damaged one is named and removed."""
    try:
        read(path)
    except FileNotFoundError:
        return False
    except DamagedError:
        warn(f"{path} is damaged, and will be recomputed")
        path.unlink(missing_ok=True)
        return False
    return True


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def under(cls, results: Path) -> "Store":
        return cls(results / "store")

    def raw(self, dataset: str) -> Path:
        return self.root / "raw" / folder_of(dataset)

    def data_path(self, key: str, suffix: str) -> Path:
        return self.root / "data" / f"{key}{suffix}"

    def run_path(self, key: str, suffix: str) -> Path:
        return self.root / "runs" / key[:2] / f"{key}{suffix}"

    def task_path(self, key: str) -> Path:
        return self.root / "tasks" / f"{key}.json"

    def has_data(self, data: Data) -> bool:
        return is_readable(self.data_path(data.key, ".json"), read_json) and is_readable(
            self.data_path(data.key, ".npz"), read_arrays
        )

    def save_data(self, data: Data, prepared: Prepared, about: dict[str, Any]) -> None:
        write_arrays(self.data_path(data.key, ".npz"), prepared._asdict())
        write_json(self.data_path(data.key, ".json"), about)

    def prepared(self, data: Data) -> Prepared:
        return Prepared(**read_arrays(self.data_path(data.key, ".npz")))

    def has_run(self, run: Run) -> bool:
        """Weights are read through only if their size or time has changed since they were saved."""
        weights = self.run_path(run.key, ".npz")
        if not (is_readable(self.run_path(run.key, ".json"), read_json) and weights.exists()):
            return False
        return self.record(run)["stamp"] == _stamp(weights) or is_readable(weights, read_arrays)

    def save_run(self, run: Run, record: dict[str, Any], arrays: Arrays) -> None:
        weights = self.run_path(run.key, ".npz")
        write_arrays(weights, arrays)
        write_json(self.run_path(run.key, ".json"), record | {"stamp": _stamp(weights)})

    def record(self, run: Run) -> dict[str, Any]:
        return read_json(self.run_path(run.key, ".json"))

    def arrays(self, run: Run) -> Arrays:
        """`w`, `s` and, for an online run, the curves of `wasspac.learn.algorithms.follow`."""
        return read_arrays(self.run_path(run.key, ".npz"))

    def weights(self, run: Run) -> Weights:
        arrays = self.arrays(run)
        return Weights(arrays["w"], float(arrays["s"]))

    def checkpoint(self, team: Sequence[Run], interval: float) -> "FileCheckpoint":
        name = digest([run.key for run in team])
        return FileCheckpoint(self.root / "checkpoints" / f"{name}.npz", interval)

    def sweep(self) -> None:
        """Remove fragments that killed writers left more than an hour ago."""
        for part in self.root.glob("**/.*.part"):
            with suppress(FileNotFoundError):  # a live writer has just finished
                if time.time() - part.stat().st_mtime > 3600:
                    part.unlink()


@dataclass
class FileCheckpoint:
    path: Path
    interval: float
    earlier_seconds: float = 0.0
    """CPU seconds spent on the run by processes that were stopped."""
    _saved: float = field(default_factory=time.monotonic)
    _began: float = field(default_factory=time.process_time)

    def load(self) -> Arrays | None:
        if not is_readable(self.path, read_arrays):
            return None
        saved = read_arrays(self.path)
        self.earlier_seconds = float(saved["seconds"])
        return saved

    def offer(self, snapshot: Callable[[], Arrays]) -> None:
        if time.monotonic() - self._saved >= self.interval:
            seconds = self.earlier_seconds + time.process_time() - self._began
            write_arrays(self.path, {**snapshot(), "seconds": np.array(seconds)})
            self._saved = time.monotonic()
