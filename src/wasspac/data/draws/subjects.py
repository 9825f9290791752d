"""Rows that share a value of the subject column, such as a patient, are a draw."""

import re
from collections.abc import Collection
from enum import IntEnum

import pandas as pd

from wasspac.data.column_names import person_in, words_of
from wasspac.data.draws.geometry import could_name_rows

_ONE_SUBJECT = re.compile(r"id|pid|uid|uuid|mrn|(session|recording)( ?(id|no|nr|number))?")
_ID_LIKE = re.compile(r".+ (id|uuid)|id .+")

FEWEST_SUBJECTS = 3
"""The fewest values of a subject column. With two, a column such as `student` is a yes or no."""
FEWEST_IDS = 12
"""With fewer values than this, a column such as `store_id` is a category."""
MOST_ROWS = 100
"""With at least this many rows per value, a column such as `store_id` is a category."""


class _Rank(IntEnum):
    """The ranking of candidates for the subject column. The highest rank is chosen."""

    NONE = 0
    ONE_ROW_EACH = 1
    """The column is named for a person and never repeats, but a test file may share its people."""
    IDENTIFIER = 2
    ID = 3
    PERSON = 4


def find_subject(columns: pd.DataFrame, identifiers: Collection[str]) -> str | None:
    """Return the name of the subject column, or None if there is none.

    A column named for a person comes first, since one person's sessions are not independent. Then
    come other ids, and columns that would be left out as identifiers. Among columns of one kind,
    the column with the most distinct values is chosen.
    """
    ranked = []
    for name, values in columns.items():
        if rank := _rank(str(name), values, str(name) in identifiers):
            ranked.append((rank, values.nunique(), str(name)))
    return max(ranked)[2] if ranked else None


def noun_for(column: str) -> str:
    """Return the noun for one value of the subject column.

    >>> noun_for("PatientID"), noun_for("store_id")
    ('patient', "value of 'store_id'")
    """
    return person_in(column) or f"value of {column!r}"


def _rank(name: str, values: pd.Series, is_identifier: bool) -> _Rank:
    person, is_sure = person_in(name), _ONE_SUBJECT.fullmatch(words_of(name))
    is_id = is_sure or _ID_LIKE.fullmatch(words_of(name))
    if not (person or is_id or is_identifier) or not could_name_rows(values):
        return _Rank.NONE
    distinct, rows = values.nunique(), values.count()
    if person and distinct >= FEWEST_SUBJECTS:
        return _Rank.ONE_ROW_EACH if distinct == rows else _Rank.PERSON
    if distinct == rows:
        return _Rank.NONE
    if is_sure and distinct >= FEWEST_SUBJECTS:
        return _Rank.ID
    if is_id and distinct >= FEWEST_IDS and rows < MOST_ROWS * distinct:
        return _Rank.ID
    return _Rank.IDENTIFIER if is_identifier else _Rank.NONE
