"""The numbers that a date or a duration gives a model: a trend, and its position in each cycle."""

from collections.abc import Iterator

import numpy as np

_DAY = 86_400
_DATE_CYCLES = {"year": 365 * _DAY, "week": 7 * _DAY, "day": _DAY}
_WAVES = {"sine": np.sin, "cosine": np.cos}


def parts_of(times: np.ndarray) -> Iterator[str]:
    """Yield the names of the numbers that these values give, such as `date: week sine`.

    A position in a cycle is a point on a circle, so that December lies beside January. A cycle
    counts only if the dates span two of them, since within one it is just another trend.
    """
    present, kind = times[~np.isnat(times)], "date" if times.dtype.kind == "M" else "duration"
    seconds = seconds_of(present)
    yield f"{kind}: trend"
    # A duration is taken as a time of day too, if it spreads over most of one day and no further.
    is_clock = seconds.min() >= 0 and seconds.max() < _DAY and np.ptp(seconds) > _DAY / 2
    spanned = [cycle for cycle, length in _DATE_CYCLES.items() if np.ptp(seconds) >= 2 * length]
    for cycle in spanned if kind == "date" else ["day"] if is_clock else []:
        if np.ptp(_position(present, cycle)) > 0:
            yield from (f"{kind}: {cycle} {wave}" for wave in _WAVES)


def kind_of_part(part: str) -> str:
    return part.partition(":")[0]


def is_trend(part: str) -> bool:
    return part.endswith("trend")


def numbers_of(times: np.ndarray, part: str) -> np.ndarray:
    """Return one of the numbers for each value, with NaN for a missing value."""
    if is_trend(part):
        return seconds_of(times)
    _, cycle, wave = part.split()
    return np.asarray(_WAVES[wave](2 * np.pi * _position(times, cycle)))


def seconds_of(times: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(times), np.nan, times.astype(np.int64) / 1e6)


def _position(times: np.ndarray, cycle: str) -> np.ndarray:
    """Return the share of the cycle that has passed. The year and the week advance once a day."""
    seconds = seconds_of(times)
    if cycle == "day":
        return seconds % _DAY / _DAY
    if cycle == "week":
        return (seconds // _DAY + 3) % 7 / 7  # 1970 began on a Thursday
    year = times.astype("M8[Y]")
    first, following = (start.astype("M8[D]") for start in (year, year + 1))
    with np.errstate(invalid="ignore"):
        return np.asarray((times.astype("M8[D]") - first) / (following - first))
