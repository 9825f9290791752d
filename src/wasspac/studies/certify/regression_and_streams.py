"""The study's tasks on regressions and streams. Each gives rows of `certificates.csv`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wasspac.bounds import _regression
from wasspac.bounds._choices import REGRESSION_KINDS
from wasspac.bounds._risk_bounds import RiskBounds
from wasspac.bounds._stream_bounds import ErrorSums, LossSums
from wasspac.data import own
from wasspac.data.dataset import Data
from wasspac.data.scaling import Units, into_unit_ball, radius_of
from wasspac.data.splits import divide_shuffled
from wasspac.learn.least_deviations import solve_with_intercept
from wasspac.model.encoding import Encoding
from wasspac.model.steps import into_ball, linear
from wasspac.model.trained import TrainedModel
from wasspac.runs import scores
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer
from wasspac.studies.certify import stored_models
from wasspac.studies.certify.raw_rows import shuffled_rows
from wasspac.studies.task import Task

Row = dict[str, Any]
K = 4
"""The number of priors. It is small because the confidence term grows as √(K ln K)."""


def of_regression(data: Data, task: Task, trainer: Trainer) -> dict[str, list[Row]]:
    """Train and certify Algorithm 1 on one shuffle, with ε = 1/√m.

    The preprocessing is fitted on rows that are set aside.
    """
    assert data.source
    options, raw = task.options, shuffled_rows(data, task.options, trainer)
    frame, y, test, draws = raw.x, raw.y, raw.test, raw.draws.of_rows(raw.train)
    parts = divide_shuffled(draws.codes, data.seed)
    aside, held_out = raw.train[parts.aside], raw.train[parts.held_out]
    train = np.concatenate([aside, held_out])
    encoder = own.Encoder.fit(frame.iloc[aside], data.source.max_cells, dense=False)
    x, units = encoder.encode(frame), Units.of(y[aside])
    radius = radius_of(x[aside])
    into_unit_ball(x, radius)

    blocks = _regression.blocks_after(len(aside), parts.sizes, K)
    weights, fitted = solve_with_intercept(
        x[train], units.standard(y[train]), blocks, len(train) ** -0.5
    )
    posterior, *priors = (_regression.in_units(w, units) for w in (weights, *fitted))
    second_moment, delta = options["second_moment"], options["delta"]
    found = _regression.certificate_of_draws(
        posterior, priors, draws, parts.sizes, x[held_out], y[held_out], second_moment, delta
    )
    others = {"cross-validated": np.mean(priors, axis=0), "trivial": 0 * posterior}
    models = dict.fromkeys(found.bounds, posterior) | others
    errors = {
        name: float(
            np.average(_regression.losses(model, x[test], y[test]), weights=raw.test_weights)
        )
        for name, model in models.items()
    }
    about = {"model": "linear", "dataset": data.name, "seed": data.seed, "method": "batch", "K": K}
    about |= {"aside": len(aside), "grouped": draws.joins_rows, "covers": draws.covers}
    result, encoding = _rows(found, about, errors), Encoding(encoder, encoder.width, np.array([]))
    for kind, name in REGRESSION_KINDS.items():
        said = " ".join(str(replace(found, bounds={name: found.bounds[name]})).split())
        steps = (partial(into_ball, radius, True), partial(linear, models[name][None]))
        model = TrainedModel(encoding, steps, about={"name": f"the {kind} model", "remark": said})
        stored_models.save(model, data, raw.schema, trainer.store.certified(task.name_of(kind)))
        (row,) = (row for row in result["certificates"] if row["kind"] == name)
        row |= {"stored": task.name_of(kind), "stored_as": kind}
    return result


def of_stream(run: Run, trainer: Trainer, options: Mapping[str, Any]) -> dict[str, list[Row]]:
    """Return a run's bounds over its scored rows. The theorems apply only to Algorithm 2."""
    (trained,) = trainer.train([run])
    record, arrays, first = trained.record(), trained.arrays(), run.data.fitted.stop
    if record["status"] != "ok":
        return {}
    curves = {name: curve for name, curve in arrays.items() if name not in ("w", "s")}
    y, with_theorems = trainer.rows(run.data).y, run.kind == "online" and run.model == "linear"
    sums: ErrorSums | LossSums = ErrorSums(with_theorems)
    if run.data.is_regression:
        norm = float(arrays["norm"][first - 1])
        sums = LossSums.after_first(y[:first], options["second_moment"], norm, with_theorems)
        curves |= {"label": y} | scores.units_by_row(run.data, y)._asdict()
    sums.add({name: curve[first : len(curves["before"])] for name, curve in curves.items()})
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
