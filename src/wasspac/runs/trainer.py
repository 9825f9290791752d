"""Provide data, runs and weights. Each comes from the store, or is computed and stored."""

import dataclasses
import inspect
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.code_digest import edits
from wasspac.config.hyperparameters import epsilon_value
from wasspac.config.keys import switches
from wasspac.config.settings import Settings
from wasspac.data.dataset import Data, Prepared
from wasspac.data.fetch import fetch
from wasspac.data.scaling import as_dense, nudge
from wasspac.errors import UserError
from wasspac.files import (
    Arrays,
    DamagedError,
    digest,
    is_readable,
    locked,
    read_arrays,
    write_arrays,
)
from wasspac.learn.backends import open_backend
from wasspac.learn.driver import Checkpoint, Stream, TrainingSet, Watch
from wasspac.learn.methods import Problem
from wasspac.learn.models import Network, Weights
from wasspac.learn.row_weights import balanced, balanced_so_far
from wasspac.power.energy import measure
from wasspac.runs import cost, provenance, scores
from wasspac.runs.run import NUMERICS_VERSION, Run
from wasspac.runs.store import Store, Stored

Outcome = tuple[dict[str, Any], Arrays]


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
            setup = _Setup(self, alike[0])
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
        self, setup: "_Setup", runs: Sequence[Run], again: bool, watch: Watch | None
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

    def network(self, run: Run, features: int) -> Network:
        """Return the run's model. Its starting weights are drawn once, and shared by all jobs."""
        network = run.network(features)
        if run.architecture == "linear":
            return network
        name = digest(
            [
                NUMERICS_VERSION,
                network.sizes,
                switches(run.hyperparameters, {"nn"}) | edits("training"),
                network.seed,
            ]
        )
        path = self.store.root / "starts" / f"{name}.npz"
        if not is_readable(path):
            write_arrays(path, {"w": network.start()})
        return dataclasses.replace(network, drawn=read_arrays(path)["w"])


def _row_weights(data: Data, y: np.ndarray) -> np.ndarray | None:
    """Return each row's factor on the loss. Rows after the training rows are never learned."""
    if data.preparation.class_weight is None:
        return None
    if data.is_stream:
        return balanced_so_far(y)
    return np.append(balanced(y[: data.m]), np.ones(len(y) - data.m))


class _Setup:
    """What the runs of one cell, seed and replica share: rows, a model and a backend."""

    def __init__(self, trainer: Trainer, run: Run) -> None:
        self.trainer, self.rows = trainer, trainer.rows(run.data, run.replica)
        self.network = trainer.network(run, self.rows.x.shape[1])
        self.units = scores.units_of(run.data, self.rows.y)
        self.method = run.plugin.load() if run.plugin else None
        self.fit = self.method.fit if self.method else run.definition.fit
        self.stack_size, self.device = 1, "cpu" if self.fit else run.device
        if not self.fit:
            hooks = (self.method.loss, self.method.distance) if self.method else ()
            backend = open_backend(
                run.engine, self.network, run.hyperparameters, run.device, *hooks
            )
            seen = len(self.rows.y) if run.is_online else run.data.m  # a stream scores test rows
            x, y = self.rows.x[:seen], self.rows.y
            if run.data.is_regression:
                y = scores.units_by_row(run.data, y).standard(y)
            weights = _row_weights(run.data, y[:seen])
            self.S = TrainingSet(backend, x, y[:seen], run.data.seed, row_weights=weights)
            self.stack_size = backend.stack_size if run.is_prior else 1

    def learn(
        self, runs: Sequence[Run], checkpoint: Checkpoint, watch: Watch | None
    ) -> list[Outcome]:
        run, m, test = runs[0], runs[0].data.m, runs[0].data.parts["test"]
        if self.fit:
            return [self._fit(run)]
        self.S.checkpoint, self.S.watch = checkpoint, watch
        steps = np.arange(run.hyperparameters.stream_length(m))
        probes = test.start + steps % (test.stop - test.start)
        problem = Problem(
            self.S,
            Stream(self.S, probes),
            blocks=[run.blocks[r.block] for r in runs if r.block is not None] or run.blocks,
            priors=map(self.trainer.weights, run.priors()),
            epsilon=epsilon_value(run.epsilon or "0", m),
        )
        models = run.definition.train(problem)
        curves = problem.stream.curves if run.is_online else {}
        return [
            (
                scores.of_weights(run, self.network, self.rows, weights, curves),
                {"w": weights.w, "s": np.array(weights.s)} | curves,
            )
            for weights in models
        ]

    def _fit(self, run: Run) -> Outcome:
        assert self.fit
        x, y, m = as_dense(self.rows.x), self.rows.y, run.data.m
        fit = self.fit
        if (weights := _row_weights(run.data, y[:m])) is not None:
            if "sample_weight" not in inspect.signature(fit).parameters:
                raise UserError(
                    f"method {run.method}: class_weight needs its fit to take sample_weight"
                )
            fit = partial(fit, sample_weight=weights)
        predicted = np.asarray(fit(x[:m].copy(), y[:m].copy(), run.data.seed)(x.copy()))
        if predicted.shape != y.shape:
            raise UserError(
                f"method {run.method}: fit must return a function giving one label a row"
            )
        wrong = np.abs(predicted - y) if run.data.is_regression else predicted != y
        return {"status": "ok"} | scores.risks(run, wrong), {}

    def describe(self, run: Run) -> dict[str, Any]:
        return {
            "label": run.label,
            "data": run.data.key,
            "switches": run.switches,
            "sizes": self.network.sizes,
            "units": self.units,
            "majority": scores.majority(run, self.rows.y),
            "macs": cost.macs(run, self.network),
            "versions": provenance.versions(run.engine),
            "processor": provenance.processor(self.device),
        }
