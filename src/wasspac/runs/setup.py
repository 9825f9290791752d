"""Train and score the runs that share their rows, their model and their backend."""

import inspect
import random
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from wasspac.config.hyperparameters import epsilon_value
from wasspac.data.dataset import Data, Prepared
from wasspac.data.scaling import as_dense
from wasspac.errors import UserError
from wasspac.files import Arrays, sha256
from wasspac.learn.backends import open_backend
from wasspac.learn.declaration import Method
from wasspac.learn.driver import Checkpoint, Stream, TrainingSet, Watch
from wasspac.learn.models import Model, Weights
from wasspac.learn.plugins import blaming
from wasspac.learn.problem import Problem
from wasspac.learn.row_weights import balanced, balanced_so_far
from wasspac.learn.trees import Trees
from wasspac.runs import cost, provenance, scores
from wasspac.runs.run import Run

Outcome = tuple[dict[str, Any], Arrays]


class Supplier(Protocol):
    def weights(self, run: Run) -> Weights: ...


class _Priors(Sequence[Weights]):
    """A run's priors. Each is read when it is needed, so that one at a time is in memory."""

    def __init__(self, run: Run, supplier: Supplier) -> None:
        self.runs, self.supplier = run.priors(), supplier

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self.supplier.weights(run) for run in self.runs[index]]
        return self.supplier.weights(self.runs[index])


class Setup:
    """What the runs of one cell, seed and replica share."""

    def __init__(self, run: Run, rows: Prepared, supplier: Supplier) -> None:
        self.run, self.rows, self.supplier = run, rows, supplier
        self.declared = run.plugin.load() if run.plugin else run.definition.method
        self.method: Method = self.declared.with_options(run.options)
        self.network = run.network(rows.x.shape[1])
        self.model: Model = self.network
        self.stack_size, self.device = 1, "cpu" if self.method.fit else run.device
        if not self.method.fit:
            with self._blaming():
                self.S = self._training_set()
            self.stack_size = self.S.backend.stack_size if run.is_prior else 1

    def _blaming(self) -> AbstractContextManager[None]:
        return blaming(self.run.plugin.path, self.declared) if self.run.plugin else nullcontext()

    def _training_set(self) -> TrainingSet:
        run, method, (x, y) = self.run, self.method, self.rows
        if method.model:
            from wasspac.learn.backends.autograd import Module

            self.model = Module(method.model, x.shape[1], self.network.classes, run.data.seed)
        hooks = method.loss, method.distance, method.optimiser
        backend = open_backend(run.engine, self.model, run.hyperparameters, run.device, *hooks)
        if run.data.is_regression:
            y = scores.units_by_row(run.data, y).standard(y)
        seen = len(y) if run.is_online else run.data.m  # an online run scores test rows as it goes
        weights = _row_weights(run.data, y[:seen])
        return TrainingSet(backend, x[:seen], y[:seen], run.data.seed, row_weights=weights)

    def learn(
        self, runs: Sequence[Run], checkpoint: Checkpoint, watch: Watch | None
    ) -> list[Outcome]:
        """Train one run, or a stack of priors."""
        seed_generators(self.run.data.seed)
        with self._blaming():
            if self.method.fit:
                return [self._fit(runs[0], self.method.fit)]
            self.S.checkpoint, self.S.watch = checkpoint, watch
            return self._train(runs)

    def problem(self, runs: Sequence[Run]) -> Problem:
        run, m, test = runs[0], runs[0].data.m, runs[0].data.parts["test"]
        steps = np.arange(run.hyperparameters.stream_length(m))
        # A model that learns from every row has no test rows, and is probed on its own.
        probes = test.start + steps % (test.stop - test.start) if test.stop > test.start else steps
        return Problem(
            self.S,
            Stream(self.S, probes),
            blocks=[run.blocks[r.block] for r in runs if r.block is not None] or run.blocks,
            priors=_Priors(run, self.supplier),
            epsilon=epsilon_value(run.epsilon or "0", m),
        )

    def _train(self, runs: Sequence[Run]) -> list[Outcome]:
        run, problem = runs[0], self.problem(runs)
        base: Any = run.definition.method.train
        returned = base(problem) if run.is_prior else [(self.method.train or base)(problem)]
        curves, outcomes = problem.stream.curves if run.is_online else {}, []
        for weights, figures in map(problem.outcome_of, returned):
            found = scores.of_weights(run, self.model, self._outputs, self.rows, weights, curves)
            if figures and found["status"] == "ok":
                found["figures"] = scores.of_figures(run, problem, self.rows, figures)
            outcomes.append((found, {"w": weights.w, "s": np.array(weights.s)} | curves))
        return outcomes

    def _outputs(self, w: np.ndarray) -> np.ndarray:
        """Return f_w on every row, from the backend if it has a forward pass of its own."""
        return getattr(self.S.backend, "outputs", self.model.outputs)(w, self.rows.x)

    def _fit(self, run: Run, fit: Any) -> Outcome:
        x, y, m = as_dense(self.rows.x), self.rows.y, run.data.m
        if (weights := _row_weights(run.data, y[:m])) is not None:
            if "sample_weight" not in inspect.signature(fit).parameters:
                raise UserError("class_weight needs fit to have a parameter sample_weight")
            fit = partial(fit, sample_weight=weights)
        predict = fit(x[:m].copy(), y[:m].copy(), run.data.seed)
        stored = {}
        if isinstance(predict, Trees):
            predict = predict.with_outputs(run.data.shape.classes)
            stored = predict._asdict() if run.data.source else {}
        predicted = np.asarray(predict(x.copy()))
        if predicted.shape != y.shape:
            raise UserError("fit must return a function giving one label a row")
        wrong = np.abs(predicted - y) if run.data.is_regression else predicted != y
        return {"status": "ok"} | scores.risks(run, wrong), stored

    def describe(self, run: Run) -> dict[str, Any]:
        found = {
            "label": run.label,
            "data": run.data.key,
            "switches": run.switches,
            "sizes": self.network.sizes,
            "units": scores.units_of(run.data, self.rows.y),
            "majority": scores.majority(run, self.rows.y),
            "macs": cost.macs(run, self.network),
            "versions": provenance.versions(run.engine),
            "processor": provenance.processor(self.device),
        }
        if run.plugin and run.has_own_model:
            path = Path(run.plugin.path).resolve()
            found["module"] = {
                "plugin": str(path),
                "checksum": sha256(path),
                "method": run.plugin.name,
                "seed": run.data.seed,
            }
        return found


def seed_generators(seed: int) -> None:
    """Seed the global generators, which a plugin may draw from."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _row_weights(data: Data, y: np.ndarray) -> np.ndarray | None:
    """Return each row's factor on the loss. Rows after the training rows are never learned."""
    if data.preparation.class_weight is None:
        return None
    if data.is_stream:
        return balanced_so_far(y)
    return np.append(balanced(y[: data.m]), np.ones(len(y) - data.m))
