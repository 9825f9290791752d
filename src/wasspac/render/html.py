"""Tables and saved figures, as the parts of a self-contained page."""

import base64
import html
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from wasspac.render.table import Table

if TYPE_CHECKING:
    from wasspac.render.style import Plot

Shown = list[Table | Path]
"""Tables, and the PNG files of figures."""


def plot_html(plot: "Plot") -> str:
    """Show a plot that has no file."""
    png = io.BytesIO()
    plot.write_png(png)
    return figure_html(png.getvalue())


def figure_html(png: Path | bytes) -> str:
    """Show a figure at 100 pixels an inch, or larger if it stays sharp on a dense screen."""
    content = png if isinstance(png, bytes) else png.read_bytes()
    with Image.open(io.BytesIO(content)) as image:
        caption = html.escape(image.info["Description"])
        width = max(round(100 * image.width / image.info["dpi"][0]), image.width // 2)
    source = base64.b64encode(content).decode()
    return (
        f'<figure><div class="scroll"><img alt="{caption}" width="{width}" '
        f'style="min-width:{round(0.65 * width)}px" src="data:image/png;base64,{source}"></div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def as_html(items: Iterable[Table | Path]) -> str:
    return "\n".join(i.html() if isinstance(i, Table) else figure_html(i) for i in items)
