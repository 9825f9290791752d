"""Certified models in the store, and the index by which an output folder finds them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from wasspac.data.dataset import Data
from wasspac.errors import UserError
from wasspac.files import is_readable, read_json, write_json
from wasspac.model.archive import as_arrays, load_model
from wasspac.model.trained import TrainedModel
from wasspac.runs.output_names import CERTIFIED_INDEX
from wasspac.runs.store import Store, Stored


def save(model: TrainedModel, data: Data, schema: dict[str, Any] | None, stored: Stored) -> None:
    """Store a certified model. The `.npz` file is self-contained, so a copy opens anywhere."""
    about = model.about | {"fingerprint": data.fingerprint}
    model = replace(model, encoding=replace(model.encoding, schema=schema), about=about)
    stored.save({}, as_arrays(model))


def save_refusal(reason: str, stored: Stored) -> None:
    """In place of a model, record why there is none."""
    stored.save({"refusal": reason}, {})


def write_index(rows: Iterable[Mapping[str, Any]], folder: Path) -> None:
    entries = [
        {"kind": row.get("stored_as", row["kind"])}
        | {name: row[name] for name in ("dataset", "seed", "stored")}
        for row in rows
        if "stored" in row
    ]
    write_json(folder / CERTIFIED_INDEX, entries)


def find(folder: Path, kind: str, dataset: str | None, seed: int) -> TrainedModel | None:
    """Return the certified model of an output folder, or None if it has none."""
    index = folder / CERTIFIED_INDEX
    found = read_json(index) if is_readable(index) else []
    if not found:
        return None
    for key, value in {"dataset": dataset, "seed": seed, "kind": kind}.items():
        choices = list(dict.fromkeys(entry[key] for entry in found))
        found = [entry for entry in found if value in (None, entry[key])]
        if not found or (value is None and len(choices) > 1):
            name = "certificate" if key == "kind" else key
            raise UserError(f"set {name}= to one of: {', '.join(map(str, choices))}")
    stored = Store.under(folder.resolve().parent).certified(found[0]["stored"])
    if not stored.is_intact():
        raise UserError(
            f"{stored.files[0]} is missing or damaged: run `certify` again with --forceall"
        )
    if reason := stored.record().get("refusal"):
        raise UserError(f"{found[0]['dataset']} has no certified model: {reason}")
    model = load_model(stored.files[1])
    if not model.encoding.schema:
        raise UserError(f"{found[0]['dataset']} is built in: `predict` needs data of your own")
    return model
