"""Describe the configuration keys, as tables for the manual and as a JSON schema for editors."""

import json
from dataclasses import MISSING
from typing import Annotated, Any

from pydantic import ConfigDict, Field, GetPydanticSchema, create_model
from tabulate import tabulate

from wasspac.config.keys import keys_of
from wasspac.config.presets import RELEASED
from wasspac.config.settings import HOLDERS, show
from wasspac.config.source import SOURCE_KEYS
from wasspac.config.validation import list_of, schema_of

GROUPS = {title: {f.name: f for f in keys_of(holder)} for title, holder in HOLDERS.items()}


def markdown() -> str:
    parts = []
    for title, keys in (GROUPS | {"Your own files": SOURCE_KEYS}).items():
        rows = [
            [f"`{name}`", show(None if f.default is MISSING else f.default), f.metadata["meaning"]]
            for name, f in keys.items()
        ]
        table = tabulate(rows, ["Key", "Default", "Meaning"], "github", disable_numparse=True)
        parts.append(f"### {title}\n\n{table}\n")
    return "\n".join(parts)


def _given_as(field: Any) -> Any:
    """Return the type of a key's value. Any key that affects training may be a list to sweep."""
    kind = list_of(field.type) if field.name in RELEASED else field.type
    schema = schema_of(kind, **field.metadata["limits"])
    return Annotated[Any, GetPydanticSchema(lambda *_: schema)]


def json_schema() -> str:
    def entry(kind: Any, field: Any, default: Any = None) -> tuple[Any, Any]:
        return kind, Field(default, description=field.metadata["meaning"])

    closed, text = ConfigDict(extra="forbid"), str | float | bool | list[Any]
    reading: dict[str, Any] = {name: entry(text, f) for name, f in SOURCE_KEYS.items()}
    reading["data"] = entry(str, SOURCE_KEYS["data"], ...)
    file: Any = create_model("File", __config__=closed, **reading)
    keys: dict[str, Any] = {
        name: entry(_given_as(f), f, f.default)
        for group in GROUPS.values()
        for name, f in group.items()
    }
    keys |= reading | {"data": entry(str | file | list[str | file], SOURCE_KEYS["data"])}
    schema = create_model("wasspac", __config__=closed, **keys).model_json_schema()
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
