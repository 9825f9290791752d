"""Check values against the keys' declarations, using pydantic.

A value may be text from a command line, or whatever YAML made of it. Pydantic is slow to import, so
`Settings.from_config` imports this module only when it is called.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from wasspac.config.keys import keys_of
from wasspac.config.lists import items
from wasspac.errors import UserError, unknown

Holder = TypeVar("Holder")
LARGEST = {int: 2e9, float: 1e30}


def annotation(kind: Any, parse: Any = None, **limits: Any) -> Any:
    """Return the type that pydantic checks a value against, and describes in the JSON schema."""
    if get_origin(kind) in (UnionType, Union):
        optional = annotation(get_args(kind)[0], parse, **limits) | None
        return Annotated[optional, BeforeValidator(_none, optional | Literal["none"])]
    if get_origin(kind) is tuple:
        item = annotation(get_args(kind)[0], parse, **limits)
        one_or_more = GenericAlias(list, item) | item | str
        return Annotated[list_of(item), BeforeValidator(_items, one_or_more)]
    if parse:
        return Annotated[kind, BeforeValidator(parse, str | float)]
    limits = {"le": LARGEST[kind]} | limits if kind in LARGEST else limits
    return Annotated[kind, Field(**limits), BeforeValidator(partial(_single, kind))]


def _none(value: Any) -> Any:
    return None if str(value).lower() in ("none", "null") else value


def _items(value: Any) -> Any:
    """Read a list that is given as `a,b`, as `[a,b]` or in YAML."""
    if not isinstance(value, list | tuple):
        value = [
            word for item in items("" if value is None else str(value)) for word in item.split()
        ]
    if value == []:  # an empty tuple comes from Python code, and is deliberate
        raise ValueError("is empty: give one or more values, as in a,b")
    return value


def _single(kind: Any, value: Any) -> Any:
    if value is None or isinstance(value, list | tuple | dict) or not str(value).strip():
        raise ValueError("needs one value")
    if kind in LARGEST:
        with suppress(ValueError):
            return float(str(value))  # so that 1e4 passes as an integer, and true does not
    if kind is Path:
        return Path(str(value)).expanduser()
    return str(value) if kind is str else str(value).strip().lower()


def check(name: str, value: Any, kind: Any, **limits: Any) -> Any:
    """Convert the value to the type `kind`, or raise an error that says which values are valid.

    Repeats in a list are dropped.

    >>> check("alphas", "0.2,1,1", tuple[float, ...], ge=0)
    (0.2, 1.0)
    """
    try:
        checked = _adapter(kind, **limits).validate_python(value)
    except ValidationError as error:
        raise _explain(name, error.errors()[0], kind, limits) from None
    return tuple(dict.fromkeys(checked)) if isinstance(checked, tuple) else checked


@cache
def _adapter(kind: Any, **limits: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation(kind, **limits))


def _explain(name: str, error: Any, kind: Any, limits: Mapping[str, Any]) -> UserError:
    while get_origin(kind) in (UnionType, Union, tuple):
        kind = get_args(kind)[0]
    value, cause = error["input"], error.get("ctx", {}).get("error")
    if cause:
        return cause if isinstance(cause, UserError) else UserError(f"{name} {cause}")
    if kind not in LARGEST:
        return unknown(name, str(value), get_args(kind) or ("true", "false"))
    limits = {**limits, **error.get("ctx", {})} if error["type"] == "less_than_equal" else limits
    words = {"gt": "above", "ge": "at least", "le": "at most"}
    wanted = " and ".join(f"{words[side]} {limit:g}" for side, limit in limits.items())
    shown = f"{value:.12g}" if isinstance(value, float) else value
    number = "a whole number" if kind is int else "a number"
    return UserError(f"{name}={shown} is out of range: give {number} that is {wanted}")


def lists(holder: type, values: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
    """Return the values of the keys that the dataclass `holder` declares, each read as a list."""
    fields = (field for field in keys_of(holder) if field.name in values)
    return {
        f.name: check(f.name, _listed(values[f.name]), list_of(f.type), **f.metadata["limits"])
        for f in fields
    }


def list_of(kind: Any) -> Any:
    return GenericAlias(tuple, (kind, ...))


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) or "," in str(value) else [value]


def build(holder: type[Holder], values: Mapping[str, Any], **others: Any) -> Holder:
    """Build the dataclass `holder` from the values of the keys that it declares."""
    fields = (field for field in keys_of(holder) if field.name in values)
    checked = {
        f.name: check(f.name, values[f.name], f.type, **f.metadata["limits"]) for f in fields
    }
    return holder(**checked, **others)
