"""Reading ARFF, dense or sparse, by its declarations."""

import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wasspac.config.source import DATE_ORDERS, Source, check_size
from wasspac.data.own import _spelling
from wasspac.data.own._decoding import TextFile
from wasspac.data.own._dialect import Dialect
from wasspac.data.own._header import Row
from wasspac.data.own._raw_table import Cells, RawTable, no_rows, unique_names
from wasspac.data.own._sparse_frame import SparseColumn
from wasspac.data.own._text_body import Body, Part
from wasspac.errors import UserError
from wasspac.wording import count, listing, quote

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_COMMENT = re.compile(rf"((?<![^\s,{{])(?:{_QUOTED}))|(?<![^\s,}}])%.*")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_CELL = re.compile(rf"\s*+({_QUOTED}(?=\s*(?:,|$))|[^,]*)\s*(?:,|$)")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*|\w+)\s*(.*)", re.IGNORECASE)
_NEEDS_REWRITING = re.compile(r"""['"%{ \t]""")
_WEIGHT = re.compile(r"(?<=[\s,])\{[^{},]*\}$")
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric"}
_KINDS |= {"string": "string", "date": "date"}


class _Attribute(NamedTuple):
    name: str
    kind: str
    """One of `numeric`, `nominal`, `string` and `date`."""
    values: list[str]
    """A nominal attribute's categories, or a date's format."""


def read_arff(text: TextFile, source: Source) -> RawTable:
    records = _records(text)
    attributes, line = _declarations(text.path, records)
    if not (first := [record for _, record in islice(records, 1)]):
        raise no_rows(text.path)
    is_sparse = first[0].startswith("{")
    dense = sum(attribute.kind != "numeric" or not is_sparse for attribute in attributes)
    check_size(text.path, text.length - line, dense - 1, source.max_cells)
    columns, lines, _ = (_sparse if is_sparse else _dense)(text, attributes, line)
    names = unique_names([attribute.name for attribute in attributes])
    table = RawTable(text.path, names, columns, True, ["Read ARFF."], lines)
    for position, attribute in enumerate(attributes):
        _apply(attribute, table, position)
    return table


def _records(text: TextFile) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(_uncommented, text.lines()), 1)
    return ((number, line) for number, line in numbered if line)


def _uncommented(line: str) -> str:
    return (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _declarations(path: str, records: Iterator[tuple[int, str]]) -> tuple[list[_Attribute], int]:
    """Return the attributes, and the number of the line `@data`."""
    attributes, number = list[_Attribute](), 0
    for number, line in records:
        if line.lower().startswith("@data") and attributes:
            break
        if line.lower().startswith(("@relation", "@inputs", "@output")):  # KEEL adds the last two
            continue
        found = _ATTRIBUTE.match(line)
        if found and found[2].startswith("{"):
            values = found[2]
            while "}" not in values and (more := next(records, None)):
                values += " " + more[1]
            cells = _cells(values[1:].rpartition("}")[0], None) or ["?"]
            attributes.append(_Attribute(_unquoted(found[1]), "nominal", cells))
        elif found and found[2].lower() in _KINDS:
            attributes.append(_Attribute(_unquoted(found[1]), _KINDS[found[2].lower()], [found[3]]))
        else:
            raise UserError(
                f"{path}, line {number}: {quote(line)} does not declare a numeric, nominal, string "
                "or date attribute. Correct it, or export as CSV."
            )
    return attributes, number


def _cells(line: str, width: int | None) -> list[str]:
    """Split a row at its commas or, as Weka also does, at its tabs and spaces."""
    cells = [cell.strip() for cell in _CELL.findall(line.rstrip(", \t"))[:-1]]
    if len(cells) != width and (len(cells) == 1 or width is not None):
        words = _WORD.findall(line)
        cells = words if len(words) == width or len(cells) == 1 else cells
    return [_unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[0] != cell[-1]:
        return cell
    return re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], cell[1:-1])


