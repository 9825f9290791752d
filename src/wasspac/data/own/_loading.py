"""Reading a user's training, test and prediction files into aligned columns."""

import os
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import vstack

from wasspac.config.lists import items
from wasspac.config.source import WIDEST, Source, TooLargeError, check_size, is_mostly_zeros
from wasspac.data.own._binary import read_frame
from wasspac.data.own._columns import Converter
from wasspac.data.own._dates import TYPED, TYPES
from wasspac.data.own._encoder import Encoder, Frame
from wasspac.data.own._formats import read_table
from wasspac.data.own._labels import check_labels, check_seen, find_label, is_labelled, read_labels
from wasspac.data.own._leaks import identifiers_of
from wasspac.data.own._libsvm import indices_of, reindex
from wasspac.data.own._raw_table import RawTable
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._sparse_frame import WIDE, SparseColumn, SparseFrame
from wasspac.data.own._spelling import MISSING, PANDAS_GAPS
from wasspac.errors import UserError
from wasspac.wording import count, listing, quote, warning


@dataclass(frozen=True)
class Loaded:
    """A user's data, read but not yet encoded.

    Attributes:
        frame: The feature columns: float with NaN for missing, dates, durations or text. A large
            sparse file gives a `SparseFrame`, which an `Encoder` takes too.
        labels: Each row's class, as text; `1`, `1.0` and `+1` are all `1`. A regression has floats.
        test_frame: The test file's rows, with the same columns, or None if there is no test file.
        notes: What was inferred and dropped, in sentences.
        schema: The training file's layout as JSON values. Keep it with the model, for
            `load_features`.
        groups: The name of the column that the option `groups` gave.
        ignored: The columns that `groups` and `ignore` name, as text, for every row of `all_rows`.
    """

    frame: Frame
    labels: np.ndarray
    test_frame: Frame | None
    test_labels: np.ndarray | None
    notes: list[str]
    schema: dict[str, Any]
    groups: str | None = None
    ignored: pd.DataFrame | None = None

    def all_rows(self) -> tuple[Frame, np.ndarray]:
        """Return the features and the labels of the training file's rows, then the test file's."""
        first, second = self.frame, self.test_frame
        if second is None or self.test_labels is None:
            return first, self.labels
        if isinstance(first, SparseFrame):
            frame = SparseFrame(vstack([first.matrix, second.matrix], "csr"), first.columns)
        else:
            frame = pd.concat([first, second], ignore_index=True)
            frame.attrs = first.attrs
        return frame, np.concatenate([self.labels, self.test_labels])


def load(source: Source | str | os.PathLike[str], **options: Any) -> Loaded:
    """Read the training file and its test file, if any. Rows without a label are dropped.

    `source` is a file's path or a `Source`, and `options` are a `Source`'s fields, such as `label`.
    """
    source = replace(source if isinstance(source, Source) else Source(os.fspath(source)), **options)
    if not Path(source.path).is_file():
        raise UserError(f"{source.path} is not a file: check the path")
    table = _training_table(source)
    if len(table.names) < 2:
        raise UserError(
            f"{source.path} has one column, but a label and a feature are needed. "
            "If its cells were not split, set delimiter."
        )
    if declared := sorted(table.declared.intersection(MISSING + PANDAS_GAPS) - {"", "?"}):
        source = replace(source, keep=",".join([*items(source.keep), *declared]))
    test_path = source.test or (source.path if table.has_test else None)
    test = read_table(test_path, source, FileSchema.of(table, source)) if test_path else None
    if table.base is not None:
        _share_indices(table, test)

    converter = Converter(table, source, feature_gaps=PANDAS_GAPS)
    label = find_label(table, source.label)
    labels = read_labels(converter, label)
    classes = check_labels(table, label, labels[is_labelled(labels)], source.task)
    left_out = _left_out(converter, label)
    ignored = _as_text(converter, {table.names[i]: i for i in left_out}, labels)
    frame = _infer_features(converter, label, left_out)
    schema = replace(
        FileSchema.of(table, source),
        kinds=_kinds(frame),
        label=label,
        decimal=converter.decimal,
        exact=[table.names[position] for position in sorted(converter.exact)],
        sparse=isinstance(frame, SparseFrame),
        task=source.task,
        date_orders=_by_name(table, converter.dates.orders),
        first_years=_by_name(table, converter.dates.first_years),
        units=_by_name(table, converter.units),
        feature_gaps=list(PANDAS_GAPS),
    )
    if isinstance(frame, pd.DataFrame):
        frame.attrs[TYPED] = True
        identifiers_of(frame, [table.names[position] for position in table.index])
    groups = _groups(converter, label, labels) if source.groups else None
    frame, labels = _labelled(table, frame, labels)
    if test is None:
        return Loaded(frame, labels, None, None, _notes(converter), asdict(schema), groups, ignored)

    reader, test_frame, test_labels, position = _conform(test, source, schema, schema.kinds)
    if position is None or test_labels is None:
        raise UserError(
            f"{test.path} has no labels: a test file needs the column {quote(table.names[label])}. "
            "To predict for unlabelled rows, use wasspac predict."
        )
    if classes:
        check_seen(test, position, test_labels, classes)
    places = schema.places_of(test, ignored.columns)
    ignored = pd.concat([ignored, _as_text(reader, places, test_labels)], ignore_index=True)
    test_frame, test_labels = _labelled(test, test_frame, test_labels)
    notes = _notes(converter) + _notes(reader)
    return Loaded(frame, labels, test_frame, test_labels, notes, asdict(schema), groups, ignored)


