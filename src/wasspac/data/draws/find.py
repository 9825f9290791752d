"""Apply the rules to a table: a subject column, dates, clusters, runs of similar rows, copies."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from scipy.sparse.csgraph import connected_components

from wasspac.data.draws import NEW_ROW, Draws, renumbered
from wasspac.data.draws.clusters import ENOUGH_TO_CERTIFY, Clusters, find_clusters
from wasspac.data.draws.copies import is_common, join_copies
from wasspac.data.draws.geometry import Points, codes_of
from wasspac.data.draws.neighbours import joined_to_previous
from wasspac.data.draws.subjects import find_subject, noun_for
from wasspac.data.draws.time_column import find_time
from wasspac.data.own import SparseFrame, identifiers_of
from wasspac.errors import UserError, unknown

FEWEST_RUNS = 10
"""The table is one recording if its runs amount to fewer than this many runs of equal size."""
STRETCHES = 20
"""A recording is cut into this many stretches of equal length."""
RECORDING = (
    "the rows form one smooth recording, so they are not independent draws. preset=stream gives "
    "bounds that hold for rows in order, and groups=COLUMN names several recordings"
)


def find_draws(
    x: Any,
    y: np.ndarray,
    groups: Any = None,
    *,
    time: str | None = None,
    is_regression: bool = False,
    ignored: pd.DataFrame | None = None,
    training_rows: int | None = None,
) -> Draws:
    """Decide which rows of a table belong to one independent draw.

    Args:
        x: A data frame, an array or a sparse matrix.
        y: The labels, which the rules for clusters, runs and copies read.
        groups: The name of the subject column, or a group for each row. If it is None, subjects,
            dates, clusters and runs are detected. Copies are always detected.
        time: The name of the time column, or `none`. By default it is detected.
        ignored: Columns that are not features, but may name the subjects.
        training_rows: The number of rows from the training file, if a test file's rows follow. The
            subject column is chosen on the training rows, since both files may count from 1.
    """
    n, head, is_named = len(y), slice(training_rows), groups is not None
    features, columns, identifiers = _tables(x, ignored)
    if not is_named:
        groups = find_subject(columns.iloc[head], identifiers)
    column = groups if isinstance(groups, str) else None
    codes = _subjects(groups, columns, n, is_named, column in identifiers)
    draws = Draws.separate(n)
    if is_named or codes.max() + 1 < n:
        noun = noun_for(column) if column else "group"
        description = f"the rows of one {repr(column) if column else noun}"
        draws = Draws(codes, f"a row of a new {noun}", description, column, not is_named)
    may_be_dated = not is_named and len(y[head]) == n and (time or not draws.joins_rows)
    table = x if isinstance(x, pd.DataFrame) else pd.DataFrame()
    if may_be_dated and (dated := find_time(table, ignored, time)):
        return _by_time(*dated)
    if not issparse(features):
        features = features.drop(columns=draws.column or [], errors="ignore")
    if not features.shape[1]:
        return draws
    if not is_named:
        clusters = None
        if isinstance(x, pd.DataFrame):
            others = columns.drop(columns=draws.column or [])
            clusters = find_clusters(others, features, y, is_regression)
        draws = _with_runs(_with_clusters(draws, clusters), features, y, is_regression)
    if draws.doubt:
        return draws
    return _joined(draws, join_copies(features, y, draws.codes), "a row with its copies", NEW_ROW)


def _by_time(name: str, times: np.ndarray) -> Draws:
    doubt = (
        f"the rows are dated by {name!r}, and no sample can bound the error on later rows. If "
        "dates do not matter here, set time=none"
    )
    values, codes = np.unique(times, return_inverse=True)
    covers, description = f"the latest rows, by {name!r}", f"the rows of one {name!r}"
    return Draws(codes, covers, description, time=name, times=values, doubt=doubt)


def _with_clusters(draws: Draws, clusters: Clusters | None) -> Draws:
    """Hold out whole clusters if there are enough. Otherwise, claim nothing of new ones."""
    if clusters is None:
        return draws
    name, values = clusters.column, clusters.values
    if values < ENOUGH_TO_CERTIFY:
        row = "a row" if draws.covers == NEW_ROW else f"{draws.covers},"
        note = (
            f"The label depends on {name!r}: a quick forest's error is {clusters.known:.3f} on its "
            f"known values, and {clusters.new:.3f} on new ones. To test on new ones, set "
            f"groups={name}."
        )
        covers = f"{row} of one of these {values} values of {name!r}"
        return replace(draws, covers=covers, cluster=name, note=note)
    if (pd.Series(clusters.codes).groupby(draws.codes).nunique() > 1).any():
        return draws  # a subject lies in several clusters
    codes, covers = renumbered(clusters.codes), f"a row of a new value of {name!r}"
    return Draws(codes, covers, f"the rows of one {name!r}", draws.column, inferred=True)


def _with_runs(draws: Draws, features: Any, y: np.ndarray, is_regression: bool) -> Draws:
    labels, n = y.astype(float) if is_regression else pd.factorize(y)[0], len(y)
    apart = np.diff(draws.codes) != 0
    codes = _join(
        draws.codes, joined_to_previous(Points.of(features), labels, is_regression, apart)
    )
    if codes.max() + 1 < draws.count and n**2 < FEWEST_RUNS * np.square(np.bincount(codes)).sum():
        covers, description = "another stretch of this recording", "a stretch of one recording"
        stretches = np.arange(n) * STRETCHES // n
        return Draws(stretches, covers, description, draws.column, inferred=True, doubt=RECORDING)
    covers = "a row of a new run of similar rows"
    return _joined(draws, codes, "a run of similar adjacent rows", covers)


def _joined(draws: Draws, codes: np.ndarray, description: str, covers: str) -> Draws:
    """Return the draws after a further rule. The first rule to apply says what they cover."""
    if codes.max() + 1 == draws.count:
        return draws
    if draws.joins_rows:
        description = f"{draws.description}, or {description}"
    covers = covers if draws.covers == NEW_ROW else draws.covers
    return replace(draws, codes=codes, covers=covers, description=description, inferred=True)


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
