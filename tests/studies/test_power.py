import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support import ROOT, jobs_by_rule, snakemake
from wasspac.config.settings import Settings
from wasspac.files import digest
from wasspac.power import cached, mcmc, sgd
from wasspac.power.switching import System
from wasspac.render.style import Plot
from wasspac.render.table import Table
from wasspac.runs.trainer import Trainer
from wasspac.studies import power
from wasspac.studies.power.experiments import image_streams, images
from wasspac.studies.power.pages import power_records, training_pages
from wasspac.studies.power.pages.summaries_over_seeds import Results

pytestmark = pytest.mark.slow

SHORT = {"rounds": 4, "size_rows": (5,), "size_moves": 20}
SHORT["left_out"] = ("forecaster-real-0.05", "forecaster-real-0.2", "forecaster-xnor-0.05")


def settings(**config):
    return Settings.from_config({"mirror": "none"} | config)


def shorten_searches(patch):
    patch.setattr(image_streams, "LINEAR_RATES", (0.1, 0.3))
    patch.setattr(image_streams, "STEPS", image_streams.STEPS[::3])
    patch.setattr(image_streams, "FRONTIER_ALPHAS", [0.01, 1])


@pytest.fixture(scope="module")
def done():
    """One task of each kind, on a few digits."""
    with pytest.MonkeyPatch.context() as patch:
        tiny = power.Scale(30, 30, 10, 1, 10, 1, 400, 20, 40, window=0.001, **SHORT)
        patch.setitem(power.SCALES, "digits", tiny)
        patch.setitem(power.THEORY, "regrets", {"dimensions": [3], "horizons": [9, 30], "seed": 0})
        patch.setitem(power.THEORY, "forecasts", power.THEORY["forecasts"] | {"rounds": 3})
        shorten_searches(patch)
        kinds = (
            "theory",
            "lenet-sgd",
            "shallow-jumps",
            "xnor-0.2",
            "sizes",
            "digits-xnor",
            "switching",
        )
        tasks = [t for t in power.tasks(settings(seeds=1)) if any(k in t.name for k in kinds)]
        records = [task.perform(task, Trainer(settings())) for task in tasks]
    return list(zip(tasks, json.loads(json.dumps(records, allow_nan=False)), strict=True))


def test_golden_results(done):
    """If this fails on purpose, raise `study.VERSION`, so that stored results are not reused."""
    theory, *trained = (record for _, record in done)
    found = [pd.DataFrame(rows).sum(numeric_only=True).sum() for rows in theory.values()]
    found += [model["penalty"] for record in trained for model in record.get("models", ())]
    found += [trained[-2]["curves"][-1]["bound"], trained[-1]["chains"][0]["width"]]
    defaults = [mcmc.DEFAULTS, *(f.__kwdefaults__ for f in (sgd.train, cached.sample))]
    golden = [130.9, 35.08, 9919, 165500, 6952, 47100, 47100, 1132, 3255, 18230, 165500]
    golden += [4725, 1]
    assert (power.VERSION, found) == (2, pytest.approx(golden, rel=0.01))
    assert digest(re.sub(r" at 0x\w+", "", repr(defaults))) == "afac600b4faed71dca27"


SHRUNK = """
from wasspac.studies import power

power.SCALES["digits"] = power.Scale(30, 30, 10, 1, 10, 1, 400, 20, 40, window=0.001, **{short})
power.THEORY["regrets"] = {{"dimensions": [3], "horizons": [9, 30], "seed": 0}}
power.THEORY["forecasts"]["rounds"] = 3
power.methods = lambda scale, every=power.methods: dict(list(every(scale).items())[:1])
"""


def test_the_target_runs_through_snakemake(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SHRUNK.format(short=SHORT))  # every job imports it
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "src")])}
    jobs = jobs_by_rule(snakemake(tmp_path, "power", "--config", "seeds=1", env=env))
    assert jobs == {"experiment": 6, "experiment_tables": 1, "html": 1, "power": 1}
    written = {path.name for path in tmp_path.glob("results/demo/power/[!.]*")}
    assert written == set(power.files(settings()))
    page = (tmp_path / "results/demo/report.html").read_text()
    assert 'id="power"' in page and page.count("<figure>") == 10


