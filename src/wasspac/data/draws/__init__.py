"""The grouping of a table's rows into independent draws.

A test error and a certificate both assume that the rows that evaluate a model are independent of
the rows that trained it. So rows that share a subject, a date or a cluster, are copies, or form a
run of similar neighbours are one *draw*, and no split divides a draw. `find` applies the rules.
This module holds their result, and does not import pandas, so that planning stays quick.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

DRAWS_VERSION = 2
"""Increase this version whenever a change to the rules alters the draws of any table."""
NEW_ROW = "a new row"
"""The description of what a test error covers when every row is its own draw."""


@dataclass(frozen=True, eq=False)
class Draws:
    """The draws of a table.

    Attributes:
        codes: The number of each row's draw. Draws are numbered in order of their first rows.
        covers: What a test error or a certificate is about, such as "a row of a new patient".
        description: What one draw is, such as "the rows of one 'patient_id'".
        column: The subject column, which is not a feature.
        inferred: Whether wasspac joined rows that the user had not grouped.
        time: The column by which the rows are dated. Its values are then the draws, numbered from
            the earliest, and the latest are tested.
        times: Those values, in order.
        cluster: A column with too few values to certify new ones, on which the model leans.
        doubt: Why these draws can test a model but cannot certify one, if they cannot.
        note: Anything else that the user should know of them.
    """

    codes: np.ndarray
    covers: str = NEW_ROW
    description: str = "one row"
    column: str | None = None
    inferred: bool = False
    time: str | None = None
    times: np.ndarray | None = None
    cluster: str | None = None
    doubt: str = ""
    note: str = ""

    @classmethod
    def separate(cls, rows: int) -> "Draws":
        return cls(np.arange(rows))

    @property
    def count(self) -> int:
        return int(self.codes.max(initial=-1)) + 1

    @property
    def joins_rows(self) -> bool:
        return self.count < len(self.codes)

    @property
    def row_weight(self) -> float:
        """How many independent rows one row is worth, by Kish's effective sample size."""
        return float(len(self.codes) / np.square(np.bincount(self.codes)).sum())

    def column_absent_from(self, x: Any) -> str | None:
        """Return the subject column's name, or None if the features x still include that column."""
        return None if self.column in [*map(str, getattr(x, "columns", ()))] else self.column

    def of_rows(self, rows: np.ndarray) -> "Draws":
        """Return the draws of some of the table's rows, renumbered from 0."""
        return replace(self, codes=renumbered(self.codes[rows]))


@dataclass(frozen=True)
class DrawSummary:
    """A summary of a table's draws, from which planning computes the size of each split.

    Attributes:
        digest: A hash that changes whenever the draws change.
        test_rows: The number of rows of a separate test file that are used for testing.
        sizes: The number of rows in each draw of the training file.
        is_dated: Whether the draws are in order of time.
        is_joined: Whether any draw has several rows.
    """

    covers: str
    digest: str
    test_rows: int
    sizes: np.ndarray = field(compare=False, repr=False)
    is_dated: bool = False
    is_joined: bool = True

    @property
    def decides_the_split(self) -> bool:
        """If not, the rows are split one by one, and the summary only says what they cover."""
        return self.is_dated or self.is_joined

    def to_json(self) -> list[Any]:
        sizes = self.sizes.tolist()
        return [self.covers, self.digest, self.test_rows, sizes, self.is_dated, self.is_joined]

    @classmethod
    def from_json(cls, saved: list[Any]) -> "DrawSummary":
        covers, digest, test_rows, sizes, *flags = saved
        # Every job's parameters carry the sizes, so they take the smallest type that holds them.
        sizes = np.array(sizes, np.min_scalar_type(max(sizes)))
        return cls(covers, digest, test_rows, sizes, *flags)


def renumbered(codes: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0, in order of first appearance.

    >>> renumbered(np.array([7, 3, 7, 9])).tolist()
    [0, 1, 0, 2]
    """
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
