"""Scale a stream's rows by the statistics of the rows before them.

The first rows, the warm-up, are scaled by their own statistics. A later row has no effect on its
own scale, so the online bounds hold for it. The scale is renewed at fixed row counts, so it does
not matter how the stream is cut into calls.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from wasspac.data.scaling import Matrix, Units, into_unit_ball, row_norms

FAIR_SAMPLE = 50
"""A shorter warm-up says too little about how far out rows can lie."""
KEPT_LABELS = 512


class Scaling(NamedTuple):
    """The map x ↦ (x − centre) · factors / radius.

    In a sparse matrix, a column with a centre must have an entry in every row.
    """

    centre: np.ndarray
    factors: np.ndarray
    radius: float = 1.0

    def standardised(self, x: Matrix) -> Matrix:
        if isinstance(x, np.ndarray):
            return (x - self.centre) * self.factors
        rows = x.astype(float)
        rows.data = (rows.data - self.centre[rows.indices]) * self.factors[rows.indices]
        return rows

    def rows(self, x: Matrix, limit: float = 1.0) -> Matrix:
        """Apply the map, and project any row whose norm is above `limit` onto that norm."""
        rows = self.standardised(x)
        into_unit_ball(rows, self.radius, limit)
        return rows


class RunningScale(NamedTuple):
    """Sums over the rows so far, and the scaling that the next row gets."""

    centred: np.ndarray
    scaled: np.ndarray
    """Whether each column is centred, and whether it is divided by its deviation."""
    origin: np.ndarray
    sums: np.ndarray
    """The sums of x − origin and of its square. The origin spares them a loss of digits."""
    seen: int
    reach: float
    """The radius, as a multiple of the root of the standardised rows' mean squared norm."""
    scaling: Scaling
    renewal: int
    """The row count at which the scaling is next renewed."""

    @classmethod
    def of(cls, x: Matrix, centred: np.ndarray | bool, scaled: np.ndarray | bool) -> Self:
        """Start from a warm-up, which then just fits into the unit ball."""
        n, d = x.shape
        centred, scaled = np.full(d, centred), np.full(d, scaled)
        origin = np.ones(1) @ x[:1] * centred
        found = cls(centred, scaled, origin, np.zeros((2, d)), 0, 1.0, Scaling(origin, origin), 0)
        for first in range(0, n, 4096):
            found = found._with(x[first : first + 4096])
        usual = found._renewed().scaling
        reach = float(row_norms(usual.standardised(x)).max()) / usual.radius
        if n < FAIR_SAMPLE or not reach:
            reach = max(reach, 1 + 3 / math.sqrt(d))  # three deviations beyond a Gaussian row
        return found._replace(reach=reach)._renewed()

    def along(self, x: Matrix, limit: float = 1.0) -> tuple[Matrix, Self]:
        """Return the next rows, each scaled by the rows before it, and the scale after them."""
        if x.shape[0] < self.renewal - self.seen:
            return self.scaling.rows(x, limit), self._with(x)
        parts, first, scale = [], 0, self
        while first < x.shape[0]:
            part = x[first : first + scale.renewal - scale.seen]
            parts.append(scale.scaling.rows(part, limit))
            scale, first = scale._with(part), first + part.shape[0]
            if scale.seen == scale.renewal:
                scale = scale._renewed()
        if isinstance(x, np.ndarray):
            return np.concatenate(parts), scale
        from scipy.sparse import vstack

        return vstack(parts, "csr"), scale

    def _with(self, x: Matrix) -> Self:
        """Add the rows to the sums one after another, so that rounding ignores the calls."""
        if isinstance(x, np.ndarray):
            terms = np.empty((len(x) + 1, *self.sums.shape))
            terms[0] = self.sums
            np.square(np.subtract(x, self.origin, out=terms[1:, 0]), out=terms[1:, 1])
            sums = np.add.reduce(terms)
        else:
            sums, apart = self.sums.copy(), x.data - self.origin[x.indices]
            np.add.at(sums[0], x.indices, apart)
            np.add.at(sums[1], x.indices, np.square(apart))
        return self._replace(sums=sums, seen=self.seen + x.shape[0])

    def _renewed(self) -> Self:
        """Renew the scaling. A scaled column that has not yet varied becomes zero."""
        mean, square = self.sums / self.seen
        variance = square - mean**2
        varies = variance > 1e-12 * square
        factors = np.where(self.scaled, varies / np.sqrt(np.where(varies, variance, 1)), 1)
        mean_square = float(factors**2 @ np.where(self.centred, variance * varies, square))
        centre = (self.origin + mean) * self.centred
        scaling = Scaling(centre, factors, self.reach * math.sqrt(mean_square) or 1.0)
        longest = max(256, len(centre) // 16)  # a renewal visits every column
        return self._replace(scaling=scaling, renewal=self.seen + min(self.seen // 32 + 1, longest))


class RunningUnits(NamedTuple):
    """A regression's units, which follow an evenly spaced sample of the labels so far.

    New units change the meaning of all that was learned. So the units stay as they are until they
    are wrong by a factor of three.
    """

    units: Units
    sample: np.ndarray
    stride: int
    """The sample has the labels of the rows whose numbers are multiples of this."""
    seen: int

    @classmethod
    def of(cls, y: np.ndarray) -> Self:
        stride = -(-len(y) // KEPT_LABELS)
        return cls(Units.of(y), y[::stride].copy(), stride, len(y))

    def along(self, y: np.ndarray) -> tuple[Units, Self]:
        """Return units with an entry for each of the next labels, and the state after them."""
        found, first, now = np.empty((2, len(y))), 0, self
        while first < len(y):
            spacing = now.stride * (1 if now.seen < 32 else 16)
            part = y[first : first + spacing - now.seen % spacing]
            found.T[first : first + len(part)] = now.units
            sample = np.concatenate([now.sample, part[-now.seen % now.stride :: now.stride]])
            now, first = now._replace(sample=sample, seen=now.seen + len(part)), first + len(part)
            if now.seen % spacing == 0:
                now = now._renewed()
        return Units(*found), now

    def _renewed(self) -> Self:
        old, new = self.units, Units.of(self.sample)
        is_near = abs(new.centre - old.centre) <= 3 * new.scale
        units = old if is_near and old.scale / 3 <= new.scale <= 3 * old.scale else new
        thinning = 2 if len(self.sample) > KEPT_LABELS else 1
        return self._replace(
            units=units, sample=self.sample[::thinning], stride=self.stride * thinning
        )
