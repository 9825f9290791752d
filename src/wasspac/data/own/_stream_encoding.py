"""Encode a stream, so that a row's numbers depend only on the warm-up and on the rows before it.

Which columns and categories there are counts as known beforehand. So it is read from all the rows,
and nothing is lost that first varies late. Until then, such a column is zero.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from wasspac.data.own import _calendar
from wasspac.data.own._encoder import Encoder, Frame, _Column, _numbers
from wasspac.data.own._raw_table import LARGEST
from wasspac.data.own._sparse_frame import SparseFrame
from wasspac.data.running_scale import RunningScale
from wasspac.data.scaling import Matrix


def encode_stream(frame: Frame, warm_up: int, max_cells: int) -> tuple[Matrix, Encoder, float]:
    """Return the rows in the unit ball, and the encoder and the radius for rows after the last."""
    encoder = Encoder.fit(frame, max_cells, dense=False)
    if isinstance(frame, SparseFrame):
        columns = _sparse_columns(encoder, frame, warm_up)
        follows = [False] * len(columns)
    else:
        columns = [_from_warm_up(*pair, warm_up) for pair in encoder._pairs(frame)]
        follows = [_follows_the_stream(column) for column in columns]
    encoder, widths = replace(encoder, _columns=columns), [column.width for column in columns]
    x, mask = encoder.encode(frame), np.repeat(follows, widths)
    scale = RunningScale.of(x[:warm_up], centred=mask, scaled=mask)
    later, last = scale.along(x[warm_up:])
    first = scale.scaling.rows(x[:warm_up])
    if isinstance(x, np.ndarray):
        x[:warm_up], x[warm_up:] = first, later
    else:
        x.data[:] = np.concatenate([first.data, later.data])

    centre, factors, radius = last.scaling
    for index, start in enumerate(np.cumsum(widths) - widths):
        if follows[index]:
            mean = columns[index].mean + float(centre[start])
            deviation = 1 / float(factors[start]) if factors[start] else LARGEST
            columns[index] = replace(columns[index], mean=mean, deviation=deviation)
    return x, replace(encoder, _columns=columns), radius


def _follows_the_stream(column: _Column) -> bool:
    """Return whether the column is standardised. Categories and cycles have a scale already."""
    return not column.categories and (not column.part or _calendar.is_trend(column.part))


def _from_warm_up(column: _Column, values: pd.Series, warm_up: int) -> _Column:
    """Fill gaps as the warm-up says or, if it has no value, with the first value that comes."""
    if column.categories:
        return column
    numbers = _numbers(column.name, values, column.part)
    present = np.flatnonzero(~np.isnan(numbers))
    fill = float(np.median(numbers[present[present <= max(warm_up - 1, present[0])]]))
    if _follows_the_stream(column):
        return replace(column, fill=fill, mean=fill, deviation=1.0, limits=None)
    return replace(column, fill=fill)


def _sparse_columns(encoder: Encoder, frame: SparseFrame, warm_up: int) -> list[_Column]:
    """Divide each column by its largest magnitude in the warm-up, or else by its first."""
    sizes = abs(frame.matrix[:, encoder._positions(frame)]).tocsc()
    sizes.eliminate_zeros()
    sizes.sort_indices()
    largest = np.ravel(sizes[:warm_up].max(axis=0).toarray())
    scales = np.where(largest > 0, largest, sizes.data[sizes.indptr[:-1]]).tolist()
    return [replace(c, deviation=scale) for c, scale in zip(encoder._columns, scales, strict=True)]
