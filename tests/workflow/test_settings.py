"""Validation, presets, and which runs a changed setting touches."""

from collections import Counter

import pytest

from wasspac.errors import UserError
from wasspac.settings import Settings
from wasspac.workflow.launch import snakemake_arguments
from wasspac.workflow.plan import Plan


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"replica": 2}, "did you mean 'replicas'"),
        ({"preset": "papr"}, "did you mean 'paper'"),
        ({"datasets": "yeast,pendigit"}, "did you mean 'pendigits'"),
        ({"datasets": "cifar10"}, "unknown dataset"),
        ({"methods": ["ermm"]}, "did you mean 'erm'"),
        ({"epsilons": "1/sqr(m)"}, "did you mean"),
        ({"epochs": 0}, "at least 1"),
        ({"epochs": 2.5}, "whole number"),
        ({"alphas": "-1"}, "at least 0"),
        ({"cocob_alpha": "nan"}, "above 0"),
        ({"datasets": None}, "is empty"),
        ({"mirror": "/no/such/folder"}, "not a folder"),
        ({"device": "cuda", "backend": "fused"}, "backend=torch"),
        ({"label": "y"}, "add data=FILE"),
        ({"data": "absent.csv"}, "not a file"),
        ({"priors": 480}, "479 training rows, too few for K=480"),
        ({"partition": "a;b"}, "letters, digits"),
    ],
)
def test_bad_settings_get_one_line(config, message):
    with pytest.raises(UserError, match=message) as error:
        Plan(Settings.from_config(config))
    assert "\n" not in str(error.value)


def test_spellings():
    for alphas in ("0.2,1", "[0.2, 1]", ["0.2", 1], [0.2, 1.0, 0.2]):
        assert Settings.from_config({"alphas": alphas}).alphas == (0.2, 1.0)
    assert Settings.from_config({"epsilons": ["1e-5", "1/√m"]}).epsilons == ("1e-05", "1/sqrt(m)")
    assert Settings.from_config({"device": "cuda"}).backend == "torch"


def test_a_key_overrides_its_protocol_and_its_preset():
    settings = Settings.from_config(
        {"protocol": "text", "ties": "argmax", "steps": 7, "replicas": 2}
    )
    assert (settings.recipe.ties, settings.recipe.cocob_alpha) == ("argmax", 1e4)
    assert settings.recipe_for("nn").steps == 7 and settings.replicas_for("nn") == 2


def runs(**config):
    return {run.key: run for run in Plan(Settings.from_config({"preset": "paper", **config})).runs}


def test_the_papers_grid_trains_each_prior_and_erm_once():
    plan = Plan(Settings.from_config({"preset": "paper"}))
    counts = Counter(run.kind for run in plan.runs)
    assert len(plan.cells) == 442 and len({run.key for run in plan.runs}) == len(plan.runs)
    assert (counts["erm"], counts["batch"]) == (26, 312)
    assert 2 * counts["prior"] == sum(run.K for run in plan.runs if run.kind == "batch")
    assert set(runs(preset="table1")) < set(runs()) > set(runs(preset="linear"))
    order = {job: place for place, job in enumerate(plan.jobs.values())}
    assert all(order[need] < order[job] for job in order for need in job.needs)
    assert max(job.mem_mb for job in order) <= 2000


@pytest.mark.parametrize(
    ("change", "affected"),
    [
        ({"width": 10}, lambda run: run.model == "nn"),
        ({"barrier_t": 5}, lambda run: run.kind == "online"),
        ({"batch_size": 5}, lambda run: not run.streaming),
        ({"full_blocks": True}, lambda run: run.K is not None),
        ({"epsilons": "1/m,0.1"}, lambda run: run.epsilon == "0.1"),
        ({"yeast_names": False}, lambda run: run.data.name == "yeast"),
        ({"shuffle": True}, lambda run: run.data.name == "satimage"),
        ({"online_rows": 1000}, lambda run: run.streaming and run.data.name == "satimage"),
        ({"backend": "torch"}, lambda run: True),
        ({"cocob_alpha": "1e5", "checkpoint_seconds": 1, "account": "x"}, lambda run: False),
    ],
)
def test_a_setting_changes_the_keys_of_exactly_the_runs_it_affects(change, affected):
    base = {"datasets": "yeast,satimage", "alphas": 0.2}
    before = runs(**base)
    assert all((key not in before) == affected(run) for key, run in runs(**base, **change).items())


def test_the_launcher_gathers_settings_and_rescues_targets():
    words = snakemake_arguments(["--config", "label=01", "certify", "-n", "--config", "K=4"])
    assert words[0] == "certify"
    assert words[3:] == ["-n", "--cores", "all", "--config", 'label="01"', 'priors="4"']
    assert "all" not in snakemake_arguments(["-c1"])
    for bad, message in (("a.b=1", "unknown config key"), ("certfy", "did you mean 'certify'")):
        with pytest.raises(UserError, match=message):
            snakemake_arguments([bad])
