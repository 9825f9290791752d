"""One dataset under one preparation and seed: its identity, its shape, and its arrays."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wasspac.code_digest import edits
from wasspac.config.hyperparameters import number_of_priors
from wasspac.config.keys import switches
from wasspac.config.preparation import Preparation
from wasspac.config.source import Source
from wasspac.data import own, readers
from wasspac.data.catalogue import DATASETS, features_of, files_of
from wasspac.data.draws import DrawSummary
from wasspac.data.scaling import Matrix, into_unit_ball, radius_of, standardised, typical_radius
from wasspac.data.splits import (
    Split,
    as_stream,
    blocks_of,
    blocks_of_draws,
    split,
    split_by_time,
    split_draws,
)
from wasspac.errors import UserError
from wasspac.files import Arrays, digest, sha256

if TYPE_CHECKING:
    from wasspac.data.own_rows import OwnRows

PREPARATION_VERSION = 1
"""Raise it when the same files and settings give other arrays."""
READING_VERSION = 4
"""Raise it when some users' files are read differently. Built-in datasets keep their keys."""


class Shape(NamedTuple):
    rows: int
    features: int
    classes: int
    """The number of classes, or 1 for a regression."""
    test_rows: int = 0
    """The number of rows in a separate test file."""
    density: float = 1.0
    sparse: bool = False
    """Whether the prepared rows are held without their zeros."""
    centred: bool = True


class Prepared(NamedTuple):
    """Rows in the unit ball: the m training rows, then the validation rows, then the test rows.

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


@dataclass(frozen=True)
class Data:
    name: str
    shape: Shape
    fingerprint: str
    """The digest of the raw files, and of how a user's files are read."""
    preparation: Preparation
    seed: int = 0
    source: Source | None = None
    draws: DrawSummary | None = None
    """None if every row is its own draw, as in the built-in datasets."""
    label: str | None = None
    """The name of a user's label column, however that column was chosen."""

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
            return tags | {"ordered", "table"}
        dataset = DATASETS[self.name]
        flags = {
            "ordered": not dataset.shuffled,
            "drops_first": dataset.drops_first,
            "table": not dataset.is_images,
        }
        return tags | {self.name} | {tag for tag, holds in flags.items() if holds}

    @cached_property
    def switches(self) -> dict[str, Any]:
        """Everything in which this data differs from the paper's, except the seed."""
        origin: dict[str, Any] = edits("reading") if self.source else edits()
        if self.source:
            origin |= {"data": self.fingerprint, "reading": READING_VERSION}
        if not self.shape.centred:
            origin["centred"] = False
        if self.is_regression:
            origin["task"] = "regression"
        if self.draws:
            origin |= {"draws": self.draws.digest, "covers": self.draws.covers}
        if self.draws and self.draws.is_dated:
            origin["dated"] = True
        return origin | switches(self.preparation, self._tags)

    @cached_property
    def key(self) -> str:
        return digest([PREPARATION_VERSION, self.fingerprint, self.switches, self.seed])

    def _split(self) -> Split:
        """Split rows that are each their own draw."""
        if self.preparation.warm_up:
            return as_stream(self.shape.rows, self.preparation.warm_up)
        shuffled, drops_first = "ordered" not in self._tags, "drops_first" in self._tags
        rows, test_rows = self.shape.rows, self.shape.test_rows
        return split(rows, self.preparation, self.seed, shuffled, drops_first, test_rows)

    @cached_property
    def _draw_sizes(self) -> list[np.ndarray] | None:
        """The number of rows in each training draw, each validation draw and each test draw."""
        if not (self.draws and self.draws.decides_the_split):
            return None
        sizes, has_test_file = self.draws.sizes.astype(np.int64), self.shape.test_rows > 0
        if self.draws.is_dated:
            parts = split_by_time(sizes, self.preparation)
        else:
            parts = split_draws(len(sizes), self.preparation, self.seed, has_test_file)
        return [sizes[part] for part in parts]

    @property
    def training_draws(self) -> int:
        return len(self._draw_sizes[0]) if self._draw_sizes else self.m

    def blocks(self, K: int, full: bool) -> list[range]:
        """Return Algorithm 1's blocks of the training rows."""
        sizes = self._draw_sizes
        return blocks_of_draws(sizes[0], K, full) if sizes else blocks_of(self.m, K, full)

    def check_priors(self, K: int, key: str) -> None:
        """Refuse more priors than there are blocks to leave out. `key` is the setting at fault."""
        if self.training_draws < K:
            unit = "draws" if self.draws else "rows"
            raise UserError(
                f"{self.name} has {self.training_draws} training {unit}, too few for K={K} priors: "
                f"lower {key}"
            )

    def number_of_priors(self, alpha: float) -> int:
        """Return K for this α. Each block needs at least one draw."""
        K = number_of_priors(alpha, self.m)
        return min(K, self.training_draws) if self._draw_sizes else K

    @cached_property
    def parts(self) -> dict[str, slice]:
        """Where each part lies in the prepared arrays."""
        if self.draws and self._draw_sizes:
            m, validation, test = (int(sizes.sum()) for sizes in self._draw_sizes)
            test += self.draws.test_rows
        else:
            m, validation, test = map(len, self._split())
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

    def own_rows(self) -> "OwnRows":
        """Read the user's files, which must be as they were when the run was planned."""
        assert self.source
        check_unchanged(self.source, self.label, self.fingerprint)
        return _own_rows(self.source, self.is_stream, self.fingerprint)

    def prepare(self, folder: Path) -> tuple[Prepared, dict[str, Any]]:
        """Return the arrays, and what is needed to prepare new rows in the same way.

        `folder` holds the raw files of a built-in dataset.
        """
        how, rows = self.preparation, self.own_rows() if self.source else None
        parts = rows.split(how, self.seed) if rows and self._draw_sizes else self._split()
        order = parts.train if self.is_stream else np.concatenate(parts)
        fitted = order[self.fitted]
        if rows and self.is_stream:
            return _prepare_stream(rows, len(fitted))
        if rows:
            encoder = own.Encoder.fit(rows.frame.iloc[fitted], rows.source.max_cells, dense=False)
            x, (y, about) = encoder.encode(rows.frame), _labels_and_notes(rows, encoder)
        else:
            x, y = readers.read(self.name, folder, how.nursery_label, how.yeast_names)
            about = {}
        if self.switches.get("standardise"):
            x = x if rows else standardised(x, fitted)  # the encoder has done so for a user's file
            radius = typical_radius(x[fitted])
        else:
            radius = radius_of(x if how.scale_on == "all" and not self.is_stream else x[fitted])
        if self.is_regression:
            about["projected"] = False
        into_unit_ball(x, radius, np.inf if self.is_regression else 1)
        return Prepared(x[order], y[order]), about | {"radius": radius}


