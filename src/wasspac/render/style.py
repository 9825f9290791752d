"""The look of every figure, and how figures are saved."""

import textwrap
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wasspac.files import atomic

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = ["o", "s", "^", "D", "v", "P", "X"]
GREY = "#777777"

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.labelsize": 10,
    "font.size": 9,
    "legend.columnspacing": 2,
    "legend.handletextpad": 0.8,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
TEXT_WIDTH = 5.5
"""The width of a page's text, in inches."""
PAGE_STYLE: dict[Any, Any] = {
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "font.size": 8,
    "legend.columnspacing": 0.8,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.1,
}
"""What changes in a figure that is printed at its own size."""


@dataclass(frozen=True)
class Plot:
    name: str
    """The file's stem."""
    caption: str
    figure: Figure

    def save(self, folder: Path) -> Path:
        """Write a PDF and a PNG, the same bytes for the same figure. The PNG holds the caption."""
        png = folder / f"{self.name}.png"
        with atomic(folder / f"{self.name}.pdf") as part:
            self._write(part, "pdf", {"CreationDate": None})
        with atomic(png) as part:
            self.write_png(part)
        return png

    def write_png(self, file: Path | BinaryIO) -> None:
        self._write(file, "png", {"Software": None, "Description": self.caption})

    def _write(self, file: Path | BinaryIO, kind: str, metadata: dict[str, Any]) -> None:
        with warnings.catch_warnings():
            # A dataset's name may be in a script that the font lacks; its tables still show it.
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
            self.figure.savefig(file, format=kind, metadata=metadata)


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.2, 2.6)
) -> tuple[Figure, list[Axes]]:
    """Return a figure with `count` panels, each of `size` inches, and the panels' axes.

    This applies `STYLE` to matplotlib's settings. The style must outlast the call, since matplotlib
    reads it again when the caller draws on the figure and saves it.
    """
    mpl.rcParams.update(STYLE)
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((size[0] * columns, size[1] * rows), dpi=130, layout="constrained")
    return _divided(figure, count, rows, columns)


def page_panels(count: int, columns: int = 4, shape: float = 0.85) -> tuple[Figure, list[Axes]]:
    """Return a figure as wide as a page's text, with type of 8 points, and its panels' axes.

    `shape` is a panel's height over its width. A lone panel is as high as one of a pair.
    """
    mpl.rcParams.update(STYLE | PAGE_STYLE)
    rows = -(-count // columns)
    columns = -(-count // rows)
    inches = shape * TEXT_WIDTH / max(columns, 2)
    inches = min(inches, max(7.6 / rows, 1))  # Flatter panels let seven rows fit a page.
    height = rows * inches + 0.6  # with the legend and the x label
    figure = Figure((TEXT_WIDTH, height), dpi=260, layout="constrained")
    figure, axes = _divided(figure, count, rows, columns)
    for ax in axes:
        ax.tick_params(labelsize=7, length=2, pad=1.5)
    return figure, axes


def title_panel(ax: Axes, title: str) -> None:
    """Give a panel of `page_panels` a title as it is written, in at most three lines."""
    grid = ax.get_gridspec()
    letters = 64 // (grid.ncols if grid else 1)
    lines = textwrap.fill(title, letters, max_lines=3, placeholder="…")
    ax.set_title(lines, parse_math=False, pad=3)


def _divided(figure: Figure, count: int, rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def blank(name: str, caption: str) -> Plot:
    """Return a placeholder for a figure that a rule must write when there is nothing to draw."""
    figure, (ax,) = panels(1, size=(3.2, 0.6))
    ax.set_axis_off()
    ax.text(0.5, 0.5, "Nothing to draw", ha="center", va="center")
    return Plot(name, caption, figure)


def label_panels(figure: Figure, axes: list[Axes], x: str, y: str) -> None:
    """Add one legend and one pair of axis labels for all the panels."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    place: Any = "outside upper center"
    most = min(5, 2 * len(axes))
    even = {-(-len(entries) // rows) for rows in range(1, len(entries) + 1)}
    for columns in [most, *sorted((count for count in even if count < most), reverse=True)]:
        legend = figure.legend(entries.values(), entries, loc=place, ncols=columns)
        if columns == 1 or legend.get_window_extent().width <= figure.bbox.width:
            break
        legend.remove()
    figure.supxlabel(x)
    figure.supylabel(y)
