"""A training file's layout, and matching a later file's columns to it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self

from wasspac.config.source import Source
from wasspac.data.own._libsvm import indices_of, reindex
from wasspac.data.own._raw_table import RawTable, find_name, is_blank
from wasspac.data.own._sparse_frame import SparseColumn
from wasspac.errors import UserError
from wasspac.wording import count, listing, warning


@dataclass(frozen=True)
class FileSchema:
    """The training file's layout, which is needed to read later files. Fields are JSON values.

    Attributes:
        names: Every column, the label and ignored ones included.
        kinds: `number`, `date`, `duration`, `text` or `empty` for each feature, by name.
        named: Whether the names came from the file.
        label: The label's position.
        base: The first index, if the file was LIBSVM.
        decimal: The decimal mark, if the file showed one.
        missing, keep, unlabelled, sheet, task: The `Source` options of the same names.
        code_page: The file's encoding, unless that is Unicode.
        exact: The columns in which `01` and `1` are two categories.
        sparse: Whether the features were kept sparse.
        date_orders: The order of day, month and year in each column that had one, by name.
        first_years: The start of the century that each column's two-digit years lay in.
        units: The text before and after the numbers of each column that had any.
        feature_gaps: Further spellings of a missing category, in a feature.
    """

    names: list[str]
    kinds: dict[str, str]
    named: bool
    label: int
    base: int | None
    decimal: str | None
    missing: str | None
    keep: str | None = None
    unlabelled: str | None = None
    sheet: str | None = None
    code_page: str | None = None
    exact: list[str] = field(default_factory=list)
    sparse: bool = False
    task: str | None = None
    date_orders: dict[str, str] = field(default_factory=dict)
    first_years: dict[str, int] = field(default_factory=dict)
    units: dict[str, list[str]] = field(default_factory=dict)
    feature_gaps: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: RawTable, source: Source) -> Self:
        """Return the part of the schema that is known before the columns are converted."""
        options = source.missing, source.keep, source.unlabelled, source.sheet
        return cls(table.names, {}, table.named, -1, table.base, None, *options, table.code_page)

    @property
    def options(self) -> dict[str, Any]:
        """The training file's options that also apply to a later file."""
        return {name: getattr(self, name) for name in ("missing", "keep", "unlabelled", "task")}

    @property
    def header(self) -> list[str]:
        """The names that a later file's header should have."""
        return self.names if self.named else []

    def align(
        self, table: RawTable, needed: Collection[str], label: str | None = None
    ) -> tuple[dict[str, int], int | None]:
        """Return the position in `table` of each needed feature, and of the label, if any."""
        if table.base is not None:
            self._fit_indices(table, needed)
        position = (
            table.label if label is None or table.base is not None else table.find(label, "label")
        )
        same_arrays = table.arrays and set(needed) <= set(table.names)
        if (self.named and table.named) or same_arrays:
            return self._by_name(table, needed, position)
        if position is None and table.named and len(table.names) == len(self.names):
            position = find_name(table.names, self.names[self.label])
        return self._by_position(table, needed, position)

    def places_of(self, table: RawTable, names: Collection[str]) -> dict[str, int]:
        """Return the positions of these columns in a later table, omitting any that it lacks."""
        if self.named and table.named:
            found = {name: find_name(table.names, name) for name in names}
            return {name: position for name, position in found.items() if position is not None}
        same_width = len(table.names) == len(self.names)
        return {name: self.names.index(name) for name in names} if same_width else {}

    def _fit_indices(self, table: RawTable, needed: Collection[str]) -> None:
        """Give a LIBSVM table the training file's width, and warn of values that are left out."""
        assert table.base is not None
        features = [name for position, name in enumerate(self.names) if position != self.label]
        if self.base is None:
            unused = reindex(table, table.base, range(table.base, table.base + len(features)))
        else:
            unused = reindex(table, self.base, indices_of(self.names))
        wanted = set(needed)
        unused = {
            name: column.nonzeros
            for feature, name, column in zip(features, table.names, table.columns, strict=False)
            if isinstance(column, SparseColumn) and feature not in wanted and column.nonzeros
        } | unused
        if unused:
            values, where = count(sum(unused.values()), "value"), listing(unused, 5)
            table.notes.append(warning(f"Left out {values} at indices not trained on: {where}."))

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
        while width > len(self.names) and is_blank(table.columns[width - 1]):
            width -= 1
        if label is None and width == len(self.names):
            # An empty last cell where the label is not last is a trailing delimiter, or a gap.
            if self.label < width - 1 and table.rows > 1 and is_blank(table.columns[width - 1]):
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
