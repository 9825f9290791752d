"""The typed, validated configuration: flat keys, laid over a protocol, laid over a preset."""

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wasspac.data.catalogue import DATASETS
from wasspac.data.own.source import Source
from wasspac.data.prepare import Preparation
from wasspac.errors import UserError, unknown
from wasspac.learn.recipe import Recipe, parse_epsilon
from wasspac.methods import LABELS, load_plugin
from wasspac.options import (
    choice,
    integer,
    number,
    option,
    optional,
    options,
    several,
    text,
    validate,
)

PAPER_METHODS = ("batch", "erm", "l2", "online", "ogd")
PAPER_ALPHAS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
POWER_DATASETS = ("digits", "mnist", "fashionmnist", "cifar10")

_TABLE_1 = {"alphas": (0.2,), "methods": ("batch", "erm", "online", "ogd")}
PRESETS: dict[str, dict[str, Any]] = {
    "demo": {
        "datasets": ("tictactoe",),
        "replicas": 16,
        "width": 64,
        "nn_steps": 8000,
        "nn_replicas": 0,
    },
    "linear": {"models": ("linear",)},
    "table1": _TABLE_1,
    "paper": {},
    "own": {**_TABLE_1, "protocol": "corrected"},
}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "published": {},
    "text": {
        "cocob_alpha": 1e4,
        "output_scale": False,
        "init_clip": 0.04,
        "biased_layers": "hidden",
        "train_half": "first",
        "online_distance": False,
        "ties": "error",
    },
    "corrected": {
        "nursery_label": "class",
        "yeast_names": False,
        "shuffle": True,
        "drop_first": False,
        "shuffle_batches": True,
        "scale_on": "train",
        "full_blocks": True,
        "validation": 0.2,
    },
}
CONTROLS = {"batch": "prior_mean", "online": "ogd10"}
"""The control that `corrected` runs beside each of the paper's algorithms."""
SOURCE_KEYS = {
    {"path": "data", "test": "test_data"}.get(item.name, item.name): item.name
    for item in dataclasses.fields(Source)
}


def _name(key: str, value: Any) -> str:
    return text(key, value).strip().lower()


def _device(key: str, value: Any) -> str:
    name = _name(key, value)
    return name if re.fullmatch(r"cuda:\d+", name) else choice("cpu", "cuda")(key, name)


def _word(key: str, value: Any) -> str:
    if not re.fullmatch(r"[\w.,@+-]+", word := text(key, value)):
        raise UserError(f"{key}={word}: give a name of letters, digits and . , @ + - _")
    return word


def _folder(key: str, value: Any) -> Path:
    if {"{", "}"} & set(path := text(key, value)):
        raise UserError(f"{key}={path}: Snakemake reads braces as wildcards; choose another name")
    return Path(path).expanduser()


