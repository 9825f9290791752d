"""Write Tables 1–4 as Markdown, and as LaTeX with the paper's sub-tables, symbols and captions."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path

import pandas as pd

from wasspac.data.catalogue import DATASETS
from wasspac.files import write_text
from wasspac.render.escape import latex_pieces, latex_text
from wasspac.render.subtables import Group, NumberedTable, SubTable, breakable
from wasspac.render.table import NO_CELLS, Entry, write_markdown
from wasspac.report.contents import MODEL_NAMES, TABLES, Level
from wasspac.report.page import TEMPLATES
from wasspac.report.paper import diff
from wasspac.report.paper.replicas import TOLERANCE
from wasspac.report.paper.tables import COMPARABLE, Panel, PaperTables
from wasspac.report.points import at_one_point

PACKAGES = r"% This table needs \usepackage{amssymb,booktabs,graphicx}."
_PUBLISHED = r"% To add the paper's values, define \newcommand{\published}[1]{\,{\scriptsize(#1)}}."

_BATCH_RISKS = {"train": r"$\mathfrak{R}_{\mathcal{S}}(h)$", "test": r"$\mathfrak{R}_{\mu}(h)$"}
_ONLINE_RISKS = {"train": r"$\mathfrak{C}_{\mathcal{S}}$", "test": r"$\mathfrak{C}_{\mu}$"}
_FRACTIONS = {" (1/m)": r" ($\frac{1}{m}$)", " (1/√m)": r" ($\frac{1}{\sqrt{m}}$)"}
_STRUT = r"$\vphantom{\frac{1}{\sqrt{m}}}$"
"""This gives all headings one height, so that the rows of neighbouring sub-tables line up."""
_MARKS = {
    "differs": (r"\ast", "that reruns do not explain"),
    "unreplicated": ("?", "in a cell that has no replicas to show whether rounding is the cause"),
}


def write(runs: pd.DataFrame, folder: Path, numbers: Iterable[int] = TABLES) -> None:
    """Write the tables' files. A verdict needs only the runs of its own cell."""
    tables = PaperTables(runs, diff.marks(diff.compare(at_one_point(runs))))
    for number in numbers:
        panels = tables.table(number)
        write_markdown(folder / f"table{number}.md", panels)
        write_text(folder / f"table{number}.tex", latex(number, panels))


def write_document(folder: Path) -> None:
    """Write `tables.tex`, a document that includes all the tables."""
    inputs = [rf"\setcounter{{table}}{{{n - 1}}}\input{{table{n}}}\clearpage" for n in TABLES]
    template = (TEMPLATES / "tables.tex").read_text()
    write_text(folder / "tables.tex", template.replace("TABLES", "\n".join(inputs)))


def latex(number: int, panels: Sequence[Panel]) -> str:
    """Return the panels as one numbered table. Each keeps the letter that it has in the paper."""
    if not panels:
        return f"% {NO_CELLS}"
    panels = sorted(panels, key=lambda panel: panel.place)
    if TABLES[number].layout == "overview":
        bands = [list(band) for _, band in groupby(panels, lambda panel: panel.model)]
    else:
        bands = [panels[i : i + 2] for i in range(0, len(panels), 2)]
    table = NumberedTable(
        label=f"tab:wasspac-{number}",
        title=_title(number, panels),
        caption=" ".join(_caption(number, panels)),
        corner="Dataset",
        bands=[[_subtable(number, panel) for panel in band] for band in bands],
        notes=[*_notes(panels), *_legend(panels)],
        show=_show,
        share_names=TABLES[number].layout == "overview",
    )
    return f"{PACKAGES}\n{_PUBLISHED}\n{table.latex()}"


def _letter(place: int) -> str:
    """Return a, b, …, z, aa, ab and so on."""
    rounds, rest = divmod(place, 26)
    return (_letter(rounds - 1) if rounds else "") + chr(ord("a") + rest)


def _priors(level: Level) -> str:
    """Return the number of priors as the paper writes it."""
    kind, value = level
    if kind == "K":
        return f"$K = {value:g}$"
    if value == 0:
        return "$K = 1$"
    return r"$K = \sqrt{m}$" if value == 1 else rf"$K = {value:g}\sqrt{{m}}$"


def _heading(number: int, panel: Panel) -> str:
    model = MODEL_NAMES[panel.model].capitalize()
    if TABLES[number].layout == "overview":
        return f"{model} -- {'online' if panel.online else 'batch'} learning"
    if TABLES[number].layout == "by_model":
        return model
    return _priors(panel.level) if panel.level else "ERM"


