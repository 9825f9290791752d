"""A certified model in the store: its preprocessing, its weights and its certificate."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wasspac.bounds.features import FeatureMap
from wasspac.bounds.margins import linear_scores
from wasspac.data import own
from wasspac.data.prepare import into_unit_ball
from wasspac.errors import UserError
from wasspac.files import Arrays, is_readable, read_json, write_json
from wasspac.runs.store import Store

INDEX = ".certified.json"
"""In an output folder: where each row of `certificates.csv` has its model."""


def write_index(rows: Iterable[Mapping[str, Any]], folder: Path) -> None:
    entries = [
        {"kind": row.get("stored_as", row["kind"])}
        | {n: row[n] for n in ("dataset", "seed", "stored")}
        for row in rows
        if "stored" in row
    ]
    write_json(folder / INDEX, entries)


class StoredModel(NamedTuple):
    record: dict[str, Any]
    """Its `certificate` in words, the `encoder`, the file's `schema` and the `classes`. A
    classifier has the names of its `features`' steps, and a regression the `radius` of its rows.
    """
    arrays: Arrays
    """The `weights` [W b], and those of the steps."""

    @classmethod
    def find(cls, folder: Path, kind: str, dataset: str | None, seed: int) -> "StoredModel":
        found = read_json(folder / INDEX) if is_readable(folder / INDEX) else []
        if not found:
            raise UserError(f"{folder} has no certified model: run `certify` with data=FILE")
        wanted = {"dataset": dataset, "seed": seed, "kind": kind}
        for key, value in wanted.items():
            choices = list(dict.fromkeys(entry[key] for entry in found))
            found = [entry for entry in found if value in (None, entry[key])]
            if not found or (value is None and len(choices) > 1):
                name = "certificate" if key == "kind" else key
                raise UserError(f"set {name}= to one of: {', '.join(map(str, choices))}")
        stored = Store.under(folder.resolve().parent).certified(found[0]["stored"])
        if not stored.is_whole():
            raise UserError(f"{stored.files[0]} is missing or damaged: run `certify` again")
        if not (record := stored.record())["encoder"]:
            raise UserError(f"{found[0]['dataset']} is built in: `predict` needs data of your own")
        return cls(record, stored.arrays())

    def outputs(self, encoder: own.Encoder, frame: Any) -> np.ndarray:
        weights = self.arrays["weights"]
        if "features" in self.record:
            features = FeatureMap.restored(self.record["features"], self.arrays)
            return linear_scores(weights, features(encoder.transform(frame)))
        x = encoder.encode(frame)
        into_unit_ball(x, self.record["radius"])
        return x @ weights[:, :-1].T + weights[:, -1]
