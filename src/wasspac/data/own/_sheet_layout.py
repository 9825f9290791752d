"""What calamine does not tell of a sheet: how far its cells reach, and OpenDocument's merged cells.

calamine takes memory for the whole rectangle around a sheet's cells as soon as it opens the sheet.
So that rectangle is measured first, in the sheet's XML.
"""

import re
import zipfile
from collections import defaultdict
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from wasspac.config.source import check_size
from wasspac.data.own._decoding import BLOCK
from wasspac.errors import UserError
from wasspac.wording import quote

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column, from 0, of the first and the last cell of a merged range."""

EMPTY_CELLS, EMPTY_RATIO = 1_000_000, 20
"""Past this many cells, a sheet's rectangle may have at most this many for each filled cell."""
_FILLED = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>\s*<(?!/)')


def cell_name(row: int, column: int) -> str:
    """Return the name of the cell at a row and column that count from 0.

    >>> cell_name(0, 25), cell_name(9, 26)
    ('Z1', 'AA10')
    """
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def check_xlsx_sheet(path: str, file: IO[bytes], name: str, max_cells: int | None) -> bool | None:
    """Refuse an xlsx sheet that is too large to open, unless `max_cells` is None.

    Return whether the sheet has cells, or None if the file is of another format.
    """
    if not zipfile.is_zipfile(file) or not (member := _member(zipfile.ZipFile(file), name)):
        return None
    rows, letters, filled, rest = 0, set[bytes](), 0, b""
    with zipfile.ZipFile(file).open(member) as xml:
        while block := xml.read(BLOCK):
            block, _, rest = (rest + block).rpartition(b"row>")
            if cells := _FILLED.findall(block):
                columns, numbers = zip(*cells, strict=True)
                rows, filled = max(rows, int(numbers[-1])), filled + len(cells)
                letters.update(columns)
            if max_cells is None and filled:
                return True
            rest = rest[-BLOCK:]
    if filled and max_cells:
        last = max(letters, key=lambda name: (len(name), name))
        width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(reversed(last)))
        check_reach(path, name, rows, width, filled)
        check_size(path, rows - 1, width - 1, max_cells)
    return bool(filled)


def _member(archive: zipfile.ZipFile, name: str) -> str | None:
    """Return the file in an xlsx archive that holds a sheet."""
    if "xl/workbook.xml" not in archive.namelist():
        return None
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        if sheet.get("name") == name:
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            member = str(PurePosixPath("xl", targets[link])).lstrip("/")
            return member if member in archive.namelist() else None
    return None


def ods_merges(path: str, file: IO[bytes]) -> dict[str, list[Merge]]:
    """Return the merged ranges of each OpenDocument sheet, and refuse one that is too large."""
    if not zipfile.is_zipfile(file) or "content.xml" not in zipfile.ZipFile(file).namelist():
        return {}
    walk, parser = _Walk(), expat.ParserCreate()
    parser.StartElementHandler = walk.enter
    with zipfile.ZipFile(file).open("content.xml") as xml:
        parser.ParseFile(xml)
    for name, (rows, width, filled) in walk.sizes.items():
        check_reach(path, name, rows, width, filled)
    return walk.merges


class _Walk:
    """The position in an OpenDocument file, whose rows and cells say only how often they repeat."""

    def __init__(self) -> None:
        self.merges: dict[str, list[Merge]] = defaultdict(list)
        self.sizes: dict[str, tuple[int, int, int]] = defaultdict(lambda: (0, 0, 0))
        self.sheet, self.row, self.next_row, self.column = "", 0, 0, 0

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        def number(name: str) -> int:
            return int(attributes.get(f"table:number-{name}", 1))

        if tag == "table:table":
            self.sheet, self.next_row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            self.row, self.column = self.next_row, 0
            self.next_row += number("rows-repeated")
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            first = self.row, self.column
            last = (
                self.row + number("rows-spanned") - 1,
                self.column + number("columns-spanned") - 1,
            )
            if last != first:
                self.merges[self.sheet].append((first, last))
            self.column += number("columns-repeated")
            if "office:value-type" in attributes:
                _, width, filled = self.sizes[self.sheet]
                filled += number("columns-repeated")
                self.sizes[self.sheet] = self.next_row, max(width, self.column), filled


def check_reach(path: str, sheet: str, rows: int, width: int, filled: int) -> None:
    if rows * width > max(EMPTY_CELLS, EMPTY_RATIO * filled):
        raise UserError(
            f"{path}: the sheet {quote(sheet)} has {filled:,} filled cells, but they reach as far "
            f"as {cell_name(rows - 1, width - 1)}. Delete the stray cells outside the table, or "
            "copy the table to a new file."
        )
