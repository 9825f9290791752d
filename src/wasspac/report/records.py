"""`runs.csv`: the one long table from which everything else is made."""

import io
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasspac.data.prepare import Preparation
from wasspac.errors import UserError
from wasspac.grid import Cell
from wasspac.learn.recipe import Recipe
from wasspac.options import options
from wasspac.report.table import csv_text
from wasspac.store import Store

CELL = ["model", "dataset", "method", "alpha", "epsilon"]
"""What names a cell of the paper's tables."""
IDENTITY = [*CELL, "K", "seed", "replica"]
COLUMNS = [
    *CELL,
    *["train", "test", "m", "K", "replica", "seed", "status", "moved", "log_scale", "loss"],
    *["validation", "before", "test_rows", "majority", "curve"],
    *["seconds", "prior_seconds", "source", "joules", "cpu_seconds", "wall_seconds", "macs"],
    *["prior_macs", "protocol", "settings", "backend", "versions", "processor", "key"],
]
TEXT = {"model", "dataset", "method", "epsilon", "status", "curve", "source", "protocol"}
TEXT |= {"settings", "backend", "versions", "processor", "key"}


def complete(frame: pd.DataFrame) -> pd.DataFrame:
    """Give a table every column, of its proper type, and a fixed order of rows."""
    frame = frame.reindex(columns=COLUMNS)
    for name in COLUMNS:
        column = frame[name].astype(object)
        frame[name] = column.fillna("").astype(str) if name in TEXT else column.astype(float)
    frame[["seed", "replica"]] = frame[["seed", "replica"]].fillna(0).astype(int)
    unstated = frame.status == ""
    frame.loc[unstated, "status"] = np.where(frame.test[unstated].isna(), "unfinished", "ok")
    return frame.sort_values(IDENTITY, kind="stable", ignore_index=True)


def to_text(frame: pd.DataFrame) -> str:
    """Numbers have at most nine digits, which holds a float32."""
    shown = frame.copy()
    for name in (name for name in frame if frame[name].dtype.kind == "f"):
        digits = 4 if "seconds" in name else 9
        shown[name] = [
            "" if np.isnan(v) else f"{float(f'{v:.{digits}g}'):.9g}" for v in frame[name]
        ]
    return csv_text(shown)


def from_store(cells: Sequence[Cell], store: Store, protocol: str) -> pd.DataFrame:
    """A row for each cell; one whose run is not in the store is `unfinished`."""
    prior_costs: dict[str, dict[str, float]] = {}
    rows = []
    for run, alpha in cells:
        test = run.data.parts["test"]
        row: dict[str, Any] = store.record(run) if store.has_run(run) else {}
        if row and (priors := run.priors()):
            if priors[0].key not in prior_costs:
                records = [store.record(prior) for prior in priors if store.has_run(prior)]
                prior_costs[priors[0].key] = {
                    "prior_seconds": sum(record["cpu_seconds"] for record in records),
                    "prior_macs": sum(record["macs"] for record in records),
                }
            row |= prior_costs[priors[0].key]
        curve = row.get("curve", []) if run.replica == 0 else []
        row |= {
            "model": run.model,
            "dataset": run.data.name,
            "method": run.method,
            "alpha": alpha,
            "epsilon": run.epsilon,
            "m": run.data.m,
            "K": run.K,
            "replica": run.replica,
            "seed": run.data.seed,
            "test_rows": test.stop - test.start,
            "curve": " ".join(f"{value:.3f}" for value in curve),
            "seconds": row.get("cpu_seconds"),
            "protocol": protocol,
            "settings": json.dumps(run.switches, sort_keys=True) if run.switches else "",
            "backend": run.engine if run.device == "cpu" else f"torch on {run.device}",
            "key": run.key,
        }
        rows.append(row)
    return complete(pd.DataFrame(rows))


@cache
def published() -> pd.DataFrame:
    """The authors' 988 runs. Those with no `printed_in` repeat a printed cell."""
    text = Path(__file__).with_name("published.csv").read_text()
    return pd.read_csv(io.StringIO(text)).fillna({"epsilon": "", "printed_in": ""})


def printed() -> pd.DataFrame:
    """The paper's tables, as records."""
    return complete(published()[published().printed_in != ""])


def settings_of(text: str) -> dict[str, Any]:
    return json.loads(text) if text else {}


def is_own(runs: pd.DataFrame) -> pd.Series:
    """Which rows are of a user's own data."""
    return runs.settings.str.contains('"data":')


def describe_settings(texts: Sequence[str]) -> str:
    merged = {key: value for text in texts for key, value in settings_of(text).items()}
    shown = {"data": "your own data", "plugin": "your own method"}
    return ", ".join(
        shown.get(key) or f"{key}={json.dumps(value).strip(chr(34))}"
        for key, value in sorted(merged.items())
    )


def merge(frames: Sequence[pd.DataFrame]) -> tuple[pd.DataFrame, int]:
    """Combine records. Of two finished copies of a run, the earlier is kept.

    Returns the records, and the number of copies dropped whose risks were not the same.
    """
    runs = pd.concat(frames, ignore_index=True)
    if len(protocols := sorted(set(runs.protocol) - {""})) > 1:
        raise UserError(f"the files mix protocols ({', '.join(protocols)}): merge each apart")
    recipe_keys = {field.name for field in options(Recipe)} | {"plugin"}
    data_keys = {field.name for field in options(Preparation)} | {"data"}
    for by, keys in ((["model", "method"], recipe_keys), (["dataset"], data_keys)):
        for names, group in runs.groupby(by):
            found = [settings_of(text) for text in group.settings.unique()]
            for key in sorted(keys):
                if len(values := {str(one.get(key, "the default")) for one in found}) > 1:
                    raise UserError(
                        f"the files conflict on {' '.join(map(str, names))}: {key} is "
                        f"{' and '.join(sorted(values))}. Rerun one with the other's settings"
                    )
    runs = runs.sort_values("status", key=lambda status: status == "unfinished", kind="stable")
    finished = runs[runs.status != "unfinished"].round({"train": 6, "test": 6})
    disagree = finished.drop_duplicates([*IDENTITY, "train", "test"]).duplicated(IDENTITY).sum()
    return complete(runs.drop_duplicates(IDENTITY)), int(disagree)
