"""Reading Parquet files, NumPy's npz archives and data frames."""

import math
import re
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wasspac.config.source import Source, check_size
from wasspac.data.own._dates import TYPES
from wasspac.data.own._decoding import FORMATS, Content, reading
from wasspac.data.own._raw_table import LABEL_NAMES, RawTable, find_name, unique_names
from wasspac.errors import UserError
from wasspac.wording import listing, quote

_SPLIT = re.compile(r"^(?:train|test)_?|_?(?:train|test)$", re.IGNORECASE)
_EXACT = 2**53
"""Integers and decimals this large stay text, since as floats two classes could merge."""


def read_parquet(content: Content, source: Source) -> RawTable:
    """Read every column of numbers, text, booleans, dates or durations."""
    table, unusable = RawTable(content.path, [], [], named=True, notes=["Read Parquet."]), []
    with reading(content.path, "Parquet"), content.seekable() as stream:
        file = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us")
        schema, pandas = file.schema_arrow, file.schema_arrow.pandas_metadata or {}
        check_size(content.path, file.metadata.num_rows, len(schema) - 1, source.max_cells)
        # Parquet itself restores only the categories that are text.
        categories = {
            column["field_name"]
            for column in pandas.get("columns", [])
            if column.get("pandas_type") == "categorical" and "field_name" in column
        }
        text_bytes, rows_at_once = 0, _rows_at_once(file.metadata, content)
        for name, kind in dict(zip(schema.names, schema.types, strict=True)).items():
            if re.fullmatch(r"__index_level_\d+__", name):  # a pandas index with no name
                continue
            if pa.types.is_nested(kind):
                unusable.append(name)
                continue
            batches = []
            for batch in file.iter_batches(rows_at_once, columns=[name], use_threads=False):
                text_bytes += sum(map(_text_bytes, batch.columns))
                if text_bytes > content.unpacked_limit:
                    raise content.too_large(f"Save it without long texts, as in {quote(name)}")
                batches.append(batch)
            for column in pa.Table.from_batches(batches).columns if batches else ():
                try:
                    add_column(table, name, column)
                except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
                    unusable.append(name)
                    continue
                if name in categories or pa.types.is_dictionary(column.type):
                    table.nominal.append(len(table.names) - 1)
                    if isinstance(cells := table.columns[-1], pa.ChunkedArray):
                        table.declared.update(cells.unique().drop_null().to_pylist())
    if unusable:
        table.notes.append(f"Left out lists and binary data: {listing(unusable)}.")
    index = pandas.get("index_columns", [])
    table.index = [position for position, name in enumerate(table.names) if name in index]
    table.names = unique_names(table.names)
    return table


def _rows_at_once(metadata: pq.FileMetaData, content: Content) -> int:
    """Return a number of rows of one column that cannot unpack to more than the limit.

    Parquet stores a repeated text once, so any cell may be as long as its whole chunk.
    """
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    sizes = (c.total_uncompressed_size for c in chunks if c.physical_type.endswith("BYTE_ARRAY"))
    longest = max(sizes, default=0)
    content.check_unpacked(longest)
    return content.unpacked_limit // (longest + 1) or 1


def _text_bytes(cells: pa.Array) -> int:
    """Return the size of the cells once each has its own copy of its text. Numbers count as 0."""
    if not pa.types.is_dictionary(cells.type):
        return 0 if pa.types.is_primitive(cells.type) else int(cells.nbytes)
    lengths = pc.binary_length(cells.dictionary.cast(pa.large_string()))
    return int(pc.sum(lengths.take(cells.indices), min_count=0).as_py())


def read_frame(name: str, frame: pd.DataFrame) -> RawTable:
    """Read a data frame as if it were a file. Columns numbered 0, 1, … count as having no names."""
    table = RawTable(name, [], [], named=list(frame.columns) != list(range(frame.shape[1])))
    for key, values in frame.items():
        cells = values.astype("string") if values.dtype == object else values
        add_column(table, str(key), pa.chunked_array([cells]))
    table.names = unique_names(table.names)
    return table


def read_npz(content: Content, source: Source, split: str) -> RawTable:
    """Read arrays side by side, one row for each entry of their first axis.

    Where arrays are named like `x_train` and `x_test`, only those of `split` are read.
    """
    path = content.path
    with reading(path, "npz"), content.seekable() as file, zipfile.ZipFile(file) as archive:
        shapes = _shapes(path, archive)
        stems = select_split(list(shapes), split)
        label = label_array(stems, source.label)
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
    table.has_test = split == "train" and select_split(list(shapes), "test") != stems
    if unused := [name for name in stems if name not in used]:
        table.notes.append(f"Left out arrays of another length: {listing(unused)}.")
    return table


def add_column(table: RawTable, name: str, column: pa.ChunkedArray) -> None:
    """Add one of Arrow's columns to the table, as numbers, dates, durations or text."""
    kind, cells = column.type, None
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        floats = column if kind == pa.float64() else column.cast(pa.float64(), safe=False)
        cells = np.require(floats.to_numpy(), requirements="W")
        if not pa.types.is_floating(kind) and (np.abs(cells) >= _EXACT).any():
            cells = None
    elif pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind):
        cells = column.to_numpy().astype(
            TYPES["duration" if pa.types.is_duration(kind) else "date"]
        )
        table.written[len(table.names)] = partial(column.cast, pa.string())
        if getattr(kind, "tz", None):
            table.zoned.add(len(table.names))
    table.columns.append(column.cast(pa.string()) if cells is None else cells)
    table.names.append(name)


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
        if dtype.kind not in "biufSUmM":
            raise UserError(
                f"{path}: array {quote(name[:-4])} has type {dtype}, which is not read "
                "(objects would need pickle). Save it with astype(float) or astype(str)."
            )
        if shape:
            shapes[name[:-4]] = shape
    if not shapes or {"indptr", "indices"} <= shapes.keys():
        raise UserError(f"{path} holds no dense arrays: use numpy.savez(file, X=X, y=y) or LIBSVM.")
    return shapes


def select_split(names: list[str], split: str) -> dict[str, str]:
    """Map each array's name to that name without `train` or `test`.

    If the names show both splits, only the arrays of `split` are included.
    """
    splits = {name: found[0].strip("_").lower() for name in names if (found := _SPLIT.search(name))}
    if len(set(splits.values())) == 2:
        names = [name for name in splits if splits[name] == split]
    return {name: _SPLIT.sub("", name) or name for name in names}


def label_array(stems: dict[str, str], label: str | None) -> str | None:
    """Return the name of the array of labels, or None if no name identifies it."""
    names = list(stems)
    for wanted in [label] if label else LABEL_NAMES:
        position = find_name(list(stems.values()), _SPLIT.sub("", wanted) or wanted)
        if position is not None:
            return names[position]
    return None


def _append(table: RawTable, name: str, matrix: np.ndarray) -> None:
    width = matrix.shape[1]
    names = [name] if width == 1 else [f"{name}[{index}]" for index in range(width)]
    if (matrix.dtype.kind in "iufb" and width > 1) or matrix.dtype.kind == "f":
        table.names += names
        table.columns += list(np.ascontiguousarray(matrix.T, dtype=np.float64))
    else:
        for column_name, cells in zip(names, matrix.T, strict=True):
            add_column(table, column_name, pa.chunked_array([pa.array(cells)]))
