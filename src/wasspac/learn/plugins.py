"""Load a researcher's own methods from a Python file, and point to the line of any mistake."""

import json
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from wasspac.errors import UserError, describe, unknown
from wasspac.files import digest, sha256
from wasspac.learn.declaration import Method, Options
from wasspac.learn.methods import BASES, DEFINITIONS, RESERVED
from wasspac.learn.plugin_imports import own_modules

_SHARED = "WASSPAC_PLUGINS"


@dataclass(frozen=True)
class Plugin:
    """A method in a user's file: what planning needs to know, and where a job finds the code."""

    name: str
    base: str
    roles: frozenset[str]
    """The names of the functions that the method gives, such as `loss`."""
    keys: Options
    path: str
    fingerprint: str
    label: str | None = None

    @property
    def has_model(self) -> bool:
        return "model" in self.roles

    @property
    def for_priors(self) -> "Plugin | None":
        """The plugin that trains the priors, or None if the built-in priors serve."""
        return self if self.roles & {"loss", "model", "optimiser"} else None

    def load(self) -> Method:
        if _plugins_as_loaded(self.path).get(self.name) != self:
            raise UserError(f"plugin {self.path} changed during the run: repeat the command")
        return _methods_in(self.path, sha256(Path(self.path)))[self.name]


def share_with_jobs(path: str, plugins: dict[str, Plugin]) -> None:
    """Tell the jobs what the plugin declares, so that only those that train with it run it."""
    described = [asdict(one) | {"roles": sorted(one.roles)} for one in plugins.values()]
    os.environ[_SHARED] = json.dumps({path: described})


def plugins_in(path: str) -> dict[str, Plugin]:
    if not (described := json.loads(os.environ.get(_SHARED, "{}")).get(path)):
        return _plugins_as_loaded(path)
    return {
        one["name"]: Plugin(
            **one | {"roles": frozenset(one["roles"]), "keys": tuple(map(tuple, one["keys"]))}
        )
        for one in described
    }


def _plugins_as_loaded(path: str) -> dict[str, Plugin]:
    if not Path(path).is_file():
        raise UserError(f"plugin={path} is not a file: name a Python file that defines METHODS")
    fingerprint = sha256(Path(path))
    methods = _methods_in(path, fingerprint)  # first, since the plugin may extend sys.path
    if modules := own_modules(Path(path)):
        fingerprint = digest([fingerprint, *map(sha256, modules)])
    return {
        name: Plugin(
            name,
            "fit" if method.fit else method.base,
            frozenset(method.functions),
            tuple(method.keys.items()),
            path,
            fingerprint,
            method.label,
        )
        for name, method in methods.items()
    }


@cache
def _methods_in(path: str, checksum: str) -> dict[str, Method]:
    """Run the plugin, and return its methods. Like a script, it can import modules beside it."""
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    with blaming(path, what="failed to load"):
        methods = runpy.run_path(path).get("METHODS")
    if not isinstance(methods, list | tuple) or not all(isinstance(m, Method) for m in methods):
        raise UserError(f"plugin {path} must define METHODS, a list of wasspac.Method")
    found: dict[str, Method] = {}
    for method in methods:
        with blaming(path, method, "failed to load"):
            _check(method, is_repeat=method.name in found)
        found[method.name] = method
    return found


def _check(method: Method, is_repeat: bool) -> None:
    if method.name in RESERVED or is_repeat:
        raise UserError(f"method {method.name!r} needs a new name of a-z, digits and _")
    if method.base not in BASES:
        raise unknown("base method", str(method.base), BASES)
    if method.train and "online" in DEFINITIONS[method.base].tags:
        raise UserError("train replaces a batch method: give the base batch, l2 or erm")


@contextmanager
def blaming(path: str, method: Method | None = None, what: str = "failed") -> Iterator[None]:
    """Turn any error into a message with the plugin's line that led to it.

    If the plugin's code was not running, the message has the line that declares the method.
    """
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        files = {Path(path).resolve(), *own_modules(Path(path))}
        own = [frame for frame in frames if Path(frame.filename).resolve() in files]
        if not own and method and isinstance(error, OSError | MemoryError):
            raise
        where = own[-1] if own else method and method.declared
        at = (
            f", at line {where.lineno} of {Path(where.filename).name}, `{where.line}`"
            if where
            else ""
        )
        raise UserError(f"plugin {path} {what}{at}: {describe(error)}") from error
