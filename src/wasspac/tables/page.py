"""`report.html`: one self-contained page, with a section for the tables and one for each study.

Different commands write the sections, so each is kept with the data and settings that made it.
"""

from pathlib import Path
from typing import Any, NamedTuple

from wasspac import __version__
from wasspac.files import is_readable, locked, read_json, write_json, write_text

SECTIONS = {"tables": "Tables", "certify": "Certificates", "power": "Power-efficient learning"}
_HEADING = "Learning via Wasserstein-based generalisation bounds: does the paper hold?"
_OWN_HEADING = "Learning via Wasserstein-based generalisation bounds, on your data"
TEMPLATES = Path(__file__).with_name("templates")


class Origin(NamedTuple):
    files: list[str]
    """The fingerprints of the user's own data."""
    settings: dict[str, str]
    """Empty for merged records."""


def render(template: str, **values: Any) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(TEMPLATES)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template(template).render(**values)


def write_section(folder: Path, name: str, html: str, origin: Origin) -> None:
    """Replace one section. Of the others, leave out any on other data, and mark other settings."""
    paths = {section: folder / ".sections" / f"{section}.json" for section in SECTIONS}
    with locked(folder / ".sections" / "lock"):
        write_json(paths[name], [html, origin])
        sections = {
            section: _beside(origin, *read_json(path))
            for section, path in paths.items()
            if is_readable(path)
        }
        heading = _OWN_HEADING if origin.files else _HEADING
        page = render(
            "page.html", heading=heading, sections=sections, titles=SECTIONS, version=__version__
        )
        write_text(folder / "report.html", page)


def _beside(origin: Origin, html: str, stored: list[Any]) -> dict[str, str]:
    """A section as it may stand beside one of this origin."""
    files, settings = stored
    if set(files) - set(origin.files):
        return {"notice": "left out, because an earlier command made them from other data."}
    if settings == origin.settings:
        return {"html": html}
    changes = [f"{k}={v}" for k, v in settings.items() if origin.settings.get(k, v) != v]
    listed = f", with other settings: {', '.join(changes)}" if changes else ""
    return {"html": html, "notice": f"the next section comes from an earlier command{listed}."}
