"""Finding where a text table starts, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from wasspac.config.lists import items
from wasspac.config.source import Source
from wasspac.data.own._dates import is_time
from wasspac.data.own._raw_table import LABEL_NAMES, fold
from wasspac.data.own._spelling import MISSING, is_number, is_word
from wasspac.errors import UserError
from wasspac.wording import quote

Row = tuple[int, list[str]]
"""The number of a record's first line, and the record's cells."""


@dataclass(frozen=True)
class Start:
    """The top of a table: its first line's number, its width, and its column names, if any."""

    line: int
    width: int
    names: list[str] | None

    @property
    def first_row(self) -> int:
        return self.line + (self.names is not None)


def is_comment(record: list[str], width: int, is_numeric: bool) -> bool:
    """Return whether a record is a comment: `# text`, or `#text` alone on its line.

    A record with a cell for each column is data, since a category may begin with `#`, unless the
    first column `is_numeric`.
    """
    start = record[0].strip()
    if not (start.startswith(("# ", "##")) or (start.startswith("#") and len(record) == 1)):
        return False
    is_full = len(record) == width and (width == 1 or any(map(str.strip, record[1:])))
    return is_numeric or not is_full


def starts_with_numbers(records: list[list[str]]) -> bool:
    """Return whether the first column of these records holds mostly numbers or dates."""
    firsts = [record[0] for record in records[:200] if record[0] not in MISSING]
    return 2 * sum(cell[0].isdecimal() or is_number(cell) for cell in firsts) > len(firsts)


def usual_width(rows: list[Row]) -> int:
    """Return the most common number of cells in a row. A tie goes to the later rows."""
    records = [record for _, record in rows if not record[0].startswith("#")]
    widths = Counter(map(len, reversed(records or [record for _, record in rows])))
    return widths.most_common(1)[0][0]


def find_start(path: str, sample: list[Row], source: Source, known: Sequence[str] | None) -> Start:
    """Look past titles and comments in a file's first records for its header or first row.

    `known` is None for a training file. For a later file it is the training file's header, which is
    empty if the training file had none.
    """
    rows = [(line, [cell.strip() for cell in record]) for line, record in sample]
    if source.header and source.header.isdecimal() and known is None:
        rows = [row for row in rows if row[0] >= int(source.header)]
        if not rows or rows[0][0] != int(source.header):
            raise UserError(f"header={source.header}: that line of {path} is blank or absent.")
        return _named(path, rows, usual_width(rows))
    width = usual_width(rows)
    names = {fold(name) for name in known or () if name}
    for top, (_, record) in enumerate(rows[:50]):
        if source.header != "no" and _recites(record, names):
            return _named(path, rows[top:], usual_width(rows[top:]))

    is_numeric = starts_with_numbers([record for _, record in rows if len(record) >= width])
    comments = [is_comment(record, width, is_numeric) for _, record in rows]
    full = [i for i, row in enumerate(rows) if _is_full(row[1], width) and not comments[i]]
    top = full[0] if full else 0
    if source.header != "no":
        top = _below_notes(path, rows, full, source) or top
    body = [record for _, record in rows[top + 1 :] if len(record) >= width]
    above = _uncomment(rows[top - 1][1])
    headed_above = top and source.header != "no" and _heads(above, rows[top:])
    if source.header == "no":
        verdict: bool | None = False
    elif source.header and known is None:
        verdict = not headed_above or bool(_is_header(rows[top][1], body, source.label))
    else:
        verdict = _is_header(rows[top][1], body, source.label)
    if verdict is None and known is None:
        raise _ambiguous(path, rows[top])
    if verdict and (body or known is None):
        return _named(path, rows[top:], width)
    if headed_above:
        return _named(path, [(rows[top - 1][0], above), *rows[top:]], width)
    # With no header below them, sparse or short rows that hold numbers are data, not titles.
    while top and not comments[top - 1] and _could_be_data(rows[top - 1][1], width):
        top -= 1
    return Start(rows[top][0], width, None)


def _recites(record: list[str], names: set[str]) -> bool:
    """Return whether a record is mostly the training file's names, or has most of those names."""
    shared = len(names & {fold(cell) for cell in _uncomment(record) if is_word(cell)})
    return 2 * shared > min(len(record), len(names)) and (shared > 1 or len(names) <= 2)


def _is_full(record: list[str], width: int) -> bool:
    filled = sum(map(bool, record))
    fits = len(record) >= width and not any(record[width:])
    return fits and filled >= min(width, max(2, width / 2))


def _could_be_data(record: list[str], width: int) -> bool:
    filled = [cell for cell in record if cell]
    if len(record) == width:
        return not (record[0] and len(filled) == 1 and is_word(record[0]))
    return len(filled) > max(1, width / 2) and 3 * sum(map(is_number, filled)) >= len(filled)


def _uncomment(record: list[str]) -> list[str]:
    """Strip the `# ` from a header such as `# a,b,c`, which numpy.savetxt writes."""
    if record[0].startswith("# "):
        return [record[0][2:], *record[1:]]
    return record


def _heads(record: list[str], rows: list[Row]) -> bool:
    """Return whether a row that is one cell short, or commented out, names the columns below it."""
    width = len(rows[0][1])
    record = record[1:] if record[0] == "#" and len(record) > width else record
    return len(record) > 1 and len(record) in (width - 1, width) and all(map(is_word, record))


