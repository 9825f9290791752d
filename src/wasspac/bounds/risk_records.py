"""The study's tasks on regressions and streams. Each gives rows of `certificates.csv`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wasspac.bounds import regression
from wasspac.bounds.online import ErrorSums, LossSums
from wasspac.bounds.risk import RiskBounds, rows_aside
from wasspac.config.preparation import Preparation
from wasspac.config.training import Recipe
from wasspac.data import own
from wasspac.data.dataset import Data
from wasspac.data.prepare import Units, into_unit_ball, radius_of, split
from wasspac.learn.backend import open_backend
from wasspac.learn.driver import TrainingSet
from wasspac.learn.models import Network
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer

Row = dict[str, Any]
K = 4
"""The confidence term grows as √(K ln K)."""


def of_regression(data: Data, options: Mapping[str, Any]) -> dict[str, list[Row]]:
    """Algorithm 1 on one shuffle, with ε = 1/√m, and its preprocessing from rows set aside."""
    assert data.source
    data.check_unchanged()
    frame, y = own.load(data.source).all_rows()
    how = Preparation(test_share=options["test_share"])
    train, _, test = split(data.shape.rows, how, data.seed, True, False, data.shape.test_rows)
    aside = train[: rows_aside(len(train))]
    encoder = own.Encoder.fit(frame.iloc[aside], data.source.max_cells, dense=False)
    x, units = encoder.encode(frame), Units.of(y[aside])
    into_unit_ball(x, radius_of(x[aside]))

    recipe = Recipe(cocob_alpha=100, full_blocks=True, **regression.CONVERGING)
    backend = open_backend("fused", Network((x.shape[1], 1), recipe), recipe)
    S = TrainingSet(backend, x[train], units.standard(y[train]))
    weights, fitted, blocks = regression.algorithm_1_after(len(aside), S, K, len(train) ** -0.5)
    posterior, *priors = (regression.in_units(w, units) for w in (weights, *fitted))
    found = regression.certificate(
        posterior, priors, blocks, S.x, y[train], options["second_moment"], options["delta"]
    )
    others = {"cross-validated": np.mean(priors, axis=0), "trivial": 0 * posterior}
    errors = {
        name: float(regression.losses(others.get(name, posterior), x[test], y[test]).mean())
        for name in found.bounds
    }
    about = {"model": "linear", "dataset": data.name, "seed": data.seed, "method": "batch", "K": K}
    return _rows(found, about, errors)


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
    about = about | {"m": found.m, "delta": found.delta, "valid": found.valid}
    rows = [
        {"kind": name, "bound": bound.value, "test_error": errors.get(name), "reason": found.reason}
        | bound.terms
        | {"confidence": bound.terms["confidence"] + bound.terms.get("variance", 0)}
        for name, bound in found.bounds.items()
    ]
    return {"certificates": [about | row for row in rows]}
