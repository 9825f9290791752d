"""Read a `runs.csv`: ours, the paper's, or one that a user made or saved from a spreadsheet."""

import csv
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from wasspac.config.hyperparameters import parse_epsilon
from wasspac.config.source import Source
from wasspac.config.validation import check
from wasspac.data.own import CellError, Converter, RawTable, read_table
from wasspac.errors import UserError
from wasspac.render.escape import csv_unguard
from wasspac.report import points
from wasspac.report.runs_table import complete, is_own, is_regression, merge, published, read
from wasspac.runs.records import CELL, COLUMNS, IDENTITY, TEXT

REQUIRED = [*CELL, "train", "test"]
HEADER = ",".join(COLUMNS)


def read_runs(path: Path, sweep: Collection[str] = ()) -> pd.DataFrame:
    """Read runs from a file, from a folder's `runs.csv`, or else from the cells in the folder."""
    if path.is_dir() and not (path / "runs.csv").exists() and (cells := _cells_under(path)):
        return merge([read(cell) for cell in cells], sweep)
    path = path / "runs.csv" if path.is_dir() else path
    if not path.is_file():
        raise UserError(
            f"{path} is not a file: name a runs.csv or a folder of cells, or run the workflow"
        )
    ours = _as_written(path)
    source = Source(str(path), decimal="point" if ours else None)
    table = ours or read_table(source.path, source)
    places = {name.strip().lower(): place for place, name in enumerate(table.names)}
    if missing := [name for name in REQUIRED if name not in places]:
        raise UserError(
            f"{path} has no column {', '.join(missing)}: a runs.csv needs {', '.join(REQUIRED)}"
        )
    converter = Converter(table, source)
    frame = pd.DataFrame(
        {
            name: _text(table, place, name)
            if name in {*TEXT, "printed_in"}
            else _numbers(converter, place)
            for name in (*COLUMNS, "printed_in")
            if (place := places.get(name.lower())) is not None
        }
    )
    frame["dataset"] = _datasets(frame)
    most = np.where(is_regression(frame), np.inf, 1) if "settings" in frame else 1
    for split in ("train", "test"):
        out_of_range = frame.index[(frame[split] < 0) | (frame[split] > most)]
        if len(out_of_range):
            where = table.place(out_of_range[0], places[split])
            raise UserError(f"{where}: give risks as shares from 0 to 1")
    if "printed_in" in frame:  # the paper's own file, whose other rows are repeats
        frame = frame[frame.printed_in != ""]
    swept = [name for name in (*points.KEYS, *points.method_keys(frame)) if name in places]
    frame = frame.drop(columns="printed_in", errors="ignore")
    if "settings" in places:  # the file is one of ours, so its other numbers are methods' figures
        others = places.keys() - {*map(str.lower, COLUMNS), *swept}
        for name in filter(str.isidentifier, others):
            with suppress(CellError):
                frame[name] = converter.numbers(places[name])[frame.index]
    frame = points.with_columns(frame.drop_duplicates(), swept)
    identity = [name for name in (*IDENTITY, *swept) if name in frame]
    repeats = frame.index[frame.duplicated(identity)]
    if len(repeats):
        raise UserError(
            f"{path}, {table.where(repeats[0])} repeats an earlier cell with other values: "
            "remove one, or number the repeats in a column `replica`"
        )
    return complete(frame)


def _as_written(path: Path) -> RawTable | None:
    """Read a file in wasspac's exact format, with nothing to infer. Return None for any other."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        names = file.readline(4 * len(HEADER)).removesuffix("\n").split(",")
        if names[: len(COLUMNS)] != COLUMNS:
            return None
        rows = [row for row in csv.reader(file) if row]
    if not rows or any(len(row) != len(names) for row in rows):
        return None
    columns = [pa.chunked_array([column], pa.string()) for column in zip(*rows, strict=True)]
    return RawTable(str(path), names, columns, named=True, lines=np.arange(len(rows)) + 2)


def _cells_under(folder: Path) -> list[Path]:
    """Return the files that begin with a cell's header, or are cut short within that header.

    The files of priors have other columns, and so are left out.
    """
    header = HEADER.encode()

    def is_cell(path: Path) -> bool:
        with path.open("rb") as file:
            return header.startswith(file.read(len(header)))

    return [path for path in sorted(folder.rglob("*.csv")) if is_cell(path)]


def _datasets(frame: pd.DataFrame) -> pd.Series:
    """Return the datasets' names, with the paper's in lower case and a user's own unchanged."""
    own = is_own(frame) if "settings" in frame else False
    folded = frame.dataset.str.lower()
    return frame.dataset.where(own | ~folded.isin(published().dataset), folded)


def _numbers(converter: Converter, place: int) -> np.ndarray:
    try:
        return converter.numbers(place)
    except CellError as error:  # the error's own advice is for training files
        raise UserError(f"{error.cause}. Correct or empty the cell.") from None


def _text(table: RawTable, place: int, name: str) -> list[str]:
    column = table.columns[place]
    cells = (
        column.to_pylist() if isinstance(column, pa.ChunkedArray) else np.asarray(column).tolist()
    )
    texts = ["" if pd.isna(cell) else csv_unguard(str(cell).strip()) for cell in cells]
    for row, text in enumerate(texts):
        try:
            texts[row] = _checked(name, text)
        except ValueError as error:
            raise UserError(f"{table.place(row, place)}: {error}") from None
    return texts


def _checked(name: str, text: str) -> str:
    if name not in ("dataset", "method") and text.lower() in ("na", "n/a", "nan", "null", "-"):
        return ""
    if name in ("dataset", "method") and not text:
        raise UserError("the cell is empty; fill it in")
    if name == "model":
        return check(name, text, Literal["linear", "nn"])
    if name == "epsilon" and text:
        return parse_epsilon(text)
    if name == "settings" and text and not (text.startswith("{") and json.loads(text)):
        raise UserError("settings must be empty or a JSON object")
    if name == "curve":
        np.array(text.split(), float)
    return text.lower() if name == "method" else text
