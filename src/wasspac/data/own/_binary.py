"""Reading Parquet files, NumPy's npz archives and data frames."""

import io
import math
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wasspac.config.source import Source, check_size
from wasspac.data.own._decoding import FORMATS, reading
from wasspac.data.own._raw_table import LABEL_NAMES, Cells, RawTable, find_name, unique_names
from wasspac.errors import UserError
from wasspac.wording import listing, quote

_SPLIT = re.compile(r"^(?:train|test)_?|_?(?:train|test)$", re.IGNORECASE)
_EXACT = 2**53
"""Integers of this size or more stay text, because as floats two classes could merge."""


def read_parquet(path: str, data: bytes, source: Source) -> RawTable:
    """Read every column of numbers, text, booleans or dates."""
    names, columns, unusable = [], [], []
    with reading(path, "Parquet"):
        file = pq.ParquetFile(pa.BufferReader(data))
        check_size(path, file.metadata.num_rows, len(file.schema_arrow) - 1, source.max_cells)
        for name in dict.fromkeys(file.schema_arrow.names):
            if re.fullmatch(r"__index_level_\d+__", name):  # a pandas index with no name
                continue
            for column in file.read([name], use_threads=False).columns:
                try:
                    columns.append(_cells(column))
                    names.append(name)
                except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                    unusable.append(name)
        index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    notes = ["Read Parquet."]
    if unusable:
        notes.append(f"Left out lists and binary data: {listing(unusable)}.")
    table = RawTable(path, unique_names(names), columns, named=True, notes=notes)
    table.index = [position for position, name in enumerate(names) if name in index]
    return table


def read_frame(name: str, frame: pd.DataFrame) -> RawTable:
    """Read a data frame as if it were a file. Columns numbered 0, 1, … count as having no names."""
    columns = [
        _cells(pa.chunked_array([values.astype("string") if values.dtype == object else values]))
        for _, values in frame.items()
    ]
    named = list(frame.columns) != list(range(frame.shape[1]))
    return RawTable(name, unique_names([*map(str, frame.columns)]), columns, named)


def read_npz(path: str, data: bytes, source: Source, split: str) -> RawTable:
    """Read arrays side by side, one row for each entry of their first axis.

    Where arrays are named like `x_train` and `x_test`, only those of `split` are read.
    """
    with reading(path, "npz"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        shapes = _shapes(path, archive)
        stems = _select(list(shapes), split)
        label = _label(stems, source.label)
        largest = max(stems, key=lambda name: math.prod(shapes[name]))
        rows = shapes[label or largest][0]
        used = [name for name in stems if shapes[name][0] == rows]
        if largest not in used:
            raise UserError(
                f"{path}: array {quote(largest)} has {shapes[largest][0]:,} rows and "
                f"{quote(label)} has {rows:,}. Give each row one label."
            )
        widths = {name: math.prod(shapes[name][1:]) for name in used}
        if label and widths[label] != 1:
            raise UserError(
                f"{path}: the labels {quote(label)} have shape {shapes[label]}. "
                "Save one class a row, for example their argmax."
            )
        check_size(path, rows, sum(widths.values()) - 1, source.max_cells)
        table = RawTable(path, [], [], named=False, notes=[f"Read the arrays {listing(used)}."])
        for name in sorted(used, key=lambda name: name == label):  # the label goes last
            with archive.open(f"{name}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
            if name == label:
                table.label = len(table.names)
            _append(table, stems[name], array.reshape(rows, widths[name]))
    table.names = unique_names(table.names)
    table.arrays = True
    table.has_test = split == "train" and _select(list(shapes), "test") != stems
    if unused := [name for name in stems if name not in used]:
        table.notes.append(f"Left out arrays of another length: {listing(unused)}.")
    return table


def _cells(column: pa.ChunkedArray) -> Cells:
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = np.asarray(column.cast(pa.float64(), safe=False)).copy()
        if not (pa.types.is_integer(kind) and (np.abs(numbers) >= _EXACT).any()):
            return numbers
    return column.cast(pa.string())


def _shapes(path: str, archive: zipfile.ZipFile) -> dict[str, tuple[int, ...]]:
    """Return each array's shape, reading only its header."""
    shapes = {}
    for name in archive.namelist():
        if not name.endswith(".npy"):
            raise UserError(f"{path} is an archive in an archive: unpack it as {FORMATS}.")
        with archive.open(name) as member:
            old = np.lib.format.read_magic(member) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            )
            shape, _, dtype = read(member)
        if dtype.kind not in "biufSU":
            raise UserError(
                f"{path}: array {quote(name[:-4])} has type {dtype}, which is not read "
                "(objects would need pickle). Save it with astype(float) or astype(str)."
            )
        if shape:
            shapes[name[:-4]] = shape
    if not shapes or {"indptr", "indices"} <= shapes.keys():
        raise UserError(f"{path} holds no dense arrays: use numpy.savez(file, X=X, y=y) or LIBSVM.")
    return shapes


def _select(names: list[str], split: str) -> dict[str, str]:
    """Map each array's name to that name without `train` or `test`.

    If the names show both splits, only the arrays of `split` are included.
    """
    splits = {name: found[0].strip("_").lower() for name in names if (found := _SPLIT.search(name))}
    if len(set(splits.values())) == 2:
        names = [name for name in splits if splits[name] == split]
    return {name: _SPLIT.sub("", name) or name for name in names}


def _label(stems: dict[str, str], label: str | None) -> str | None:
    """Return the name of the array of labels, or None if no name identifies it."""
    names = list(stems)
    for wanted in [label] if label else LABEL_NAMES:
        position = find_name(list(stems.values()), _SPLIT.sub("", wanted) or wanted)
        if position is not None:
            return names[position]
    return None


def _append(table: RawTable, name: str, matrix: np.ndarray) -> None:
    width = matrix.shape[1]
    table.names += [name] if width == 1 else [f"{name}[{index}]" for index in range(width)]
    huge = matrix.dtype.kind in "iu" and width == 1 and (np.abs(matrix) >= _EXACT).any()
    if (matrix.dtype.kind in "iuf" and not huge) or (matrix.dtype.kind == "b" and width > 1):
        table.columns += list(np.ascontiguousarray(matrix.T, dtype=np.float64))
    else:
        table.columns += [pa.chunked_array([pa.array(c)]).cast(pa.string()) for c in matrix.T]
