"""`report.html`: one self-contained page, with a section for the tables and one for each study.

Different commands write the sections, so each is kept with the data and settings that made it.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wasspac import __version__
from wasspac.files import is_readable, read_json, write_json, write_text
from wasspac.runs import output_names
from wasspac.runs.folder import Origin, OutputFolder
from wasspac.runs.records import IncompleteError

SECTIONS = {
    "answer": "The answer",
    "model": "The model",
    "compare": "Comparison",
    "tables": "Tables",
    "certify": "Certificates",
    "theory": "The bounds in simulations",
    "power": "Power-efficient learning",
}
_HEADING = "Learning via Wasserstein-based generalisation bounds"
TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **values: Any) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(TEMPLATES)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template(template).render(**values)


def write_section(folder: Path, name: str, html: str, origin: Origin) -> None:
    write_json(section_file(folder, name), [html, origin])


def forget_comparison(folder: Path, unless: Origin | None = None) -> None:
    """Remove a comparison of other runs, so that it does not seem to describe `runs.csv`."""
    section = section_file(folder, "compare")
    if not (unless and is_readable(section) and read_json(section)[1] == list(unless)):
        section.unlink(missing_ok=True)
        OutputFolder(folder).remove(output_names.COMPARISON)


def section_file(folder: Path, name: str) -> Path:
    return folder / output_names.SECTIONS / f"{name}.json"


def data_of_section(folder: Path, name: str) -> list[str]:
    """Return the fingerprints of the data from which a section was made."""
    path = section_file(folder, name)
    return Origin(*read_json(path)[1]).files if is_readable(path) else []


def join(folder: Path, origin: Origin, required: Iterable[Path] = ()) -> None:
    """Write the page. Leave out sections on other data, and mark sections with other settings."""
    for path in required:
        if not is_readable(path):
            raise IncompleteError(path)
    sections = {
        name: _beside(origin, *read_json(path))
        for name in SECTIONS
        if is_readable(path := section_file(folder, name))
    }
    if origin.files:
        heading = "wasspac on your data"
    elif "compare" in sections:
        heading = _HEADING
    else:
        heading = f"{_HEADING}: does the paper hold?"
    values = {"heading": heading, "is_own": bool(origin.files), "titles": SECTIONS}
    html = render("page.html", sections=sections, version=__version__, **values)
    write_text(folder / "report.html", html)


def _beside(origin: Origin, html: str, stored: list[Any]) -> dict[str, str]:
    """Return a stored section's HTML, a notice about it, or both, for a page of this origin."""
    files, settings = stored
    if set(files) - set(origin.files):
        return {"notice": "left out, because an earlier command made them from other data."}
    if settings == origin.settings:
        return {"html": html}
    changes = [f"{k}={v}" for k, v in settings.items() if origin.settings.get(k, v) != v]
    listed = f", with other settings: {', '.join(changes)}" if changes else ""
    return {"html": html, "notice": f"the next section comes from an earlier command{listed}."}
