"""The methods that a table can show, and the extension point for a researcher's own."""

import re
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wasspac.errors import UserError, unknown
from wasspac.storage import sha256

TAGS = {
    "prior": {"epochal", "blocks"},
    "batch": {"epochal", "blocks", "epsilon"},
    "prior_mean": {"epochal", "blocks"},
    "erm": {"epochal"},
    "l2": {"epochal", "epsilon"},
    "online": {"streaming", "inner", "proximal"},
    "ogd": {"streaming"},
    "ogd10": {"streaming", "inner"},
    "fit": set(),
}
"""For each kind of run, the tags of the settings that affect it."""

LABELS = {
    "batch": "Alg. 1",
    "erm": "ERM",
    "l2": "L2",
    "online": "Alg. 2",
    "ogd": "OGD",
    "prior_mean": "Mean of priors",
    "ogd10": "OGD, multi-step",
}
"""The built-in methods. The last two are controls that the paper does not have."""


@dataclass(frozen=True)
class Method:
    """A method of your own. List it in `METHODS` in a Python file, and set `plugin=FILE`.

    Give either a built-in method to vary, with a loss, a distance or both, or `fit`.

    Attributes:
        name: Its name in `methods`, in `runs.csv` and in the tables.
        base: The built-in method that it varies. The variant runs on the torch backend.
        loss: `loss(scores, labels)`, a scalar tensor, in place of the multi-margin loss.
        distance: `distance(w, anchor)` on flat tensors, in place of ‖w − anchor‖₂.
        fit: `fit(x, y, seed)` on numpy arrays, returning a function from rows to labels.
    """

    name: str
    base: str = "fit"
    loss: Callable[..., Any] | None = None
    distance: Callable[..., Any] | None = None
    fit: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or self.name in TAGS:
            raise UserError(f"method {self.name!r} needs a new name of a-z, digits and _")
        varied = self.loss is not None or self.distance is not None
        if varied == (self.fit is not None) or varied == (self.base == "fit"):
            raise UserError(f"method {self.name}: give base with loss or distance, or fit alone")
        if varied and self.base not in LABELS:
            raise unknown("base method", self.base, LABELS)


@dataclass(frozen=True)
class Plugin:
    methods: dict[str, Method]
    fingerprint: str


def load_plugin(path: str) -> Plugin:
    if not Path(path).is_file():
        raise UserError(f"plugin={path} is not a file: name a Python file that defines METHODS")
    return _run_plugin(path, sha256(Path(path)))


@cache
def _run_plugin(path: str, fingerprint: str) -> Plugin:
    try:
        methods = runpy.run_path(path).get("METHODS")
    except Exception as error:
        raise UserError(f"plugin {path} failed to load: {type(error).__name__}: {error}") from None
    if not isinstance(methods, list | tuple) or not all(isinstance(m, Method) for m in methods):
        raise UserError(f"plugin {path} must define METHODS, a list of wasspac.Method")
    return Plugin({method.name: method for method in methods}, fingerprint)
