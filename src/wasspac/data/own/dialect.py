"""Splitting lines into cells, and finding the delimiter that does it."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from wasspac.config.source import DELIMITERS
from wasspac.data.own.cells import is_number
from wasspac.errors import UserError

# A record's first line, and its cells.
Row = tuple[int, list[str]]


def split(path: str, lines: Iterable[str], delimiter: str, whole: bool = True) -> Iterator[Row]:
    """The records that are not blank. `whole` is False if the lines may stop inside a record."""
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))
    # The added blank line comes out as a record of its own unless a quote was left open.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    first = following = 1
    closed = True
    try:
        held: Row | None = None
        for record in reader:
            if held:
                yield held
            first, following = following, reader.line_num + 1
            held = (first, record) if any(map(str.strip, record)) else None
            closed = not record
    except csv.Error:
        first, closed = following, False
    if whole and not closed:
        raise open_quote(path, first)


def open_quote(path: str, line: int) -> UserError:
    """The error for a quotation mark that swallows the rows after it."""
    return UserError(
        f'{path}, line {line}: a quotation mark (") is not closed. Close or remove it.'
    )


def is_comment(record: list[str]) -> bool:
    """Whether a record starts as comments do: `# text`, or `#text` alone on its line."""
    start = record[0].strip()
    return start.startswith(("# ", "##")) or (start.startswith("#") and len(record) == 1)


def usual_width(rows: list[Row]) -> int:
    """The most common number of cells; on a tie, that of the later rows."""
    records = [record for _, record in rows if not record[0].startswith("#")]
    widths = Counter(map(len, reversed(records or [record for _, record in rows])))
    return widths.most_common(1)[0][0] if widths else 0


def detect_delimiter(path: str, lines: list[str]) -> str:
    """The delimiter that best splits these lines into rows of one width and plausible cells."""
    lines = [line for line in lines if not line.startswith("#")] or lines
    scores = {delimiter: _score(path, lines[:100], delimiter) for delimiter in DELIMITERS.values()}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _score(path: str, lines: list[str], delimiter: str) -> float:
    rows = list(split(path, lines, delimiter, whole=False))
    width = usual_width(rows)
    if width < 2:
        return 0.0
    fitting = [record for _, record in rows if len(record) == width]
    sample = [cell.strip() for record in fitting[-20:] for cell in record[:50]]
    plausible = sum(map(_is_one_value, sample)) / len(sample)
    # Spaces also occur inside cells, so they must do clearly better than a real delimiter.
    return len(fitting) / len(rows) * (plausible + 0.05) * (0.8 if delimiter == " " else 1)


def _is_one_value(cell: str) -> bool:
    if is_number(cell):
        return True
    parts = cell.split()
    return not (set(cell) & set('\t;|,"') or (len(parts) > 1 and all(map(is_number, parts))))
