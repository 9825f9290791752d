"""Choose the model that `wasspac predict` uses. A model of earlier data is never chosen."""

import os
from dataclasses import replace
from pathlib import Path

import pandas as pd

from wasspac.config.hyperparameters import parse_epsilon
from wasspac.config.validation import check
from wasspac.errors import UserError
from wasspac.model.archive import load_model
from wasspac.model.trained import TrainedModel
from wasspac.report import points
from wasspac.report.page import data_of_section
from wasspac.report.paper.diff import name_of
from wasspac.report.reading import read_runs
from wasspac.report.runs_table import is_own
from wasspac.runs.cells import in_path
from wasspac.runs.folder import OutputFolder
from wasspac.runs.output_names import MODELS
from wasspac.runs.store import Store
from wasspac.runs.stored_model import calibrated, model_of
from wasspac.studies.certify import stored_models
from wasspac.wording import listing

CHOOSING = ("dataset", "model", "method", "epsilon", "alpha", "K", "seed")
CERTIFIED = ("certificate", "dataset", "seed")


def choose_model(folder: Path, wanted: dict[str, str], needs_probabilities: bool) -> TrainedModel:
    """Return the folder's final model, unless `wanted` names a certified model or another run."""
    ledger, target = OutputFolder(folder).ledger(), "certify " if "certificate" in wanted else ""
    model, fingerprints = None, list[str]()
    if target:
        seed = check("seed", wanted.get("seed", 0), int, ge=0)
        model = stored_models.find(
            folder, wanted["certificate"].lower(), wanted.get("dataset"), seed
        )
        fingerprints = data_of_section(folder, "certify")  # release 0.2's models have none
    elif set(wanted) <= {"dataset"}:
        model = _final(folder, wanted.get("dataset"))
    if not (model or target) and (folder / "runs.csv").exists():
        model = _trained(folder, wanted, needs_probabilities)
    if model and "fingerprint" in model.about:
        fingerprints = [model.about["fingerprint"]]
    latest = ledger.data or data_of_section(folder, "tables")  # release 0.2 kept no ledger
    if model and (not latest or set(fingerprints) <= set(latest)):
        return model
    launcher = os.environ.get("WASSPAC_LAUNCHER", "wasspac run")
    command = f"{launcher} {target}--config {ledger.command or 'data=FILE label=COLUMN'}"
    advice = f"run `{command}`, with your other keys"
    if not target and (folder / "certificates.csv").exists():
        advice += ", or add certificate=paper, transfer or holdout"
    kind = "certified model" if target else "model"
    raise UserError(f"{folder} has no {kind} of the data and label last run there: {advice}")


def _final(folder: Path, dataset: str | None) -> TrainedModel | None:
    paths = [folder / name for name in OutputFolder(folder).existing(MODELS)]
    if (folder / "model.npz") not in paths and len(paths) > 1:
        names = [p.stem for p in paths]
        paths = [p for p in paths if p.stem == in_path(dataset or "")]
        if not paths:
            raise UserError(f"add dataset=NAME, one of: {listing(names)}")
    model = load_model(paths[0]) if paths else None
    return model if model and dataset in (None, model.about["dataset"]) else None


def _trained(folder: Path, wanted: dict[str, str], needs_probabilities: bool) -> TrainedModel:
    keys = {key: value for key, value in wanted.items() if key != "plugin"}
    run, store = _choose(read_runs(folder), keys, folder), Store.under(folder.resolve().parent)
    try:
        model = model_of(store, run.key, wanted.get("plugin"))
        if model and needs_probabilities:
            model = calibrated(model, store, run.key, int(run.m), int(run.test_rows))
    except FileNotFoundError as error:
        raise UserError(
            f"{error.filename} is missing: run the workflow again with --forceall to recompute it"
        ) from None
    if model is None:
        raise UserError(f"{run.method} has no weights, and so is not stored: pick another method")
    about = {
        "name": f"{name_of(run)} on {run.dataset} ({run.model})",
        "remark": "This model has no certificate. A run's model.npz has one, and so do the "
        "models of `certify`.",
    }
    return replace(model, about=model.about | about)


def _choose(runs: pd.DataFrame, wanted: dict[str, str], folder: Path) -> pd.Series:
    runs = runs[is_own(runs) & (runs.status == "ok") & (runs.replica == 0)]
    if runs.empty:
        raise UserError(f"{folder} has no model of your own data: train one with data=FILE")
    ours = [method for method in ("batch", "online") if method in set(runs.method)]
    default = {"method": ours[0]} if ours else {}
    for key, text in (default | {"seed": "0"} | wanted).items():
        if key not in runs:
            raise UserError(f"{key} was not swept in {folder}: leave it out")
        value = check(key, text, float, ge=0) if key in ("alpha", "K", "seed") else text
        value = points.spelling(key, text) if key in points.swept(runs) else value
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
