"""How a key is declared, and which of its values go into the names of stored results."""

import dataclasses
from collections.abc import Collection, Iterator
from typing import Any

RELEASED: dict[str, Any] = {
    "depth": 2,
    "width": 600,
    "slope": 0.01,
    "biased_layers": "first",
    "init_std": 0.04,
    "init_clip": 0.08,
    "init_bias": 0.1,
    "output_scale": True,
    "eta": 1.0,
    "ties": "argmax",
    "cocob_alpha": 1e5,
    "steps": 20_000,
    "epochs": None,
    "batch_size": 100,
    "shuffle_batches": False,
    "full_blocks": False,
    "online_rows": None,
    "inner_steps": 10,
    "barrier_t": 100.0,
    "online_distance": True,
    "nursery_label": "has_nurs",
    "yeast_names": True,
    "shuffle": False,
    "drop_first": True,
    "train_half": "second",
    "scale_on": "all",
    "test_share": 0.5,
    "validation": 0.0,
    "tf32": False,
    "radius": 1.0,
    "shuffle_seeds": True,
    "warm_up": None,
    "class_weight": None,
    "standardise": False,
}
"""The value that each training or data key had when it was first released: the paper's.

The names of stored work leave these values out, so an entry must never change. A new key gets the
value that behaves as the code did without it.
"""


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
    """Return the keys that differ from their released values and affect a run with these tags."""
    return {
        field.name: getattr(holder, field.name)
        for field in keys_of(holder)
        if getattr(holder, field.name) != RELEASED[field.name]
        and field.metadata["only"].issubset(tags)
    }
