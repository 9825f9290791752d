"""Certified models in the store, and the index by which an output folder finds them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from wasspac.data.dataset import Data
from wasspac.errors import UserError
from wasspac.files import is_readable, read_json, write_json
from wasspac.model.archive import as_arrays
from wasspac.model.trained import TrainedModel, load_model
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


def index_of(folder: Path) -> list[dict[str, Any]]:
    index = folder / CERTIFIED_INDEX
    return list(read_json(index)) if is_readable(index) else []


def open_model(folder: Path, entry: Mapping[str, Any]) -> TrainedModel:
    stored = Store.under(folder.resolve().parent).certified(entry["stored"])
    if not stored.is_intact():
        raise UserError(
            f"{stored.files[0]} is missing or damaged: run `certify` again with --forceall"
        )
    if reason := stored.record().get("refusal"):
        raise UserError(f"{entry['dataset']} has no certified model: {reason}")
    model = load_model(stored.files[1])
    if not model.encoding.schema:
        raise UserError(f"{entry['dataset']} is built in: `predict` needs data of your own")
    return model