def load_features(
    path: str, encoder: Encoder, schema: dict[str, Any], label: str | None = None, **options: Any
) -> tuple[Frame, np.ndarray | None, list[str]]:
    """Read a new file for a trained model, keeping every row in its order.

    Args:
        path: A file in any format; it may lack the label and the columns `encoder` left out.
        encoder: The model's encoder.
        schema: `Loaded.schema` of the training file.
        label: The label column, if it is named or placed otherwise than in training.
        options: The `Source` options that say how a file is read, such as `header` or `encoding`.

    Returns:
        The frame for `encoder.transform`, the labels, and notes on how the file was read. A row
        without a label has an empty string, and the labels are None if no row has one. They may
        include classes not seen in training.
    """
    return features_of(*open_table(path, encoder, schema, label, **options), encoder, schema)


def open_table(
    rows: str | pd.DataFrame,
    encoder: Encoder,
    schema: dict[str, Any],
    label: str | None = None,
    **options: Any,
) -> tuple[RawTable, Source]:
    """Return the cells of a new file or data frame, and the options under which they are read."""
    layout, path = FileSchema(**schema), rows if isinstance(rows, str) else "the data frame"
    given = {key: value for key, value in options.items() if value is not None}
    source = Source(path, label, **{**layout.options, "max_cells": encoder.max_cells, **given})
    table = read_table(path, source, layout) if isinstance(rows, str) else read_frame(path, rows)
    return table, source


def features_of(
    table: RawTable, source: Source, encoder: Encoder, schema: dict[str, Any]
) -> tuple[Frame, np.ndarray | None, list[str]]:
    """Return the same as `load_features`, for a table that `open_table` has already read."""
    layout = FileSchema(**schema)
    converter, frame, labels, _ = _conform(table, source, layout, encoder.columns, source.label)
    table.notes += map(warning, encoder.unseen(frame))
    return frame, labels, _notes(converter)


def _training_table(source: Source) -> RawTable:
    """Read the training file.

    If the test file is too large as well, the error names the larger file, so that its advice holds
    for both.
    """
    try:
        return read_table(source.path, source)
    except TooLargeError as error:
        try:
            if source.test:
                read_table(source.test, replace(source, max_cells=error.needed))
        except UserError as other:
            raise (other if isinstance(other, TooLargeError) else error) from None
        raise


def _share_indices(table: RawTable, test: RawTable | None) -> None:
    """Decide the index base and the width once, for both LIBSVM files."""
    tables = [t for t in (table, test) if t and t.base is not None]
    base = min(t.base or 0 for t in tables)
    indices = sorted({index for t in tables for index in indices_of(t.names)})
    if indices and indices[-1] <= WIDEST:
        indices = list(range(base, indices[-1] + 1))
    reindex(table, base, indices)
    table.notes.append(f"Read LIBSVM with {count(len(indices), 'feature')}, numbered from {base}.")


def _left_out(converter: Converter, label: int) -> list[int]:
    """Return the positions of the columns that `ignore` and `groups` name."""
    table, source = converter.table, converter.source
    ignored = {table.find(name, "ignore") for name in items(source.ignore)} - {label}
    if ignored:
        table.notes.append(f"Ignored {listing(table.names[i] for i in sorted(ignored))}.")
    return sorted(ignored | ({table.find(source.groups, "groups")} if source.groups else set()))


def _as_text(converter: Converter, places: Mapping[str, int], labels: np.ndarray) -> pd.DataFrame:
    """Return the labelled rows of columns that are not features, as text, without adding notes."""
    quiet = Converter(converter.table, converter.source) if places else converter
    columns = {name: quiet.text(position).to_pandas() for name, position in places.items()}
    frame = pd.DataFrame(columns, index=range(len(labels)))
    return frame[is_labelled(labels)].reset_index(drop=True)


