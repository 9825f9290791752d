"""Counts and lists of values as they appear in notes and errors."""

from collections import defaultdict
from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 row` or `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quote(value: object) -> str:
    """Return a cell or name in quotes, on one line, cut short if it is long."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(values: Iterable[object], most: int = 8) -> str:
    """Return the first few values in quotes, and how many more there are."""
    every = list(values)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(map(quote, every[:most])) + rest


def warning(note: str) -> str:
    return f"warning: {note}"


def case_twins(values: list[str]) -> list[str]:
    """Return the values that differ from another value only in letter case."""
    groups = defaultdict(list)
    for value in values:
        groups[value.casefold()].append(value)
    return [value for group in groups.values() if len(group) > 1 for value in group]


def joined(names: Iterable[str]) -> str:
    """Join names as a sentence does.

    >>> joined("abc"), joined("a")
    ('a, b and c', 'a')
    """
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def show_p(p: float) -> str:
    """Format a p-value for a table.

    >>> show_p(0.0004), show_p(0.0166), show_p(0.626)
    ('< 0.001', '0.017', '0.63')
    """
    return "< 0.001" if p < 0.001 else f"{p:.2f}" if p >= 0.1 else f"{p:.3f}"


def p_equals(p: float) -> str:
    """Format a p-value for a sentence."""
    return f"p {show_p(p)}" if p < 0.001 else f"p = {show_p(p)}"
