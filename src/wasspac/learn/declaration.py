"""`Method`: how a method is declared, whether it is built in or comes from a plugin."""

import inspect
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from wasspac.errors import UserError

Function = Callable[..., Any] | None
FUNCTIONS = ("loss", "distance", "fit", "model", "optimiser", "train")
Options = tuple[tuple[str, Any], ...]
"""The names and the values of a method's own keys."""


def _caller() -> traceback.FrameSummary:
    """Return the line that is calling `Method(…)`."""
    return traceback.extract_stack(limit=3)[0]


@dataclass(frozen=True, eq=False)
class Method:
    """A method of your own. List it in `METHODS` in a Python file, and set `plugin=FILE`.

    Give `fit` alone, or any of the other functions. Each replaces one part of the `base` method.

    Attributes:
        name: The method's name in `methods`, in `runs.csv` and in the tables.
        base: The built-in method to vary. It also says whether there is a cell for each K and ε.
        loss: `loss(scores, labels)`, a scalar tensor, in place of the multi-margin loss.
        distance: `distance(w, anchor)` on flat tensors, in place of ‖w − anchor‖₂.
        fit: `fit(x, y, seed)` on numpy arrays, returning a function from rows to labels.
        model: `model(features, classes)`, returning a torch module from rows to scores.
        optimiser: `optimiser(parameters)`, returning a torch optimiser, in place of COCOB.
        train: `train(problem)`, on a `Problem`, in place of the base's own training. It returns a
            model, or a pair of a model and a dictionary of figures for `runs.csv`.
        keys: The method's own configuration keys, with their defaults. A function receives each
            key that it has a parameter for.
        label: The heading of the method's column in the comparison, in place of its name.
    """

    name: str
    base: str = "batch"
    loss: Function = None
    distance: Function = None
    fit: Function = None
    model: Function = None
    optimiser: Function = None
    train: Function = None
    keys: Mapping[str, bool | int | float | str] = field(default_factory=dict)
    label: str | None = None
    declared: traceback.FrameSummary = field(default_factory=_caller, init=False, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and re.fullmatch(r"[a-z][a-z0-9_]*", self.name)):
            raise UserError(f"method {self.name!r} needs a new name of a-z, digits and _")
        if not self.functions or (self.fit and (len(self.functions) > 1 or self.base != "batch")):
            raise UserError(
                f"method {self.name}: give fit alone, or any of loss, distance, model, optimiser "
                "and train"
            )
        for role, function in self.functions.items():
            if not callable(function) or (role == "model" and hasattr(function, "parameters")):
                raise UserError(f"method {self.name}: {role} must be a function")
        if not isinstance(self.label, str | None):
            raise UserError(f"method {self.name}: label must be text")
        for key, default in self.keys.items():
            self._check_key(key, default)

    def _check_key(self, key: str, default: object) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]+", key) or type(default) not in (
            bool,
            int,
            float,
            str,
        ):
            raise UserError(
                f"method {self.name}: the key {key!r} needs a name of two or more of a-z, digits "
                "and _, and one number, word or truth value as its default"
            )
        if not any(key in _parameters_of(function) for function in self.functions.values()):
            raise UserError(f"method {self.name}: none of its functions has a parameter {key!r}")

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        found = {role: getattr(self, role) for role in FUNCTIONS}
        return {role: function for role, function in found.items() if function is not None}

    def with_options(self, options: Options) -> Self:
        """Return the method with these values of its keys passed to its functions."""
        bound: dict[str, Any] = {}
        for role, function in self.functions.items():
            if values := {k: v for k, v in options if k in _parameters_of(function)}:
                bound[role] = partial(function, **values)
        return replace(self, **bound) if bound else self


def _parameters_of(function: Callable[..., Any]) -> Mapping[str, Any]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # a function written in C may have no signature
        return {}
