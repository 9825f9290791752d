"""Columns and frames that hold only their non-zeros."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array, csr_array

WIDE = 1_000
"""With more sparse columns than this, the all-zero columns are left out of the frame."""


@dataclass(frozen=True, slots=True)
class SparseColumn:
    matrix: csc_array
    index: int

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def span(self) -> slice:
        """The slice of the matrix's arrays that holds this column's entries."""
        return slice(*self.matrix.indptr[self.index : self.index + 2])

    @property
    def nonzeros(self) -> int:
        return int(self.span.stop - self.span.start)

    def to_numpy(self) -> np.ndarray:
        values = np.zeros(len(self))
        values[self.matrix.indices[self.span]] = self.matrix.data[self.span]
        return values


@dataclass(frozen=True)
class SparseFrame:
    """A substitute for a numeric data frame too large to hold densely. Missing values are zeros."""

    matrix: csr_array
    columns: list[str]

    @classmethod
    def of(cls, columns: Mapping[str, SparseColumn]) -> Self:
        """Build a frame from columns that all belong to one matrix."""
        whole = next(iter(columns.values())).matrix
        matrix = whole[:, [column.index for column in columns.values()]].tocsr()
        matrix.data[np.isnan(matrix.data)] = 0
        return cls(matrix, list(columns))

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    @property
    def iloc(self) -> Self:
        return self

    def __getitem__(self, rows: Any) -> "SparseFrame":
        return SparseFrame(self.matrix[rows], self.columns)

    def to_numpy(self) -> np.ndarray:
        return np.asarray(self.matrix.toarray())
