"""The store: a cache beneath the jobs. Everything in it is named by a key, so nothing is stale.

raw/DATASET/FILE       downloads
data/KEY.npz, .json    prepared arrays, and how they were made
starts/KEY.npz         a network's starting weights
runs/KE/KEY.json       a run's record, written last
runs/KE/KEY.npz        its weights w and s, and an online run's curves
checkpoints/KEY.npz    a run in progress
tasks/KEY.json         the result of a study's task
certified/KEY.npz, .json   a certified model, with its preprocessing and its certificate
"""

import dataclasses
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.config.source import Source
from wasspac.data.catalogue import folder_of
from wasspac.data.dataset import READING_VERSION, Data, Prepared
from wasspac.data.draws import DRAWS_VERSION
from wasspac.data.survey import Survey
from wasspac.files import (
    Arrays,
    digest,
    is_readable,
    read_arrays,
    read_json,
    write_arrays,
    write_json,
)
from wasspac.runs.run import Run


@dataclass(frozen=True)
class Stored:
    """A record and its arrays. The record is written last, and so vouches for both."""

    stem: Path

    @property
    def files(self) -> tuple[Path, Path]:
        return self.stem.with_suffix(".json"), self.stem.with_suffix(".npz")

    def exists(self) -> bool:
        return all(path.exists() for path in self.files)

    def is_whole(self) -> bool:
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

    def survey(self, source: Source, fingerprint: str, is_stream: bool) -> Survey:
        """Each version of a user's files is read once for planning."""
        name = digest([fingerprint, READING_VERSION, DRAWS_VERSION, source.sparse, is_stream])
        path = self.root / "data" / f"survey-{name}.json"
        if not is_readable(path):
            write_json(path, Survey.of(source, is_stream).to_json())
        return Survey.from_json(read_json(path))

    def reconcile(self, data: Data) -> Data:
        """A user's data, under a new key if an earlier release stored other arrays under its own.

        The verdict is kept in the earlier record, so that each is compared once.
        """
        for seed in itertools.count():
            draw = dataclasses.replace(data, seed=seed)
            stored = self.data(draw.key)
            if not is_readable(stored.files[0]):
                break
            record = stored.record()
            if READING_VERSION not in (record.get("reading"), record.get("superseded")):
                rows, about = draw.prepare(Path())
                same = stored.is_whole() and rows.equals(Prepared.of(stored.arrays()))
                record = about if same else record | {"superseded": READING_VERSION}
                write_json(stored.files[0], record)
            if "superseded" in record:
                return dataclasses.replace(data, reread=True)
        return data

    def task(self, key: str) -> Path:
        return self.root / "tasks" / f"{key}.json"

    def certified(self, name: str) -> Stored:
        return Stored(self.root / "certified" / name)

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
