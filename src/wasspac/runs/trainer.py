"""Provide data, runs and weights. Each comes from the store, or is computed and stored."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from wasspac.config.settings import Settings
from wasspac.data.dataset import Data, Prepared
from wasspac.data.fetch import fetch
from wasspac.data.scaling import nudge
from wasspac.files import (
    DamagedError,
    is_readable,
    locked,
)
from wasspac.learn.driver import Watch
from wasspac.learn.models import Weights
from wasspac.power.energy import measure
from wasspac.runs.run import Run
from wasspac.runs.setup import Setup
from wasspac.runs.store import Store, Stored


class Trainer:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, Store.under(settings.results)

    def raw(self, dataset: str) -> Path:
        fetch(dataset, self.store.raw(dataset), self.settings.mirror)
        return self.store.raw(dataset)

    def prepare(self, data: Data, again: bool = False) -> Stored:
        stored = self.store.data(data.key)
        with locked(self.store.lock(data.key)):  # variants may share their data
            if again or not stored.is_intact():
                rows, about = data.prepare(Path() if data.source else self.raw(data.name))
                stored.save(about, rows.arrays())
        return stored

    def rows(self, data: Data, replica: int = 0) -> Prepared:
        try:
            rows = Prepared.of(self.store.data(data.key).arrays())
        except (FileNotFoundError, DamagedError):
            rows = Prepared.of(self.prepare(data).arrays())
        if replica:
            nudge(rows.x, data.m, [int(data.key, 16), replica])
        return rows

    def weights(self, run: Run) -> Weights:
        try:
            arrays = self.store.run(run.key).arrays()
        except (FileNotFoundError, DamagedError):
            arrays = self.train([run])[0].arrays()
        return Weights(arrays["w"], float(arrays["s"]))

    def train(
        self, runs: Sequence[Run], again: bool = False, watch: Watch | None = None
    ) -> list[Stored]:
        """Train a cell's runs. Skip any that are intact in the store, unless `again` is true."""
        missing = [run for run in runs if again or not self.store.run(run.key).is_intact()]
        for _, group in groupby(missing, lambda run: (run.data.key, run.replica)):
            stacks = {run.stack()[0].key: run for run in group}.values()
            alike = [member for run in stacks for member in run.stack()]
            self.priors(alike[0])
            setup = Setup(alike[0], self.rows(alike[0].data, alike[0].replica), self)
            for first in range(0, len(alike), setup.stack_size):
                self._train_stack(setup, alike[first : first + setup.stack_size], again, watch)
        return [self.store.run(run.key) for run in runs]

    def priors(self, run: Run) -> list[Stored]:
        """Return the run's priors, and train any that are missing.

        Their weights are not read here: `weights` detects damaged weights, and trains them again.
        """
        found = {prior: self.store.run(prior.key) for prior in run.priors()}
        self.train([p for p, s in found.items() if not (s.exists() and is_readable(s.files[0]))])
        return list(found.values())

    def _train_stack(
        self, setup: Setup, runs: Sequence[Run], again: bool, watch: Watch | None
    ) -> None:
        """Train one run, or a stack of priors, which share the cost equally."""
        checkpoint = self.store.checkpoint(runs, self.settings.checkpoint_seconds)
        if again:
            checkpoint.path.unlink(missing_ok=True)
        with measure(setup.device) as reading, np.errstate(all="ignore"):
            outcomes = setup.learn(runs, checkpoint, watch)
        # The energy of a resumed run is unknown, since only its last part was measured.
        joules = None if checkpoint.earlier_seconds else reading.joules
        spent = {
            "cpu_seconds": (reading.cpu_seconds + checkpoint.earlier_seconds) / len(runs),
            "wall_seconds": (reading.wall_seconds + checkpoint.earlier_seconds) / len(runs),
            "source": reading.source if joules else "none",
            "joules": joules and joules / len(runs),
        }
        for run, (found, arrays) in zip(runs, outcomes, strict=True):
            self.store.run(run.key).save(setup.describe(run) | found | spent, arrays)
        checkpoint.path.unlink(missing_ok=True)
