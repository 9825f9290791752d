"""A table that can be written as Markdown, LaTeX, HTML or CSV, with its text escaped."""

import html
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from wasspac.files import write_text
from wasspac.render.escape import csv_guard, latex_text, markdown_text

DASH = "–"
NO_CELLS = "No cell of this table was asked for.\n"


@dataclass(frozen=True)
class Entry:
    text: str
    bold: bool = False
    underline: bool = False
    verdict: str = ""
    """The cell's verdict, which HTML shows as a colour and a sign."""
    hint: str = ""
    """A tooltip, which only HTML shows."""
    beside: str = ""
    """A published value: shown in HTML, and in LaTeX if the macro `\\published` prints it."""

    def latex(self) -> str:
        text = latex_text(self.text)
        text = rf"\underline{{{text}}}" if self.underline else text
        text = rf"\textbf{{{text}}}" if self.bold else text
        if self.beside:
            text += rf"\published{{{latex_text(self.beside)}}}"
        return text


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Entry | str]]
    note: str = ""
    groups: Sequence[tuple[str, int]] = ()
    """An upper header row, as (heading, columns spanned); it must span every column."""
    text_columns: int = 1
    """How many leading columns are aligned left."""

    @property
    def label(self) -> str:
        """The name by which LaTeX and HTML refer to the table."""
        return "-".join(re.findall(r"[a-z0-9.]*[a-z0-9]", self.title.lower()))

    def cells(self) -> list[list[Entry]]:
        return [[Entry(c) if isinstance(c, str) else c for c in row] for row in self.rows]

    def without_dashes(self) -> "Table":
        """Return the table without the columns that hold only dashes. It must have no `groups`."""
        kept = [i for i in range(len(self.columns)) if any(row[i] != DASH for row in self.rows)]
        rows = [[row[i] for i in kept] for row in self.rows]
        return replace(self, columns=[self.columns[i] for i in kept], rows=rows)

    def without_column(self, place: int) -> "Table":
        """Return the table without a column of text, which must lie under the first group."""
        (heading, span), *others = self.groups
        return replace(
            self,
            columns=[name for i, name in enumerate(self.columns) if i != place],
            rows=[[cell for i, cell in enumerate(row) if i != place] for row in self.rows],
            groups=[(heading, span - 1), *others],
            text_columns=self.text_columns - 1,
        )

    def _headings(self) -> list[str]:
        above = [name for name, span in self.groups for _ in range(span)]
        above = above or [""] * len(self.columns)
        return [f"{a} {b}".strip() for a, b in zip(above, self.columns, strict=True)]

    def _grid(self, headings: list[str], rows: list[list[str]], style: str) -> str:
        align = ["left" if i < self.text_columns else "right" for i in range(len(headings))]
        return tabulate(
            rows, headings, style, disable_numparse=True, colalign=align if rows else None
        )

    def plain(self) -> str:
        """Return the table as plain text, for a terminal."""
        headings = [re.sub(r" (?=\S+$)", "\n", h) if self.groups else h for h in self._headings()]
        rows = [[cell.text for cell in row] for row in self.cells()]
        return f"{self.title}\n{self._grid(headings, rows, 'simple')}\n"

    def markdown(self) -> str:
        def show(cell: Entry) -> str:
            text = markdown_text(cell.text)
            text = f"<u>{text}</u>" if cell.underline else text
            return f"**{text}**" if cell.bold else text

        headings = [markdown_text(h) for h in self._headings()]
        grid = self._grid(headings, [[show(c) for c in row] for row in self.cells()], "pipe")
        note = f"\n{markdown_text(self.note)}\n" if self.note else ""
        return f"### {markdown_text(self.title)}\n\n{grid}\n{note}"

    def latex(self) -> str:
        """Return the table as a LaTeX float, which needs the packages booktabs and graphicx."""
        align = "l" * self.text_columns + "c" * (len(self.columns) - self.text_columns)
        lines = [rf"\begin{{tabular}}{{{align}}}", r"\toprule"]
        if self.groups:
            lines += group_lines([(latex_text(name), span) for name, span in self.groups])
        lines += [" & ".join(map(latex_text, self.columns)) + r" \\", r"\midrule"]
        lines += [" & ".join(map(Entry.latex, row)) + r" \\" for row in self.cells()]
        lines += [r"\bottomrule", r"\end{tabular}}"]
        return "\n".join(
            [
                r"\begin{table}[!htbp]\centering\small",
                r"\providecommand{\published}[1]{}",
                rf"\caption{{{latex_text(self.title)}}}",
                rf"\label{{tab:{self.label}}}\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *lines,
                rf"\par\smallskip{{\footnotesize {latex_text(self.note)}}}",
                "\\end{table}\n",
            ]
        )

    def html(self) -> str:
        def show(index: int, cell: Entry) -> str:
            text = html.escape(cell.text)
            text = f"<u>{text}</u>" if cell.underline else text
            text = f"<b>{text}</b>" if cell.bold else text
            if cell.beside:
                text += f" <small>({html.escape(cell.beside)})</small>"
            classes = " ".join(filter(None, [side(index), cell.verdict.replace(" ", "-")]))
            hint = f' title="{html.escape(cell.hint)}"' if cell.hint else ""
            return f'<td class="{classes}"{hint}>{text}</td>'

        def side(index: int) -> str:
            return "text" if index < self.text_columns else "number"

        groups = "".join(f'<th colspan="{n}">{html.escape(g)}</th>' for g, n in self.groups)
        heads = "".join(
            f'<th class="{side(i)}">{html.escape(name)}</th>' for i, name in enumerate(self.columns)
        )
        head = (f"<tr>{groups}</tr>" if groups else "") + f"<tr>{heads}</tr>"
        body = "\n".join(
            f"<tr>{''.join(show(i, c) for i, c in enumerate(row))}</tr>" for row in self.cells()
        )
        note = f'<p class="note">{html.escape(self.note)}</p>' if self.note else ""
        return (
            f'<h3 id="{self.label}">{html.escape(self.title)}</h3>\n<div class="scroll">'
            f"<table><thead>{head}</thead>\n<tbody>{body}</tbody></table></div>\n{note}"
        )


