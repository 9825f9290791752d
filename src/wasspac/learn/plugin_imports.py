"""Find the user's own modules that a plugin imports, so that editing one reruns its methods."""

import ast
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import wasspac


def own_modules(plugin: Path) -> list[Path]:
    """The files that the plugin imports, directly or not, leaving out installed libraries.

    The source is read, so an import inside a function counts too. All of a package's files do.
    """
    found, waiting = {plugin.resolve(): None}, [plugin]
    while waiting:
        for name in _imported_names(waiting.pop()):
            new = [path for path in _files_of(name) if path not in found]
            found |= dict.fromkeys(new)
            waiting += new
    return list(found)[1:]


def _imported_names(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # importing the file will say what is wrong with it
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _files_of(name: str) -> list[Path]:
    is_known = name in sys.stdlib_module_names or name in ("__main__", wasspac.__name__)
    spec = None if is_known else importlib.util.find_spec(name)
    if spec is None:
        return []
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin else [])
    files = []
    for place in (Path(place).resolve() for place in places):
        if not any(place.is_relative_to(Path(folder).resolve()) for folder in libraries):
            files += sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return [path for path in files if path.suffix == ".py"]
