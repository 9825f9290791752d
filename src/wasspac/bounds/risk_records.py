"""The study's tasks on regressions and streams. Each gives rows of `certificates.csv`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from wasspac.bounds import regression
from wasspac.bounds.choices import REGRESSION_KINDS
from wasspac.bounds.online import ErrorSums, LossSums
from wasspac.bounds.records import shuffled_rows
from wasspac.bounds.risk import RiskBounds, rows_aside
from wasspac.bounds.sample import copies_among
from wasspac.config.training import Recipe
from wasspac.data import own
from wasspac.data.dataset import Data
from wasspac.data.prepare import Units, into_unit_ball, radius_of
from wasspac.learn.backend import open_backend
from wasspac.learn.driver import TrainingSet
from wasspac.learn.models import Network
from wasspac.runs.run import Run
from wasspac.runs.tasks import Task
from wasspac.runs.trainer import Trainer

Row = dict[str, Any]
K = 4
"""The confidence term grows as √(K ln K)."""


def of_regression(data: Data, task: Task, trainer: Trainer) -> dict[str, list[Row]]:
    """Algorithm 1 on one shuffle, with ε = 1/√m, and its preprocessing from rows set aside."""
    assert data.source
    options, random = task.options, np.random.default_rng(data.seed)
    frame, y, train, test, schema, groups, shares = shuffled_rows(data, options, trainer)
    copies = copies_among(frame.iloc[train], y[train]) if groups is None else ""
    if groups is not None:  # one row of each, at random
        order = random.permutation(len(train))
        train = random.permutation(train[order[np.unique(groups[order], return_index=True)[1]]])
    aside = train[: rows_aside(len(train))]
    encoder = own.Encoder.fit(frame.iloc[aside], data.source.max_cells, dense=False)
    x, units = encoder.encode(frame), Units.of(y[aside])
    into_unit_ball(x, radius := radius_of(x[aside]))

    recipe = Recipe(cocob_alpha=100, full_blocks=True, **regression.CONVERGING)
    backend = open_backend("fused", Network((x.shape[1], 1), recipe), recipe)
    S = TrainingSet(backend, x[train], units.standard(y[train]))
    weights, fitted, blocks = regression.algorithm_1_after(len(aside), S, K, len(train) ** -0.5)
    posterior, *priors = (regression.in_units(w, units) for w in (weights, *fitted))
    found = regression.certificate(
        posterior, priors, blocks, S.x, y[train], options["second_moment"], options["delta"]
    )
    others = {"cross-validated": np.mean(priors, axis=0), "trivial": 0 * posterior}
    models = dict.fromkeys(found.bounds, posterior) | others
    errors = {
        name: float(np.average(regression.losses(model, x[test], y[test]), weights=shares))
        for name, model in models.items()
    }
    about = {"model": "linear", "dataset": data.name, "seed": data.seed, "method": "batch", "K": K}
    result = _rows(found, about | {"aside": len(aside), "warning": copies}, errors)
    for kind, name in REGRESSION_KINDS.items():
        said = str(replace(found, bounds={name: found.bounds[name]}))
        record = {"certificate": " ".join([*said.split(), copies]).strip(), "radius": radius}
        record |= {"encoder": encoder.to_json(), "schema": schema, "classes": []}
        trainer.store.certified(task.name_of(kind)).save(record, {"weights": models[name][None]})
        (row,) = (row for row in result["certificates"] if row["kind"] == name)
        row |= {"stored": task.name_of(kind), "stored_as": kind, "grouped": groups is not None}
    return result


def of_stream(run: Run, trainer: Trainer, options: Mapping[str, Any]) -> dict[str, list[Row]]:
    """The bounds of a run along its scored rows. The theorems are Algorithm 2's alone."""
    (stored,) = trainer.train([run])
    record, arrays, first = stored.record(), stored.arrays(), run.data.fitted.stop
    if record["status"] != "ok":
        return {}
    curves = {name: curve[first:] for name, curve in arrays.items() if name not in ("w", "s")}
    y, with_theorems = trainer.rows(run.data).y, run.kind == "online" and run.model == "linear"
    sums: ErrorSums | LossSums = ErrorSums(with_theorems)
    if run.data.is_regression:
        norm = float(arrays["norm"][first - 1])
        sums = LossSums.after_first(y[:first], options["second_moment"], norm, with_theorems)
    sums.add(curves, y[first:][: len(curves["before"])])
    about = {"model": run.model, "dataset": run.data.name, "seed": 0, "method": run.method}
    return _rows(sums.certificate(options["delta"]), about, {"prequential": record["test"]})


def _rows(found: RiskBounds, about: Row, errors: Mapping[str, float]) -> dict[str, list[Row]]:
    about = about | {"m": found.m, "rows": found.m, "delta": found.delta, "valid": found.valid}
    rows = [
        {"kind": name, "bound": bound.value, "test_error": errors.get(name), "reason": found.reason}
        | bound.terms
        | {"confidence": bound.terms["confidence"] + bound.terms.get("variance", 0)}
        for name, bound in found.bounds.items()
    ]
    return {"certificates": [about | row for row in rows]}
