"""`wasspac predict`: apply a trained model, with its preprocessing, to a new file."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from wasspac.config.keys import RELEASED
from wasspac.config.source import SOURCE_KEYS
from wasspac.config.training import Recipe, parse_epsilon
from wasspac.config.validation import check
from wasspac.data import own
from wasspac.data.own.cells import spelling
from wasspac.data.own.labels import is_labelled
from wasspac.data.prepare import Units, into_unit_ball
from wasspac.errors import UserError, unknown
from wasspac.learn.models import Network
from wasspac.render.table import csv_text, write_csv
from wasspac.runs.store import Store
from wasspac.tables import points
from wasspac.tables.diff import name_of
from wasspac.tables.reading import read_runs
from wasspac.tables.records import is_own

CHOOSING = ("dataset", "model", "method", "epsilon", "alpha", "K", "seed")
TRAINING_ONLY = ("data", "test_data", "categorical", "ignore", "task", "sparse")
READING = tuple(key for key in SOURCE_KEYS if key not in TRAINING_ONLY)


def _choose(runs: pd.DataFrame, wanted: dict[str, str], folder: Path) -> pd.Series:
    runs = runs[is_own(runs) & (runs.status == "ok") & (runs.replica == 0)]
    if runs.empty:
        raise UserError(f"{folder} has no model of your own data: train one with data=FILE")
    ours = [method for method in ("batch", "online") if method in set(runs.method)]
    default = {"method": ours[0]} if ours else {}
    for key, text in (default | {"seed": "0"} | wanted).items():
        value = check(key, text, float, ge=0) if key in ("alpha", "K", "seed") else text
        value = points.spelling(key, text) if key in points.KEYS else value
        found = runs[runs[key] == (parse_epsilon(text) if key == "epsilon" else value)]
        if found.empty:
            choices = ", ".join(sorted({str(v) for v in runs[key].dropna()} - {""})) or "none"
            raise UserError(f"no trained model has {key}={text}; the choices are: {choices}")
        runs = found
    if runs.dataset.nunique() > 1:
        raise UserError(f"add dataset=NAME, one of: {', '.join(runs.dataset.unique())}")
    if len(runs) > 1 and runs.validation.isna().any():
        keys = (*CHOOSING, *points.swept(runs))
        key = next(key for key in keys if runs[key].nunique(dropna=False) > 1)
        choices = ", ".join(map(str, runs[key].unique()))
        raise UserError(f"several models fit and none was validated: add {key}=, one of {choices}")
    return runs.sort_values("validation", kind="stable").iloc[0]


def main(file: Path, settings: list[str], folder: Path, out: Path | None) -> None:
    given = {key: value for key, _, value in (word.partition("=") for word in settings)}
    if out and out.resolve() == file.resolve():
        raise UserError(f"--out would overwrite {file}: choose another name")
    runs = read_runs(folder)
    choosing = (*CHOOSING, *points.swept(runs))
    for key in given:
        if key not in choosing + READING:
            raise unknown("key", key, choosing + READING)
    run = _choose(runs, {k: v for k, v in given.items() if k in choosing}, folder)
    store = Store.under(folder.resolve().parent)
    try:
        record, arrays = store.run(run.key).record(), store.run(run.key).arrays()
        about = store.data(record["data"]).record()
    except FileNotFoundError as error:
        raise UserError(
            f"{error.filename} is missing; run the workflow again to recompute it"
        ) from None
    if "w" not in arrays:
        raise UserError(f"{run.method} has no weights, and so is not stored: pick another method")

    encoder = own.Encoder.from_json(about["encoder"])
    reading = {key: value for key, value in given.items() if key in READING}
    frame, labels, notes = own.load_features(str(file), encoder, about["schema"], **reading)
    x = encoder.encode(frame)
    into_unit_ball(x, about["radius"], about.get("projected", True))
    recipe = Recipe(slope=record["switches"].get("slope", RELEASED["slope"]))
    outputs = Network(tuple(record["sizes"]), recipe).outputs(arrays["w"], x)
    if classes := [spelling(name) for name in about["classes"]]:
        predicted = np.array(classes)[outputs.argmax(axis=1)]
    else:
        predicted = Units(*record["units"]).natural(outputs)

    result = pd.DataFrame({"row": np.arange(1, len(predicted) + 1), "prediction": predicted})
    if out:
        write_csv(out, result)
    else:
        sys.stdout.write(csv_text(result))
    note = f"{len(predicted):,} rows, by {name_of(run)} on {run.dataset} ({run.model})."
    if labels is not None:
        wrong = (predicted != labels if classes else abs(predicted - labels))[is_labelled(labels)]
        note += f" Error on the labelled rows: {wrong.mean():{'.4f' if classes else '.5g'}}"
    print(*notes, note, sep="\n", file=sys.stderr)
