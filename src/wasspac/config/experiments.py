"""The published experiments, as `experiments.yaml` declares them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from wasspac.config.config_file import read_config
from wasspac.config.lists import items
from wasspac.errors import UserError, unknown
from wasspac.files import REFERENCE, WORKFLOW

EXPERIMENTS_FILE = WORKFLOW / "experiments.yaml"
NOTES = {
    "note": "{}",
    "made_on_gpu": "A GPU trained the networks of {}, so a rerun gives other digits.",
}
"""The entries of a set of keys that describe its committed records, each with its sentence."""
NARROWING = ("datasets", "models", "methods")
"""A value that the user gives for these chooses among the experiment's runs."""

Keys = dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """One published experiment. The top of `experiments.yaml` explains the fields."""

    name: str
    question: str
    target: str
    shows: Literal["everything", "claims", "comparison", "study", "nothing"]
    keys: Keys
    sets: list[Keys]

    @property
    def folder(self) -> Path:
        """The folder of the committed records. The paper's own are at the top."""
        return REFERENCE if self.name == "paper" else REFERENCE / self.name

    @property
    def baseline(self) -> list[str]:
        return _listed(self.keys.get("baseline", ()))

    def record_files(self) -> list[Path]:
        pattern = "*.csv" if self.shows == "study" else "runs.csv"
        return sorted(self.folder.glob(pattern))

    def all_keys(self) -> list[Keys]:
        """Return each set of keys, with the common ones."""
        return [{k: v for k, v in (self.keys | one).items() if k not in NOTES} for one in self.sets]

    def sets_among(self, given: Mapping[str, Any]) -> list[Keys]:
        """Return the sets of keys, cut down to the datasets and models that the user gives."""
        sets = self.all_keys()
        for name in given.keys() & {"datasets", "models"}:
            sets = _narrowed(sets, name, _listed(given[name]))
        return sets

    def configs(self, given: Mapping[str, Any]) -> tuple[Keys, list[Keys]]:
        """Return the configuration of the whole, and that of each set, under the user's keys.

        `wasspac.runs.grid` chooses among each set's methods, since it knows a plugin's.
        """
        if not (sets := self.sets_among(given)):
            raise UserError(f"experiment={self.name} has no runs on those datasets and models")
        overrides = {name: value for name, value in given.items() if name not in NARROWING}
        whole = {"name": self.name} | self.keys
        for name in NARROWING:
            if values := [value for one in sets for value in _listed(one.get(name, ()))]:
                whole[name] = list(dict.fromkeys(values))
        return whole | dict(given), [one | overrides for one in sets]


def _listed(value: Any) -> list[str]:
    words = value if isinstance(value, list | tuple) else items(str(value))
    return [str(word).lower() for word in words]


def _narrowed(sets: list[Keys], name: str, wanted: list[str]) -> list[Keys]:
    def shared(one: Keys) -> list[str]:
        own = _listed(one.get(name, ()))
        return own if "all" in wanted else [v for v in wanted if v in own or "all" in own]

    return [one | {name: shared(one)} for one in sets if shared(one)]


@cache
def experiments() -> dict[str, Experiment]:
    declared = read_config(EXPERIMENTS_FILE, as_written=True)
    return {
        name: Experiment(name, **{"keys": {}, "sets": [{}], **fields})
        for name, fields in declared.items()
    }


def experiment_named(name: str) -> Experiment:
    if name not in experiments():
        raise unknown("experiment", name, experiments())
    return experiments()[name]
