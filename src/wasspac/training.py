"""Carry out runs: train, score, and save each in the store."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from wasspac import cost, provenance
from wasspac.data.dataset import Data, Prepared
from wasspac.data.fetch import fetch
from wasspac.data.prepare import nudge
from wasspac.errors import UserError
from wasspac.learn import algorithms
from wasspac.learn.algorithms import Sample
from wasspac.learn.backend import Backend, Objective, open_backend
from wasspac.learn.models import Network, Weights, distance, errors, mean_loss
from wasspac.learn.recipe import epsilon_value
from wasspac.power.energy import measure
from wasspac.runs import Run
from wasspac.settings import Settings
from wasspac.storage import Arrays, read_arrays
from wasspac.store import FileCheckpoint, Store, is_readable

CURVE_POINTS = 20

Watch = Callable[[int, Weights], None]
Outcome = tuple[dict[str, Any], Arrays]


def prepare(data: Data, settings: Settings) -> None:
    store = Store.under(settings.results)
    if not store.has_data(data):
        if not data.source:
            fetch(data.name, store.raw(data.name), settings.mirror)
        store.save_data(data, *data.prepare(store.raw(data.name)))


def train(runs: Sequence[Run], settings: Settings) -> None:
    """Train those of the runs that are not in the store, and any prior that they lack."""
    store = Store.under(settings.results)
    for _, alike in groupby(runs, lambda r: (r.data.key, r.model, r.replica, r.custom, r.recipe)):
        pending = [run for run in alike if not store.has_run(run)]
        if pending:
            trainer = Trainer(pending[0], settings)
            for team in trainer.teams(pending):
                trainer.train(team)


@dataclass
class Trainer:
    """Trains runs that have the data, model, replica and loss of `like`."""

    like: Run
    settings: Settings

    @property
    def store(self) -> Store:
        return Store.under(self.settings.results)

    @cached_property
    def rows(self) -> Prepared:
        data = self.like.data
        rows = self.store.prepared(data)
        if self.like.replica:
            nudge(rows.x[: data.m], [int(data.key, 16), self.like.replica])
        return rows

    @cached_property
    def network(self) -> Network:
        return self.like.network(self.rows.x.shape[1])

    @cached_property
    def backend(self) -> Backend:
        run, custom = self.like, self.like.custom
        loss, metric = (custom.loss, custom.distance) if custom else (None, None)
        return open_backend(run.engine, self.network, run.recipe, run.device, loss, metric)

    @cached_property
    def sample(self) -> Sample:
        m = self.like.data.m
        return Sample(self.backend, self.rows.x[:m], self.rows.y[:m])

    @cached_property
    def stream(self) -> Sample:
        """An online learner scores test rows as it goes."""
        return Sample(self.backend, *self.rows)

    def teams(self, runs: Sequence[Run]) -> Iterator[Sequence[Run]]:
        for are_priors, members in groupby(runs, lambda run: run.kind == "prior"):
            listed, size = list(members), self.backend.team_size if are_priors else 1
            yield from (listed[i : i + size] for i in range(0, len(listed), size))

    def train(self, team: Sequence[Run], watch: Watch | None = None) -> None:
        """Train one run, or a team of priors, which share the cost equally."""
        first = team[0]
        self._ensure_priors(first)
        checkpoint = self.store.checkpoint(team, self.settings.checkpoint_seconds)
        with measure(first.device) as reading, np.errstate(all="ignore"):
            if first.kind == "fit":
                outcomes = [self._fit(first)]
            elif first.kind == "prior_mean":
                outcomes = [self._score(first, self._mean_of_priors(first))]
            elif first.streaming:
                outcomes = [self._follow(first, checkpoint, watch)]
            else:
                objectives, seed = [self._objective(run) for run in team], first.data.seed
                found = algorithms.minimise(self.sample, objectives, seed, checkpoint, watch)
                outcomes = [self._score(*pair) for pair in zip(team, found, strict=True)]
        joules = None if checkpoint.earlier_seconds else reading.joules  # a part is not the whole
        spent = {
            "cpu_seconds": (reading.cpu_seconds + checkpoint.earlier_seconds) / len(team),
            "wall_seconds": (reading.wall_seconds + checkpoint.earlier_seconds) / len(team),
            "source": reading.source if joules else "none",
            "joules": joules and joules / len(team),
        }
        for run, (scores, arrays) in zip(team, outcomes, strict=True):
            self.store.save_run(run, self._describe(run) | scores | spent, arrays)
        checkpoint.path.unlink(missing_ok=True)

    def _ensure_priors(self, run: Run) -> None:
        """Damage that a file's size and time do not betray is found here, and mended."""
        path = self.store.run_path
        lost = [p for p in run.priors() if not is_readable(path(p.key, ".npz"), read_arrays)]
        train(lost, self.settings)

    def _describe(self, run: Run) -> dict[str, Any]:
        y, test = self.rows.y, run.data.parts["test"]
        commonest = np.bincount(y[: run.data.m]).argmax()
        return {
            "label": run.label,
            "data": run.data.key,
            "switches": run.switches,
            "sizes": self.network.sizes,
            "majority": float(np.mean(y[test] != commonest)),
            "macs": cost.macs(run, self.network),
            "versions": provenance.versions(),
            "processor": provenance.processor(),
        }

    def _objective(self, run: Run) -> Objective:
        if run.kind == "prior":
            return algorithms.prior(run.blocks[run.block or 0])
        if run.epsilon is None:
            return algorithms.erm()
        m = run.data.m
        epsilon = epsilon_value(run.epsilon, m)
        if run.kind == "l2":
            return algorithms.weight_decay(self.network.size, epsilon)
        priors = (self.store.weights(prior).w for prior in run.priors())
        return algorithms.posterior(priors, run.blocks, m, epsilon)

    def _mean_of_priors(self, run: Run) -> Weights:
        w, s, priors = np.zeros(self.network.size), 0.0, run.priors()
        for weights in map(self.store.weights, priors):
            w, s = w + weights.w, s + weights.s
        return Weights((w / len(priors)).astype(np.float32), s / len(priors))

    def _score(self, run: Run, weights: Weights) -> Outcome:
        arrays = {"w": weights.w, "s": np.array(weights.s)}
        if weights.diverged:
            return {"status": "diverged"}, arrays
        scores: dict[str, Any] = {
            "status": "ok",
            "moved": distance(weights.w, self.start),
            "log_scale": weights.s,
        }
        if run.kind != "prior":
            outputs, y = self.network.outputs(weights.w, self.rows.x), self.rows.y
            m = run.data.m
            scores["loss"] = mean_loss(outputs[:m], y[:m], weights.s, run.recipe.eta)
            scores |= self._risks(errors(outputs, y, run.recipe.ties))
            if not math.isfinite(scores["loss"]):
                return {"status": "diverged"}, arrays
        return scores, arrays

    @cached_property
    def start(self) -> np.ndarray:
        return self.network.start()

    def _risks(self, wrong: np.ndarray) -> dict[str, float]:
        parts = self.like.data.parts.items()
        return {name: float(wrong[part].mean()) for name, part in parts if part.stop > part.start}

    def _follow(self, run: Run, checkpoint: FileCheckpoint, watch: Watch | None) -> Outcome:
        test, n = run.data.parts["test"], run.stream_length
        probes = test.start + np.arange(n) % (test.stop - test.start)
        learner = self.backend.online_learner(proximal=run.kind == "online")
        steps = run.steps_per_row
        curves = algorithms.follow(self.stream, learner, steps, probes, checkpoint, watch)
        scores, arrays = self._score(run, learner.weights())
        if scores["status"] == "ok":
            scores.pop("validation", None)
            means = {"train": "after", "test": "probe", "before": "before"}
            scores |= {name: float(curves[curve].mean()) for name, curve in means.items()}
            ends = np.ceil(np.linspace(0, n, CURVE_POINTS + 1)[1:]).astype(int)
            scores["curve"] = (np.cumsum(curves["probe"])[ends - 1] / ends).tolist()
        return scores, arrays | curves

    def _fit(self, run: Run) -> Outcome:
        assert run.custom is not None and run.custom.fit is not None
        (x, y), m = self.rows, run.data.m
        predicted = np.asarray(run.custom.fit(x[:m].copy(), y[:m].copy(), run.data.seed)(x.copy()))
        if predicted.shape != y.shape:
            raise UserError(
                f"method {run.method}: fit must return a function giving one label a row"
            )
        return {"status": "ok"} | self._risks(predicted != y), {}
