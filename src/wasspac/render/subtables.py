"""Set several tables as the sub-tables of one numbered LaTeX table.

Sizes are estimated here, for a text width of 5.5 inches, to decide what stands side by side and
where the table continues on another page. TeX then shrinks what is still too large for its page.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import TypeVar

from wasspac.render.escape import latex_pieces
from wasspac.render.table import Entry, group_lines

Item = TypeVar("Item")

WIDTH = 490
"""The widest row, in points. It shrinks by a fifth on a text width of 5.5 inches."""
LINES = 58
"""The lines of sub-tables on one page."""
ROWS = 40
"""The most rows of a sub-table that stay together."""
SHORT_NOTES = 16
"""Notes of more lines than this continue the table on their own, so that it need not shrink."""
_HEADER_LINES = 5
_GAP = 12

_SET_REFERENCE = r"\expandafter\edef\csname @currentlabel\endcsname"
"""This sets what `\\ref` prints for the next label, without a package for sub-captions."""
_OPENING = r"""\begin{table*}[!htbp]\centering
\providecommand{\published}[1]{}\sbox0{\published{0}}%
\ifdim\wd0>0pt \def\withpublished#1{#1}\else\def\withpublished#1{}\fi"""


@dataclass(frozen=True)
class Group:
    """A heading and the columns under it. The heading and the columns' names are LaTeX."""

    heading: str
    names: Sequence[str]
    rows: Sequence[Sequence[Entry]]

    @property
    def width(self) -> float:
        columns = [
            max(_width(name), *(_entry_width(row[i]) for row in self.rows))
            for i, name in enumerate(self.names)
        ]
        return max(_width(self.heading), sum(columns))


@dataclass(frozen=True)
class SubTable:
    letter: str
    heading: str
    """The heading, as LaTeX."""
    names: Sequence[Sequence[str]]
    """The lines of each row's name, as LaTeX. A sub-table beside its twin may have none."""
    groups: Sequence[Group]
    continued: bool = False

    @property
    def name_width(self) -> float:
        return max((_width(line) for name in self.names for line in name), default=0)

    @property
    def width(self) -> float:
        return self.name_width + sum(group.width for group in self.groups)

    @property
    def lines(self) -> int:
        return _HEADER_LINES + sum(map(len, self.names))


Row = Sequence[SubTable]


