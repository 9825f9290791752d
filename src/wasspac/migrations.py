"""What lets this release open what earlier ones stored under other names or layouts.

A pickled estimator stores the module and the name of each class in it. A certified model of
version 1 stores the names of the functions that were its steps. An estimator's own attributes are
upgraded in `wasspac.estimators._older_pickles`, and a certified model's in
`wasspac.bounds._older_models`.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

MOVED_MODULES = {
    "bounds._replays": "bounds.replays",
    "bounds._risk_bounds": "model.certificate",
    "bounds._stream_bounds": "bounds.streams",
    "bounds.any_model": "bounds._older_models",
    "bounds.candidates": "bounds._selection",
    "bounds.features": "model.steps",
    "bounds.networks": "bounds._network_training",
    "bounds.online": "bounds.streams",
    "bounds.risk": "model.certificate",
    "bounds.sample": "model.encoding",
    "config.training": "config.hyperparameters",
    "data.own.encoder": "data.own._encoder",
    "data.prepare": "data.scaling",
    "estimators.batch": "estimators._batch",
    "estimators.online": "estimators._online",
    "learn.autograd": "learn.backends.autograd",
    "learn.recipe": "config.hyperparameters",
}
"""The module that now has the contents of each former one."""
MOVED_NAMES = {
    "CertifiedModel": "bounds._older_models.OlderCertifiedModel",
    "FeatureMap": "bounds._features.FeatureMap",
    "HeldOutModel": "bounds._older_models.OlderHeldOutModel",
    "Recipe": "config.hyperparameters.Hyperparameters",
    "RiskBounds": "model.certificate.Certificate",
    "_Memory": "bounds.replays.Replays",  # `older_tally` discards this and the next
    "_Variety": "bounds.replays.Replays",
    "Schema": "model.encoding.Encoding",
    "_predict": "bounds._any_model.of_steps",  # only its arguments are used
} | {
    f"_{step}": f"model.steps.{step}"
    for step in ("compress", "edges", "fourier", "learned", "project", "standardise")
}
"""The names in those modules that changed, or that went elsewhere."""
RENAMED_FIELDS = {"recipe": "hyperparameters"}


class _MovedModule(ModuleType):
    """Answers pickle's request for a class or a function with the one in its present place."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        moved = MOVED_MODULES[self.__name__.removeprefix("wasspac.")]
        module, _, name = MOVED_NAMES.get(name, f"{moved}.{name}").rpartition(".")
        return getattr(import_module(f"wasspac.{module}"), name)


def register_moved_modules() -> None:
    for name in MOVED_MODULES:
        sys.modules.setdefault(f"wasspac.{name}", _MovedModule(f"wasspac.{name}"))


def older_certificate(state: dict[str, Any], budget_of: Callable[[float], Any]) -> dict[str, Any]:
    """A certificate's attributes.

    Release 0.2 had no recalls, and did not look for dependence. Until 0.3, the bounds on a
    regression or a stream were of another class, with no budget.
    """
    if "budget" not in state:
        main = "prequential" if "prequential" in state["bounds"] else "Theorem 2"
        state = state | {
            "source": main,
            "terms": state["bounds"][main].terms,
            "budget": budget_of(state["delta"]),
            "rows": state["m"],
            "grouped": bool(state.get("covers")),
            "covers": state.get("covers") or "the rows of its stream" * (main == "prequential"),
            "measure": "error" if state.get("is_error_rate") else "mean absolute error",
        }
    covers = "a row of a new group" if state["grouped"] else "a new row, if rows are independent"
    return {"covers": covers, "chosen": {}, "recalls": {}, "bounds": {}} | state


def older_tally(state: dict[str, Any], replays: Callable[[], Any]) -> dict[str, Any]:
    """An online estimator's counts. Release 0.3 remembered the rows in another way."""
    if state.pop("marks", None) is not None:
        state["replays"] = replays()
    return state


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


def with_hashes(ledger: dict[str, Any]) -> dict[str, Any]:
    """A folder's ledger. That of 0.3 had names alone, so its files may have been edited."""
    files = ledger["files"]
    return ledger | {"files": dict.fromkeys(files, "")} if isinstance(files, list) else ledger
