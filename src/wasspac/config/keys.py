"""How a key is declared, and which of its values go into the names of stored results."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any


def key(default: Any, meaning: str, only: str = "", **limits: Any) -> Any:
    """Declare a dataclass field as a configuration key.

    The key affects only the runs that have every tag in `only`. `limits` apply to the value, or to
    each item of a list. They are pydantic's `ge`, `gt` and `le`, or a function `parse`.
    """
    metadata = {"meaning": meaning, "only": frozenset(only.split()), "limits": limits}
    return dataclasses.field(default=default, metadata=metadata)


def keys_of(holder: Any) -> Iterator[dataclasses.Field[Any]]:
    return (field for field in dataclasses.fields(holder) if "meaning" in field.metadata)


def values_of(holder: Any) -> dict[str, Any]:
    return {field.name: getattr(holder, field.name) for field in keys_of(holder)}


def switches(holder: Any, tags: Collection[str]) -> dict[str, Any]:
    """Return the keys that differ from their defaults and affect a run with these tags."""
    return {
        field.name: getattr(holder, field.name)
        for field in keys_of(holder)
        if getattr(holder, field.name) != field.default and field.metadata["only"].issubset(tags)
    }
