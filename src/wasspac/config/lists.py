"""Parse a list that a user wrote as text."""

import re


def items(text: str | None) -> list[str]:
    """Return the entries of a list that is written `a,b` or `[a,b]`. An entry may contain spaces.

    >>> items("['blood type', age]")
    ['blood type', 'age']
    """
    inner = re.sub(r"^\[(.*)\]$", r"\1", (text or "").strip())
    return [item.strip(" '\"") for item in inner.split(",") if item.strip()]
