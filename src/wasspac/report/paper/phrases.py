"""Phrases that the sentences on the paper share."""

from collections.abc import Iterable


def show_p(p: float) -> str:
    """Format a p-value for a table.

    >>> show_p(0.0004), show_p(0.0166), show_p(0.626)
    ('< 0.001', '0.017', '0.63')
    """
    if p < 0.001:
        return "< 0.001"
    return f"{p:.2f}" if p >= 0.1 else f"{p:.3f}"


def p_equals(p: float) -> str:
    """Format a p-value for a sentence.

    >>> p_equals(0.0004), p_equals(0.0166)
    ('p < 0.001', 'p = 0.017')
    """
    return f"p {show_p(p)}" if p < 0.001 else f"p = {show_p(p)}"


def joined(names: Iterable[str]) -> str:
    """Join names as a sentence does.

    >>> joined("abc"), joined("a"), joined("")
    ('a, b and c', 'a', '')
    """
    found = list(names)
    if len(found) < 2:
        return "".join(found)
    return f"{', '.join(found[:-1])} and {found[-1]}"