@lru_cache(1)
def _own_rows(source: Source, is_stream: bool, fingerprint: str) -> "OwnRows":
    """Every seed and split of a job needs the same rows."""
    from wasspac.data.own_rows import OwnRows

    return OwnRows.read(source, is_stream)


def fingerprint_of(source: Source, label: str | None) -> str:
    """Return the digest of a user's files and of how they are read, with this column as label."""
    reading = dataclasses.asdict(source) | {"label": label}
    files = [sha256(Path(path)) for path in (reading.pop("path"), reading.pop("test")) if path]
    del reading["max_cells"], reading["sparse"]  # a key says whether the columns are centred
    return digest([files, {key: value for key, value in reading.items() if value is not None}])


def check_unchanged(source: Source, label: str | None, fingerprint: str) -> None:
    if fingerprint_of(source, label) != fingerprint:
        raise UserError(f"{source.path} changed during the run: repeat the command")


def _prepare_stream(rows: "OwnRows", warm_up: int) -> tuple[Prepared, dict[str, Any]]:
    x, encoder, radius = own.encode_stream(rows.frame, warm_up, rows.source.max_cells)
    y, about = _labels_and_notes(rows, encoder)
    return Prepared(x, y), about | {"radius": radius}


def _labels_and_notes(rows: "OwnRows", encoder: "own.Encoder") -> tuple[np.ndarray, dict[str, Any]]:
    frame, labels, source = rows.frame, rows.labels, rows.source
    is_regression = source.task == "regression"
    classes, y = (labels[:0], labels) if is_regression else np.unique(labels, return_inverse=True)
    gaps = encoder.gaps(frame)
    filled = [f"Missing cells filled in all rows, test rows included: {gaps:,}."] if gaps else []
    unseen = encoder.unseen(frame.iloc[rows.test_file])
    about = {
        "encoder": encoder.to_json(),
        "schema": rows.schema,
        "classes": classes.tolist(),
        "notes": encoder.notes + filled,
        "warnings": encoder.warnings + [f"In the test file: {note}" for note in unseen],
    }
    return y, about
