"""What lets this release open what earlier ones stored under other names or layouts.

A pickled estimator stores the module and the name of each class in it. A certified model of
version 1 stores the names of the functions that were its steps. An estimator's own attributes are
upgraded in `wasspac.estimators._older_pickles`.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

MOVED_MODULES = {
    "wasspac.bounds.online": "wasspac.bounds._stream_bounds",
    "wasspac.bounds.risk": "wasspac.bounds._risk_bounds",
    "wasspac.config.training": "wasspac.config.hyperparameters",
    "wasspac.data.prepare": "wasspac.data.scaling",
    "wasspac.estimators.batch": "wasspac.estimators._batch",
    "wasspac.estimators.online": "wasspac.estimators._online",
    "wasspac.learn.autograd": "wasspac.learn.backends.autograd",
    "wasspac.learn.recipe": "wasspac.config.hyperparameters",
}
RENAMED_CLASSES = {"Recipe": "Hyperparameters"}
RENAMED_FIELDS = {"recipe": "hyperparameters"}


class _MovedModule(ModuleType):
    """Answers pickle's request for a class with the class in its present place."""

    def __getattr__(self, name: str) -> Any:
        if not name[:1].isupper():
            raise AttributeError(name)
        module = import_module(MOVED_MODULES[self.__name__])
        return getattr(module, RENAMED_CLASSES.get(name, name))


def register_moved_modules() -> None:
    for name in MOVED_MODULES:
        sys.modules.setdefault(name, _MovedModule(name))


def with_renamed_fields(state: dict[str, Any]) -> dict[str, Any]:
    return {RENAMED_FIELDS.get(name, name): value for name, value in state.items()}


def with_reach(state: dict[str, Any]) -> dict[str, Any]:
    """A regression's running sums. In 0.2 they had one pair of units, and the largest norm."""
    if "units" in state:
        centre, scale = state.pop("units")
        state["reach"] = abs(centre) + scale * 2**0.5 * state["norm"]
    return state


def from_version_1(
    old: dict[str, Any], arrays: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The record and the arrays that version 2 has for a certified model of version 1.

    Version 1 kept its certificate as a sentence only, and did not look for dependent rows.
    """
    constants: list[Any] = [arrays[f"step_{place}"] for place in range(len(arrays) - 1)]
    if "features" in old:  # a classifier, whose steps were named after private functions
        features = [[name.removeprefix("_"), count] for name, count in old["features"][1]]
        steps = [["dense", 0], *features, ["to_sphere", 0], ["linear", 1]]
    else:
        steps, constants = [["into_ball", 2], ["linear", 1]], [old["radius"], True]
    constants.append(arrays["weights"])
    remark = (
        f"Release 0.2 certified this model: {old['certificate']} That holds only if the rows are "
        "independent, or were grouped by `groups`. Run `certify` again to have that checked."
    )
    record = {
        "version": 2,
        "encoder": old["encoder"],
        "width": 0,  # only the encoder of a user's file knows it
        "classes": old["classes"],
        "schema": old["schema"],
        "steps": steps,
        "certificate": None,
        "sharpness": 1.0,
        "about": {"name": "a certified model of release 0.2", "remark": remark},
    }
    return record, {f"step_{place}": value for place, value in enumerate(constants)}
