"""Validation, presets, and which runs a changed setting touches."""

import dataclasses
import json
import re
import shutil
import sys
from collections import Counter

import jsonschema
import pytest
import yaml

from support import ROOT, all_runs, grid_of, shell
from wasspac.config import key_reference
from wasspac.config.config_file import read_config
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import values_of
from wasspac.config.preparation import Preparation
from wasspac.config.presets import RELEASED
from wasspac.config.settings import KEYS, Settings
from wasspac.config.source import SOURCE_KEYS
from wasspac.errors import UserError
from wasspac.files import digest
from wasspac.runs import cost
from wasspac.runs.grid import Grid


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
        ({"epochs": True}, "epochs=true is out of range"),
        ({"steps": "1e12"}, "at least 1 and at most 2e"),
        ({"shuffle": "maybe"}, "Choices: true, false"),
        ({"results": None}, "results needs one value"),
        ({"results": "a{b}"}, "choose another name"),
        ({"replicas": 1000, "seeds": 1000}, "the limits are 20,000 cells and 1,000,000 runs"),
        ({"epsilons": list(range(20_000))}, "over 20,000 cells"),
    ],
)
def test_bad_settings_get_one_line(config, message):
    with pytest.raises(UserError, match=message) as error:
        Grid(Settings.from_config(config))
    assert "\n" not in str(error.value)


def test_spellings():
    for alphas in ("0.2,1", "[0.2, 1]", ["0.2", 1], [0.2, 1.0, 0.2]):
        assert Settings.from_config({"alphas": alphas}).alphas == (0.2, 1.0)
    assert Settings.from_config({"epsilons": ["1e-5", "1/√m"]}).epsilons == ("1e-05", "1/sqrt(m)")
    assert Settings.from_config({"device": "cuda"}).backend == "stacked"


def test_a_key_overrides_its_protocol_and_its_preset():
    settings = Settings.from_config(
        {"protocol": "text", "ties": "argmax", "steps": 7, "replicas": 2}
    )
    assert (settings.hyperparameters.ties, settings.hyperparameters.cocob_alpha) == ("argmax", 1e4)
    assert settings.hyperparameters_for("nn").steps == 7 and settings.replicas_for("nn") == 2


def runs(**config):
    return all_runs(grid_of(**config))


def test_the_papers_grid_trains_each_prior_and_erm_once():
    everything = runs().values()
    counts = Counter(run.kind for run in everything)
    assert len(grid_of().cells) == 442
    assert (counts["erm"], counts["batch"]) == (26, 312)
    assert 2 * counts["prior"] == sum(run.K for run in everything if run.kind == "batch")
    assert set(runs(preset="table1")) < set(runs()) > set(runs(preset="linear"))
    assert max(map(cost.memory_mb, everything)) <= 2000


@pytest.mark.parametrize(
    ("change", "affected"),
    [
        ({"width": 10}, lambda run: run.model == "nn"),
        ({"barrier_t": 5}, lambda run: run.kind == "online"),
        ({"batch_size": 5}, lambda run: not run.is_online),
        ({"full_blocks": True}, lambda run: run.K is not None),
        ({"epsilons": "1/m,0.1"}, lambda run: run.epsilon == "0.1"),
        ({"yeast_names": False}, lambda run: run.data.name == "yeast"),
        ({"shuffle": True}, lambda run: run.data.name == "satimage"),
        ({"online_rows": 1000}, lambda run: run.is_online and run.data.name == "satimage"),
        ({"backend": "torch"}, lambda run: True),
        (
            {"cocob_alpha": "1e5", "checkpoint_seconds": 1, "account": "x", "tf32": True},
            lambda run: False,
        ),
    ],
)
def test_a_setting_changes_the_keys_of_exactly_the_runs_it_affects(change, affected):
    base = {"datasets": "yeast,satimage", "alphas": 0.2}
    before = runs(**base)
    assert all((key not in before) == affected(run) for key, run in runs(**base, **change).items())


