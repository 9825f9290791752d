"""The store: a cache beneath the jobs. Everything in it is named by a key, so nothing is stale.

raw/DATASET/FILE       downloads
data/KEY.npz, .json    prepared arrays, and how they were made
runs/KE/KEY.json       a run's record, written last
runs/KE/KEY.npz        the run's weights w and s, and an online run's curves
checkpoints/KEY.npz    a run in progress
tasks/KEY.json         the result of a study's task
certified/KEY.npz, .json   a certified model, with its preprocessing and its certificate
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.data.catalogue import folder_of
from wasspac.errors import UserError
from wasspac.files import (
    Arrays,
    digest,
    is_readable,
    locked,
    read_arrays,
    read_json,
    write_arrays,
    write_json,
)
from wasspac.runs.run import Run


@dataclass(frozen=True)
class Stored:
    """A record and its arrays. The record is written last, so it marks the entry as complete."""

    stem: Path

    @property
    def files(self) -> tuple[Path, Path]:
        return self.stem.with_suffix(".json"), self.stem.with_suffix(".npz")

    def exists(self) -> bool:
        return all(path.exists() for path in self.files)

    def is_intact(self) -> bool:
        return all(map(is_readable, self.files))

    def record(self) -> dict[str, Any]:
        return read_json(self.files[0])

    def arrays(self) -> Arrays:
        return read_arrays(self.files[1])

    def save(self, record: dict[str, Any], arrays: Arrays) -> None:
        write_arrays(self.files[1], arrays)
        write_json(self.files[0], record)


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def under(cls, results: Path) -> "Store":
        return cls(results / "store")

    def raw(self, dataset: str) -> Path:
        return self.root / "raw" / folder_of(dataset)

    def data(self, key: str) -> Stored:
        return Stored(self.root / "data" / key)

    def run(self, key: str) -> Stored:
        return Stored(self.root / "runs" / key[:2] / key)

    def task(self, key: str) -> Path:
        return self.root / "tasks" / f"{key}.json"

    def certified(self, name: str) -> Stored:
        return Stored(self.root / "certified" / name)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Hold the lock that keeps a second run out of the results folder."""
        with locked(self.root / "run.lock", wait=False) as is_free:
            if not is_free:
                raise UserError(
                    f"another run is using {self.root.parent}: wait for it, stop it, or set "
                    "results=FOLDER"
                )
            yield

    def check_not_in_use(self) -> None:
        if self.root.exists():
            with self.in_use():
                pass

    def lock(self, key: str) -> Path:
        return self.root / "locks" / key

    def checkpoint(self, runs: Sequence[Run], interval: float) -> "FileCheckpoint":
        name = digest([run.key for run in runs])
        return FileCheckpoint(self.root / "checkpoints" / f"{name}.npz", interval)


@dataclass
class FileCheckpoint:
    path: Path
    interval: float
    earlier_seconds: float = 0.0
    """CPU seconds spent on the run by processes that were stopped."""
    _saved: float = field(default_factory=time.monotonic)
    _began: float = field(default_factory=time.process_time)

    def load(self) -> Arrays | None:
        if not is_readable(self.path):
            return None
        saved = read_arrays(self.path)
        self.earlier_seconds = float(saved["seconds"])
        return saved

    def offer(self, snapshot: Callable[[], Arrays]) -> None:
        if time.monotonic() - self._saved >= self.interval:
            seconds = self.earlier_seconds + time.process_time() - self._began
            write_arrays(self.path, {**snapshot(), "seconds": np.array(seconds)})
            self._saved = time.monotonic()
