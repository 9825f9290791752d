"""How the cells of a text table are separated and quoted."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import clevercsv

from wasspac.config.source import DELIMITERS
from wasspac.data.own._decoding import LONGEST_LINE, lines_of
from wasspac.data.own._header import Row

_SNIFFED = 10_000
"""The number of characters that the sniffer reads."""
_FEWEST_SNIFFED = 10
"""If those hold fewer lines, the delimiter is the first that gives every line as many cells."""
_LONG_WORD = re.compile(r"""([^\s,;|"']{40})[^\s,;|"']+""")
"""The sniffer's time grows with the square of a word's length, so it sees only 40 characters."""
_UNIT_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotation: str = '"'

    @classmethod
    def of(cls, head: list[str], delimiter: str | None) -> Self:
        """Have the dialect guessed from a file's first lines."""
        lines = [line for line in head if not line.startswith("#")]
        sample = "".join(lines)[:_SNIFFED]
        if delimiter is None and sum(map(len, lines[:_FEWEST_SNIFFED])) > _SNIFFED:
            delimiter = next((m for m in DELIMITERS.values() if cls(m)._is_even(lines)), None)
        sample, found = _LONG_WORD.sub(r"\1", sample.replace("\0", "")), None
        marks = [mark for mark in DELIMITERS.values() if mark != " " or not _has_fields(sample)]
        with suppress(clevercsv.Error):
            found = clevercsv.Sniffer().sniff(sample, [delimiter] if delimiter else marks)
        quotation = "'" if found and found.quotechar == "'" else '"'
        return cls(delimiter or (found and found.delimiter) or ",", quotation)

    def _is_even(self, lines: list[str]) -> bool:
        records = self.records(map(self.plain, lines[:_FEWEST_SNIFFED]))
        widths = {len(record) for _, record in records if record}
        return len(widths) == 1 and widths != {1}

    @property
    def name(self) -> str:
        names = {mark: name for name, mark in DELIMITERS.items()}
        return names.get(self.delimiter, repr(self.delimiter))

    @property
    def separator(self) -> str:
        """The one ASCII character that lies between two cells of `plain` text."""
        return self.delimiter if self.delimiter.isascii() else _UNIT_SEPARATOR

    def plain(self, text: str) -> str:
        """Return the text with one `separator` between the cells. Every line keeps its number."""
        if self.delimiter == " ":
            lines = text.encode().split(b"\n")  # as bytes, so that no-break spaces stay
            return b"\n".join([b" ".join(line.split()) for line in lines]).decode()
        return text.replace(self.delimiter, self.separator)

    def escape_in(self, text: str) -> str | None:
        """Return the character that escapes a quotation mark in this text, if there is one."""
        return "\\" if self.quotation == "'" and "\\'" in text else None

    def records(self, lines: Iterable[str], escape: str | None = None) -> Iterator[Row]:
        """Split a few lines of `plain` text into records. The lines are numbered from 1."""
        csv.field_size_limit(max(csv.field_size_limit(), 8 * LONGEST_LINE))
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quotation,
            escapechar=escape,
            skipinitialspace=True,
        )
        line = 1
        for record in reader:
            if self.quotation == "'":  # OpenML puts its column names in double quotes
                record = [cell.strip('"') for cell in record]
            yield line, record
            line = reader.line_num + 1

    def split(self, text: str, width: int) -> list[str]:
        """Split one record. The other quotation mark is used if only that gives `width` cells."""
        cells = self._cells(text)
        if len(cells) == width:
            return cells
        others = replace(self, quotation="'" if self.quotation == '"' else '"')._cells(text)
        return others if len(others) == width and "\n" not in text else cells

    def is_well_quoted(self, record: str) -> bool:
        """Return whether every quoted cell ends at its closing quotation mark."""
        mark, separator = self.quotation, re.escape(self.separator)
        escaped = rf"{mark}{mark}|\\{mark}" if self.escape_in(record) else mark * 2
        padding = "" if self.separator == " " else " *"
        cell = rf"(?>{padding}{mark}(?:{escaped}|[^{mark}])*+{mark}{padding}|[^{separator}\n]*)"
        return re.fullmatch(rf"{cell}(?:{separator}{cell})*+", record) is not None

    def _cells(self, text: str) -> list[str]:
        records = self.records(lines_of(text), self.escape_in(text))
        return [cell for _, record in records for cell in record]


def _has_fields(sample: str) -> bool:
    """Return whether nearly every line has a comma, semicolon or pipe that is no decimal mark.

    The spaces in such lines, as in `Mon 4 March 2024,yes`, do not separate cells.
    """
    lines = [line for line in re.sub(r'"[^"\n]*"', "", sample).split("\n") if line.strip()]
    return any(
        sum(mark in line for line in lines) >= 0.9 * len(lines)
        and any(re.search(rf"\D[{mark}].|[{mark}]\D", line) for line in lines)
        for mark in ",;|"
    )
