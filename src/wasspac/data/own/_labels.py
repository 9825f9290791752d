"""Finding the label column, and checking that it holds classes or, for a regression, numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wasspac.config.lists import items
from wasspac.data.own._columns import Converter
from wasspac.data.own._raw_table import LABEL_NAMES, CellError, RawTable, fold
from wasspac.data.own._sparse_frame import SparseColumn
from wasspac.data.own._spelling import is_number, spelling
from wasspac.errors import UserError
from wasspac.wording import case_twins, listing, quote, warning

FREQUENT = 0.1
"""A missing-value marker that labels more than this share of the rows may be a class.

So may one that is as common as a class, or spelt like the classes, as NA is among EU and SA.
"""


def find_label(table: RawTable, label: str | None) -> int:
    """Return the label's position: fixed by the format, given, named like a label, or last."""
    if table.label is not None:
        return table.label
    if label is not None:
        return table.find(label, "label")
    likely = [i for i, name in enumerate(table.names) if fold(name) in LABEL_NAMES]
    if "x" in map(fold, table.names):  # then y is a coordinate
        likely = [i for i in likely if fold(table.names[i]) != "y"]
    if len(likely) > 1:
        raise UserError(
            f"{table.path}: any of {listing(table.names[i] for i in likely)} could be the "
            "label. Set label=COLUMN."
        )
    if likely:
        return likely[0]
    return max((i for i in range(len(table.names)) if i not in table.index), default=0)


def is_labelled(labels: np.ndarray) -> np.ndarray:
    return ~np.isnan(labels) if labels.dtype == float else labels != ""


def read_labels(converter: Converter, position: int) -> np.ndarray:
    """Return each row's class as text, or its number for a regression.

    A missing class is an empty string, and a missing number is NaN.
    """
    if converter.source.task == "regression":
        return _read_numbers(converter, position)
    table, text = converter.table, converter.text(position, is_label=True)
    if not converter.fixed:
        _check_markers(converter, position)
    codes, distinct = pd.factorize(text.fill_null("").to_pandas())
    classes = np.array(distinct, dtype=object)
    if marked := [name for name in map(spelling, converter.markers) if name in classes]:
        table.notes.append(
            warning(
                f"Kept the class {listing(marked)}, since missing is for features. To drop its "
                f"rows, set unlabelled={','.join(marked)}."
            )
        )
    if max(map(len, classes)) > 200:  # fixed-width text would give every row that much memory
        raise _refusal(table, position, "holds free text, not classes")
    spelt: np.ndarray = classes.astype(str)[codes]
    return spelt


def _check_markers(converter: Converter, position: int) -> None:
    """Refuse to guess whether a label such as NA is a class or a missing value."""
    table, column = converter.table, converter.table.columns[position]
    if not isinstance(column, pa.ChunkedArray):
        return
    counts = pc.utf8_trim_whitespace(column).to_pandas().value_counts()
    words = [word for word in counts.index if word in converter.gaps and word.isalpha()]
    is_numeric = all(is_number(cell) or cell in converter.gaps for cell in counts.index)
    classes = counts[[cell not in converter.gaps for cell in counts.index]]
    for word in sorted(set(words) - set(items(converter.source.unlabelled))):
        is_common = counts[word] > FREQUENT * table.rows or counts[word] >= max(3, classes.min())
        is_alike = all(len(name) == len(word) and name.isupper() for name in [word, *classes.index])
        if (is_common or is_alike) and not is_numeric:
            raise UserError(
                f"{table.path}: {counts[word]:,} of the {table.rows:,} rows have the label "
                f"{quote(word)}, which may be a class or a missing value. Set keep={word} if it "
                f"is a class, or unlabelled={word} to drop those rows."
            )


def _read_numbers(converter: Converter, position: int) -> np.ndarray:
    table = converter.table
    if converter.source.unlabelled:
        gaps, column = converter.text(position, is_label=True).is_null(), table.columns[position]
        table.columns[position] = (
            pc.if_else(gaps, "", column)
            if isinstance(column, pa.ChunkedArray)
            else np.where(gaps.to_numpy(), np.nan, converter.quantities(position))
        )
    try:
        return converter.quantities(position).astype(float)
    except CellError as error:  # the error's own advice is for features
        raise UserError(
            f"{error.cause}. A regression's label must be a number: correct the "
            "cell, list it in unlabelled, or set label to another column."
        ) from None


