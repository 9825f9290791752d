"""The extension point for a researcher's own methods."""

import re
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from wasspac.errors import UserError, unknown
from wasspac.files import digest, sha256
from wasspac.learn.methods import BUILT_IN, DEFINITIONS, OUTSIDE
from wasspac.learn.plugin_imports import own_modules


@dataclass(frozen=True)
class Method:
    """A method of your own. List it in `METHODS` in a Python file, and set `plugin=FILE`.

    Give either a built-in method to vary, with a loss, a distance or both, or `fit`.

    Attributes:
        name: The method's name in `methods`, in `runs.csv` and in the tables.
        base: The built-in method to vary. The variant runs on the torch backend.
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
        bases, taken = BUILT_IN.keys() - OUTSIDE, DEFINITIONS.keys() - OUTSIDE
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or self.name in taken:
            raise UserError(f"method {self.name!r} needs a new name of a-z, digits and _")
        varied = self.loss is not None or self.distance is not None
        if varied == (self.fit is not None) or varied == (self.base == "fit"):
            raise UserError(f"method {self.name}: give base with loss or distance, or fit alone")
        if varied and self.base not in bases:
            raise unknown("base method", self.base, sorted(bases))


@dataclass(frozen=True)
class Plugin:
    """A method in a user's file: what planning needs to know, and where a job finds the code."""

    name: str
    base: str
    has_loss: bool
    path: str
    fingerprint: str

    @property
    def for_priors(self) -> "Plugin | None":
        """The plugin that trains the priors, or None if only the distance is changed."""
        return self if self.has_loss else None

    def load(self) -> Method:
        if plugins_in(self.path).get(self.name) != self:
            raise UserError(f"plugin {self.path} changed during the run: repeat the command")
        return _methods_in(self.path, sha256(Path(self.path)))[self.name]


def plugins_in(path: str) -> dict[str, Plugin]:
    if not Path(path).is_file():
        raise UserError(f"plugin={path} is not a file: name a Python file that defines METHODS")
    fingerprint = sha256(Path(path))
    methods = _methods_in(path, fingerprint)  # first, since the plugin may extend sys.path
    if modules := own_modules(Path(path)):
        fingerprint = digest([fingerprint, *map(sha256, modules)])
    return {
        name: Plugin(name, method.base, method.loss is not None, path, fingerprint)
        for name, method in methods.items()
    }


@cache
def _methods_in(path: str, checksum: str) -> dict[str, Method]:
    """Run the plugin, and return its methods. Like a script, it can import modules beside it."""
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        methods = runpy.run_path(path).get("METHODS")
    except Exception as error:
        raise UserError(f"plugin {path} failed to load: {type(error).__name__}: {error}") from None
    if not isinstance(methods, list | tuple) or not all(isinstance(m, Method) for m in methods):
        raise UserError(f"plugin {path} must define METHODS, a list of wasspac.Method")
    return {method.name: method for method in methods}
