"""`runs.csv`: the one long table from which everything else is made."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import keys_of
from wasspac.config.preparation import Preparation
from wasspac.config.presets import RELEASED
from wasspac.config.settings import show
from wasspac.data.draws import NEW_ROW
from wasspac.errors import UserError, warn
from wasspac.learn.methods import label_of
from wasspac.report import points
from wasspac.report.points import settings_of
from wasspac.runs import records
from wasspac.runs.cells import Cell
from wasspac.runs.records import COLUMNS, IDENTITY, TEXT
from wasspac.runs.reference import EXACT_BACKEND


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a table every column, of its proper type, and a fixed order of rows.

    The swept keys follow the usual columns, and then come any figures that methods added.
    """
    swept = points.swept(frame)
    figures = frame[sorted(set(frame) - {*COLUMNS, *swept})].apply(pd.to_numeric)
    frame = frame.reindex(columns=COLUMNS)
    for name in COLUMNS:
        column = frame[name].astype(object)
        frame[name] = column.fillna("").astype(str) if name in TEXT else column.astype(float)
    frame[["seed", "replica"]] = frame[["seed", "replica"]].fillna(0).astype(int)
    unstated = frame.status == ""
    frame.loc[unstated, "status"] = np.where(frame.test[unstated].isna(), "unfinished", "ok")
    frame = points.with_columns(frame, swept).assign(**{name: figures[name] for name in figures})
    return frame.sort_values([*IDENTITY, *swept], kind="stable", ignore_index=True)


def to_text(frame: pd.DataFrame) -> str:
    return records.to_text(frame.to_dict("records"), list(frame))


def read(path: Path) -> pd.DataFrame:
    """Read a file just as wasspac wrote it. `wasspac.report.reading` reads other files."""
    return complete(pd.DataFrame(records.read_rows(path)))


