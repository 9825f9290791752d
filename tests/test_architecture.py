"""Imports follow the data, with no cycle, and each module's name is its own."""

import ast
import graphlib
from collections import Counter

from support import ROOT

LAYERS = [
    *(
        "errors",
        "wording",
        "garbage",
        "migrations",
        "code_digest",
        "files",
        "render",
        "config",
        "data",
        "learn",
        "model",
    ),
    *("bounds", "power", "estimators", "runs", "report", "studies", "answer", "workflow", "cli"),
    "__main__",
]
"""A part imports only those before it."""
LIBRARIES = {"model", "bounds", "power", "estimators"}
"""These work without the workflow, and draw nothing."""

TREES = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__"): (
        ast.parse(path.read_text())
    )
    for path in (ROOT / "src" / "wasspac").rglob("*.py")
}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in TREES else node.module for name in names)


GRAPH = {module: set(imports(tree)) for module, tree in TREES.items() if module != "wasspac"}


def test_imports_follow_the_data():
    for module, imported in GRAPH.items():
        part = module.split(".")[1]
        allowed = set(LAYERS[: LAYERS.index(part) + 1])
        allowed -= {"render"} if part in LIBRARIES else set()
        used = {name.split(".")[1] for name in imported if name.startswith("wasspac.")}
        assert used <= allowed, module
        assert not any(name.startswith("snakemake") for name in imported), module


def test_no_import_cycle():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) > set(GRAPH)


def test_no_class_name_is_defined_twice():
    classes = (n for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    counts = Counter(node.name for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_two_modules_share_a_name():
    """Commands are named as users type them, and the manual shows both modules `transport`."""
    paths = (path for path in (ROOT / "src/wasspac").rglob("*.py") if path.parent.name != "cli")
    counts = Counter(path.stem for path in paths if path.stem != "__init__")
    assert [name for name, count in counts.items() if count > 1] == ["transport"]


def test_a_private_module_is_imported_only_by_its_own_package():
    for module, imported in GRAPH.items():
        for name in (name for name in imported if name.startswith("wasspac.") and "._" in name):
            assert f"{module}.".startswith(f"{name.partition('._')[0]}."), (module, name)
