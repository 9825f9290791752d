"""`runs.csv`: the one long table from which everything else is made."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import RELEASED, keys_of
from wasspac.config.preparation import Preparation
from wasspac.config.settings import show
from wasspac.data.draws import NEW_ROW
from wasspac.errors import UserError, warn
from wasspac.report import points
from wasspac.report.points import settings_of
from wasspac.runs import records
from wasspac.runs.cells import Cell
from wasspac.runs.records import COLUMNS, IDENTITY, TEXT


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a table every column, of its proper type, and a fixed order of rows."""
    swept = points.swept(frame)
    frame = frame.reindex(columns=COLUMNS)
    for name in COLUMNS:
        column = frame[name].astype(object)
        frame[name] = column.fillna("").astype(str) if name in TEXT else column.astype(float)
    frame[["seed", "replica"]] = frame[["seed", "replica"]].fillna(0).astype(int)
    unstated = frame.status == ""
    frame.loc[unstated, "status"] = np.where(frame.test[unstated].isna(), "unfinished", "ok")
    frame = points.with_columns(frame, swept)
    return frame.sort_values([*IDENTITY, *swept], kind="stable", ignore_index=True)


def to_text(frame: pd.DataFrame) -> str:
    return records.to_text(frame.to_dict("records"), list(frame))


def read(path: Path) -> pd.DataFrame:
    """Read a file just as wasspac wrote it. `wasspac.report.reading` reads other files."""
    return complete(pd.DataFrame(records.read_rows(path)))


def from_finished_cells(cells: Sequence[Cell], folder: Path) -> pd.DataFrame:
    """Collect the runs after a failure. A cell whose file is absent or damaged is unfinished."""
    finished = []
    for cell in cells:
        with suppress(FileNotFoundError, records.IncompleteError):
            records.rows_of_cell(cell, folder / cell.path)
            finished.append(cell)
    return from_cells(cells, folder, set(finished))


def from_cells(
    cells: Sequence[Cell], folder: Path, finished: Collection[Cell] | None = None
) -> pd.DataFrame:
    """Return a row for each run. If `finished` is given, other cells' runs are `unfinished`."""
    rows = []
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
    return complete(published()[published().printed_in != ""])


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


def fingerprints(runs: pd.DataFrame) -> list[str]:
    """Return the fingerprints of the user's own data."""
    return sorted({settings_of(text)["data"] for text in runs.settings[is_own(runs)]})


def coverage(runs: pd.DataFrame) -> list[str]:
    """Return a sentence for each of the user's datasets, on what its test errors measure."""
    own = runs[is_own(runs) & ~is_stream(runs)].groupby("dataset").settings.first()
    return [
        f"On {dataset}, a test error is for {settings_of(text).get('covers', NEW_ROW)}."
        for dataset, text in own.items()
    ]


def describe_settings(texts: Sequence[str]) -> str:
    merged: dict[str, dict[str, None]] = {}
    for key, value in (item for text in texts for item in settings_of(text).items()):
        merged.setdefault(key, {})[show(value)] = None
    shown = {"data": "your own data", "plugin": "your own method", "code": "edited code"}
    return ", ".join(
        shown.get(key) or f"{key}={','.join(values)}"
        for key, values in sorted(merged.items())
        if key not in ("draws", "covers", "reading")
    )


def merge(frames: Sequence[pd.DataFrame], sweep: Collection[str] = ()) -> pd.DataFrame:
    """Combine records. Of two finished copies of a run, the earlier is kept.

    The frames may differ in the keys of `sweep`, and in any key that a frame already sweeps.
    """
    runs = pd.concat(frames, ignore_index=True)
    runs = points.with_columns(runs, {*points.swept(runs), *map(points.column_of, sweep)})
    identity = [*IDENTITY, *points.swept(runs)]
    swept = {points.KEYS[column] for column in points.swept(runs)}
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
    finished = runs[runs.status != "unfinished"].round({"train": 6, "test": 6})
    disagree = finished.drop_duplicates([*identity, "train", "test"]).duplicated(identity).sum()
    if disagree:
        warn(
            f"the files disagree on the risks of {disagree} of their runs, as they may across "
            "processors or backends; the copy in the earlier file was kept"
        )
    return complete(runs.drop_duplicates(identity))
