"""One dataset under one preparation and seed: its identity, its shape, and its arrays."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wasspac.config.keys import switches
from wasspac.config.preparation import Preparation
from wasspac.config.source import Source
from wasspac.data import own, readers
from wasspac.data.catalogue import DATASETS, features_of, files_of
from wasspac.data.prepare import Split, into_unit_ball, radius_of, split
from wasspac.errors import UserError
from wasspac.files import digest, sha256

PREPARATION_VERSION = 1
"""Raise it when the same files and settings give other arrays."""


class Shape(NamedTuple):
    rows: int
    features: int
    classes: int
    test_rows: int = 0
    """In a separate test file."""
    density: float = 1.0


class Prepared(NamedTuple):
    """Rows in the unit ball: m that train, then those that validate, then those that test."""

    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Data:
    name: str
    shape: Shape
    fingerprint: str
    """Of the raw files, and of how a user's files are read."""
    preparation: Preparation
    seed: int = 0
    source: Source | None = None

    @classmethod
    def built_in(cls, name: str, how: Preparation, seed: int = 0) -> "Data":
        dataset = DATASETS[name]
        features = features_of(name, how.nursery_label, how.yeast_names)
        shape = Shape(dataset.rows, features, dataset.classes, density=dataset.density)
        return cls(name, shape, digest([file.sha256 for file in files_of(name)]), how, seed)

    @cached_property
    def _tags(self) -> set[str]:
        tags = set() if self.shape.test_rows else {"one_file"}
        if self.source:
            return tags | {"ordered"}
        dataset = DATASETS[self.name]
        flags = {"ordered": not dataset.shuffled, "drops_first": dataset.drops_first}
        return tags | {self.name} | {tag for tag, holds in flags.items() if holds}

    @cached_property
    def switches(self) -> dict[str, Any]:
        """All that sets this data apart from the paper's, but for the seed."""
        origin = {"data": self.fingerprint} if self.source else {}
        return origin | switches(self.preparation, self._tags)

    @cached_property
    def key(self) -> str:
        return digest([PREPARATION_VERSION, self.fingerprint, self.switches, self.seed])

    def split(self) -> Split:
        shuffled, drops_first = "ordered" not in self._tags, "drops_first" in self._tags
        rows, test_rows = self.shape.rows, self.shape.test_rows
        return split(rows, self.preparation, self.seed, shuffled, drops_first, test_rows)

    @cached_property
    def parts(self) -> dict[str, slice]:
        """Where each part lies in the prepared arrays."""
        m, validation, test = map(len, self.split())
        ends = (0, m, m + validation, m + validation + test)
        return {name: slice(*ends[i : i + 2]) for i, name in enumerate(Split._fields)}

    @property
    def m(self) -> int:
        return self.parts["train"].stop

    def check_unchanged(self) -> None:
        if self.source and fingerprint_of(self.source) != self.fingerprint:
            raise UserError(f"{self.source.path} changed during the run: repeat the command")

    def prepare(self, folder: Path) -> tuple[Prepared, dict[str, Any]]:
        """The arrays, and what is needed to prepare new rows alike.

        `folder` holds the raw files of a built-in dataset.
        """
        how, parts = self.preparation, self.split()
        order = np.concatenate(parts)
        if self.source:
            self.check_unchanged()
            x, y, about = _encode(self.source, parts.train)
        else:
            x, y = readers.read(self.name, folder, how.nursery_label, how.yeast_names)
            about = {}
        radius = radius_of(x if how.scale_on == "all" else x[parts.train])
        into_unit_ball(x, radius)
        return Prepared(x[order], y[order]), about | {"radius": radius}


def fingerprint_of(source: Source) -> str:
    reading = dataclasses.asdict(source)
    files = [sha256(Path(path)) for path in (reading.pop("path"), reading.pop("test")) if path]
    del reading["max_cells"]
    return digest([files, {key: value for key, value in reading.items() if value is not None}])


def survey(source: Source) -> tuple[Shape, list[str]]:
    """Read a user's files for their shape, and for notes on how they were read.

    The number of features is for estimates alone: each split fits its own encoding.
    """
    loaded = own.load(source)
    encoder = own.Encoder.fit(loaded.frame, source.max_cells)
    features = encoder.transform(loaded.frame.iloc[:1]).shape[1]
    test_rows = 0 if loaded.test_labels is None else len(loaded.test_labels)
    shape = Shape(len(loaded.labels), features, len(np.unique(loaded.labels)), test_rows)
    return shape, loaded.notes


def _encode(source: Source, train: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
    loaded = own.load(source)
    encoder = own.Encoder.fit(loaded.frame.iloc[train], source.max_cells)
    x, labels = encoder.transform(loaded.frame), loaded.labels
    if loaded.test_frame is not None and loaded.test_labels is not None:
        x = np.concatenate([x, encoder.transform(loaded.test_frame)])
        labels = np.concatenate([labels, loaded.test_labels])
    classes, y = np.unique(labels, return_inverse=True)
    frames = [frame for frame in (loaded.frame, loaded.test_frame) if frame is not None]
    gaps = sum(int(frame[name].isna().sum()) for frame in frames for name in encoder.columns)
    filled = [f"Missing cells filled in all rows, test rows included: {gaps:,}."] if gaps else []
    about = {
        "encoder": encoder.to_json(),
        "schema": loaded.schema,
        "classes": classes.tolist(),
        "notes": encoder.notes + filled,
        "warnings": encoder.warnings,
    }
    return x, y, about
