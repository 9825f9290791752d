"""Apply the three rules to a table: a subject column, runs of similar rows, and copies."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components

from wasspac.data.draws import Draws, renumbered
from wasspac.data.draws.copies import is_common, join_copies
from wasspac.data.draws.geometry import Points, codes_of
from wasspac.data.draws.neighbours import joined_to_previous
from wasspac.data.draws.subjects import find_subject, noun_for
from wasspac.data.own._leaks import identifiers_of
from wasspac.data.own._sparse_frame import SparseFrame
from wasspac.errors import UserError, unknown

FEWEST_RUNS = 10
"""The table is one recording if its runs amount to fewer than this many runs of equal size."""
STRETCHES = 20
"""A recording is cut into this many stretches of equal length."""


def find_draws(
    x: Any,
    y: np.ndarray,
    groups: Any = None,
    *,
    is_regression: bool = False,
    ignored: pd.DataFrame | None = None,
    training_rows: int | None = None,
) -> Draws:
    """Decide which rows of a table belong to one independent draw.

    Args:
        x: A data frame, an array or a sparse matrix.
        y: The labels. They serve only to tell whether the table is sorted by them.
        groups: The name of the subject column, or a group for each row. If it is None, a subject
            column and runs are detected. Copies are always detected.
        ignored: Columns that are not features, but may name the subjects.
        training_rows: The number of rows from the training file, if a test file's rows follow. The
            subject column is chosen on the training rows, since both files may count from 1.
    """
    n = len(y)
    features, columns, identifiers = _tables(x, ignored)
    is_named = groups is not None
    if isinstance(x, pd.DataFrame | SparseFrame) and not is_named:
        head = slice(training_rows)
        others = None if issparse(features) else features.iloc[head]
        groups = find_subject(columns.iloc[head], identifiers, others)
    column = groups if isinstance(groups, str) else None
    codes = _subjects(groups, columns, n, is_named, column in identifiers)
    subjects = codes.max() + 1
    if subjects == n and not is_named:
        column = None
    if column is not None and not issparse(features):
        features = features.drop(columns=column, errors="ignore")

    if features.shape[1] and not is_named:
        labels = y.astype(float) if is_regression else pd.factorize(y)[0]
        apart = np.diff(codes) != 0
        codes = _join(codes, joined_to_previous(Points.of(features), labels, is_regression, apart))
    runs = codes.max() + 1
    if runs < subjects and n**2 < FEWEST_RUNS * np.square(np.bincount(codes)).sum():
        covers, description = "another stretch of this recording", "a stretch of one recording"
        return Draws(np.arange(n) * STRETCHES // n, covers, description, column, True, True)
    if features.shape[1]:
        codes = join_copies(features, codes)

    kinds = {}
    if subjects < n or is_named:
        noun = noun_for(column) if column else "group"
        kinds[f"the rows of one {repr(column) if column else noun}"] = f"a row of a new {noun}"
    if runs < subjects:
        kinds["a run of similar adjacent rows"] = "a row of a new run of similar rows"
    if codes.max() + 1 < runs:
        kinds["a row with its copies"] = "a new row, not a copy of one in the table"
    if not kinds:
        return Draws.separate(n)
    inferred = not is_named or codes.max() + 1 < subjects
    return Draws(codes, next(iter(kinds.values())), ", or ".join(kinds), column, inferred)


def _tables(x: Any, ignored: pd.DataFrame | None) -> tuple[Any, pd.DataFrame, list[str]]:
    """Return the features, the columns that may name subjects, and the names of identifiers."""
    ignored = pd.DataFrame() if ignored is None else ignored
    identifiers = identifiers_of(ignored.copy(deep=False))
    if isinstance(x, pd.DataFrame):
        left_out = identifiers_of(x.copy(deep=False))
        named = x.rename(columns=str).reset_index(drop=True)
        named = named.loc[:, ~named.columns.duplicated()]
        columns = pd.concat([named, ignored], axis=1) if ignored.shape[1] else named
        return named.drop(columns=left_out, errors="ignore"), columns, left_out + identifiers
    if isinstance(x, SparseFrame) or issparse(x):
        return csr_array(x.matrix if isinstance(x, SparseFrame) else x), ignored, identifiers
    return pd.DataFrame(np.asarray(x).reshape(len(x), -1)).infer_objects(), ignored, identifiers


def _subjects(
    groups: Any, columns: pd.DataFrame, n: int, is_named: bool, is_identifier: bool
) -> np.ndarray:
    """Return each row's subject number. A row with no value in the column is its own subject."""
    if groups is None:
        return np.arange(n)
    if not isinstance(groups, str):
        codes = codes_of(pd.Series(np.ravel(groups)))
        if len(codes) != n or (codes < 0).any():
            raise UserError(f"groups must name a group for each of the {n} rows")
        return codes
    if groups not in columns:
        raise unknown("column of groups", groups, [*columns.columns] or ["a column of x"])
    codes = codes_of(columns[groups])
    alone = codes < 0
    if is_identifier and not is_named:  # a frequent value is a placeholder, such as "unknown"
        alone |= is_common(codes + 1)
    return renumbered(np.where(alone, n + np.arange(n), codes))


def _join(codes: np.ndarray, to_previous: np.ndarray) -> np.ndarray:
    """Merge each marked row's draw with the draw of the row above."""
    if not to_previous.any():
        return codes
    size, pairs = codes.max() + 1, (codes[:-1][to_previous], codes[1:][to_previous])
    links = csr_array((np.ones(to_previous.sum()), pairs), (size, size))
    return renumbered(connected_components(links, directed=False)[1][codes])