def test_every_documented_default_can_be_given():
    manual = key_reference.markdown().split("### Your own files")[0]
    documented = dict(re.findall(r"^\| `(\w+)` +\| (\S+)", manual, re.MULTILINE))
    assert documented["datasets"] == "all" and len(documented) == len(KEYS) - len(SOURCE_KEYS)
    given = Settings.from_config(documented)
    assert dataclasses.replace(given, given=frozenset()) == Settings()
    assert len(Grid(given).datasets) == 13


def test_the_released_values_are_the_papers_and_cover_every_key():
    assert RELEASED.keys() == (values_of(Hyperparameters()) | values_of(Preparation())).keys()
    # Stored work is named by these values, so never change one. Pin each new key here.
    pinned = {
        "depth": 2,
        "width": 600,
        "slope": 0.01,
        "biased_layers": "first",
        "init_std": 0.04,
        "init_clip": 0.08,
        "init_bias": 0.1,
        "output_scale": True,
        "eta": 1.0,
        "ties": "argmax",
        "cocob_alpha": 100000.0,
        "steps": 20000,
        "epochs": None,
        "batch_size": 100,
        "shuffle_batches": False,
        "full_blocks": False,
        "online_rows": None,
        "inner_steps": 10,
        "barrier_t": 100.0,
        "online_distance": True,
        "nursery_label": "has_nurs",
        "yeast_names": True,
        "shuffle": False,
        "drop_first": True,
        "train_half": "second",
        "scale_on": "all",
        "test_share": 0.5,
        "validation": 0.0,
        "tf32": False,
        "radius": 1.0,
        "shuffle_seeds": True,
        "warm_up": None,
        "class_weight": None,
        "standardise": False,
    }
    assert pinned == RELEASED
    assert digest(pinned) == digest(RELEASED)  # 1 equals 1.0, but the two give different names


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("hyperparameters", "key(1e5,", "key(1e4,"), ("preparation", "key(0.5,", "key(0.4,")],
)
def test_an_edited_default_changes_keys_and_paths(file, old, new, tmp_path):
    shutil.copytree(ROOT / "src" / "wasspac", tmp_path / "wasspac")
    source = tmp_path / "wasspac" / "config" / f"{file}.py"
    source.write_text(source.read_text().replace(old, new))
    code = """from wasspac.runs.grid import Grid, Settings
cell = Grid(Settings.from_config({"preset": "paper"})).cells[0]
print(cell.run().key, cell.path)"""
    key, path = shell([sys.executable, "-c", code], tmp_path).split()
    unedited = grid_of().cells[0]
    assert key != unedited.run().key and path != str(unedited.path)


def test_the_schema_is_up_to_date_and_takes_what_wasspac_takes():
    text = (ROOT / "config.schema.json").read_text()
    assert text == key_reference.json_schema(), "run: wasspac keys --schema > config.schema.json"
    validator = jsonschema.Draft202012Validator(json.loads(text))
    example = re.sub(r"^# (?=\w+:|  - )", "", (ROOT / "config.yaml").read_text(), flags=re.M)
    good = [{"alphas": 0.2}, {"alphas": "0.2,1"}, {"epsilons": ["1/m", 0.1]}, {"epochs": "none"}]
    for config in (yaml.safe_load(example), *good):
        validator.validate(config)
    bad = [{"replica": 1}, {"replicas": -1}, {"preset": "papr"}, {"alphas": [-1]}, {"eta": 0}]
    assert not any(map(validator.is_valid, [*bad, {"data": [{"label": "y"}]}]))


@pytest.mark.parametrize("text", ["", "# preset: paper\n", "---\n", "\ufeff\r\n"])
def test_an_empty_config_file_has_no_keys(text, tmp_path):
    (tmp_path / "config.yaml").write_text(text)
    assert read_config(tmp_path / "config.yaml") == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"seeds: 2\nmodels: a: b\n", "config.yaml, line 2: "),
        (b"seeds: 2\n\n\tmodels: nn\n", "config.yaml, line 3: "),
        (b"models: [nn\nseeds: 2\n", "config.yaml, line 1 to 2: "),
        (b"preset=paper\n", "must have a `key: value`"),
        ("seeds: 2".encode("utf-16"), "in UTF-8"),
    ],
)
def test_a_broken_config_file_is_named_with_its_line(content, message, tmp_path):
    (tmp_path / "config.yaml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_config(tmp_path / "config.yaml")
