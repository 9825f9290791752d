"""A run: one model trained once, and the key that says when it must be trained again."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wasspac.data.dataset import Data
from wasspac.learn.models import Network
from wasspac.learn.recipe import Recipe
from wasspac.methods import TAGS, Method
from wasspac.options import switches
from wasspac.storage import digest

NUMERICS_VERSION = 1
"""Raise it when the same settings give other bits. The golden tests say when they do."""


@dataclass(frozen=True, eq=False)
class Run:
    data: Data
    model: str
    kind: str
    """A built-in method, `prior`, or `fit` for a plugin's own."""
    recipe: Recipe
    K: int | None = None
    block: int | None = None
    """Which prior this is, from 0."""
    epsilon: str | None = None
    replica: int = 0
    backend: str = "fused"
    device: str = "cpu"
    custom: Method | None = None
    plugin: str | None = None
    """The fingerprint of the file that defines `custom`."""

    @property
    def method(self) -> str:
        return self.custom.name if self.custom and self.kind != "prior" else self.kind

    @property
    def streaming(self) -> bool:
        return "streaming" in TAGS[self.kind]

    @property
    def stream_length(self) -> int:
        """The rows that an online run learns."""
        return min(self.data.m, self.recipe.online_rows or self.data.m)

    @property
    def steps_per_row(self) -> int:
        return 1 if self.kind == "ogd" else self.recipe.inner_steps

    @cached_property
    def switches(self) -> dict[str, Any]:
        """The settings that affect this run and differ from the paper's."""
        changed = switches(self.recipe, TAGS[self.kind] | {self.model})
        if self.kind == "fit":
            changed = {}
        if "epochs" in changed:
            changed.pop("steps", None)
        if changed.get("online_rows", 0) >= self.data.m:
            del changed["online_rows"]
        return self.data.switches | changed | ({"plugin": self.plugin} if self.custom else {})

    @cached_property
    def key(self) -> str:
        cell = [self.model, self.kind, self.K, self.block, self.epsilon, self.replica]
        engine = [NUMERICS_VERSION, self.backend, self.device.partition(":")[0]]
        return digest(
            [self.data.key, cell, engine, self.switches, self.custom and self.custom.name]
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
        return self.recipe.blocks(self.data.m, self.K or 1)

    def priors(self) -> list["Run"]:
        """The runs that this one is made from. They do not depend on ε or on the distance."""
        if self.kind not in ("batch", "prior_mean") or self.K is None:
            return []
        first = dataclasses.replace(self, kind="prior", epsilon=None)
        if self.custom and not self.custom.loss:
            first = dataclasses.replace(first, custom=None, plugin=None)
        return [dataclasses.replace(first, block=block) for block in range(self.K)]

    @property
    def engine(self) -> str:
        """The backend that does the work."""
        return "torch" if self.custom else self.backend

    def network(self, features: int | None = None) -> Network:
        """`features` is needed for a user's data, whose encoding depends on the split."""
        shape = self.data.shape
        d = features or shape.features
        return Network.named(self.model, d, shape.classes, self.recipe, self.data.seed)