def check_labels(table: RawTable, position: int, labels: np.ndarray, task: str | None) -> list[str]:
    """Check and note the training labels. Return the classes, or an empty list for a regression."""
    name = quote(table.names[position])
    if task != "regression":
        classes = _check_classes(table, position, labels, task)
        table.notes.append(
            f"The label is {name}, with {len(classes):,} classes: {listing(classes)}."
        )
        return classes
    if len(np.unique(labels)) < 2:
        raise UserError(
            f"{table.path}: the label {name} is empty or never varies. Set label to a column of "
            "the numbers to predict."
        )
    table.notes.append(f"The label is {name}, a number from {labels.min():g} to {labels.max():g}.")
    return []


def _check_classes(
    table: RawTable, position: int, labels: np.ndarray, task: str | None
) -> list[str]:
    """Return the training classes. Raise an error if they are too few, or are not classes."""
    sizes = pd.Series(labels).value_counts()
    classes: list[str] = sorted(sizes.index)
    distinct, rows = len(classes), len(labels)
    if distinct < 2:
        cause = f"has only one class, {quote(classes[0])}" if classes else "is empty"
        raise _refusal(table, position, f"{cause}, and two or more are needed")
    numeric = all(map(is_number, classes))
    if numeric and any(text.lower().endswith(("inf", "infinity")) for text in classes):
        raise _refusal(table, position, "has infinite values")
    sample = f"{distinct:,} values in {rows:,} rows, such as {listing(classes[:3])}"
    fractions = numeric and not all(text.lstrip("-").isdecimal() for text in classes)
    if (
        task is None
        and position not in table.nominal
        and (
            (fractions and (distinct > 10 or 2 * distinct > rows))
            or (numeric and (distinct > 1_000 or (distinct > 20 and 5 * distinct > rows)))
            or (distinct >= 10 and 2 * distinct > rows)
        )
    ):
        kind = "is continuous" if numeric else "holds identifiers or free text"
        insist = ", set task=regression to predict the number" if numeric else ""
        insist += ", or set task=classification if these are classes"
        raise _refusal(table, position, f"{kind} ({sample}), but classes are needed", insist)
    # Single letters may well be classes in both cases.
    is_declared = position in table.nominal or task == "classification"
    if not is_declared and (twins := [text for text in case_twins(classes) if len(text) > 1]):
        raise UserError(
            f"{table.place(int(np.isin(labels, twins[0]).argmax()), position)}: the labels "
            f"{listing(twins)} differ only in letter case. Spell each class one way, or set "
            "task=classification if they are different classes."
        )
    if len(lone := sizes.index[sizes == 1]) and sizes.max() >= 20:
        table.notes.append(
            warning(f"Classes with one row, which may be misspelt: {listing(sorted(lone))}.")
        )
    return classes


def check_seen(table: RawTable, position: int, labels: np.ndarray, classes: list[str]) -> None:
    """Refuse test labels that the training file lacks."""
    unseen = ~np.isin(labels, [*classes, ""])
    if unseen.any():
        raise UserError(
            f"{table.place(int(unseen.argmax()), position)}: labels seen only in the test file: "
            f"{listing(np.unique(labels[unseen]), 20)}. The training file has "
            f"{listing(classes, 20)}. Spell them alike in both files, or remove those rows."
        )


def _refusal(table: RawTable, position: int, cause: str, other_fix: str = "") -> UserError:
    fix = "Give each row a class as its label"
    if table.label is None:
        likely = [
            name
            for i, (name, column) in enumerate(zip(table.names, table.columns, strict=True))
            if i != position
            and not isinstance(column, SparseColumn)
            and 1 < len(pc.unique(column[:5_000])) <= min(30, table.rows / 2)
        ]
        hint = f" (columns with few values: {listing(likely, 5)})" if likely else ""
        fix = f"Set label to the name or number of a column of classes{hint}"
    return UserError(
        f"{table.path}: the label {quote(table.names[position])} {cause}. {fix}{other_fix}."
    )
