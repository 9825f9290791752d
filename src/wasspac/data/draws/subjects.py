"""The first rule: rows that share a value of the subject column, such as a patient, are a draw."""

import re
from collections.abc import Collection
from enum import IntEnum

import numpy as np
import pandas as pd

from wasspac.data.draws.geometry import NEAR, REFERENCE_PAIRS, Points, codes_of, is_date

_PEOPLE = (
    "patient|subject|subj|participant|person|respondent|volunteer|user|customer|client|student|"
    "pupil|employee|speaker|writer|author|player|donor"
)
_RECORDINGS = "session|recording"
_DOUBTFUL = "individual|member|driver|child|animal|mouse|household|family|video"
"""Words that may not name a subject, as in a family's size. Alone, they rank with `store_id`."""
_NUMBER = "id|identifier|uuid|guid|no|nr|nbr|num|number|code|key|name|hash"
_SURE = f"{_PEOPLE}|{_RECORDINGS}"
_NAMED = re.compile(
    rf"(?:unique |u)?({_SURE})|(?:unique |u)?({_SURE}|{_DOUBTFUL}) ?(?:{_NUMBER})|"
    rf"id ?({_SURE}|{_DOUBTFUL})"
)
_BARE_ID = re.compile(r"id|pid|uid|uuid|mrn")
_ID_LIKE = re.compile(rf".+ (id|uuid)|id .+|{_DOUBTFUL}")

FEWEST_SUBJECTS = 3
"""The fewest values of a subject column. With two, a column such as `student` is a yes or no."""
FEWEST_IDS = 12
"""With fewer values than this, a column such as `store_id` is a category."""
MOST_ROWS = 100
"""With at least this many rows per value, a column such as `store_id` is a category."""
MOST_CANDIDATES = 30
"""The most columns without a subject's name that are tested for groups of similar rows."""


class _Rank(IntEnum):
    """The ranking of candidates for the subject column. The highest rank is chosen."""

    NONE = 0
    ONE_ROW_EACH = 1
    """The column is named for a person and never repeats, but a test file may share its people."""
    IDENTIFIER = 2
    ID = 3
    PERSON = 4


def find_subject(
    columns: pd.DataFrame, identifiers: Collection[str], features: pd.DataFrame | None
) -> str | None:
    """Return the name of the subject column, or None if there is none.

    A column named for a person comes first, since one person's sessions are not independent. Then
    come other ids, columns that would be left out as identifiers, and last any column whose values
    mark groups of very similar `features`. Among columns of one kind, the column with the most
    distinct values is chosen.
    """
    ranked = []
    for name, values in columns.items():
        if rank := _rank(str(name), values, str(name) in identifiers):
            ranked.append((rank, values.nunique(), str(name)))
    if ranked:
        return max(ranked)[2]
    return None if features is None else _marks_similar_rows(columns, features)


def noun_for(column: str) -> str:
    """Return the noun for one value of the subject column.

    >>> noun_for("PatientID"), noun_for("store_id")
    ('patient', "value of 'store_id'")
    """
    word = _subject_word(column)
    return "subject" if word == "subj" else word or f"value of {column!r}"


def _words(name: str) -> str:
    """Split a name into words: `PatientID`, `patient_id` and `Patient id#` give `patient id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _subject_word(name: str) -> str | None:
    match = _NAMED.fullmatch(_words(name))
    return next(filter(None, match.groups())) if match else None


def _rank(name: str, values: pd.Series, is_identifier: bool) -> _Rank:
    word, is_bare = _subject_word(name), _BARE_ID.fullmatch(_words(name))
    is_id = is_bare or _ID_LIKE.fullmatch(_words(name))
    if not (word or is_id or is_identifier) or not _could_name_rows(values):
        return _Rank.NONE
    distinct, rows = values.nunique(), values.count()
    if word and distinct >= FEWEST_SUBJECTS:
        if distinct == rows:
            return _Rank.ONE_ROW_EACH
        return _Rank.ID if re.fullmatch(f"{_RECORDINGS}|video", word) else _Rank.PERSON
    if distinct == rows:
        return _Rank.NONE
    if is_id and distinct >= (FEWEST_SUBJECTS if is_bare else FEWEST_IDS):
        return _Rank.ID if rows < MOST_ROWS * distinct else _Rank.NONE
    return _Rank.IDENTIFIER if is_identifier else _Rank.NONE


def _could_name_rows(values: pd.Series) -> bool:
    """Return whether the values could be identifiers. Fractional numbers and dates cannot."""
    if pd.api.types.is_float_dtype(values):
        return not (values.iloc[:1000].dropna() % 1).any()
    return not is_date(values)


def _marks_similar_rows(columns: pd.DataFrame, features: pd.DataFrame) -> str | None:
    """Return a column, if any, in which rows that share a value are mostly near in `features`."""
    if features.shape[1] < 4:  # among so few, one feature can almost determine the others
        return None
    columns, features = columns.iloc[:REFERENCE_PAIRS], features.iloc[:REFERENCE_PAIRS]
    candidates = {
        name: distinct
        for name, values in columns.items()
        if _could_name_rows(values)
        and max(20, len(values) / MOST_ROWS) <= (distinct := values.nunique()) <= len(values) - 20
    }
    random = np.random.default_rng(0)
    sample = random.integers(len(features), size=(2, 2000))
    for name in sorted(list(candidates)[:MOST_CANDIDATES], key=lambda name: -candidates[name]):
        codes = codes_of(columns[name])
        shuffled = random.permutation(np.flatnonzero(codes >= 0))
        order = shuffled[np.argsort(codes[shuffled], kind="stable")]
        # One pair for each value, so that a common value, such as zero, counts once.
        same = np.flatnonzero(np.diff(codes[order]) == 0)
        same = same[np.unique(codes[order[same]], return_index=True)[1]][:500]
        if len(same) < 20:
            continue
        pairs = np.hstack([[order[same], order[same + 1]], sample])
        rows, places = np.unique(pairs, return_inverse=True)
        points = Points.of(features.iloc[rows].drop(columns=name, errors="ignore"))
        within, unrelated = np.split(points.distances(*places.reshape(2, -1)), [len(same)])
        unrelated = unrelated[codes[sample[0]] != codes[sample[1]]]
        if np.mean(within < np.quantile(unrelated, NEAR)) > 0.5:
            return str(name)
    return None