def group_lines(groups: Sequence[tuple[str, int]]) -> list[str]:
    """Return an upper header row and its rules, from (heading as LaTeX, columns spanned)."""
    spans = [rf"\multicolumn{{{span}}}{{c}}{{{name}}}" for name, span in groups]
    rules, first = "", 1
    for name, span in groups:
        rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if name else ""
        first += span
    return [" & ".join(spans) + r" \\", rules]


def four_digits(number: float) -> str:
    """Format a number to four significant digits, without an exponent.

    >>> four_digits(123456), four_digits(0.5)
    ('123500', '0.5000')
    """
    return f"{Decimal(f'{number:.3e}'):f}"


def wrapped(paragraphs: Iterable[str]) -> str:
    """Wrap the paragraphs for a terminal of 80 columns."""
    return "\n".join(
        textwrap.fill(text, 79, break_long_words=False, break_on_hyphens=False)
        for text in paragraphs
    )


def write_markdown(path: Path, tables: Sequence[Table]) -> None:
    write_text(path, "\n".join(table.markdown() for table in tables) or NO_CELLS)


def write_tables(stem: Path, tables: Sequence[Table]) -> None:
    """Write `stem`.md and `stem`.tex."""
    write_markdown(stem.with_name(f"{stem.name}.md"), tables)
    latex = "\n".join(table.latex() for table in tables)
    write_text(stem.with_name(f"{stem.name}.tex"), latex or f"% {NO_CELLS}")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_text(path, csv_text(frame))


def csv_text(frame: pd.DataFrame) -> str:
    def guard(value: object) -> object:
        return csv_guard(value) if isinstance(value, str) else value

    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].astype(object).map(guard)
    return safe.to_csv(index=False, lineterminator="\n")
