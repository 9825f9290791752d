"""Edited code, in wasspac or behind a plugin, never gives or stores a stale number."""

import os
import shutil
import sys

import pandas as pd
import pytest

from support import ROOT, jobs_by_rule, shell, stamps, wasspac
from wasspac import code_digest

pytestmark = pytest.mark.slow

CONFIG = ["--config", "preset=linear", "datasets=tictactoe", "methods=erm"]


def test_the_released_digests_are_those_of_this_code():
    advice = "If the golden tests pass, renew the digests: python -m wasspac.code_digest"
    assert code_digest.edits(*code_digest.PARTS) == {}, advice


def test_a_module_can_affect_results_unless_it_is_listed():
    parts = map(code_digest.part_of, ["runs/run.py", "runs/new.py", "new/thing.py", "cli/run.py"])
    assert list(parts) == ["core", "core", "core", None]
    for pattern in code_digest.WITHOUT_EFFECT:
        assert pattern == "snakemake/*" or list(code_digest.PACKAGE.glob(pattern)), pattern


def test_an_edit_to_the_blocks_changes_the_keys_of_runs_and_of_data(tmp_path):
    shutil.copytree(ROOT / "src/wasspac", tmp_path / "wasspac")
    script = (
        "from wasspac.runs.cells import Cell, Variant\n"
        "cell = Cell(Variant.plain('published'), 'yeast', 'linear', 'batch', 5, '1/m')\n"
        "print(cell.path, cell.run().key, cell.run().data.key)"
    )
    before = shell([sys.executable, "-c", script], tmp_path).split()
    source = (path := tmp_path / "wasspac/runs/run.py").read_text()
    path.write_text(source.replace("self.hyperparameters.full", "not self.hyperparameters.full"))
    assert not set(before) & set(shell([sys.executable, "-c", script], tmp_path).split())


def test_an_edit_trains_afresh_and_is_forgotten_when_undone(tmp_path):
    shutil.copytree(
        ROOT / "src/wasspac", tmp_path / "src/wasspac", ignore=shutil.ignore_patterns("*.pyc")
    )
    for name in ("rules", "scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "results/reference").mkdir(parents=True)
    for name in ("Snakefile", "experiments.yaml", "results/reference/runs.csv"):
        shutil.copy(ROOT / name, tmp_path / name)

    def erm(*more):
        env = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
        wasspac(tmp_path, "run", "diff", *CONFIG, *more, env=env)
        (run,) = pd.read_csv(tmp_path / "results/linear/runs.csv", dtype=str).itertuples()
        return run, "not comparable" in (tmp_path / "results/linear/diff.csv").read_text()

    (released, is_apart), stored = erm(), stamps(tmp_path / "results/store")
    source = (path := tmp_path / "src/wasspac/learn/baselines.py").read_text()
    path.write_text(
        source.replace("minimise(S, Objective())[0]", "Weights(S.backend.model.start())")
    )
    edited, is_edit_apart = erm("retrain=true")
    assert (edited.key, edited.test) != (
        released.key,
        released.test,
    ) and '"code"' in edited.settings
    assert is_edit_apart and not is_apart
    assert stored.items() < stamps(tmp_path / "results/store").items()
    path.write_text(source)
    assert erm()[0][:8] == released[:8] and edited.test != released.test


def test_editing_a_module_that_a_plugin_imports_reruns_its_methods_alone(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/helper.py").write_text("from constants import ANSWER\n")
    (tmp_path / "mine/plugin.py").write_text(
        "from wasspac import Method\n"
        "def fit(x, y, seed):\n"
        "    import helper\n"
        "    return lambda rows: 0 * rows[:, 0] + helper.ANSWER\n"
        "METHODS = [Method('constant', fit=fit)]\n"
    )
    risks = []
    for answer in ("0", "1  # longer"):
        (tmp_path / "mine/constants.py").write_text(f"ANSWER = {answer}\n")
        text = wasspac(
            tmp_path, "run", "runs", *CONFIG, "methods=erm,constant", "plugin=mine/plugin.py"
        )
        risks.append(pd.read_csv(tmp_path / "results/linear/runs.csv").test[0])
    assert sum(risks) == pytest.approx(1) and "erm" not in jobs_by_rule(text)
