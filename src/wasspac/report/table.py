"""One table, written as Markdown, LaTeX, HTML or CSV. Text is escaped here and nowhere else."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from wasspac.storage import write_text

DASH = "–"


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    underline: bool = False
    verdict: str = ""
    """Shown in HTML only, as a colour and a sign."""
    hint: str = ""
    """Shown in HTML only, on hovering."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    groups: Sequence[tuple[str, int]] = ()
    """An upper header row, as (heading, columns spanned); it must span every column."""
    text_columns: int = 1
    """How many leading columns are aligned left."""

    def cells(self) -> list[list[Cell]]:
        return [[Cell(c) if isinstance(c, str) else c for c in row] for row in self.rows]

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
        """For a terminal."""
        headings = [re.sub(r" (?=\S+$)", "\n", h) if self.groups else h for h in self._headings()]
        rows = [[cell.text for cell in row] for row in self.cells()]
        return f"{self.title}\n{self._grid(headings, rows, 'simple')}\n"

    def markdown(self) -> str:
        def show(cell: Cell) -> str:
            text = markdown_text(cell.text)
            text = f"<u>{text}</u>" if cell.underline else text
            return f"**{text}**" if cell.bold else text

        headings = [markdown_text(h) for h in self._headings()]
        grid = self._grid(headings, [[show(c) for c in row] for row in self.cells()], "pipe")
        note = f"\n{markdown_text(self.note)}\n" if self.note else ""
        return f"### {markdown_text(self.title)}\n\n{grid}\n{note}"

    def latex(self) -> str:
        """A float that needs the packages booktabs and graphicx."""

        def show(cell: Cell) -> str:
            text = latex_text(cell.text)
            text = rf"\underline{{{text}}}" if cell.underline else text
            return rf"\textbf{{{text}}}" if cell.bold else text

        align = "l" * self.text_columns + "c" * (len(self.columns) - self.text_columns)
        lines = [rf"\begin{{tabular}}{{{align}}}", r"\toprule"]
        if self.groups:
            spans = [rf"\multicolumn{{{n}}}{{c}}{{{latex_text(g)}}}" for g, n in self.groups]
            rules, first = "", 1
            for name, span in self.groups:
                rules += rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if name else ""
                first += span
            lines += [" & ".join(spans) + r" \\", rules]
        lines += [" & ".join(map(latex_text, self.columns)) + r" \\", r"\midrule"]
        lines += [" & ".join(map(show, row)) + r" \\" for row in self.cells()]
        lines += [r"\bottomrule", r"\end{tabular}}"]
        return "\n".join(
            [
                r"\begin{table}[!htbp]\centering\small",
                rf"\textbf{{{latex_text(self.title)}}}\par\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *lines,
                rf"\par\smallskip{{\footnotesize {latex_text(self.note)}}}",
                "\\end{table}\n",
            ]
        )

    def html(self) -> str:
        def show(index: int, cell: Cell) -> str:
            text = html.escape(cell.text)
            text = f"<u>{text}</u>" if cell.underline else text
            text = f"<b>{text}</b>" if cell.bold else text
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
            f'<h3>{html.escape(self.title)}</h3>\n<div class="scroll"><table>'
            f"<thead>{head}</thead>\n<tbody>{body}</tbody></table></div>\n{note}"
        )


def write_tables(stem: Path, tables: Sequence[Table]) -> None:
    """Write `stem`.md and `stem`.tex."""
    write_text(stem.with_name(f"{stem.name}.md"), "\n".join(t.markdown() for t in tables))
    write_text(stem.with_name(f"{stem.name}.tex"), "\n".join(t.latex() for t in tables))


_FORMULA = r"^(?='*(?:[=@\t\r]|[+-](?![\d.]+(?:e[+-]?\d+)?$)))"


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write a CSV file in which no text is a spreadsheet formula: such text gains a `'`."""
    write_text(path, csv_text(frame))


def csv_text(frame: pd.DataFrame) -> str:
    def guard(value: object) -> object:
        return re.sub(_FORMULA, "'", value) if isinstance(value, str) else value

    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        safe[name] = frame[name].astype(object).map(guard)
    return safe.to_csv(index=False, lineterminator="\n")


def csv_unguard(text: str) -> str:
    """Undo the guard of `write_csv`."""
    return text[1:] if text.startswith("'") and re.match(_FORMULA, text) else text


def markdown_text(text: str) -> str:
    text = html.escape(" ".join(text.split()), quote=False)
    return re.sub(r"([\\`*_\[\]|~$#])", r"\\\1", text)


_GREEK = "α alpha γ gamma δ delta ε varepsilon η eta λ lambda π pi ρ rho τ tau Δ Delta Π Pi"
_SIGNS = "± pm × times ≤ leq ≥ geq √ surd · cdot → rightarrow ‖ Vert ≈ approx"
_WORDS = f"{_GREEK} {_SIGNS}".split()
_LATEX = {
    **{sign: f"$\\{name}$" for sign, name in zip(_WORDS[::2], _WORDS[1::2], strict=True)},
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
    "−": "$-$",
    "²": "$^2$",
    "…": r"\ldots{}",
    "†": r"\dag{}",
}


def latex_text(text: str) -> str:
    """Text that pdflatex prints as it is; a character that it cannot set shows its code point."""

    def show(sign: str) -> str:
        if sign in _LATEX:
            return _LATEX[sign]
        accented = "LATIN" in unicodedata.name(sign, "") and ord(sign) < 0x100
        return sign if " " <= sign <= "~" or accented else f"{{[U+{ord(sign):04X}]}}"

    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(map(show, text)).replace(r"$\surd$m", r"$\sqrt{m}$")
