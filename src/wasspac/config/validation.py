"""Check values against the keys' declarations.

A value may be text from a command line, or whatever YAML made of it. Every job checks its settings,
so this uses pydantic's core, which starts in a fifth of the time that pydantic takes.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as core

from wasspac.config.keys import keys_of
from wasspac.config.lists import items
from wasspac.errors import UserError, unknown

Holder = TypeVar("Holder")
LARGEST = {int: 2e9, float: 1e30}
_SCHEMAS: dict[type, Any] = {
    int: core.int_schema,
    float: core.float_schema,
    bool: core.bool_schema,
    str: core.str_schema,
    Path: partial(core.is_instance_schema, Path),
}


def schema_of(kind: Any, parse: Any = None, **limits: Any) -> CoreSchema:
    """Return the schema that checks a value of this type, and describes it for editors."""
    if get_origin(kind) in (UnionType, Union):
        optional = core.nullable_schema(schema_of(get_args(kind)[0], parse, **limits))
        return _converting(_none, optional, optional, core.literal_schema(["none"]))
    if get_origin(kind) is tuple:
        item = schema_of(get_args(kind)[0], parse, **limits)
        several = core.tuple_schema([item], variadic_item_index=0)
        return _converting(_items, several, core.list_schema(item), item, core.str_schema())
    if get_origin(kind) is Literal:
        return _converting(partial(_single, kind), core.literal_schema(list(get_args(kind))))
    if parse:
        return _converting(parse, _SCHEMAS[kind](), core.str_schema(), core.float_schema())
    limits = {"le": LARGEST[kind]} | limits if kind in LARGEST else limits
    written = [core.str_schema()] if kind is Path else []
    return _converting(partial(_single, kind), _SCHEMAS[kind](**limits), *written)


def _converting(convert: Any, schema: CoreSchema, *written: CoreSchema) -> CoreSchema:
    """Check a value after converting it. `written` has the forms in which a user may write it."""
    forms = core.union_schema(list(written)) if written else None
    return core.no_info_before_validator_function(convert, schema, json_schema_input_schema=forms)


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
        checked = _validator(kind, **limits).validate_python(value)
    except ValidationError as error:
        raise _explain(name, error.errors()[0], kind, limits) from None
    return tuple(dict.fromkeys(checked)) if isinstance(checked, tuple) else checked


@cache
def _validator(kind: Any, **limits: Any) -> SchemaValidator:
    return SchemaValidator(schema_of(kind, **limits))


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
