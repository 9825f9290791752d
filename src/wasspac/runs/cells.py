"""A cell of the paper's grid, and the variant of the settings that the cell belongs to."""

import dataclasses
import re
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from wasspac.code_digest import edits
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import keys_of, values_of
from wasspac.config.preparation import Preparation
from wasspac.config.presets import PROTOCOLS, RELEASED
from wasspac.config.settings import Settings
from wasspac.data.dataset import PREPARATION_VERSION, Data
from wasspac.files import digest
from wasspac.learn.declaration import Options
from wasspac.learn.interface import SCIKIT_LEARN, STACK_SIZE
from wasspac.learn.methods import DEFINITIONS, OUTSIDE, PRIOR
from wasspac.learn.plugins import Plugin
from wasspac.runs.run import NUMERICS_VERSION, Run

SHARD_WEIGHTS = 2_000_000
"""The priors in a shard have up to this many weights in total, which is at most minutes of work."""
TORCH_OVERHEAD = 100_000
"""On the torch backend, even the smallest model costs as much as one with this many weights."""


@dataclass(frozen=True)
class Variant:
    """All the settings of a cell, other than its dataset, model, method, K and ε."""

    protocol: str
    hyperparameters: Hyperparameters
    preparation: Preparation
    seeds: int = 1
    replicas: int = 0
    backend: str = "fused"
    device: str = "cpu"
    file: Data | None = None
    """A user's own data."""
    plugin: Plugin | None = None
    options: Options = ()

    @classmethod
    def plain(cls, protocol: str) -> "Variant":
        """Return the protocol's variant with no key changed. Its name has no digest."""
        values = RELEASED | PROTOCOLS[protocol]
        hyperparameters = Hyperparameters(
            **{f.name: values[f.name] for f in keys_of(Hyperparameters)}
        )
        preparation = Preparation(**{f.name: values[f.name] for f in keys_of(Preparation)})
        return cls(protocol, hyperparameters, preparation)

    @classmethod
    def of(cls, settings: Settings, model: str, file: Data | None = None) -> "Variant":
        plain = cls.plain(settings.protocol).hyperparameters
        unused = [
            f.name for f in keys_of(Hyperparameters) if "nn" in f.metadata["only"] and model != "nn"
        ]
        hyperparameters = dataclasses.replace(
            settings.hyperparameters_for(model), **{name: getattr(plain, name) for name in unused}
        )
        return cls(
            settings.protocol,
            hyperparameters,
            settings.preparation,
            seeds=settings.seeds,
            replicas=settings.replicas_for(model),
            backend=settings.backend,
            device=settings.device,
            file=file,
        )

    @property
    def first_run(self) -> "Variant":
        """The same variant, with only seed 0 and replica 0."""
        return dataclasses.replace(self, seeds=1, replicas=0)

    @property
    def for_priors(self) -> "Variant":
        """The variant that trains the priors. Most methods share the built-in ones."""
        if self.plugin and self.plugin.for_priors:
            return self
        return dataclasses.replace(self, plugin=None, options=())

    @property
    def for_data(self) -> "Variant":
        """The variant that prepares the data, which no training key or plugin affects."""
        plain = Variant.plain(self.protocol)
        return dataclasses.replace(
            plain, preparation=self.preparation, seeds=self.seeds, file=self.file
        )

    def settings(self) -> dict[str, Any]:
        """Return the content of the variant's `settings.json`."""
        found = {
            "protocol": self.protocol,
            **values_of(self.hyperparameters),
            **values_of(self.preparation),
        }
        found |= {"seeds": self.seeds, "replicas": self.replicas, "backend": self.backend}
        found |= {"device": self.device.partition(":")[0]}
        if self.file:
            found |= {"data": self.file.name, "data_fingerprint": self.file.fingerprint}
            found |= {
                k: v for k, v in self.file.switches.items() if k in ("reading", "centred", "draws")
            }
        if self.plugin:
            found |= {"method": self.plugin.name, "plugin_fingerprint": self.plugin.fingerprint}
        if self.options:
            found["keys"] = dict(self.options)
        found |= edits("reading", "training") if self.file else edits("training")
        return found | {"versions": [NUMERICS_VERSION, PREPARATION_VERSION]}

    def changes(self) -> dict[str, Any]:
        """Return the settings in which the variant differs from its protocol."""
        plain = Variant.plain(self.protocol).settings() | {"versions": [1, 1], "code": None}
        return {key: value for key, value in self.settings().items() if plain.get(key) != value}

    @property
    def name(self) -> str:
        return _name_of(self)

    def data(self, dataset: str) -> list[Data]:
        """Return the dataset under each seed."""
        return [_data(self.file, dataset, self.preparation, seed) for seed in range(self.seeds)]


