"""A training file's layout, and matching a later file's columns to it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from wasspac.data.own.libsvm import reindex
from wasspac.data.own.table import Cells, RawTable, find_name
from wasspac.data.own.wording import count, listing
from wasspac.errors import UserError


@dataclass(frozen=True)
class FileSchema:
    """What must be known of the training file to read another like it. All plain JSON values.

    Attributes:
        names: Every column, the label and ignored ones included.
        kinds: `number`, `text` or `empty` for each feature, by name.
        named: Whether the names came from the file.
        label: The label's position.
        base: The first index, if the file was LIBSVM.
        decimal: The decimal mark, if the file showed one.
        missing: The `missing` option.
    """

    names: list[str]
    kinds: dict[str, str]
    named: bool
    label: int
    base: int | None
    decimal: str | None
    missing: str | None

    @property
    def header(self) -> list[str]:
        """The names that a later file's header should have."""
        return self.names if self.named else []

    def align(
        self, table: RawTable, needed: Collection[str], label: str | None = None
    ) -> tuple[dict[str, int], int | None]:
        """The table's position for each needed feature, and for the label if it has one."""
        if table.base is not None:
            reindex(table, table.base if self.base is None else self.base, len(self.names) - 1)
        position = (
            table.label if label is None or table.base is not None else table.find(label, "label")
        )
        same_arrays = table.arrays and set(needed) <= set(table.names)
        if (self.named and table.named) or same_arrays:
            return self._by_name(table, needed, position)
        if position is None and table.named and len(table.names) == len(self.names):
            position = find_name(table.names, self.names[self.label])
        return self._by_position(table, needed, position)

    def _by_name(
        self, table: RawTable, needed: Collection[str], label: int | None
    ) -> tuple[dict[str, int], int | None]:
        exact = {name: position for position, name in enumerate(table.names)}
        # A name spelt exactly as one training column is no loose match for another.
        own = set(self.names)
        spare = ["" if name in own else name for name in table.names]
        found = {
            name: exact[name] if name in exact else find_name(spare, name)
            for name in [*needed, self.names[self.label]]
        }
        own_label = found.pop(self.names[self.label])
        if absent := [name for name, position in found.items() if position is None]:
            raise UserError(
                f"{table.path} lacks the training file's {listing(absent)}; it has "
                f"{listing(table.names)}. Add or rename the columns, or train with ignore=COLUMN."
            )
        positions = {name: position for name, position in found.items() if position is not None}
        return positions, own_label if label is None else label

    def _by_position(
        self, table: RawTable, needed: Collection[str], label: int | None
    ) -> tuple[dict[str, int], int | None]:
        features = [name for position, name in enumerate(self.names) if position != self.label]
        width = len(table.names)
        while width > len(self.names) and _is_blank(table.columns[width - 1]):
            width -= 1
        if label is None and width == len(self.names):
            # An empty last cell where the label is not last is a trailing delimiter, or a gap.
            if self.label < width - 1 and table.rows > 1 and _is_blank(table.columns[width - 1]):
                raise UserError(
                    f"{table.path}: every line ends in an empty cell, so its columns are in "
                    "doubt. Remove the trailing delimiters, or write NA for missing values."
                )
            label = self.label
        others = [position for position in range(width) if position != label]
        if len(others) != len(features):
            raise UserError(
                f"{table.path} has {count(width, 'column')}, but the training file has "
                f"{count(len(features), 'feature')} and a label. Without names in both files, "
                "give the same columns in the same order."
            )
        positions = dict(zip(features, others, strict=True))
        return {name: positions[name] for name in needed}, label


def _is_blank(column: Cells) -> bool:
    return not isinstance(column, np.ndarray) and pc.all(pc.equal(column, "")).as_py()