@dataclass(frozen=True)
class NumberedTable:
    """A table of sub-tables. All its text is LaTeX."""

    label: str
    title: str
    """The caption's opening, which also goes into a list of tables."""
    caption: str
    corner: str
    """The heading of the rows' names."""
    bands: Sequence[Sequence[SubTable]]
    """The sub-tables, in the sets that stand side by side if there is room."""
    notes: Sequence[str]
    show: Callable[[Entry], str]
    share_names: bool = False
    """Whether a sub-table leaves out its rows' names if its left neighbour has the same."""

    def latex(self) -> str:
        r"""Return the table as floats, of which only the first takes a number.

        Text in `\withpublished` is printed only if the document's `\published` prints something.
        """
        rows = [row for band in self.bands for row in self._rows(band)]
        pages = _packed(rows, lambda row: max(table.lines for table in row), LINES)
        parts: list[tuple[Sequence[Row], Sequence[str]]] = [(page, []) for page in pages]
        if sum(map(_lines, self.notes)) <= SHORT_NOTES:
            parts[-1] = (pages[-1], self.notes)
        else:
            parts += [([], notes) for notes in _packed(self.notes, _lines, ROWS)]
        first = rf"\caption[{{{self.title}}}]{{{self.title} {self.caption}}}\label{{{self.label}}}"
        later = rf"\tablename~\ref{{{self.label}}}, continued."
        return "\n".join(self._float(later if i else first, *part) for i, part in enumerate(parts))

    def _rows(self, band: Sequence[SubTable]) -> list[Row]:
        """Return the band as one row if it fits, and otherwise as a row for each piece."""
        row = list(band)
        if self.share_names:
            names = band[0].names
            if all(len(name) == 1 for name in names):
                row[1:] = [replace(t, names=[]) if t.names == names else t for t in band[1:]]
        narrow = sum(table.width + _GAP for table in row) - _GAP <= WIDTH
        if narrow and max(table.lines for table in row) <= ROWS + _HEADER_LINES:
            return [row]
        return [[piece] for table in band for piece in _pieces(table)]

    def _float(self, caption: str, rows: Sequence[Row], notes: Sequence[str]) -> str:
        lines = [_OPENING, caption, r"\par\medskip\footnotesize\setlength{\tabcolsep}{3pt}"]
        if rows:
            body = "\n\\\\ \\noalign{\\bigskip}\n".join(
                f"\\hspace{{{_GAP}pt}}%\n".join(map(self._subtable, row)) for row in rows
            )
            taken = math.ceil(1.3 * _lines(caption) + sum(map(_lines, notes))) + 4
            room = rf"\dimexpr\textheight-{taken}\baselineskip"
            lines += [
                r"\sbox0{\begin{tabular}[b]{@{}c@{}}",
                body,
                r"\end{tabular}}",
                r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
                rf"\ifdim\dimexpr\ht0+\dp0>{room}\relax",
                rf"  \sbox0{{\resizebox*{{!}}{{{room}}}{{\usebox0}}}}\fi",
                r"\usebox0\par\smallskip",
            ]
        if notes:
            lines += [r"\raggedright", *notes]
        return "\n".join([*lines, "\\end{table*}\n"])

    def _subtable(self, table: SubTable) -> str:
        groups = [(group.heading, len(group.names)) for group in table.groups]
        header = [name for group in table.groups for name in group.names]
        align = "c" * len(header)
        body = [
            [self.show(entry) for part in parts for entry in part]
            for parts in zip(*(group.rows for group in table.groups), strict=True)
        ]
        if table.names:
            groups, header, align = [("", 1), *groups], [self.corner, *header], f"l{align}"
            named = []
            for (first, *rest), cells in zip(table.names, body, strict=True):
                named += [[first, *cells], *([rf"\quad {line}"] for line in rest)]
            body = named
        heading = f"({table.letter}) {table.heading}"
        if table.continued:
            heading += ", continued"
        else:
            heading += (
                rf"{_SET_REFERENCE}{{\thetable {table.letter}}}\label{{{self.label}{table.letter}}}"
            )
        return "\n".join(
            [
                r"\begin{tabular}[t]{@{}c@{}}",
                rf"{heading} \\ \noalign{{\smallskip}}",
                rf"\begin{{tabular}}[t]{{{align}}}",
                r"\toprule",
                *group_lines(groups),
                " & ".join(header) + r" \\",
                r"\midrule",
                *(" & ".join(cells) + r" \\" for cells in body),
                r"\bottomrule",
                r"\end{tabular}\end{tabular}",
            ]
        )


def breakable(text: str) -> str:
    """Escape a paragraph, and let a line end inside a word that is too long for one."""
    return " ".join(r"\allowbreak{}".join(latex_pieces(word)) for word in text.split())


def _width(latex: str) -> float:
    """Estimate the points that a column needs for this text, in type of 8 points."""
    printed = re.sub(r"\\vphantom.*|\\[a-zA-Z]+|[\\{}$_^]", "", latex)
    return 6 + sum(2.6 if sign in " .,()" else 4.5 for sign in printed)


def _entry_width(entry: Entry) -> float:
    """Estimate an entry's width. A published value counts a third, since few documents show it."""
    return _width(entry.text.replace(" ", "")) + 1.5 * len(entry.beside)


def _lines(latex: str) -> float:
    """Estimate the lines that this text takes in a paragraph, on a narrow page."""
    return _width(latex) / 320


def _packed(items: Iterable[Item], size: Callable[[Item], float], room: float) -> list[list[Item]]:
    """Divide the items, in order, into the fewest lists that each fit the room or hold one item."""
    lists: list[list[Item]] = []
    for item in items:
        if not lists or sum(map(size, lists[-1])) + size(item) > room:
            lists.append([])
        lists[-1].append(item)
    return lists


def _pieces(table: SubTable) -> Iterator[SubTable]:
    """Cut a sub-table that is too wide between its groups, and one too long between its rows."""
    room = int(WIDTH - table.name_width)
    sets = _packed(table.groups, lambda group: group.width, room)
    for less in range(room, 0, -10):  # The least room that needs no more pieces evens them out.
        if len(tighter := _packed(table.groups, lambda group: group.width, less)) == len(sets):
            sets = tighter
    ends = list(accumulate(map(len, _packed(table.names, len, ROWS))))
    continued = False
    for groups in sets:
        for start, end in zip([0, *ends], ends, strict=False):
            cut = [replace(group, rows=group.rows[start:end]) for group in groups]
            yield replace(table, names=table.names[start:end], groups=cut, continued=continued)
            continued = True
