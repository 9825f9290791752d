"""What planning needs to know of a user's files. They are read once, and the answer is kept."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wasspac.code_digest import package_digest
from wasspac.config.preparation import Preparation
from wasspac.config.source import Source
from wasspac.data import own
from wasspac.data.dataset import Data, Shape, check_unchanged, fingerprint_of
from wasspac.data.draws import DrawSummary
from wasspac.files import SCRATCH, digest, is_readable, read_json, write_json


class Survey(NamedTuple):
    shape: Shape
    """The number of features is only for estimates, since each split fits its own encoding."""
    notes: list[str]
    """How the files were read, and what was taken as a draw."""
    draws: DrawSummary | None
    label: str
    fingerprint: str

    @classmethod
    def of(cls, source: Source, is_stream: bool) -> "Survey":
        from wasspac.data.own_rows import OwnRows

        rows = OwnRows.read(source, is_stream)
        n, total = rows.training_rows, len(rows.labels)
        encoder = own.Encoder.fit(rows.frame.iloc[:n], source.max_cells, dense=False)
        x = encoder.encode(rows.frame)
        classes = 1 if source.task == "regression" else len(np.unique(rows.labels))
        shape = Shape(
            rows=n,
            features=x.shape[1],
            classes=classes,
            test_rows=total - n,
            density=float((x != 0).sum()) / total / x.shape[1],
            sparse=not isinstance(x, np.ndarray),
            centred=not rows.schema["sparse"],
        )
        notes = rows.reading_notes + ([] if is_stream else rows.notes())
        return cls(shape, notes, rows.summary(), rows.label, fingerprint_of(source, rows.label))

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"draws": self.draws and self.draws.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Survey":
        draws = saved["draws"] and DrawSummary.from_json(saved["draws"])
        return cls(**saved)._replace(shape=Shape(*saved["shape"]), draws=draws)


def own_data(
    source: Source, how: Preparation, fingerprint: str | None = None
) -> tuple[Data, list[str]]:
    """Return a user's data under seed 0, and the notes on how the files were read.

    A job knows the data's `fingerprint`, and so finds the survey without reading the files.
    """
    is_stream = how.warm_up is not None

    def file_of(fingerprint: str) -> Path:
        name = digest([fingerprint, source.name, source.sparse, is_stream, package_digest()])
        return SCRATCH / f"survey-{name}.json"

    if fingerprint is None or not is_readable(file_of(fingerprint)):
        fingerprint = fingerprint_of(source, source.label)
    if not is_readable(file_of(fingerprint)):
        survey = Survey.of(source, is_stream)
        check_unchanged(source, source.label, fingerprint)
        for name in {survey.fingerprint, fingerprint}:
            write_json(file_of(name), survey.to_json())
    shape, notes, draws, label, fingerprint = Survey.from_json(read_json(file_of(fingerprint)))
    return Data(source.name, shape, fingerprint, how, 0, source, draws, label), notes
