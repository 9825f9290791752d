"""Find the model that `wasspac predict` uses. A model of earlier data is never found.

Each model of a folder is a row of one table, and the user's keys choose among the rows.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.config.hyperparameters import parse_epsilon
from wasspac.config.validation import check
from wasspac.errors import UserError
from wasspac.model.trained import TrainedModel, load_model
from wasspac.report import points
from wasspac.report.page import data_of_section
from wasspac.runs.folder import OutputFolder
from wasspac.runs.output_names import MODELS
from wasspac.runs.store import Store
from wasspac.runs.stored_model import calibrated, model_of
from wasspac.studies.certify import stored_models

CHOOSING = ("certificate", "dataset", "model", "method", "epsilon", "alpha", "K", "seed")
_NO_CERTIFICATE = (
    "This model has no certificate. A run's model.npz has one, as do those of certify."
)
Entry = dict[str, Any]
"""A model's keys, with `open`, which returns it, and `rank`: the lowest that fits is taken."""


def find_model(folder: Path, wanted: dict[str, str]) -> TrainedModel:
    keys = {key: value for key, value in wanted.items() if key != "plugin"}
    if "certificate" in keys:
        entries = list(_certified(folder))
    else:
        entries = list(_final(folder))
        if not entries or keys.keys() - {"dataset"}:
            entries = [*_runs(folder, wanted.get("plugin")), *_members(entries)]
    ledger, target = OutputFolder(folder).ledger(), "certify " if "certificate" in keys else ""
    latest = ledger.data or data_of_section(folder, "tables")  # release 0.2 kept no ledger
    entries = [entry for entry in entries if not latest or set(entry["data"]) <= set(latest)]
    launcher = os.environ.get("WASSPAC_LAUNCHER", "wasspac run")
    command = f"{launcher} {target}--config {ledger.command or 'data=FILE label=COLUMN'}"
    if entries:
        model: TrainedModel = _chosen(pd.DataFrame(entries), keys, command)["open"]()
        return model
    advice = f"run `{command}`, with your other keys"
    if not target and (folder / "certificates.csv").exists():
        advice += ", or add certificate=paper, transfer or holdout"
    kind = "certified model" if target else "model"
    raise UserError(f"{folder} has no {kind} of the data and label last run there: {advice}")


def _chosen(entries: pd.DataFrame, keys: dict[str, str], command: str) -> pd.Series:
    for key, text in ({"seed": "0"} | keys).items():
        if key not in entries:
            raise UserError(f"the models here do not differ in {key}: leave it out")
        found = entries[entries[key] == _value(key, text)]
        if found.empty:
            choices = ", ".join(sorted({str(v) for v in entries[key].dropna()} - {""})) or "none"
            advice = f". To train it, run `{command} methods={text}`" if key == "method" else ""
            raise UserError(
                f"no trained model has {key}={text}; the choices are: {choices}{advice}"
            )
        entries = found
    if entries.dataset.nunique() > 1:
        raise UserError(f"add dataset=NAME, one of: {', '.join(entries.dataset.unique())}")
    entries = entries[entries["rank"] == entries["rank"].min()]
    validation = entries.reindex(columns=["validation"]).validation
    if len(entries) > 1 and validation.isna().any():
        names = (name for name in (*CHOOSING, *points.swept(entries)) if name in entries)
        key = next(name for name in names if entries[name].nunique(dropna=False) > 1)
        choices = ", ".join(map(str, entries[key].unique()))
        raise UserError(f"several models fit and none was validated: add {key}=, one of {choices}")
    return entries.loc[validation.fillna(0).idxmin()]


def _value(key: str, text: str) -> object:
    if key in ("alpha", "K", "seed"):
        return check(key, text, float, ge=0)
    if key == "epsilon":
        return parse_epsilon(text)
    if key == "dataset":
        return text
    return text.lower() if key in CHOOSING else points.spelling(key, text)


def _final(folder: Path) -> Iterator[Entry]:
    for name in OutputFolder(folder).existing(MODELS):
        model = load_model(folder / name)
        about = {"dataset": model.about["dataset"], "data": [model.about["fingerprint"]]}
        yield about | {"seed": 0, "rank": 0, "open": partial(replace, model)}


def _members(finals: list[Entry]) -> Iterator[Entry]:
    for entry in finals:
        model = entry["open"]()
        for place, member in enumerate(model.about.get("members", ())):
            yield entry | member | {"rank": 4, "open": partial(_member, model, place)}


def _member(model: TrainedModel, place: int) -> TrainedModel:
    into_ball, mean = model.steps
    assert isinstance(mean, partial)
    member = model.about["members"][place]
    about = {"name": f"{member['method']} ({member['model']})", "remark": _NO_CERTIFICATE}
    steps, sharpness = (into_ball, *mean.keywords["members"][place]), float(mean.args[1][place])
    return TrainedModel(model.encoding, steps, None, sharpness, about)


def _certified(folder: Path) -> Iterator[Entry]:
    data = data_of_section(folder, "certify")
    for entry in stored_models.index_of(folder):
        opener = partial(stored_models.open_model, folder, entry)
        yield entry | {"certificate": entry["kind"], "data": data, "rank": 0, "open": opener}


def _runs(folder: Path, plugin: str | None) -> Iterator[Entry]:
    """Yield the runs of the tables. Algorithm 1's come first, and then Algorithm 2's."""
    if not (folder / "runs.csv").exists():
        return
    from wasspac.report.reading import read_runs
    from wasspac.report.runs_table import is_own

    runs = read_runs(folder)
    for _, run in runs[is_own(runs) & (runs.status == "ok") & (runs.replica == 0)].iterrows():
        rank = {"batch": 1, "online": 2}.get(run.method, 3)
        data = [points.settings_of(run.settings)["data"]]
        opener = partial(_run, folder, run, plugin)
        yield dict(run) | {"data": data, "rank": rank, "open": opener}


def _run(folder: Path, run: pd.Series, plugin: str | None) -> TrainedModel:
    from wasspac.report.paper.diff import name_of

    store = Store.under(folder.resolve().parent)
    try:
        if (model := model_of(store, run.key, plugin)) is None:
            raise UserError(
                f"{run.method} has no weights, and so is not stored: pick another method"
            )
        model = calibrated(model, store, run.key, int(run.m), int(run.test_rows))
    except FileNotFoundError as error:
        raise UserError(
            f"{error.filename} is missing: run the workflow again with --forceall to recompute it"
        ) from None
    about = {"name": f"{name_of(run)} on {run.dataset} ({run.model})", "remark": _NO_CERTIFICATE}
    return replace(model, about=model.about | about)