def _method(heading: str) -> str:
    for ending, fraction in _FRACTIONS.items():
        if heading.endswith(ending):
            return latex_text(heading.removesuffix(ending)) + fraction
    return latex_text(heading) + _STRUT


def _name(dataset: str) -> list[str]:
    """Return the lines of a row's name. Only the paper's datasets are set in small capitals."""
    return [rf"\textsc{{{latex_text(dataset)}}}"] if dataset in DATASETS else latex_pieces(dataset)


def _subtable(number: int, panel: Panel) -> SubTable:
    symbols, rows = _ONLINE_RISKS if panel.online else _BATCH_RISKS, panel.cells()
    ends = list(accumulate(span for _, span in panel.groups))
    groups = [
        Group(
            _method(heading),
            [symbols.get(split, split) for split in panel.columns[start:end]],
            [row[start:end] for row in rows],
        )
        for (heading, _), start, end in zip(panel.groups[1:], ends, ends[1:], strict=False)
    ]
    names = [_name(row[0].text) for row in rows]
    return SubTable(_letter(panel.place), _heading(number, panel), names, groups)


def _verdict(entry: Entry) -> str:
    return entry.verdict.removesuffix("-unstable")


def _show(entry: Entry) -> str:
    text = entry.latex().replace(r" $\pm$ ", r"$\pm$")
    if _verdict(entry) not in _MARKS:
        return text
    sign, _ = _MARKS[_verdict(entry)]
    return rf"{text}\withpublished{{\rlap{{\smash{{$^{{{sign}}}$}}}}}}"


def _entries(panels: Sequence[Panel]) -> list[Entry]:
    return [entry for panel in panels for row in panel.cells() for entry in row]


def _title(number: int, panels: Sequence[Panel]) -> str:
    if TABLES[number].layout == "overview":
        kinds = sorted({"online" if panel.online else "batch" for panel in panels})
        return f"Performance in {' and '.join(kinds)} learning."
    return f"Performance of {TABLES[number].subject}."


def _caption(number: int, panels: Sequence[Panel]) -> Iterator[str]:
    """Yield the sentences that explain the symbols and marks which the panels use."""
    batch = [panel for panel in panels if not panel.online]
    if batch:
        train, test = _BATCH_RISKS.values()
        yield f"{train} is the risk on the $m$ training rows, and {test} is the test risk."
    for split, symbol in _ONLINE_RISKS.items():
        if any(panel.online and split in panel.columns for panel in panels):
            yield f"{symbol} is the cumulative {'training' if split == 'train' else 'test'} risk."
    headings = [heading for panel in panels for heading, _ in panel.groups]
    if any(re.search(r" \([\d.][^()]*\)$", heading) for heading in headings):
        yield r"The value after a method's name is the regularisation weight $\varepsilon$."
    if TABLES[number].layout == "overview" and (
        level := next((panel.level for panel in batch if panel.level), None)
    ):
        yield f"The number of priors is {_priors(level)}."
    entries = _entries(panels)
    risk = "test risk" if any("test" in panel.columns for panel in panels) else "error"
    if any(entry.bold for entry in entries):
        yield rf"The lowest {risk} in each row of a sub-table is in \textbf{{bold}}."
    if any(entry.underline for entry in entries):
        yield (
            rf"The {risk}s of Algorithm~2 and OGD are \underline{{underlined}} where they differ "
            f"by at most {COMPARABLE / 1000:g}."
        )


def _notes(panels: Sequence[Panel]) -> Iterator[str]:
    """Yield each sentence of the panels' notes once, with its sub-tables unless it is on all."""
    letters: dict[str, list[str]] = {}
    for panel in panels:
        for sentence in panel.sentences:
            letters.setdefault(sentence, []).append(_letter(panel.place))
    in_order = sorted(letters, key=lambda sentence: (-len(letters[sentence]), letters[sentence]))
    for some, sentences in groupby(in_order, lambda sentence: letters[sentence]):
        first, *others = map(breakable, sentences)
        yield rf"\par({', '.join(some)})~{first}" if len(some) < len(panels) else first
        yield from others


def _legend(panels: Sequence[Panel]) -> Iterator[str]:
    entries = _entries(panels)
    if not any(entry.beside for entry in entries):
        return
    sentences = [
        r"A value after ours is that of Viallard et al.\ (2023).",
        f"Without a mark, the two agree within {TOLERANCE:g} or within the noise of reruns.",
    ]
    for verdict, (sign, meaning) in _MARKS.items():
        if verdict in map(_verdict, entries):
            sentences.append(f"$^{{{sign}}}$~marks a larger gap {meaning}.")
    yield rf"\par\withpublished{{{' '.join(sentences)}}}"
