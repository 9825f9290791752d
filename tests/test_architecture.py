"""Imports follow the data, with no cycle, and names that 0.1 published stay where they were."""

import ast
import graphlib
import pickle
from collections import Counter
from importlib import import_module

import numpy as np
import pytest
from sklearn.datasets import load_iris

from support import ROOT

LAYERS = [
    "errors",
    "files",
    "render",
    "config",
    "data",
    "learn",
    "model",
    "runs",
    "tables",
    "workflow",
    "cli",
]
BESIDE = {"bounds": "runs", "power": "runs", "estimators": "model", "__main__": "cli"}
"""Each may import the layers as far as this. The estimators and `predict` import: `bounds`."""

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
        allowed = {part, *LAYERS[: LAYERS.index(BESIDE.get(part, part)) + 1]}
        allowed |= (
            {"bounds"}
            if module.startswith(("wasspac.estimators", "wasspac.cli.choose_model"))
            else set()
        )
        used = {name.split(".")[1] for name in imported if name.startswith("wasspac.")}
        assert used <= allowed, module
        assert not any(name.startswith("snakemake") for name in imported), module


def test_no_import_cycle():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) > set(GRAPH)


def test_no_class_name_is_defined_twice():
    classes = (n for tree in TREES.values() for n in tree.body if isinstance(n, ast.ClassDef))
    counts = Counter(node.name for node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("", "COCOB Method WassersteinClassifier OnlineWassersteinClassifier"),
        (".cli", "main"),
        (".data.own", "Encoder Loaded Source load load_features"),
        (".power.energy", "measure profile Reading"),
    ],
)
def test_names_that_release_0_1_published(module, names):
    assert all(callable(getattr(import_module(f"wasspac{module}"), name)) for name in names.split())


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_estimators_pickled_by_release_0_1_still_predict():
    saved = pickle.loads((ROOT / "tests/fixtures/release-0.1/estimators.pickle").read_bytes())
    X, y = load_iris(return_X_y=True)
    for estimator, scores in saved:
        np.testing.assert_allclose(estimator.decision_function(X[::30]), scores, rtol=1e-6)
    online, path = saved[1][0], saved[1][0].path_length_
    assert online.partial_fit(X, y).path_length_ > path
