"""The full configuration. The user's keys override a protocol, which overrides a preset."""

import dataclasses
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Literal

from wasspac.config.backend_choice import choose_backend
from wasspac.config.experiments import experiment_named
from wasspac.config.hyperparameters import (
    PAPER_ALPHAS,
    PAPER_EPSILONS,
    Hyperparameters,
    parse_epsilon,
)
from wasspac.config.keys import key, keys_of, values_of
from wasspac.config.lists import items
from wasspac.config.preparation import Preparation
from wasspac.config.presets import PRESETS, PROTOCOLS
from wasspac.config.source import SOURCE_KEYS, Source, sources
from wasspac.config.validation import build, check, lists
from wasspac.errors import UserError, unknown

PAPER_METHODS = ("batch", "erm", "l2", "online", "ogd")
METHOD_KEYS = {"boosting_l2": {"ge": 0}, "kl_scale": {"gt": 0}, "sgd_alpha": {"gt": 0}}
"""The keys that the built-in methods declare in `wasspac.learn.methods`, with their limits."""


def _name(value: Any) -> str:
    return str(value).strip().lower()


def _device(value: Any) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", _name(value)):
        raise unknown("device", str(value), ("cpu", "cuda"))
    return _name(value)


def _word(value: Any) -> str:
    if not re.fullmatch(r"[\w.,@+-]+", str(value)):
        raise ValueError(f"cannot be {value!r}: give a name of letters, digits and . , @ + - _")
    return str(value)


def _folder(value: Any) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,59}", str(value)):
        raise ValueError(f"cannot be {value!r}: give up to 60 letters, digits and . + - _")
    if _name(value) in ("cells", "store", "logs", "benchmarks", "reference"):
        raise ValueError(f"cannot be {value!r}, a folder with another use: choose another name")
    return str(value)