def best_runs(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return the run that is least in the column `by`, for each model, dataset, seed and replica.

    Of equal runs, the first is taken.
    """
    draw = ["model", "dataset", "seed", "replica"]
    return runs.sort_values(by, kind="stable").drop_duplicates(draw).sort_values(draw)


def from_finished_cells(cells: Sequence[Cell], folder: Path) -> pd.DataFrame:
    """Collect the runs after a failure. A cell whose file is absent or damaged is unfinished."""
    finished = []
    for cell in cells:
        with suppress(FileNotFoundError, records.IncompleteError):
            records.rows_of_cell(cell, folder / cell.path)
            finished.append(cell)
    return from_cells(cells, folder, set(finished))


def from_cells(
    cells: Sequence[Cell],
    folder: Path,
    finished: Collection[Cell] | None = None,
    borrowed: Sequence[records.Row] = (),
) -> pd.DataFrame:
    """Return a row for each run. If `finished` is given, other cells' runs are `unfinished`."""
    rows = list(borrowed)
    for cell in cells:
        if finished is None or cell in finished:
            found = records.rows_of_cell(cell, folder / cell.path)
        else:
            found = [records.describe(run, cell.variant.protocol) for run in cell.runs()]
        rows += [row | {"alpha": cell.alpha, "dataset": cell.dataset} for row in found]
    frame = pd.DataFrame(rows)
    return complete(points.with_columns(frame, points.varying(frame)))


@cache
def published() -> pd.DataFrame:
    """Return the authors' 988 runs. A run with no `printed_in` repeats a printed cell."""
    return pd.read_csv(Path(__file__).with_name("published.csv")).fillna(
        {"epsilon": "", "printed_in": ""}
    )


def printed() -> pd.DataFrame:
    """Return the paper's tables as records."""
    return complete(published()[published().printed_in != ""].filter(COLUMNS))


def is_own(runs: pd.DataFrame) -> pd.Series:
    """Return a mask of the runs on a user's own data."""
    return _mask(runs, lambda settings: "data" in settings)


def is_regression(runs: pd.DataFrame) -> pd.Series:
    return _mask(runs, lambda settings: settings.get("task") == "regression")


def is_stream(runs: pd.DataFrame) -> pd.Series:
    return _mask(runs, lambda settings: "warm_up" in settings)


def _mask(runs: pd.DataFrame, holds: Callable[[dict[str, Any]], bool]) -> pd.Series:
    """Test each run's parsed settings. The result is boolean even if there are no runs."""
    return runs.settings.map(lambda text: holds(settings_of(text))).astype(bool)


def labels(runs: pd.DataFrame) -> dict[str, str]:
    """Return each method's heading."""
    settings = runs.groupby("method").settings.first().map(settings_of)
    return {str(name): one.get("label") or label_of(str(name)) for name, one in settings.items()}


def fingerprints(runs: pd.DataFrame) -> list[str]:
    """Return the fingerprints of the user's own data."""
    return sorted({settings_of(text)["data"] for text in runs.settings[is_own(runs)]})


def coverage(runs: pd.DataFrame) -> list[str]:
    """Return a sentence for each of the user's datasets, on what its test errors measure."""
    own = runs[is_own(runs) & ~is_stream(runs)].groupby("dataset").settings.first()
    same = " Every seed has the same test rows, so the intervals leave out their sampling error."
    return [
        f"On {dataset}, a test error is for {settings.get('covers', NEW_ROW)}."
        + (same if settings.get("dated") else "")
        for dataset, settings in own.map(settings_of).items()
    ]


def describe_settings(texts: Sequence[str]) -> str:
    merged: dict[str, dict[str, None]] = {}
    for settings in map(settings_of, texts):
        for key, value in (settings | settings.get("keys", {})).items():
            merged.setdefault(key, {})[show(value)] = None
    shown = {"data": "your own data", "plugin": "your own method", "code": "edited code"}
    return ", ".join(
        shown.get(key) or f"{key}={','.join(values)}"
        for key, values in sorted(merged.items())
        if key not in ("draws", "covers", "dated", "label", "reading", "keys")
    )


def merge(frames: Sequence[pd.DataFrame], sweep: Collection[str] = ()) -> pd.DataFrame:
    """Combine records. Of two finished copies of a run, the earlier is kept.

    Copies that should have the same bits, and have other risks, are refused.
    The frames may differ in the keys of `sweep`, and in any key that a frame already sweeps.
    """
    runs = pd.concat(frames, ignore_index=True)
    differing = set(points.varying(runs)) - set(points.KEYS)  # a method's own keys always may
    runs = points.with_columns(
        runs, {*points.swept(runs), *map(points.column_of, sweep), *differing}
    )
    identity = [*IDENTITY, *points.swept(runs)]
    swept = {points.KEYS.get(column, column) for column in points.swept(runs)}
    if len(protocols := sorted(set(runs.protocol) - {""})) > 1:
        raise UserError(f"the files mix protocols ({', '.join(protocols)}): merge each separately")
    training_keys = {field.name for field in keys_of(Hyperparameters)} | {"plugin", "code"}
    data_keys = {field.name for field in keys_of(Preparation)} | {"data", "draws"}
    for by, keys in ((["model", "method"], training_keys), (["dataset"], data_keys)):
        for names, group in runs.groupby(by):
            found = [settings_of(text) for text in group.settings.unique()]
            for key in sorted(keys):
                values = {str(one.get(key, "the default")) for one in found}
                if len(values) > 1 and key not in swept:
                    message = (
                        f"the files conflict on {' '.join(map(str, names))}: {key} is "
                        f"{' and '.join(sorted(values))}. Rerun one with the other's settings, "
                        "or name only the files, or the variants' folders, that agree"
                    )
                    if key in RELEASED:
                        message += f", or keep both with --sweep {key}"
                    raise UserError(message)
    runs = runs.sort_values("status", key=lambda status: status == "unfinished", kind="stable")
    _check_copies(runs[runs.status != "unfinished"], identity)
    return complete(runs.drop_duplicates(identity))


def _check_copies(finished: pd.DataFrame, identity: list[str]) -> None:
    """Refuse copies of a run whose risks cannot differ honestly, and warn of any others."""
    exact = finished[(finished.backend == EXACT_BACKEND) & (finished.key != "")]
    if conflicts := _disagreements(exact, [*identity, "key"]):
        raise UserError(
            f"{_describe(conflicts)}. The {EXACT_BACKEND} backend gives the same bits on every "
            "processor, so a record or the code that made it was altered. Train that run again "
            "with retrain=true, and leave out the file that is wrong"
        )
    if conflicts := _disagreements(finished, identity):
        warn(
            f"{_describe(conflicts)}. Only the {EXACT_BACKEND} backend promises equal bits, and "
            "only for one key. The copy in the earlier file was kept"
        )


def _disagreements(runs: pd.DataFrame, by: list[str]) -> list[pd.DataFrame]:
    """Return the copies of each run whose risks differ. A spreadsheet may keep only six places."""
    distinct = runs.round({"train": 6, "test": 6}).drop_duplicates([*by, "train", "test"])
    repeated = distinct[distinct.duplicated(by, keep=False)]
    return [copies for _, copies in repeated.groupby(by, dropna=False)]


def _describe(conflicts: Sequence[pd.DataFrame]) -> str:
    copies = conflicts[0].to_dict("records")
    risks = " against ".join(f"train {c['train']:g} and test {c['test']:g}" for c in copies)
    return (
        f"the files disagree on the risks of {len(conflicts)} of their runs. The first is "
        f"{name_of(copies[0])}, with {risks}"
    )


def name_of(row: Mapping[str, Any]) -> str:
    """Name a record's run, as in `yeast linear batch K=5 ε=1/m (key 10cc5ce5b9823fcbd60a)`."""
    words = [row["dataset"], row["model"], row["method"]]
    labels = {"K": "K=", "epsilon": "ε=", "seed": "seed ", "replica": "replica "}
    for column, label in labels.items():
        if row[column] and pd.notna(row[column]):
            words.append(label + records.field(row, column))
    if row["key"]:
        words.append(f"(key {row['key']})")
    return " ".join(words)