def test_every_experiment_is_published(done, tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(Plot, "save", lambda plot, folder: saved.append(plot) or plot)  # slow
    shown, tmp_path = power.publish(done, tmp_path), tmp_path / "power"
    assert len({plot.name for plot in saved}) == 10
    assert [item for item in shown if isinstance(item, Plot)] == saved
    assert sum(isinstance(item, Table) for item in shown) == 7
    for name in ("pruning", "xnor", "switching", "energy", "forecaster", "sizes"):
        assert "nan" not in (tmp_path / f"digits-{name}.md").read_text()
        assert "U+" not in (tmp_path / f"digits-{name}.tex").read_text()

    models = pd.read_csv(tmp_path / "digits-models.csv")
    assert models["label"].is_unique
    assert (models[["training_macs", "training_cpu_seconds", "training_wall_seconds"]] > 0).all(
        axis=None
    )
    assert models["training_joules"].isna().equals(models["training_source"] == "none")
    policies = pd.read_csv(tmp_path / "digits-switching.csv")
    optimal = policies["policy"] == "Offline optimum"
    assert policies["ratio"][optimal].tolist() == pytest.approx([1] * 6)
    assert policies["ratio"].min() > 1 - 1e-9


@pytest.mark.parametrize(
    ("source", "joules", "cell", "words"),
    [("none", None, "–", "no joules"), ("rapl", 12.5, "12.5", "RAPL counters")],
)
def test_joules_are_shown_only_when_measured(done, source, joules, cell, words, tmp_path):
    task, record = done[1]
    (model,) = record["models"]
    model = model | {"training": model["training"] | {"source": source, "joules": joules}}
    power_records.write([(task.options, record | {"models": [model]})], tmp_path)
    results = Results("cifar10-lossy", {"models": pd.read_csv(tmp_path / "digits-models.csv")}, 30)
    table = training_pages.energy_table(results)
    assert table.rows[0][list(table.columns).index("joules")] == cell
    assert words in table.note
    assert "lossy" in table.title and "lossy" in table.note


def test_nothing_is_chosen_on_the_scored_stream(done, monkeypatch):
    shorten_searches(monkeypatch)
    task, record = done[4]
    train, test = images.read("digits", None)
    scrambled = replace(test, labels=np.roll(test.labels, 1))
    other = image_streams.switch(
        images.Images((train, scrambled), 30, 0), **task.options["arguments"]
    )

    def column(rows, *names):
        return [[row.get(name) for name in names] for row in rows]

    for rows, chosen, scored in [
        ("policies", ("start", "alpha", "lam"), "error"),
        ("models", ("penalty",), "accuracy"),
    ]:
        assert column(other[rows], *chosen) == column(record[rows], *chosen)
        assert column(other[rows], scored) != column(record[rows], scored)


def test_a_delayed_policy_cannot_see_the_current_task():
    tasks = np.random.default_rng(0).random((8, 3))
    changed = np.vstack([tasks[:-1], [[9, 0, 9]]])
    system = System(image_streams.distances(np.array([0, 0.1, 1])))

    def occupancy(scored, delay):
        return [
            plan.occupancy.tolist()
            for *_, plan in image_streams.plans(system, scored, tasks, delay)
        ]

    assert occupancy(tasks, delay=True) == occupancy(changed, delay=True)
    assert occupancy(tasks, delay=False) != occupancy(changed, delay=False)


def test_class_runs_use_every_row_once():
    labels = np.arange(60) % 3
    order = image_streams.class_runs(labels, 10, np.random.default_rng(0))
    assert sorted(order) == list(range(60))
    assert np.ptp(labels[order].reshape(6, 10), axis=1).tolist() == [0] * 6


def test_the_default_plan_fetches_nothing_and_more_seeds_keep_the_old_tasks():
    one, three = (power.tasks(settings(**config)) for config in ({}, {"seeds": 3}))
    assert {task.dataset for task in three} == {None}
    assert len({task.name for task in three}) == len(three) == 3 * len(one) - 2
    assert {task.key for task in one} < {task.key for task in three}


def test_the_lossy_copy_is_used_only_if_the_mirror_has_nothing_better(tmp_path):
    def fetched():
        return {task.dataset for task in power.tasks(settings(datasets="cifar10", mirror=tmp_path))}

    (tmp_path / "cifar10").mkdir()
    assert fetched() == {None, "cifar10"}
    (tmp_path / "cifar10" / "cifar10-jpeg-lossy.npz").touch()
    assert fetched() == {None, "cifar10-lossy"}
    (tmp_path / "cifar10" / "cifar-10-binary.tar.gz").touch()
    assert fetched() == {None, "cifar10"}


def test_planning_imports_nothing_heavy():
    heavy = "{'torch', 'numba', 'matplotlib'} & set(sys.modules)"
    code = f"import sys, wasspac.studies.power; sys.exit(bool({heavy}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
