"""`report.html`: one self-contained page, assembled from a section for each goal."""

import base64
import html
from collections.abc import Iterable
from pathlib import Path

import jinja2

from wasspac import __version__
from wasspac.report.style import Plot
from wasspac.report.table import Table
from wasspac.storage import write_text

SECTIONS = {"tables": "", "certify": "Certificates", "power": "Power-efficient learning"}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("wasspac.report"), autoescape=True, trim_blocks=True
)


def figure_html(plot: Plot, png: bytes | None = None) -> str:
    source = base64.b64encode(png or plot.png()).decode()
    caption = html.escape(plot.caption)
    width = round(plot.figure.get_figwidth() * 100)
    return (
        f'<figure><div class="scroll"><img alt="{caption}" width="{width}" '
        f'style="min-width:{round(0.65 * width)}px" src="data:image/png;base64,{source}"></div>'
        f"<figcaption>{caption}</figcaption></figure>"
    )


def study_html(goal: str, items: Iterable[Table | Plot]) -> str:
    parts = [item.html() if isinstance(item, Table) else figure_html(item) for item in items]
    return "\n".join([f'<h2 id="{goal}">{SECTIONS[goal]}</h2>', *parts])


def write_section(folder: Path, goal: str, content: str) -> None:
    """Replace one goal's section, and keep the others."""
    write_text(folder / ".sections" / f"{goal}.html", content)
    paths = {name: folder / ".sections" / f"{name}.html" for name in SECTIONS}
    found = {
        name: path.read_text(encoding="utf-8") for name, path in paths.items() if path.exists()
    }
    links = {name: SECTIONS[name] for name in found if SECTIONS[name]}
    page = TEMPLATES.get_template("page.html").render(
        sections=found, links=links, version=__version__
    )
    write_text(folder / "report.html", page)
