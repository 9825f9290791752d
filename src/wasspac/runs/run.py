"""A run: one model trained once, and the key that says when it must be trained again."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wasspac.code_digest import edits
from wasspac.config.backend_choice import choose_backend
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.keys import switches
from wasspac.data.dataset import Data
from wasspac.files import digest
from wasspac.learn.declaration import Options
from wasspac.learn.interface import STACK_SIZE
from wasspac.learn.methods import DEFINITIONS, FIT, OUTSIDE, PRIOR, MethodDefinition
from wasspac.learn.models import Network
from wasspac.learn.plugins import Plugin

NUMERICS_VERSION = 1
"""Raise it when the same settings give other bits. The golden tests say when they do."""


@dataclass(frozen=True, eq=False)
class Run:
    data: Data
    model: str
    kind: str
    """The name of the run's entry in `wasspac.learn.methods.DEFINITIONS`."""
    hyperparameters: Hyperparameters
    K: int | None = None
    block: int | None = None
    """Which prior this is, from 0."""
    epsilon: str | None = None
    replica: int = 0
    backend: str = "fused"
    device: str = "cpu"
    plugin: Plugin | None = None
    options: Options = ()

    @property
    def definition(self) -> MethodDefinition:
        return DEFINITIONS[self.kind]

    @property
    def is_prior(self) -> bool:
        return self.definition is PRIOR

    @property
    def is_online(self) -> bool:
        return "online" in self.definition.tags

    @property
    def has_weights(self) -> bool:
        """A model that comes from a plugin's `fit` is scored, and is not stored."""
        return self.definition is not FIT

    @property
    def has_own_model(self) -> bool:
        return self.plugin is not None and self.plugin.has_model

    @property
    def method(self) -> str:
        return self.plugin.name if self.plugin and not self.is_prior else self.kind

    @property
    def architecture(self) -> str:
        """The model that is trained. Any but the paper's is trained once for both tables."""
        return "linear" if self.kind in OUTSIDE or self.has_own_model else self.model

    @cached_property
    def switches(self) -> dict[str, Any]:
        """The settings that affect this run and differ from the paper's."""
        tags = self.definition.tags
        gpu = [] if self.device == "cpu" else ["gpu"]
        changed = switches(self.hyperparameters, tags | {self.architecture, *gpu}) if tags else {}
        if "epochs" in changed:
            changed.pop("steps", None)
        if changed.get("online_rows") and changed["online_rows"] >= self.data.m:
            del changed["online_rows"]
        origin: dict[str, Any] = {"plugin": self.plugin.fingerprint} if self.plugin else {}
        if self.plugin and self.plugin.label:
            origin["label"] = self.plugin.label
        if self.options:
            origin["keys"] = dict(self.options)
        return self.data.switches | changed | origin | edits("training")

    @cached_property
    def key(self) -> str:
        cell = [self.architecture, self.kind, self.K, self.block, self.epsilon, self.replica]
        backend = "stacked" if self.engine == "stacked" else self.backend
        engine = [NUMERICS_VERSION, backend, self.device.partition(":")[0]]
        return digest(
            [self.data.key, cell, engine, self.switches, self.plugin and self.plugin.name]
        )

    @property
    def label(self) -> str:
        words = [self.data.name, self.model, self.method]
        words += [f"{self.block + 1} of"] if self.block is not None else []
        words += [f"K={self.K}"] if self.K else []
        words += [f"ε={self.epsilon}"] if self.epsilon else []
        words += [f"seed {self.data.seed}"] if self.data.seed else []
        return " ".join(words + ([f"replica {self.replica}"] if self.replica else []))

    @property
    def blocks(self) -> list[range]:
        return self.data.blocks(self.K or 1, self.hyperparameters.full_blocks)

    def priors(self) -> list["Run"]:
        """Return the priors that this run needs. They do not depend on ε or on the distance."""
        if self.K is None or self.is_prior:
            return []
        plugin = self.plugin and self.plugin.for_priors
        options = self.options if plugin else ()
        first = dataclasses.replace(
            self, kind="prior", epsilon=None, plugin=plugin, options=options
        )
        return [dataclasses.replace(first, block=block) for block in range(self.K)]

    @property
    def engine(self) -> str:
        """The backend that does the work."""
        own = (
            self.plugin.roles if self.plugin else {"train"} if self.definition.uses_torch else set()
        )
        return choose_backend(self.backend, self.device, own, self.is_online, bool(self.K))

    def stack(self) -> list["Run"]:
        """Return the runs that are always trained together, since rounding may depend on them."""
        if self.block is None or self.engine != "stacked":
            return [self]
        first = self.block - self.block % STACK_SIZE
        blocks = range(self.K or 0)[first : first + STACK_SIZE]
        return [dataclasses.replace(self, block=block) for block in blocks]

    def network(self, features: int | None = None) -> Network:
        """Return the model. Give `features` for a user's data, whose encoding varies by split."""
        shape = self.data.shape
        d = features or shape.features
        return Network.named(
            self.architecture, d, shape.classes, self.hyperparameters, self.data.seed
        )
