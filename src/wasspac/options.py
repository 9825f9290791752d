"""Declare a configuration key once: its default, meaning, range, and the runs that it affects."""

import dataclasses
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from wasspac.errors import UserError, unknown

Parser = Callable[[str, Any], Any]
"""Takes a key and its value, as text or as YAML read it, and returns the typed value."""


def option(default: Any, parse: Parser, meaning: str, only: str = "") -> Any:
    """A dataclass field that is a configuration key.

    `only` lists the tags that a run must all have for the key to affect it.
    """
    metadata = {"parse": parse, "meaning": meaning, "only": frozenset(only.split())}
    return dataclasses.field(default=default, metadata=metadata)


def options(holder: Any) -> Iterator[dataclasses.Field[Any]]:
    return (field for field in dataclasses.fields(holder) if "parse" in field.metadata)


def validate(holder: Any) -> None:
    """Parse every option of a frozen dataclass in place."""
    for field in options(holder):
        value = getattr(holder, field.name)
        if value is not field.default:
            object.__setattr__(holder, field.name, field.metadata["parse"](field.name, value))


def switches(holder: Any, tags: set[str]) -> dict[str, Any]:
    """The options that are off their defaults and affect a run with these tags."""
    return {
        field.name: getattr(holder, field.name)
        for field in options(holder)
        if getattr(holder, field.name) != field.default and field.metadata["only"] <= tags
    }


def number(low: float, high: float = 1e30, *, above: bool = False, whole: bool = False) -> Parser:
    def parse(key: str, value: Any) -> float:
        try:
            result = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            result = math.nan
        if low <= result <= high and not (above and result == low) and not (whole and result % 1):
            return int(result) if whole else result
        wanted = f"above {low:g}" if above else f"at least {low:g}"
        wanted += f" and at most {high:g}" if high < 1e9 or result > high else ""
        kind = "a whole number" if whole else "a number"
        raise UserError(f"{key}={value} is out of range: give {kind} that is {wanted}")

    return parse


def integer(low: int, high: float = 2e9) -> Parser:
    return number(low, high, whole=True)


positive = number(0, above=True)


def choice(*choices: str) -> Parser:
    def parse(key: str, value: Any) -> str:
        if (name := str(value).strip().lower()) not in choices:
            raise unknown(key, str(value), choices)
        return name

    return parse


def flag(key: str, value: Any) -> bool:
    return choice("true", "false", "yes", "no", "1", "0")(key, value) in ("true", "yes", "1")


def text(key: str, value: Any) -> str:
    if value is None or isinstance(value, list | tuple | dict) or not str(value).strip():
        raise UserError(f"{key} needs one value, as in {key}=VALUE")
    return str(value)


def optional(parse: Parser) -> Parser:
    return lambda key, value: None if str(value).lower() in ("none", "null") else parse(key, value)


def several(parse: Parser) -> Parser:
    """A list, given as `a,b`, `[a,b]` or in YAML. Repeats are dropped."""

    def parse_all(key: str, value: Any) -> tuple[Any, ...]:
        if value == ():  # from Python, where it is meant
            return ()
        if not isinstance(value, list | tuple):
            value = re.findall(r"[^\s,\[\]'\"]+", "" if value is None else str(value))
        if not value:
            raise UserError(f"{key} is empty: give one or more values, as in {key}=a,b")
        return tuple(dict.fromkeys(parse(key, item) for item in value))

    return parse_all