@dataclass(frozen=True)
class Settings:
    preset: Literal["demo", "linear", "table1", "paper", "own", "stream"] = key(
        "demo", "A named set of values for the keys below"
    )
    experiment: str | None = key(
        None, "A published experiment of experiments.yaml, whose keys the others override"
    )
    protocol: Literal["published", "text", "corrected", "practical"] = key(
        "published", "How to prepare the data and train: published, text, corrected or practical"
    )
    datasets: tuple[str, ...] = key(("all",), "Built-in datasets to run", parse=_name)
    models: tuple[Literal["linear", "nn"], ...] = key(
        ("linear", "nn"), "Models to train: linear, nn or both"
    )
    methods: tuple[str, ...] = key(
        PAPER_METHODS,
        "Methods to run. Others are prior_mean, ogd10, kl, and scikit-learn's or a plugin's",
        parse=_name,
    )
    baseline: tuple[str, ...] | None = key(
        None, "Methods that `compare` uses as baselines, in place of erm and ogd", parse=_name
    )
    metric: tuple[str, ...] = key(
        ("test",), "The column that `compare` ranks by. A method without it takes the next listed"
    )
    alphas: tuple[float, ...] = key(
        PAPER_ALPHAS, "Values of α, for K = max(1, ⌊α√m⌋) priors", ge=0, le=1e6
    )
    priors: tuple[int, ...] | None = key(None, "Values of K, in place of `alphas`", ge=1)
    epsilons: tuple[str, ...] = key(
        PAPER_EPSILONS, "Values of ε: 1/m, 1/sqrt(m) or numbers", parse=parse_epsilon
    )
    replicas: int = key(0, "Reruns of each cell that differ by rounding alone", ge=0, le=1000)
    seeds: int = key(
        1, "Number of seeds, each with its own split and starting weights", ge=1, le=1000
    )
    nn_steps: int | None = key(None, "`steps` for the neural network only", ge=1)
    nn_replicas: int | None = key(None, "`replicas` for the neural network only", ge=0, le=1000)
    backend: Literal["fused", "torch", "stacked"] = key(
        "fused", "The training backend: fused, torch or stacked"
    )
    device: str = key(
        "cpu", "Where to train: cpu, or cuda (which selects the stacked backend)", parse=_device
    )
    plugin: str | None = key(None, "A Python file of your own methods")
    delta: float = key(0.05, "Failure probability of a certificate", gt=0, le=0.5)
    second_moment: float | None = key(
        None, "A bound on the mean of y², which a regression's certificate needs", gt=0
    )
    certify_features: tuple[str, ...] = key(
        ("auto",),
        "Feature maps for `certify`: auto, plain, whitened, nonlinear, discriminant, learned",
        parse=_name,
    )
    aside: float | None = key(
        None,
        "Share of the training rows used only for fitting, and left out of the certificate",
        gt=0,
        le=0.95,
    )
    certify_posterior: Literal["auto", "mean", "bound"] = key(
        "auto", "The posterior that `certify` uses: auto, mean or bound"
    )
    power_experiments: tuple[
        Literal["pruning", "binary", "switch", "forecasting", "sizes"], ...
    ] = key(
        ("pruning", "binary", "switch", "forecasting", "sizes"),
        "The experiments that `power` runs on each dataset",
    )

    # No result depends on the keys tagged "machine".
    results: Path = key(Path("results"), "The folder for all output", "machine")
    name: str | None = key(
        None,
        "Name of the output folder in `results`, in place of the preset's name",
        "machine",
        parse=_folder,
    )
    mirror: Path | None = key(
        None, "A folder of raw files, as DATASET/FILE; also `WASSPAC_MIRROR`", "machine"
    )
    retrain: bool = key(False, "Ignore the store, and compute everything again", "machine")
    account: str | None = key(None, "The cluster account to charge", "machine", parse=_word)
    partition: str | None = key(None, "The cluster partition to submit to", "machine", parse=_word)
    checkpoint_seconds: float = key(120.0, "Seconds between checkpoints of a run", "machine", ge=0)
    minutes: float = key(5.0, "Minutes of training that `verify` may spend", "machine", gt=0)
    verify_seed: int | None = key(
        None, "The seed of `verify`'s draw, to repeat an earlier one", "machine", ge=0
    )

    hyperparameters: Hyperparameters = field(default_factory=Hyperparameters)
    preparation: Preparation = field(default_factory=Preparation)
    sweep: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    """The keys that have several values. The other fields hold the first value of each."""
    method_keys: tuple[tuple[str, str], ...] = ()
    """The keys that a method may have declared, as text. `wasspac.runs.grid` checks them."""
    data: tuple[Source, ...] = ()
    """The user's own files."""
    given: frozenset[str] = frozenset()
    """The keys that the user set, or that the user's experiment did."""
    sets: tuple["Settings", ...] = ()
    """The settings of each of an experiment's sets of keys. They share the other fields."""

    @property
    def parts(self) -> tuple["Settings", ...]:
        """The settings of each grid of cells."""
        return self.sets or (self,)

    @property
    def target(self) -> str:
        """The target that is meant if none is named."""
        return experiment_named(self.experiment).target if self.experiment else "all"

    @property
    def output(self) -> Path:
        return self.results / (self.name or self.preset)

    @property
    def cells(self) -> Path:
        return self.results / "cells"

    @property
    def logs(self) -> Path:
        return self.results / "logs"

    @property
    def inputs(self) -> list[str]:
        """The user's files that a run reads."""
        named = [name for source in self.data for name in (source.path, source.test)]
        return [name for name in (*named, self.plugin) if name]

    def points(self) -> Iterator["Settings"]:
        """Yield the settings at each point of the sweep."""
        names = dict(self.sweep)
        for values in product(*names.values()):
            point = dict(zip(names, values, strict=True))
            hyperparameters, preparation = (
                _at(self.hyperparameters, point),
                _at(self.preparation, point),
            )
            method_keys = tuple((name, point.get(name, text)) for name, text in self.method_keys)
            yield dataclasses.replace(
                self,
                hyperparameters=hyperparameters,
                preparation=preparation,
                method_keys=method_keys,
                sweep=(),
            )

    def hyperparameters_for(self, model: str) -> Hyperparameters:
        if model == "nn" and self.nn_steps:
            return dataclasses.replace(self.hyperparameters, steps=self.nn_steps)
        return self.hyperparameters

    def replicas_for(self, model: str) -> int:
        return self.nn_replicas if model == "nn" and self.nn_replicas is not None else self.replicas

    def shown(self) -> dict[str, str]:
        """Return each key that a result may depend on, with its value as a user would write it."""
        names = (f.name for f in keys_of(self) if not f.metadata["only"])
        values = {name: getattr(self, name) for name in names}
        values |= values_of(self.hyperparameters) | values_of(self.preparation)
        values |= dict(self.method_keys) | dict(self.sweep)
        return {name: show(value) for name, value in values.items()}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Settings":
        """Check the user's keys, and build the settings from them.

        `wasspac.runs.grid` checks the names of datasets and methods.
        """
        given = {_proper_name(str(name)): value for name, value in config.items()}
        if (name := check("experiment", given.get("experiment"), str | None)) is None:
            return cls._from_keys(given)
        whole, sets = experiment_named(name).configs(given)
        return dataclasses.replace(cls._from_keys(whole), sets=tuple(map(cls._from_keys, sets)))

    @classmethod
    def _from_keys(cls, given: Mapping[str, Any]) -> "Settings":
        others = {name: _words(value) for name, value in given.items() if name not in KEYS}
        check_names(given)
        own = sources(given)
        first = build(cls, {"preset": "own" if own else cls.preset, **given})
        values = {"preset": first.preset, **PRESETS[first.preset]}
        for name in {"steps", "replicas"} & set(given):
            values.pop(f"nn_{name}", None)
        if own:
            values["protocol"] = "practical"
            values["datasets"] = ()
        values["backend"] = choose_backend(
            first.backend if "backend" in given else "auto", first.device
        )
        if mirror := os.environ.get("WASSPAC_MIRROR"):
            values["mirror"] = mirror
        protocol = values.get("protocol", first.protocol)
        values |= PROTOCOLS[first.protocol if "protocol" in given else protocol] | dict(given)
        listed = lists(Hyperparameters, given) | lists(Preparation, given)
        if False in listed.get("shuffle", ()) and first.seeds > 1:
            values.setdefault("shuffle_seeds", False)
        values |= {name: choices[0] for name, choices in listed.items()}
        sweep = tuple((name, each) for name, each in (listed | others).items() if len(each) > 1)
        parts = {
            "method_keys": tuple((name, words[0]) for name, words in others.items()),
            "hyperparameters": build(Hyperparameters, values),
            "preparation": build(Preparation, values),
        }
        settings = build(cls, values, **parts, sweep=sweep, data=own, given=frozenset(given))
        settings._check()
        return settings

    def _check(self) -> None:
        built_in = self.preset == "stream" and "datasets" in self.given
        if self.preset in ("own", "stream") and not (self.data or built_in):
            raise UserError(f"preset={self.preset} needs a file: add data=FILE label=COLUMN")
        if self.preparation.warm_up:
            splitting = {"validation", "test_share", "train_half", "scale_on", "test_data"}
            if self.preparation.shuffle:
                splitting.add("shuffle")
            if clashes := sorted(self.given & splitting):
                raise UserError(f"a stream is neither split nor shuffled: leave out {clashes[0]}")
        if self.mirror and not self.mirror.is_dir():
            raise UserError(f"mirror={self.mirror} is not a folder: correct it, or set mirror=none")
        if self.results.exists() and not self.results.is_dir():
            raise UserError(f"results={self.results} is a file: name a folder")
        if re.search(r"[{}]|<\w+>", str(self.results)):
            raise UserError(
                f"results={self.results}: Snakemake reads {{…}} and <…> as variables; "
                "choose another name"
            )


