"""A forest plot: differences with their intervals, in a row for each thing compared."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from wasspac.render.style import COLOURS, GREY, MARKERS, Plot, label_panels, panels


class Interval(NamedTuple):
    row: str
    series: str
    value: float
    low: float
    high: float


def forest(
    name: str,
    caption: str,
    axis: str,
    titled: Mapping[str, Sequence[Interval]],
    series: Sequence[str],
    linear_within: float | None = None,
) -> Plot:
    """Draw a panel for each title. Beyond ±`linear_within`, the axis is logarithmic."""
    rows = list(dict.fromkeys(one.row for found in titled.values() for one in found))
    height = min(40, 1.1 + len(rows) * (0.14 + 0.085 * len(series)))
    figure, axes = panels(len(titled), columns=2, size=(4.3 if len(titled) > 1 else 6.5, height))
    for place, (ax, (title, found)) in enumerate(zip(axes, titled.items(), strict=True)):
        _draw(ax, found, rows, series)
        ax.set_title(title, parse_math=False)
        ax.set_yticks(range(len(rows)), rows, parse_math=False)
        ax.tick_params(axis="y", length=0, labelleft=place % 2 == 0)
        if linear_within:
            ax.set_xscale("symlog", linthresh=linear_within)
            ax.xaxis.set_major_formatter(lambda x, _: f"{x:g}".replace("-", "−"))
    ends = [ax.get_xlim() for ax in axes]
    for ax in axes if linear_within else ():
        ax.set_xlim(min(low for low, _ in ends), max(high for _, high in ends))
    label_panels(figure, axes, axis, "")
    return Plot(name, caption, figure)


def _draw(ax: Axes, found: Sequence[Interval], rows: list[str], series: Sequence[str]) -> None:
    offsets = np.linspace(-0.5, 0.5, len(series) + 2)[1:-1]
    for number, label in enumerate(series):
        own = [one for one in found if one.series == label]
        places = [rows.index(one.row) + offsets[number] for one in own]
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        ax.hlines(places, [one.low for one in own], [one.high for one in own], colour, lw=1.2)
        ax.plot([one.value for one in own], places, marker, color=colour, ms=4, label=label)
    for row in range(0, len(rows), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0, lw=0)
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set_ylim(len(rows) - 0.5, -0.5)
