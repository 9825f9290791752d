"""The look of every figure, and how figures are saved."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    name: str
    """The file's stem."""
    caption: str
    figure: Figure

    def save(self, folder: Path) -> Path:
        """Write a PDF and a PNG, the same bytes for the same figure. The PNG holds the caption."""
        png = folder / f"{self.name}.png"
        with warnings.catch_warnings():
            # A dataset's name may be in a script that the font lacks; its tables still show it.
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from")
            with atomic(folder / f"{self.name}.pdf") as part:
                self.figure.savefig(part, format="pdf", metadata={"CreationDate": None})
            with atomic(png) as part:
                metadata = {"Software": None, "Description": self.caption}
                self.figure.savefig(part, format="png", dpi=130, metadata=metadata)
        return png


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
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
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
    figure.legend(entries.values(), entries, loc=place, ncols=min(5, 2 * len(axes)))
    figure.supxlabel(x, fontsize=10)
    figure.supylabel(y, fontsize=10)
