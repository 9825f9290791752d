"""Converting a table's columns of dates or durations, and deciding the order of day and month."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from wasspac.data.own import _dates, _spelling
from wasspac.data.own._raw_table import CellError, RawTable
from wasspac.wording import quote

_EXAMPLES = {"date": "2024-03-31", "duration": "1:30:00"}


class DateColumns:
    """Parses the text columns of one table as dates or durations.

    Attributes:
        setting: The option `date_order`.
        orders: The order of day, month and year in each column that has one, by position. A later
            file starts with the training file's. A column of durations has an order too.
        first_years: Likewise, the start of the hundred years in which two-digit years lie.
        fixed: Whether this is a later file, whose durations and years must be read as in training.
    """

    def __init__(self, table: RawTable, setting: str | None, markers: Sequence[str]) -> None:
        self.table, self.setting = table, setting
        self.orders: dict[int, str] = {}
        self.first_years: dict[int, int] = {}
        self.fixed = False
        self._gaps = [*_spelling.MISSING, *_spelling.MISSING_NUMBER, "NaT", *markers]

    def kind_of(self, position: int) -> str | None:
        """Return `date` or `duration` if a column is text that is mostly spelt as one."""
        if not isinstance(self.table.columns[position], pa.ChunkedArray):
            return None
        return _dates.kind_of(self._text(position))

    def parse(self, position: int, kind: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a column's values, and a mask of the cells that are neither read nor missing."""
        text = self._text(position)
        readings = _dates.readings(text, kind)
        if kind == "duration":
            if not self.fixed and _dates.order_of_durations(text) == _dates.MINUTES:
                self.orders[position] = _dates.MINUTES
            times = readings[self.orders.get(position, _dates.HOURS)]
        else:
            if self.setting:
                self.orders[position] = self.setting
            times = readings[None if None in readings else self._order(position, readings)]
            self._place_short_years(position, times, _dates.has_short_year(text))
            if _dates.shows_offset(text):
                self.table.zoned.add(position)
        return times, np.isnat(times) & np.asarray(text.is_valid())

    def _place_short_years(self, position: int, dates: np.ndarray, is_short: np.ndarray) -> None:
        is_short = is_short & ~np.isnat(dates)
        if is_short.any() and not self.fixed:
            self.first_years[position] = _dates.first_year(dates[is_short])
        if position in self.first_years:
            dates[is_short] = _dates.in_century(dates[is_short], self.first_years[position])

    def stray_error(self, position: int, strays: np.ndarray, kind: str) -> CellError:
        row, order = int(strays.argmax()), self.orders.get(position)
        cell = self.table.cell(row, position)
        return CellError(
            f"{self.table.place(row, position)}: cannot read {quote(cell)} in a column of "
            f"{kind}s{f' in the order {order}' if order else ''}",
            f"Write it like {_EXAMPLES[kind]}, set missing={quote(cell)} if it marks a missing "
            f"value, or train with categorical={quote(self.table.names[position])}",
        )

    def _text(self, position: int) -> pa.ChunkedArray:
        return _spelling.trimmed(self.table.columns[position], self._gaps)

    def _order(self, position: int, readings: _dates.Readings) -> str:
        """Return the order from the setting or the file, else the cells, else the other columns."""
        order = self.setting or self.table.date_order.get(position)
        if order is None:
            best = _dates.best_orders(readings, self.orders.get(position))
            order = best[0] if len(best) == 1 else self._order_elsewhere(best)
        if order is None:
            self._refuse_doubt(position, readings, best)
            return best[0]
        self.orders[position] = order
        return order

    def _order_elsewhere(self, possible: list[str]) -> str | None:
        """Return the order that the table's other columns show, if they agree on a possible one."""
        shown = set(self.orders.values()) - {_dates.MINUTES}
        for position in range(len(self.table.columns)):
            if not shown and self.kind_of(position) == "date":
                readings = _dates.readings(self._text(position), "date")
                if None not in readings and len(best := _dates.best_orders(readings)) == 1:
                    shown.add(best[0])
        return shown.pop() if len(shown) == 1 and shown <= set(possible) else None

    def _refuse_doubt(self, position: int, readings: _dates.Readings, orders: list[str]) -> None:
        """Refuse a column that is mostly dates, if the possible orders give different ones."""
        first, *others = (readings[order] for order in orders)
        differ = np.any([first.view(np.int64) != other.view(np.int64) for other in others], axis=0)
        unread = np.isnat(first).sum() - self._text(position).null_count
        if differ.any() and unread <= (~np.isnat(first)).sum():
            row, parts = (
                int(differ.argmax()),
                "day and the year" if "ymd" in orders else "day and the month",
            )
            raise CellError(
                f"{self.table.place(row, position)}: the {parts} of "
                f"{quote(self.table.cell(row, position))} cannot be told apart",
                f"Set {' or '.join(f'date_order={order}' for order in orders)}, or train with "
                f"categorical={quote(self.table.names[position])} if these are not dates",
            )