@cache
def _name_of(variant: Variant) -> str:
    changes = variant.changes()
    return f"{variant.protocol}-{digest(changes)[:8]}" if changes else variant.protocol


@cache
def _data(file: Data | None, dataset: str, preparation: Preparation, seed: int) -> Data:
    if file:
        return dataclasses.replace(file, seed=seed)
    return Data.built_in(dataset, preparation, seed)


@dataclass(frozen=True)
class Cell:
    """The runs of one job: a run for each seed, each replica and, among priors, each block."""

    variant: Variant
    dataset: str
    model: str
    kind: str
    K: int | None = None
    epsilon: str | None = None
    shard: int | None = None
    alpha: float | None = None
    """The α that labels the cell in a table. Two values of α that give the same K share a file."""

    @property
    def method(self) -> str:
        return self.variant.plugin.name if self.variant.plugin else self.kind

    @property
    def path(self) -> Path:
        """The cell's file, relative to `<results>/cells/`."""
        stem = self.method if self.variant.plugin else DEFINITIONS[self.kind].stem
        name = stem if self.shard is None else f"{PRIOR.stem}.{self.shard}"
        K = f"K{self.K}" if self.K else ""
        epsilon = f"eps_{in_path(self.epsilon)}" if self.epsilon else ""
        model = f"{self.model}/plugin" if self.variant.plugin and self.shard is None else self.model
        return Path(self.variant.name, in_path(self.dataset), model, K, epsilon, f"{name}.csv")

    def run(self, data: Data | None = None, replica: int = 0, block: int | None = None) -> Run:
        """Return one of the cell's runs. By default it is the first, and all cost the same."""
        v = self.variant
        data = data or _data(v.file, self.dataset, v.preparation, 0)
        if self.kind in OUTSIDE:  # no training key but `online_rows` applies
            hyperparameters = Hyperparameters(online_rows=v.hyperparameters.online_rows)
            how: Any = {"replica": replica, "backend": SCIKIT_LEARN, "options": v.options}
            return Run(data, self.model, self.kind, hyperparameters, **how)
        return Run(
            data,
            self.model,
            self.kind,
            v.hyperparameters,
            K=self.K,
            block=block,
            epsilon=self.epsilon,
            replica=replica,
            backend=v.backend,
            device=v.device,
            plugin=v.plugin,
            options=v.options,
        )

    def runs(self) -> list[Run]:
        blocks: Any = [None] if self.shard is None else self._shards()[self.shard]
        draws = product(self.variant.data(self.dataset), range(1 + self.variant.replicas), blocks)
        return [self.run(*draw) for draw in draws]

    def priors(self) -> list["Cell"]:
        if self.K is None:
            return []
        unsharded = Cell(self.variant.for_priors, self.dataset, self.model, "prior", self.K)
        return [dataclasses.replace(unsharded, shard=i) for i in range(len(unsharded._shards()))]

    def _shards(self) -> list[range]:
        run, blocks = self.run(), range(self.K or 0)
        weights = run.network().size
        if run.engine == "torch":
            weights = max(weights, TORCH_OVERHEAD)
        size = STACK_SIZE if run.engine == "stacked" else max(1, SHARD_WEIGHTS // weights)
        return [blocks[first : first + size] for first in blocks[::size]]


def in_path(name: str) -> str:
    """Turn a dataset's name, or an ε, into the name of a folder.

    >>> in_path("1/sqrt(m)"), in_path("1e-05"), in_path("my data")
    ('1_sqrt_m', '1e-05', 'my_data')
    """
    return re.sub(r"[^A-Za-z0-9.+-]+", "_", name)[:60].strip("_").lstrip(".") or "data"