@dataclass(frozen=True)
class Settings:
    preset: str = option("demo", choice(*PRESETS), "A named choice of the keys below")
    protocol: str = option("published", choice(*PROTOCOLS), "published, text or corrected")
    datasets: tuple[str, ...] = option(tuple(DATASETS), several(_name), "Built-in datasets")
    models: tuple[str, ...] = option(
        ("linear", "nn"), several(choice("linear", "nn")), "linear, nn or both"
    )
    methods: tuple[str, ...] = option(
        PAPER_METHODS, several(_name), "Also the controls prior_mean and ogd10, and a plugin's"
    )
    alphas: tuple[float, ...] = option(
        PAPER_ALPHAS, several(number(0, 1e6)), "Values of α, for K = max(1, ⌊α√m⌋) priors"
    )
    priors: tuple[int, ...] | None = option(
        None, optional(several(integer(1))), "Values of K, in place of `alphas`"
    )
    epsilons: tuple[str, ...] = option(
        ("1/m", "1/sqrt(m)"), several(parse_epsilon), "Values of ε: 1/m, 1/sqrt(m) or numbers"
    )
    replicas: int = option(0, integer(0, 1000), "Reruns of each cell that differ by rounding alone")
    seeds: int = option(1, integer(1, 1000), "Number of splits and starts")
    nn_steps: int | None = option(None, optional(integer(1)), "`steps`, for the nn alone")
    nn_replicas: int | None = option(
        None, optional(integer(0, 1000)), "`replicas`, for the nn alone"
    )
    backend: str = option("fused", choice("fused", "torch"), "fused or torch")
    device: str = option("cpu", _device, "cpu, or cuda (which selects the torch backend)")
    mirror: Path | None = option(
        None, optional(_folder), "A folder of raw files, as DATASET/FILE; also `WASSPAC_MIRROR`"
    )
    results: Path = option(Path("results"), _folder, "The folder for all output")
    plugin: str | None = option(None, optional(text), "A Python file of your own methods")
    account: str | None = option(None, optional(_word), "The cluster account to charge")
    partition: str | None = option(None, optional(_word), "The cluster partition to submit to")
    checkpoint_seconds: float = option(120.0, number(0), "Time between checkpoints of a run")
    delta: float = option(0.05, number(0, 0.5, above=True), "Failure probability of a certificate")
    certify_features: str = option(
        "auto", _name, "auto, or some of plain, whitened, nonlinear, discriminant"
    )
    certify_posterior: str = option("auto", _name, "auto, mean or bound")

    recipe: Recipe = field(default_factory=Recipe)
    preparation: Preparation = field(default_factory=Preparation)
    data: tuple[Source, ...] = ()
    """The user's own files."""

    def __post_init__(self) -> None:
        validate(self)

    @property
    def output(self) -> Path:
        return self.results / self.preset

    def recipe_for(self, model: str) -> Recipe:
        if model == "nn" and self.nn_steps:
            return dataclasses.replace(self.recipe, steps=self.nn_steps)
        return self.recipe

    def replicas_for(self, model: str) -> int:
        return self.nn_replicas if model == "nn" and self.nn_replicas is not None else self.replicas

    @classmethod
    def from_config(cls, config: Mapping[str, Any], goal: str = "tables") -> "Settings":
        """Validate flat keys for a goal: `tables`, `certify` or `power`."""
        given = {check_key(str(key)): value for key, value in config.items()}
        sources = _sources(given)
        given.setdefault("preset", "own" if sources else "demo")
        values = dict(PRESETS[choice(*PRESETS)("preset", given["preset"])])
        for key in ("steps", "replicas"):
            if key in given:
                values.pop(f"nn_{key}", None)
        if sources:
            values |= {"protocol": "corrected", "datasets": ()}
        if goal == "power":
            values |= {"datasets": ("digits",), "seeds": 3}
        if mirror := os.environ.get("WASSPAC_MIRROR"):
            values["mirror"] = mirror
        protocol = given.get("protocol", values.get("protocol", "published"))
        protocol = choice(*PROTOCOLS)("protocol", protocol)
        values |= PROTOCOLS[protocol] | given
        plugin = optional(text)("plugin", values.get("plugin"))
        own_methods = tuple(load_plugin(plugin).methods) if plugin else ()
        if "methods" not in given:
            methods = values.get("methods", PAPER_METHODS)
            controls = [CONTROLS[m] for m in methods if m in CONTROLS and protocol == "corrected"]
            values["methods"] = (*methods, *controls, *own_methods)
        if _device("device", values.get("device", "cpu")) != "cpu":
            values.setdefault("backend", "torch")

        def keys_of(holder: type) -> dict[str, Any]:
            return {f.name: values[f.name] for f in options(holder) if f.name in values}

        settings = cls(
            **keys_of(cls),
            recipe=Recipe(**keys_of(Recipe)),
            preparation=Preparation(**keys_of(Preparation)),
            data=sources,
        )
        settings._check(goal, own_methods)
        return settings

    def _check(self, goal: str, own_methods: tuple[str, ...]) -> None:
        datasets = {"power": POWER_DATASETS, "any": (*DATASETS, "digits", "cifar10")}
        for kind, names, valid in (
            ("dataset", self.datasets, datasets.get(goal, DATASETS)),
            ("method", self.methods, (*LABELS, *own_methods)),
        ):
            for name in names:
                if name not in valid:
                    raise unknown(kind, name, valid)
        names = (*self.datasets, *(source.name for source in self.data))
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"two datasets are named {twice[0]!r}: rename one of the files")
        if self.preset == "own" and not self.data:
            raise UserError("preset=own needs a file: add data=FILE label=COLUMN")
        if self.device != "cpu" and self.backend == "fused":
            raise UserError(f"backend=fused runs on CPUs: use backend=torch with {self.device}")
        if self.mirror and not self.mirror.is_dir():
            raise UserError(f"mirror={self.mirror} is not a folder: correct it, or set mirror=none")
        if self.results.exists() and not self.results.is_dir():
            raise UserError(f"results={self.results} is a file: name a folder")


KEYS = (
    *(f.name for holder in (Settings, Recipe, Preparation) for f in options(holder)),
    *SOURCE_KEYS,
)


def check_key(key: str) -> str:
    """The key's proper name. Snakemake's `--config` cannot take K, a key of one letter."""
    if key in ("K", "k"):
        return "priors"
    if key not in KEYS:
        raise unknown("config key", key, KEYS)
    return key


def _sources(given: dict[str, Any]) -> tuple[Source, ...]:
    """`data` is a file, several, or a list of mappings that may each set their own reading keys."""
    shared = {key: given.pop(key) for key in SOURCE_KEYS if key in given}
    if (entries := shared.pop("data", None)) is None:
        if shared:
            raise UserError(f"{next(iter(shared))} describes a file of your own: add data=FILE")
        return ()
    if isinstance(entries, Mapping):
        entries = [entries]
    elif not isinstance(entries, list | tuple):
        whole = text("data", entries)
        entries = [whole] if Path(whole).expanduser().exists() else whole.strip("[]").split(",")
    if len(entries) > 1 and "test_data" in shared:
        raise UserError("with several files, give each its own test_data in config.yaml")
    sources = []
    for entry in entries:
        keys = shared | (dict(entry) if isinstance(entry, Mapping) else {"data": entry})
        for key in keys:
            if key not in SOURCE_KEYS:
                raise unknown("key for a data file", str(key), SOURCE_KEYS)
        for key in ("data", "test_data") if keys.get("test_data") else ("data",):
            path = Path(text(key, keys.get(key)).strip()).expanduser()
            if not path.is_file():
                raise UserError(f"{key}={path} is not a file: check the path")
            keys[key] = str(path)
        sources.append(Source(**{SOURCE_KEYS[key]: value for key, value in keys.items()}))
    return tuple(sources)
