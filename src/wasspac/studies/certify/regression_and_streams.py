"""The study's tasks on regressions and streams. Each gives rows of `certificates.csv`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wasspac.bounds import regression
from wasspac.bounds.choices import NO_CERTIFICATE, REGRESSION_KINDS
from wasspac.bounds.replays import Replays, stopped_after
from wasspac.bounds.streams import ErrorSums, LossSums
from wasspac.data import own, readers
from wasspac.data.dataset import Data
from wasspac.data.scaling import Matrix, Units, into_unit_ball, radius_of
from wasspac.data.splits import divide_shuffled
from wasspac.learn.least_deviations import solve_with_intercept
from wasspac.model.certificate import STREAM, Certificate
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

    blocks = regression.blocks_after(len(aside), parts.sizes, K)
    weights, fitted = solve_with_intercept(
        x[train], units.standard(y[train]), blocks, len(train) ** -0.5
    )
    rows = draws, parts.sizes, x[held_out], y[held_out]
    found, models = regression.certified(
        weights, fitted, units, *rows, options["second_moment"], options["delta"]
    )
    errors = {
        name: float(
            np.average(regression.losses(model, x[test], y[test]), weights=raw.test_weights)
        )
        for name, model in models.items()
    }
    about = {"model": "linear", "dataset": data.name, "seed": data.seed, "method": "batch", "K": K}
    about |= {"aside": len(aside), "grouped": draws.joins_rows, "covers": draws.covers}
    familiar = own.Familiar.of(frame, aside, held_out, raw.draws, encoder.columns)
    encoding = Encoding(encoder, encoder.width, np.array([]), familiar=familiar)
    result = _rows(found, about, errors)
    for kind, name in REGRESSION_KINDS.items():
        certificate = replace(found, source=name, terms=found.bounds[name].terms)
        steps = (partial(into_ball, radius, True), partial(linear, models[name][None]))
        model = TrainedModel(encoding, steps, certificate, about={"name": f"the {kind} model"})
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
    about = {"model": run.model, "dataset": run.data.name, "seed": 0, "method": run.method}
    replay = Replays().find(*_raw_stream(run.data, trainer))
    end, stopped = len(curves["before"]), ""
    if replay is not None and replay < end:
        end, stopped = replay, stopped_after(replay)
    if end <= first:
        refusal = {"kind": NO_CERTIFICATE, "reason": stopped, "delta": options["delta"]}
        return {"certificates": [about | refusal | {"valid": False}]}
    sums.add({name: curve[first:end] for name, curve in curves.items()})
    found = sums.certificate(options["delta"])
    about["covers"] = ". The bounds have stopped: ".join(filter(None, [found.covers, stopped]))
    errors = scores.units_by_row(run.data, y).scale[first:end] * curves["before"][first:end]
    return _rows(found, about, {"prequential": float(errors.mean())})


def _raw_stream(data: Data, trainer: Trainer) -> tuple[Matrix, np.ndarray]:
    """Return the rows with one fixed scaling, so that a row that comes again is equal."""
    if not data.source:
        return readers.read(data.name, trainer.raw(data.name), "class", yeast_names=False)
    frame = data.own_rows().frame
    x = own.Encoder.fit(frame, data.source.max_cells, dense=False).encode(frame)
    return x, trainer.rows(data).y


def _rows(found: Certificate, about: Row, errors: Mapping[str, float]) -> dict[str, list[Row]]:
    about = about | {
        "m": found.rows,
        "rows": found.rows,
        "delta": found.delta,
        "valid": found.valid,
    }
    rows = [
        {"kind": name, "bound": bound.value, "test_error": errors.get(name), "reason": found.reason}
        | bound.terms
        | {"confidence": bound.terms["confidence"] + bound.terms.get("variance", 0)}
        for name, bound in found.bounds.items()
    ]
    if found.reason and found.covers == STREAM:  # such a diagnostic can be below the error
        rows = [{"kind": NO_CERTIFICATE, "reason": found.reason}]
    return {"certificates": [about | row for row in rows]}