def _evidence(first: list[str], body: list[list[str]]) -> Counter[str]:
    """Count the cells of a row by how they compare with the column below."""
    votes: Counter[str] = Counter()
    body = [record for record in body if record != first or not any(map(is_word, first))] or body
    for position, cell in enumerate(first[:100]):
        below = [
            r[position] for r in body[:500] if position < len(r) and r[position] not in MISSING
        ]
        if cell in MISSING or not below:
            continue
        numeric = 2 * sum(map(is_number, below[:50])) > len(below[:50])
        if is_word(cell) and cell in below:
            votes["category"] += 1
        elif numeric:
            votes["word over numbers" if is_word(cell) else "number"] += 1
        elif 2 * sum(map(is_time, below[:50])) > len(below[:50]):  # dates count as numbers
            votes["number" if is_time(cell) else "word over numbers"] += 1
        elif 2 * len(set(below)) <= len(below):
            votes["stranger"] += 1
    return votes


def _below_notes(path: str, rows: list[Row], full: list[int], source: Source) -> int | None:
    """Return the position of the last row that reads as column names, above the first data row.

    `full` has the positions of the rows that are wide enough. A note can be as wide as the table.
    """
    found, markers = list[int](), items(source.missing)
    for place, top in enumerate(full[:50]):
        record = ["" if cell in markers else cell for cell in rows[top][1]]
        below = [rows[i][1] for i in full[place + 1 :]]
        votes = _evidence(record, below)
        against = votes["number"] + votes["category"]
        if not votes["word over numbers"] and rows[top][1] in below:
            break
        if not against and (votes["word over numbers"] or votes["stranger"] > 1):
            found.append(top)
        elif not votes["word over numbers"] and against >= votes["stranger"]:
            break
    while len(found) > 1 and rows[found[-1]][1] == rows[found[-2]][1]:
        del found[-1]
    if len(found) < 2 or rows[found[-2]][0] + 1 < rows[found[-1]][0]:
        return found[-1] if found else None
    # Names may have a note or groups directly above them, but also units directly below them.
    upper, lower = (rows[top] for top in found[-2:])
    labels = {*LABEL_NAMES[:-1], fold(source.label or "label")}
    for test in (lambda names: bool(labels & {*map(fold, names)}), _names_each_column):
        if test(upper[1]) != test(lower[1]):
            if test(lower[1]):
                return found[-1]
            break
    if source.header:
        return found[-2]
    raise _two_headers(path, upper, lower)


def _names_each_column(record: list[str]) -> bool:
    """Return whether every column but the first, which may hold row names, has its own name."""
    return all(record[1:]) and len(set(record)) == len(record)


def _is_header(first: list[str], body: list[list[str]], label: str | None) -> bool | None:
    """Return whether the first row holds column names, or None if it could be names or data."""
    if label and label in first and label.isdecimal() and int(label) > len(first):
        return True  # a label such as 2016 cannot be a column's number, so it is a name
    votes = _evidence(first, body)
    words, numbers = votes["word over numbers"], votes["number"]
    strangers, categories = votes["stranger"], votes["category"]
    if categories > words + strangers:
        return False
    labels = {*LABEL_NAMES[:-1], fold(label or "")}
    if (words or strangers) and any(is_word(cell) and fold(cell) in labels for cell in first):
        return True
    if words:
        return True if not numbers or (words + strangers > numbers and not categories) else None
    if numbers:
        # Column numbers and years look like data, but nearly always count up in ones.
        figures = [cell for cell in first if is_number(cell)]
        steps = [a.isdecimal() and b == str(int(a[:9]) + 1) for a, b in pairwise(figures)]
        counts = figures[0].isdecimal() and sum(steps) >= 0.9 * len(steps) if figures else False
        return None if counts and not categories and len(figures) + 2 * strangers > 3 else False
    if strangers > 1 and not categories:
        return True
    return None if body else all(map(is_word, first))


def _named(path: str, rows: list[Row], width: int) -> Start:
    line, names = rows[0][0], _uncomment(rows[0][1])
    if names[0] == "#" and len(names) == width + 1:
        names = names[1:]
    body = [record for _, record in rows[1:] if len(record) == width]
    if len(names) == width - 1 and not any(record[-1] for record in body):
        names = [*names, ""]
    elif len(names) == width - 1:
        # R writes no name above row names, and some UCI files none above the class.
        firsts = [record[0] for record in body]
        serial = all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)
        if serial or (all(map(is_word, firsts)) and not any(is_word(r[-1]) for r in body)):
            names = ["", *names]
    if len(names) < width or any(names[width:]):
        raise UserError(
            f"{path}, line {line}: the header has {len(names)} names, but rows have {width} "
            "cells. Name every column, and quote cells that contain the delimiter."
        )
    return Start(line, width, names[:width])


def _ambiguous(path: str, row: Row) -> UserError:
    return UserError(
        f"{path}, line {row[0]}: {quote(', '.join(row[1]))} could be column names or data. "
        "Set header=yes or header=no."
    )


def _two_headers(path: str, first: Row, second: Row) -> UserError:
    return UserError(
        f"{path}: lines {first[0]} and {second[0]} ({quote(', '.join(second[1]))}) both look like "
        f"column names. Delete one, or set header={second[0]} to start from the second."
    )
