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
from wasspac.data.prepare import Matrix, Split, as_stream, into_unit_ball, radius_of, split
from wasspac.errors import UserError
from wasspac.files import Arrays, digest, sha256

PREPARATION_VERSION = 1
"""Raise it when the same files and settings give other arrays."""
READING_VERSION = 2
"""Raise it when some users' files are read otherwise. Only those get new keys."""


class Shape(NamedTuple):
    rows: int
    features: int
    classes: int
    """1 for a regression."""
    test_rows: int = 0
    """In a separate test file."""
    density: float = 1.0
    sparse: bool = False
    """Whether the prepared rows are held without their zeros."""
    centred: bool = True


class Prepared(NamedTuple):
    """Rows in the unit ball: m that train, then those that validate, then those that test.

    A regression's y is in the file's own units.
    """

    x: Matrix
    y: np.ndarray

    def arrays(self) -> Arrays:
        x = self.x
        if isinstance(x, np.ndarray):
            return self._asdict()
        parts = {"data": x.data, "indices": x.indices, "indptr": x.indptr}
        return parts | {"shape": np.array(x.shape), "y": self.y}

    @classmethod
    def of(cls, arrays: Arrays) -> "Prepared":
        if "x" in arrays:
            return cls(**arrays)
        from scipy.sparse import csr_array

        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        return cls(csr_array(parts, tuple(arrays["shape"])), arrays["y"])

    def equals(self, other: "Prepared") -> bool:
        same_labels = self.x.shape == other.x.shape and np.array_equal(self.y, other.y)
        return same_labels and not (self.x != other.x).sum()


@dataclass(frozen=True)
class Data:
    name: str
    shape: Shape
    fingerprint: str
    """Of the raw files, and of how a user's files are read."""
    preparation: Preparation
    seed: int = 0
    source: Source | None = None
    reread: bool = False
    """Whether the store holds an earlier release's other reading of the same files."""

    @classmethod
    def built_in(cls, name: str, how: Preparation, seed: int = 0) -> "Data":
        dataset = DATASETS[name]
        features = features_of(name, how.nursery_label, how.yeast_names)
        shape = Shape(dataset.rows, features, dataset.classes, density=dataset.density)
        return cls(name, shape, digest([file.sha256 for file in files_of(name)]), how, seed)

    @property
    def is_stream(self) -> bool:
        return self.preparation.warm_up is not None

    @property
    def is_regression(self) -> bool:
        return self.shape.classes == 1

    @cached_property
    def _tags(self) -> set[str]:
        if self.is_stream:
            return set() if self.source else {self.name}
        tags = {"split"} if self.shape.test_rows else {"split", "one_file"}
        if self.source:
            return tags | {"ordered"}
        dataset = DATASETS[self.name]
        flags = {"ordered": not dataset.shuffled, "drops_first": dataset.drops_first}
        return tags | {self.name} | {tag for tag, holds in flags.items() if holds}

    @cached_property
    def switches(self) -> dict[str, Any]:
        """All that sets this data apart from the paper's, but for the seed."""
        origin: dict[str, Any] = {"data": self.fingerprint} if self.source else {}
        origin |= {"reading": READING_VERSION} if self.reread else {}
        origin |= {} if self.shape.centred else {"centred": False}
        origin |= {"task": "regression"} if self.is_regression else {}
        return origin | switches(self.preparation, self._tags)

    @cached_property
    def key(self) -> str:
        return digest([PREPARATION_VERSION, self.fingerprint, self.switches, self.seed])

    def split(self) -> Split:
        if self.preparation.warm_up:
            return as_stream(self.shape.rows, self.preparation.warm_up)
        shuffled, drops_first = "ordered" not in self._tags, "drops_first" in self._tags
        rows, test_rows = self.shape.rows, self.shape.test_rows
        return split(rows, self.preparation, self.seed, shuffled, drops_first, test_rows)

    @cached_property
    def parts(self) -> dict[str, slice]:
        """Where each part lies in the prepared arrays."""
        m, validation, test = map(len, self.split())
        if self.is_stream:
            return {
                "train": slice(0, m),
                "validation": slice(0, m - test),
                "test": slice(m - test, m),
            }
        ends = (0, m, m + validation, m + validation + test)
        return {name: slice(*ends[i : i + 2]) for i, name in enumerate(Split._fields)}

    @property
    def m(self) -> int:
        return self.parts["train"].stop

    @property
    def fitted(self) -> slice:
        """The prepared rows that the preprocessing has seen."""
        return self.parts["validation" if self.is_stream else "train"]

    def check_unchanged(self) -> None:
        if self.source and fingerprint_of(self.source) != self.fingerprint:
            raise UserError(f"{self.source.path} changed during the run: repeat the command")

    def prepare(self, folder: Path) -> tuple[Prepared, dict[str, Any]]:
        """The arrays, and what is needed to prepare new rows alike.

        `folder` holds the raw files of a built-in dataset.
        """
        how, parts = self.preparation, self.split()
        order = parts.train if self.is_stream else np.concatenate(parts)
        fitted = order[self.fitted]
        if self.source:
            self.check_unchanged()
            x, y, about = _encode(self.source, fitted)
        else:
            x, y = readers.read(self.name, folder, how.nursery_label, how.yeast_names)
            about = {}
        radius = radius_of(x if how.scale_on == "all" and not self.is_stream else x[fitted])
        if self.is_regression:
            about["projected"] = self.is_stream
        into_unit_ball(x, radius, about.get("projected", True))
        return Prepared(x[order], y[order]), about | {"radius": radius}


def fingerprint_of(source: Source) -> str:
    reading = dataclasses.asdict(source)
    files = [sha256(Path(path)) for path in (reading.pop("path"), reading.pop("test")) if path]
    del reading["max_cells"], reading["sparse"]  # a key says whether the columns are centred
    return digest([files, {key: value for key, value in reading.items() if value is not None}])


def survey(source: Source) -> tuple[Shape, list[str]]:
    """Read a user's files for their shape, and for notes on how they were read.

    The number of features is for estimates alone: each split fits its own encoding.
    """
    loaded = own.load(source)
    frame, labels = loaded.all_rows()
    x = own.Encoder.fit(loaded.frame, source.max_cells, dense=False).encode(frame)
    sparse, n = not isinstance(x, np.ndarray), len(loaded.labels)
    density = float((x != 0).sum()) / len(labels) / x.shape[1]
    classes = 1 if source.task == "regression" else len(np.unique(labels))
    sizes = n, x.shape[1], classes, len(labels) - n
    return Shape(*sizes, density, sparse, not loaded.schema["sparse"]), loaded.notes


def _encode(source: Source, train: np.ndarray) -> tuple[Matrix, np.ndarray, dict[str, Any]]:
    loaded = own.load(source)
    encoder = own.Encoder.fit(loaded.frame.iloc[train], source.max_cells, dense=False)
    frame, labels = loaded.all_rows()
    is_regression = source.task == "regression"
    classes, y = (labels[:0], labels) if is_regression else np.unique(labels, return_inverse=True)
    gaps = encoder.gaps(frame)
    filled = [f"Missing cells filled in all rows, test rows included: {gaps:,}."] if gaps else []
    unseen = [] if loaded.test_frame is None else encoder.unseen(loaded.test_frame)
    about = {
        "encoder": encoder.to_json(),
        "schema": loaded.schema,
        "classes": classes.tolist(),
        "notes": encoder.notes + filled,
        "warnings": encoder.warnings + [f"In the test file: {note}" for note in unseen],
        "reading": READING_VERSION,
    }
    return encoder.encode(frame), y, about