def _dense(text: TextFile, attributes: list[_Attribute], above: int) -> Part:
    width = len(attributes)

    def cells_of(row: Row) -> list[str] | None:
        if not any(row[1]):
            return None
        if len(row[1]) < width or any(row[1][width:]):
            raise UserError(
                f"{text.path}, line {row[0]}: {count(len(row[1]), 'cell')} where "
                f"{count(width, 'attribute')} are declared. Correct the line."
            )
        return row[1][:width]

    def as_csv(line: str) -> str:
        if not _NEEDS_REWRITING.search(line):
            return line
        cells = _cells(_WEIGHT.sub("", _uncommented(line)), width)
        return ",".join('"' + cell.replace('"', '""') + '"' for cell in cells)

    def read(body: Body) -> Part:
        blocks = text.blocks(skip=above)
        return body.read(("\n".join(map(as_csv, b.split("\n"))) for b in blocks), above + 1)

    as_text = Body(text.path, Dialect(","), width, cells_of)
    numeric = {i for i, attribute in enumerate(attributes) if attribute.kind == "numeric"}
    try:
        return read(replace(as_text, numeric=frozenset(numeric), gaps=_spelling.MISSING))
    except pa.ArrowInvalid:  # the text is needed to name the cell that is not a number
        return read(as_text)


def _sparse(text: TextFile, attributes: list[_Attribute], above: int) -> Part:
    """Read sparse rows. An absent number is 0, and an absent category is the first declared."""
    absent = {
        position: attribute.values[0] if attribute.kind == "nominal" else "?"
        for position, attribute in enumerate(attributes)
        if attribute.kind != "numeric"
    }
    words: dict[int, list[str]] = {position: [] for position in absent}
    values, indices, starts, lines = array("d"), array("i"), array("i", [0]), []
    for number, line in _records(text):
        if number <= above:
            continue
        try:
            row = _pairs(_WORD.findall(_WEIGHT.sub("", line).strip("{}, \t")), len(attributes))
            for position, column in words.items():
                column.append(row.pop(position, absent[position]))
            values.extend(np.nan if cell == "?" else float(cell) for cell in row.values())
        except ValueError:
            raise UserError(
                f"{text.path}, line {number}: {quote(line)} is not a sparse row of the declared "
                "attributes. Write each cell as its index from 0 and its value, as in {3 0.5}."
            ) from None
        indices.extend(row)
        starts.append(len(values))
        lines.append(number)
    matrix = csr_array((values, indices, starts), shape=(len(lines), len(attributes))).tocsc()
    columns: list[Cells] = [
        pa.chunked_array([words[i]], pa.string()) if i in words else SparseColumn(matrix, i)
        for i in range(len(attributes))
    ]
    return Part(columns, np.array(lines), lines[-1] + 1)


def _pairs(words: Iterable[str], width: int) -> dict[int, str]:
    words = iter(words)
    row = {int(index): _unquoted(cell) for index, cell in zip(words, words, strict=True)}
    if row and not 0 <= min(row) <= max(row) < width:
        raise ValueError("an index has no attribute")
    return row


def _apply(attribute: _Attribute, table: RawTable, position: int) -> None:
    """Check a column of text against its declaration, and record what that says of it."""
    column = table.columns[position]
    if not isinstance(column, pa.ChunkedArray):
        return
    wrong, expected = np.zeros(len(column), bool), "a number"
    if attribute.kind == "numeric":
        known = _spelling.blank_out(column, _spelling.MISSING)
        wrong = np.asarray(known.is_valid()) & ~_spelling.matches(known, _spelling.PLAIN)
    elif attribute.kind == "nominal":
        table.nominal.append(position)
        table.declared.update(attribute.values)
        wrong = ~np.asarray(pc.is_in(column, pa.array([*attribute.values, "?", ""])))
        expected = f"one of the declared values {listing(attribute.values)}"
    elif attribute.kind == "date":
        order = "".join(dict.fromkeys(re.findall("[dMy]", attribute.values[0]))).lower()
        table.date_order |= {position: order} if order in DATE_ORDERS else {}
    if wrong.any():
        row = int(wrong.argmax())
        raise UserError(
            f"{table.place(row, position)}: {quote(column[row])} is not {expected}. Correct it, "
            "or write ? for a missing value."
        )
