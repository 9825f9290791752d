"""Reading a user's training, test and prediction files into aligned columns."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wasspac.config.source import Source, check_size, items
from wasspac.data.own.columns import Converter
from wasspac.data.own.encoder import Encoder
from wasspac.data.own.formats import read_table
from wasspac.data.own.labels import check_classes, check_seen, find_label, read_labels
from wasspac.data.own.libsvm import reindex
from wasspac.data.own.schema import FileSchema
from wasspac.data.own.table import Cells, RawTable
from wasspac.data.own.wording import count, listing, quote
from wasspac.errors import UserError


@dataclass(frozen=True)
class Loaded:
    """A user's data, read but not yet encoded.

    Attributes:
        frame: The feature columns: float with NaN for missing, or text.
        labels: One class a row, as text; `1`, `1.0` and `+1` are all `1`.
        test_frame: The test file's rows, with the same columns; None without one.
        notes: What was inferred and dropped, in sentences.
        schema: The training file's layout as JSON values. Keep it with the model, for
            `load_features`.
    """

    frame: pd.DataFrame
    labels: np.ndarray
    test_frame: pd.DataFrame | None
    test_labels: np.ndarray | None
    notes: list[str]
    schema: dict[str, Any]


def load(source: Source) -> Loaded:
    """Read the training file and its test file, if any. Rows without a label are dropped."""
    table = read_table(source.path, source)
    if len(table.names) < 2:
        raise UserError(
            f"{source.path} has one column, but a label and a feature are needed. "
            "If its cells were not split, set delimiter."
        )
    test = None
    if test_path := source.test or (source.path if table.has_test else None):
        header = table.names if table.named else []
        test = read_table(test_path, source, header, sparse=table.base is not None)
    if table.base is not None:
        _share_indices(table, test, source)

    converter = Converter(table, source)
    label = find_label(table, source.label)
    labels = read_labels(converter, label)
    classes = check_classes(table, label, labels[labels != ""])
    table.notes.append(
        f"The label is {quote(table.names[label])}, with {len(classes):,} classes: "
        f"{listing(classes)}."
    )
    columns = _infer_features(converter, label)
    schema = FileSchema(
        names=table.names,
        kinds={name: _kind(cells) for name, cells in columns.items()},
        named=table.named,
        label=label,
        base=table.base,
        decimal=converter.decimal,
        missing=source.missing,
    )
    frame, labels = _labelled(table, _frame(columns), labels)
    if test is None:
        return Loaded(frame, labels, None, None, _notes(table), asdict(schema))

    test_frame, test_labels, position = _conform(test, source, schema, schema.kinds)
    if position is None or test_labels is None:
        raise UserError(
            f"{test.path} has no labels: a test file needs the column {quote(table.names[label])}. "
            "To classify unlabelled rows, use wasspac predict."
        )
    check_seen(test, position, test_labels, classes)
    test_frame, test_labels = _labelled(test, test_frame, test_labels)
    notes = _notes(table) + _notes(test)
    return Loaded(frame, labels, test_frame, test_labels, notes, asdict(schema))


def load_features(
    path: str, encoder: Encoder, schema: dict[str, Any], label: str | None = None, **options: Any
) -> tuple[pd.DataFrame, np.ndarray | None, list[str]]:
    """Read a new file for a trained model, keeping every row in its order.

    Args:
        path: A file in any format; it may lack the label and the columns `encoder` left out.
        encoder: The model's encoder.
        schema: `Loaded.schema` of the training file.
        label: The label column, if it is named or placed otherwise than in training.
        options: `header`, `delimiter`, `decimal`, `encoding`, `missing` or `max_cells`,
            as in `Source`.

    Returns:
        The frame for `encoder.transform`, the labels, and notes on how the file was read. A row
        without a label has an empty string, and the labels are None if no row has one. They may
        include classes not seen in training.
    """
    layout = FileSchema(**schema)
    given = {key: value for key, value in options.items() if value is not None}
    defaults: dict[str, Any] = {"missing": layout.missing, "max_cells": encoder.max_cells}
    source = Source(path, label, **(defaults | given))
    table = read_table(source.path, source, layout.header, sparse=layout.base is not None)
    frame, labels, _ = _conform(table, source, layout, encoder.columns, source.label)
    return frame, labels, _notes(table)


def _share_indices(table: RawTable, test: RawTable | None, source: Source) -> None:
    """Decide the index base and the width once, for both LIBSVM files."""
    spans = [
        (part.base, part.base + len(part.names) - 1)
        for part in (table, test)
        if part and part.base is not None
    ]
    base = min(first for first, _ in spans)
    width = max(end for _, end in spans) - base
    check_size(source.path, table.rows + (test.rows if test else 0), width, source.max_cells)
    reindex(table, base, width)
    table.notes.append(f"Read LIBSVM with {count(width, 'feature')}, numbered from {base}.")


def _infer_features(converter: Converter, label: int) -> dict[str, Cells]:
    table, source = converter.table, converter.source
    ignored = {table.find(name, "ignore") for name in items(source.ignore)} - {label}
    categorical = {table.find(name, "categorical") for name in items(source.categorical)}
    if ignored:
        table.notes.append(f"Ignored {listing(table.names[i] for i in sorted(ignored))}.")
    if len(ignored) == len(table.names) - 1:
        raise UserError(f"ignore={source.ignore} leaves no feature: keep at least one column.")
    columns = {}
    for position, name in enumerate(table.names):
        if position != label and position not in ignored:
            convert = converter.text if position in categorical else converter.infer
            # Replacing the text frees it, so both forms of the table are never held at once.
            columns[name] = table.columns[position] = convert(position)
            pa.default_memory_pool().release_unused()
    return columns


def _kind(cells: Cells) -> str:
    if isinstance(cells, np.ndarray):
        return "empty" if np.isnan(cells).all() else "number"
    return "text"


def _conform(
    table: RawTable,
    source: Source,
    schema: FileSchema,
    needed: Collection[str],
    label: str | None = None,
) -> tuple[pd.DataFrame, np.ndarray | None, int | None]:
    """A later file's features with the training file's names and types; its labels; their place."""
    check_size(table.path, table.rows, len(needed), source.max_cells)
    positions, position = schema.align(table, needed, label)
    converter = Converter(table, source, schema.decimal)
    convert = {
        "number": converter.numbers,
        "text": converter.text,
        "empty": lambda _: np.full(table.rows, np.nan),
    }
    frame = _frame({name: convert[schema.kinds[name]](at) for name, at in positions.items()})
    if position is not None and ((labels := read_labels(converter, position)) != "").any():
        return frame, labels, position
    return frame, None, None


def _frame(columns: dict[str, Cells]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells if isinstance(cells, np.ndarray) else cells.to_pandas()
            for name, cells in columns.items()
        },
        copy=False,
    )


def _labelled(
    table: RawTable, frame: pd.DataFrame, labels: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    kept = labels != ""
    if kept.all():
        return frame, labels
    table.notes.append(
        f"Dropped {count(int((~kept).sum()), 'row')} without a label, the first at "
        f"{table.where(int(kept.argmin()))}."
    )
    return frame[kept].reset_index(drop=True), labels[kept]


def _notes(table: RawTable) -> list[str]:
    return [f"{PurePath(table.path).name}: {note}" for note in table.notes]
