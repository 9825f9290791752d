"""`wasspac predict`: apply a trained model, with its preprocessing, to a new file."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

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
TRAINING_ONLY = ("data", "test_data", "categorical", "ignore", "task", "sparse", "groups")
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


class Predictor(NamedTuple):
    about: dict[str, Any]
    """The `encoder`, the training file's `schema`, and the `classes`."""
    outputs: Callable[[own.Encoder, Any], np.ndarray]
    """Scores, or a regression's predictions as one column."""
    name: str
    guarantee: str


def _trained(runs: pd.DataFrame, wanted: dict[str, str], folder: Path) -> Predictor:
    run, store = _choose(runs, wanted, folder), Store.under(folder.resolve().parent)
    try:
        record, arrays = store.run(run.key).record(), store.run(run.key).arrays()
        about = store.data(record["data"]).record()
    except FileNotFoundError as error:
        raise UserError(
            f"{error.filename} is missing; run the workflow again to recompute it"
        ) from None
    if "w" not in arrays:
        raise UserError(f"{run.method} has no weights, and so is not stored: pick another method")

    def outputs(encoder: own.Encoder, frame: Any) -> np.ndarray:
        x = encoder.encode(frame)
        into_unit_ball(x, about["radius"], about.get("projected", True))
        recipe = Recipe(slope=record["switches"].get("slope", RELEASED["slope"]))
        found = Network(tuple(record["sizes"]), recipe).outputs(arrays["w"], x)
        return found if about["classes"] else Units(*record["units"]).natural(found)[:, None]

    advice = "This model is not certified: for one that is, run `certify` and add certificate=paper"
    advice += ", transfer or holdout." if about["classes"] else "."
    return Predictor(about, outputs, f"{name_of(run)} on {run.dataset} ({run.model})", advice)


def _certified(wanted: dict[str, str], folder: Path) -> Predictor:
    from wasspac.bounds.stored import StoredModel

    seed, kind = check("seed", wanted.get("seed", 0), int, ge=0), wanted["certificate"].lower()
    model = StoredModel.find(folder, kind, wanted.get("dataset"), seed)
    said = model.record["certificate"]
    guarantee = f"It is certified: {said}" if model.record["classes"] else said
    return Predictor(model.record, model.outputs, f"the {kind} model", guarantee)


def main(file: Path, settings: list[str], folder: Path, out: Path | None) -> None:
    given = {key: value for key, _, value in (word.partition("=") for word in settings)}
    if out and out.resolve() == file.resolve():
        raise UserError(f"--out would overwrite {file}: choose another name")
    certified = "certificate" in given
    if (
        not certified
        and not (folder / "runs.csv").exists()
        and (folder / "certificates.csv").exists()
    ):
        raise UserError(f"{folder} has certified models alone: add certificate=paper, or another")
    runs = pd.DataFrame() if certified else read_runs(folder)
    choosing = (
        "certificate",
        *(("dataset", "seed") if certified else CHOOSING),
        *points.swept(runs),
    )
    for key in given:
        if key not in choosing + READING:
            raise unknown(
                "key for a certified model" if certified else "key", key, choosing + READING
            )
    wanted = {key: value for key, value in given.items() if key in choosing}
    model = _certified(wanted, folder) if certified else _trained(runs, wanted, folder)

    encoder = own.Encoder.from_json(model.about["encoder"])
    reading = {key: value for key, value in given.items() if key in READING}
    frame, labels, notes = own.load_features(str(file), encoder, model.about["schema"], **reading)
    outputs, classes = model.outputs(encoder, frame), [*map(spelling, model.about["classes"])]
    predicted = np.array(classes)[outputs.argmax(axis=1)] if classes else outputs[:, 0]

    result = pd.DataFrame({"row": np.arange(1, len(predicted) + 1), "prediction": predicted})
    if out:
        write_csv(out, result)
    else:
        sys.stdout.write(csv_text(result))
    note = f"{len(predicted):,} rows, by {model.name}."
    if labels is not None:
        wrong = (predicted != labels if classes else abs(predicted - labels))[is_labelled(labels)]
        note += f" Error on the labelled rows: {wrong.mean():{'.4f' if classes else '.5g'}}"
    print(*notes, model.guarantee, note, sep="\n", file=sys.stderr)
