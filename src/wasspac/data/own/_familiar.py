"""Notice, with no labels, that new rows are unlike the rows on which a model was tested.

A cell is *unfamiliar* if it is a gap, a category that training did not have, or a value outside the
training range. New rows are unlike the held-out ones if some column has significantly more.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from wasspac.data.draws import Draws
from wasspac.data.own import _calendar, _dates
from wasspac.data.scaling import take

LEVEL = 0.005
"""The chance of a false alarm in any column, on rows from the same source."""
EXCESS = 0.05
"""The least excess in a column's share of unfamiliar cells that counts."""


@dataclass(frozen=True)
class Familiar:
    """What training saw of each column, and how often the held-out rows departed from that.

    Attributes:
        ranges: The least and the greatest value of each column of numbers.
        periods: The same for each column of times, in seconds, and whether they had an offset.
        values: The values of each column of categories, and of the column of clusters.
        cluster: A column of whose known values alone the certificate speaks.
        shares: Each column's share of unfamiliar cells in the held-out rows.
        rows: The number of held-out rows.
        row_weight: How many independent rows one row is worth.
    """

    ranges: dict[str, list[float]]
    periods: dict[str, tuple[float, float, bool]]
    values: dict[str, list[Any]]
    cluster: str | None
    shares: dict[str, float]
    rows: int
    row_weight: float

    @classmethod
    def of(
        cls,
        x: Any,
        training: np.ndarray,
        held_out: np.ndarray,
        draws: Draws,
        used: Collection[str] | None = None,
    ) -> Self | None:
        """Describe the `used` columns of x, if x is a data frame or a dense table."""
        if (table := _as_table(x)) is None or not len(training) or not len(held_out):
            return None
        table = table if used is None else table[list(used)]
        known, cluster = take(table, training), draws.cluster if draws.cluster in table else None
        numbers = known.drop(columns=cluster or []).select_dtypes(["number", "bool"], "timedelta")
        ends = pd.DataFrame({"low": numbers.min(), "high": numbers.max()}, dtype=float).dropna()
        periods, values = {}, {}
        for name, column in known.drop(columns=numbers.columns).items():
            if name == cluster:
                values[name] = _comparable(table[name]).dropna().unique().tolist()
            elif (times := _dates.times_of(known, column)) is not None:
                seconds = pd.Series(_calendar.seconds_of(times))
                periods[name] = (seconds.min(), seconds.max(), _dates.is_zoned(known, name))
            elif column.nunique() <= len(column) / 2:  # otherwise it holds names or free text
                values[name] = _comparable(column).dropna().unique().tolist()
        ranges = dict(zip(ends.index, ends.to_numpy().tolist(), strict=True))
        weight = draws.of_rows(held_out).row_weight
        found = cls(ranges, periods, values, cluster, {}, len(held_out), weight)
        return replace(found, shares=found._shares(take(table, held_out)))

    def _shares(self, table: pd.DataFrame) -> dict[str, float]:
        """Return the share of unfamiliar cells in each column that the table has."""
        numeric = {*table.select_dtypes(["number", "bool"], "timedelta")}
        names = [name for name in self.ranges if name in numeric]
        low, high = np.reshape([self.ranges[name] for name in names], (-1, 2)).T
        numbers = table[names].to_numpy(float, na_value=np.nan)
        outside = 1 - ((low <= numbers) & (numbers <= high)).mean(axis=0)
        shares = dict(zip(names, outside.tolist(), strict=True))
        for name in self.periods.keys() & {*table}:
            if (times := _dates.times_of(table, table[name])) is not None:
                seconds = pd.Series(_calendar.seconds_of(times))
                shares[name] = 1 - float(seconds.between(*self.periods[name][:2]).mean())
        for name in self.values.keys() & {*table}:
            shares[name] = 1 - float(_comparable(table[name]).isin(self.values[name]).mean())
        return shares

    def doubts(self, x: Any) -> dict[str, str]:
        """Return the columns in which these rows are unlike the held-out rows, and how."""
        if (table := _as_table(x)) is None or table.empty:
            return {}
        doubts = {}
        for name, share in self._shares(table).items():
            before = self.shares.get(name, 0.0)
            if share > before + EXCESS and self._is_significant(name, share, len(table)):
                kind = "new" if name in self.values else "outside the training range"
                doubts[name] = f"is missing or {kind} in {share:.0%} of them, against {before:.0%}"
        for name, (_, _, was_zoned) in self.periods.items():
            if name in table and table[name].count() and _dates.is_zoned(table, name) != was_zoned:
                doubts[name] = f"has {'lost its' if was_zoned else 'gained an'} offset from UTC"
        return doubts

    def _is_significant(self, name: str, share: float, rows: int) -> bool:
        """Apply Fisher's exact test. A new cluster needs none, as no certificate speaks of it."""
        if name == self.cluster and not self.shares[name]:
            return True
        from scipy.stats import hypergeom  # slow to import, and seldom needed

        new, held_out = (int(np.ceil(self.row_weight * n)) for n in (rows, self.rows))
        found, before = int(share * new + 1e-9), int(np.ceil(self.shares.get(name, 0) * held_out))
        p = hypergeom.sf(found - 1, new + held_out, found + before, new)
        return bool(p < LEVEL / len(self.shares))


def _as_table(x: Any) -> pd.DataFrame | None:
    if isinstance(x, np.ndarray) and x.ndim == 2:
        x = pd.DataFrame(x, copy=False)
    if not isinstance(x, pd.DataFrame):
        return None
    table = x.rename(columns=str)
    return table.loc[:, ~table.columns.duplicated()] if table.columns.has_duplicates else table


def _comparable(values: pd.Series) -> pd.Series:
    """Return numbers as floats, and anything else as text."""
    return values.astype(float if pd.api.types.is_numeric_dtype(values) else "string")