def _at(holder: Any, point: Mapping[str, Any]) -> Any:
    return dataclasses.replace(holder, **{k: v for k, v in point.items() if hasattr(holder, k)})


HOLDERS = {"What runs, and where": Settings, "Training": Hyperparameters, "Data": Preparation}
KEYS = (*(f.name for holder in HOLDERS.values() for f in keys_of(holder)), *SOURCE_KEYS)


def _proper_name(name: str) -> str:
    """K is another name for `priors`, since Snakemake's `--config` takes no key of one letter."""
    return "priors" if name in ("K", "k") else name


def _words(value: Any) -> tuple[str, ...]:
    found = map(str, value) if isinstance(value, list | tuple) else items(str(value))
    return tuple(dict.fromkeys(found)) or ("",)


def check_names(names: Collection[str]) -> None:
    """Refuse an unknown key, unless a plugin may have declared it."""
    others = [name for name in names if _proper_name(name) not in (*KEYS, *METHOD_KEYS)]
    if others and "plugin" not in names:
        raise unknown_key(others[0], METHOD_KEYS)


def unknown_key(name: str, declared: Iterable[str] = ()) -> UserError:
    error = unknown("config key", name, (*KEYS, *declared))
    return UserError(f"{error} `wasspac keys` lists the keys, and a method may declare its own.")


def split_setting(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not equals:
        raise UserError(f"{word!r} is not KEY=VALUE: write lists without spaces, as in a,b")
    return _proper_name(name), value


def show(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(show, value))
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
