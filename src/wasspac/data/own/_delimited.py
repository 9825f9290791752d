"""Splitting CSV, TSV and whitespace-separated text into records."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import clevercsv

from wasspac.config.source import DELIMITERS, Source
from wasspac.data.own._decoding import lines_of
from wasspac.data.own._header import Row
from wasspac.data.own._raw_table import RawTable
from wasspac.data.own._schema import FileSchema
from wasspac.data.own._table_extent import table_of
from wasspac.errors import UserError

_SNIFFED = 20_000
"""The number of characters that the sniffer reads. It takes a second for 500,000."""


def read_delimited(path: str, text: str, source: Source, like: FileSchema | None) -> RawTable:
    delimiter, quotation = _dialect(text, source.delimiter)
    spelt = next((name for name, mark in DELIMITERS.items() if mark == delimiter), repr(delimiter))
    last_line = text.count("\n", 0, len(text.rstrip())) + 1
    rows = _split(path, text, delimiter, quotation)
    return table_of(path, rows, last_line, f"{spelt}-separated text", source, like, delimiter)


def _dialect(text: str, delimiter: str | None) -> tuple[str, str]:
    """Detect the delimiter and quotation mark, from the first lines and the first quoted lines."""
    lines = [line for line in islice(lines_of(text), 1_000) if not line.startswith("#")][:100]
    if "'" in text:
        for mark in ("'", '"'):
            opening = re.compile(rf"(?:^|[,;|\s]){mark}")
            lines += islice((line for line in lines_of(text) if opening.search(line)), 20)
    step = max(1, min(len(lines) // 4, sum(map(len, lines)) // _SNIFFED))
    sample, found = "".join(lines[::step]).replace("\0", ""), None
    with suppress(clevercsv.Error):
        found = clevercsv.Sniffer().sniff(
            sample, [delimiter] if delimiter else [*DELIMITERS.values()]
        )
    quotation = "'" if found and found.quotechar == "'" else '"'
    return delimiter or (found and found.delimiter) or ",", quotation


def _split(path: str, text: str, delimiter: str, quotation: str) -> Iterator[Row]:
    lines = lines_of(text)
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 2))
    # The added blank line comes out as a record of its own unless a quote was left open.
    reader = csv.reader(
        chain(lines, ["\n"]),
        delimiter=delimiter,
        quotechar=quotation,
        escapechar="\\" if quotation == "'" and "\\'" in text else None,
        skipinitialspace=True,
    )
    held, line = (1, next(reader)), reader.line_num + 1
    for record in reader:
        if quotation == "'":  # OpenML puts its column names in double quotes
            held = held[0], [cell.strip('"') for cell in held[1]]
        yield held
        held, line = (line, record), reader.line_num + 1
    if held[1]:
        raise UserError(
            f"{path}, line {held[0]}: a quotation mark ({quotation}) is not closed. "
            "Close or remove it."
        )