def _infer_features(converter: Converter, label: int, left_out: Collection[int]) -> Frame:
    table, source, ignored = converter.table, converter.source, set(left_out)
    categorical = {table.find(name, "categorical") for name in items(source.categorical)}
    categorical.update(table.nominal)
    if len(ignored) == len(table.names) - 1:
        raise UserError(f"ignore={source.ignore} leaves no feature: keep at least one column.")
    used = [i for i in range(len(table.names)) if i != label and i not in ignored]
    nonzeros = {
        i: column.nonzeros
        for i in used
        if isinstance(column := table.columns[i], SparseColumn) and i not in categorical
    }
    if len(nonzeros) > WIDE and any(nonzeros.values()):
        used = [i for i in used if nonzeros.get(i, 1)]
    cells = table.rows * len(used)
    if source.sparse in ("yes", "no"):
        keep_sparse = source.sparse == "yes"
    else:
        keep_sparse = is_mostly_zeros(cells, sum(nonzeros.values()))
    if keep_sparse and set(used) <= set(nonzeros):
        return converter.sparse({table.names[i]: i for i in used})
    if nonzeros:
        check_size(table.path, table.rows, len(used), source.max_cells, held=cells)
    return converter.frame(
        {table.names[i]: (i, "text" if i in categorical else None) for i in used}
    )


def _kinds(frame: Frame) -> dict[str, str]:
    if isinstance(frame, SparseFrame):
        return dict.fromkeys(frame.columns, "number")
    kinds = {np.dtype(float): "number"} | {dtype: kind for kind, dtype in TYPES.items()}
    found = {name: kinds.get(dtype, "text") for name, dtype in frame.dtypes.items()}
    empty = frame.columns[frame.count() == 0]
    return found | {name: "empty" for name in empty if found[name] == "number"}


def _conform(
    table: RawTable,
    source: Source,
    schema: FileSchema,
    needed: Collection[str],
    label: str | None = None,
) -> tuple[Converter, Frame, np.ndarray | None, int | None]:
    """Convert a later file's columns to the training file's names and types.

    Return the converter, the features, the labels and the label's position. The last two are None
    if no row has a label.
    """
    positions, position = schema.align(table, needed, label)
    places = positions | ({} if position is None else {schema.names[schema.label]: position})
    converter = Converter(table, source, schema.decimal, schema.feature_gaps)
    converter.fixed = converter.dates.fixed = True
    converter.exact = {places[name] for name in schema.exact if name in places}
    converter.dates.orders = _by_position(places, schema.date_orders)
    converter.dates.first_years = _by_position(places, schema.first_years)
    converter.units = _by_position(places, schema.units)
    frame: Frame
    sparse = [isinstance(table.columns[i], SparseColumn) for i in positions.values()]
    if schema.sparse and all(sparse):
        frame = converter.sparse(positions)
    else:
        check_size(table.path, table.rows, sum(sparse), source.max_cells)
        frame = converter.frame({name: (i, schema.kinds[name]) for name, i in positions.items()})
    if position is not None and is_labelled(labels := read_labels(converter, position)).any():
        return converter, frame, labels, position
    return converter, frame, None, None


def _by_name(table: RawTable, values: Mapping[int, Any]) -> dict[str, Any]:
    return {table.names[position]: value for position, value in values.items()}


def _by_position(places: Mapping[str, int], values: Mapping[str, Any]) -> dict[int, Any]:
    return {places[name]: value for name, value in values.items() if name in places}


def _labelled(table: RawTable, frame: Frame, labels: np.ndarray) -> tuple[Frame, np.ndarray]:
    kept = is_labelled(labels)
    if kept.all():
        return frame, labels
    table.notes.append(
        f"Dropped {count(int((~kept).sum()), 'row')} without a label, the first at "
        f"{table.where(int(kept.argmin()))}."
    )
    frame = frame.iloc[kept]
    return frame if isinstance(frame, SparseFrame) else frame.reset_index(drop=True), labels[kept]


def _groups(converter: Converter, label: int, labels: np.ndarray) -> str:
    """Return the name of the column of groups, which must have a value in every labelled row."""
    table = converter.table
    position = table.find(converter.source.groups or "", "groups")
    name = table.names[position]
    if position == label:
        raise UserError(f"groups={name} is the label: name a column such as a patient's number.")
    gaps = np.asarray(converter.text(position).is_null()) & is_labelled(labels)
    if gaps.any():
        place = table.place(int(gaps.argmax()), position)
        raise UserError(f"{place}: the row has no group. Fill it in.")
    return name


def _notes(converter: Converter) -> list[str]:
    table = converter.table
    return [f"{PurePath(table.path).name}: {note}" for note in table.notes + converter.warnings()]
