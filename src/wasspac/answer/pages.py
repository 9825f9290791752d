"""Put the facts into the hand-written pages, the forest plot, the report and the README."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt

from wasspac.answer.contests import CONTESTS, SOURCES
from wasspac.errors import UserError
from wasspac.files import REFERENCE, write_text
from wasspac.render.forest import Interval, forest
from wasspac.render.html import figure_html
from wasspac.render.style import Plot
from wasspac.render.table import DASH, Table
from wasspac.report import page
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.tables import three_decimals
from wasspac.wording import p_equals, show_p

START = "<!-- `./run reference` writes the text from here to the next mark. -->\n"
END = "<!-- The written text ends here. -->\n"
Facts = dict[str, Any]


def _signed(lead: float) -> str:
    places = 4 if abs(lead) < 0.001 else 3
    return f"{lead:+.{places}f}".replace("-", "−") if round(lead, places) else "0"


def _interval(effect: Facts) -> str:
    return f"{_signed(effect['low'])} to {_signed(effect['high'])}"


def _markdown(template: str, facts: Facts, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "signed": _signed,
        "interval": _interval,
        "p": p_equals,
        "up": lambda bound, places: math.ceil(bound * 10**places) / 10**places,
    }
    return environment.get_template(template).render(**facts, **values)


def _effects(facts: Facts, name: str, model: str) -> dict[str, Facts]:
    found = facts["contests"][name][model]
    return {label: found[source] for source, label in SOURCES.items() if source in found}


def effects_plot(facts: Facts) -> Plot:
    titled: dict[str, list[Interval]] = {}
    for model, title in MODEL_NAMES.items():
        intervals = titled[title.capitalize()] = []
        for name, contest in CONTESTS.items():
            row = contest.title.replace(" against", "\nagainst")
            intervals += [
                Interval(row, label, effect["lead"], effect["low"], effect["high"])
                for label, effect in _effects(facts, name, model).items()
                if effect["complete"]
            ]
    caption = (
        "Each method's typical lead in test error over 13 datasets, with its 95% interval. To the "
        "right of zero, the method beats its rival. The axis is logarithmic beyond ±0.01."
    )
    axis = "Lead in test error: the rival's minus the method's (logarithmic beyond ±0.01)"
    return forest("effects", caption, axis, titled, list(SOURCES.values()), linear_within=0.01)


def _tables(facts: Facts) -> Iterator[Table]:
    """Yield two tables for each contest and model: its effects, and the risks behind them."""
    for name, contest in CONTESTS.items():
        for model, model_name in MODEL_NAMES.items():
            found = _effects(facts, name, model)
            columns = ["Runs", "Datasets", "Won", "Lost", "Mean lead", "Lead", "95% interval", "p"]
            rows = [[label, *_summary(effect)] for label, effect in found.items()]
            if rows:
                yield Table(f"{contest.title}: {model_name}", columns, rows)
                yield _risks(f"Its test errors, {model_name}: method / rival", found)


def _summary(effect: Facts) -> list[str]:
    counts = [str(effect[name]) for name in ("datasets", "wins", "losses")]
    if not effect["complete"]:
        return [*counts, DASH, DASH, DASH, "incomplete"]
    leads = [_signed(effect["mean"]), _signed(effect["lead"])]
    return [*counts, *leads, _interval(effect), show_p(effect["p"])]


def _risks(title: str, found: dict[str, Facts]) -> Table:
    def pair(effect: Facts, dataset: str) -> str:
        sides = zip(
            effect["risks"].get(dataset, ()), effect["no_better_than_majority"], strict=False
        )
        shown = [three_decimals(risk) + "†" * (dataset in useless) for risk, useless in sides]
        return " / ".join(shown) or DASH

    datasets = sorted({dataset for effect in found.values() for dataset in effect["risks"]})
    rows = [[name, *(pair(effect, name) for effect in found.values())] for name in datasets]
    return Table(title, ["Dataset", *found], rows)


def write(facts_file: Path, readme: Path) -> None:
    """Write the plot, `fair-tests.md`, the report's first section and the README's block."""
    facts = json.loads(facts_file.read_bytes())
    before, _, rest = readme.read_text("utf-8").partition(START)
    if END not in rest:
        raise UserError(f"{readme} lacks the marks: add {START.strip()} and {END.strip()}")
    png = effects_plot(facts).save(REFERENCE / "figures")
    tables = "\n".join(table.markdown() for table in _tables(facts))
    write_text(REFERENCE / "fair-tests.md", _markdown("fair-tests.md", facts, tables=tables))

    text = _markdown("front.md", facts, records="", docs="../../docs/")
    section = MarkdownIt().enable("table").render(text) + figure_html(png)
    page.write_section(REFERENCE, "answer", section, page.Origin([], {}))

    text = _markdown("front.md", facts, records="results/reference/", docs="docs/")
    plot = "\n![Each method's lead over each rival](results/reference/figures/effects.png)\n"
    write_text(readme, "".join([before, START, text, plot, END, rest.partition(END)[2]]))
