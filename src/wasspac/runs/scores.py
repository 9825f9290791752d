"""Score a trained model for its run's record. A regression's errors are in the label's units."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wasspac.data.dataset import Data, Prepared
from wasspac.data.running_scale import RunningUnits
from wasspac.data.scaling import Units
from wasspac.errors import UserError
from wasspac.files import Arrays
from wasspac.learn.models import Model, Weights, distance, errors, mean_loss
from wasspac.learn.problem import Problem
from wasspac.runs.run import Run

CURVE_POINTS = 20
DIVERGED = {"status": "diverged"}


def units_of(data: Data, y: np.ndarray) -> Units:
    """Return the units in which the last model predicts."""
    if not data.is_regression:
        return Units()
    if not data.is_stream:
        return Units.of(y[data.fitted])
    first, later = np.split(y, [data.fitted.stop])
    return RunningUnits.of(first).along(later)[1].units


def units_by_row(data: Data, y: np.ndarray) -> Units:
    """Return the units in which each row is learned. Only a stream's units change."""
    if not (data.is_regression and data.is_stream):
        return Units(*(np.full(len(y), value) for value in units_of(data, y)))
    first, later = np.split(y, [data.fitted.stop])
    running = RunningUnits.of(first)
    pairs = zip(running.units, running.along(later)[0], strict=True)
    return Units(*(np.append(np.full(len(first), value), values) for value, values in pairs))


def of_weights(
    run: Run,
    network: Model,
    outputs_of: Callable[[np.ndarray], np.ndarray],
    rows: Prepared,
    weights: Weights,
    curves: Arrays,
) -> dict[str, Any]:
    """Score a batch run by its last model, and an online run by the means of its curves."""
    if weights.diverged:
        return DIVERGED
    moved = distance(weights.w, network.start())
    scores = {"status": "ok", "moved": moved, "log_scale": weights.s}
    if run.is_prior:
        return scores
    outputs, m, units = outputs_of(weights.w), run.data.m, units_of(run.data, rows.y)
    if run.data.is_regression:
        outputs = units.natural(outputs)[:, None]
    loss = mean_loss(outputs[:m], rows.y[:m], weights.s, run.hyperparameters.eta)
    if not math.isfinite(loss):
        return DIVERGED
    if not curves:
        return (
            scores | {"loss": loss} | risks(run, errors(outputs, rows.y, run.hyperparameters.ties))
        )
    scales = units_by_row(run.data, rows.y).scale[: len(curves["before"])]
    along = {name: scales * curves[name] for name in ("before", "after", "probe")}
    return scores | {"loss": loss} | (_stream if run.data.is_stream else _online)(run.data, along)


def of_figures(
    run: Run, problem: Problem, rows: Prepared, figures: Mapping[str, Any]
) -> dict[str, float]:
    """Return a method's figures as numbers. A list of models stands for their mean test risk."""
    test, units, found = run.data.parts["test"], units_of(run.data, rows.y), {}

    def test_risk(model: Any) -> float:
        outputs = problem.S.backend.model.outputs(problem.weights_of(model).w, rows.x[test])
        outputs = units.natural(outputs)[:, None] if run.data.is_regression else outputs
        return float(errors(outputs, rows.y[test], run.hyperparameters.ties).mean())

    for name, value in figures.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", str(name)):
            raise UserError(f"the figure {name!r} needs a name of a-z, digits and _")
        try:
            number = np.mean([*map(test_risk, value)]) if isinstance(value, list) else value
            found[name] = float(number.item() if hasattr(number, "item") else number)
        except (TypeError, ValueError, RuntimeError):
            raise UserError(
                f"the figure {name!r} is a {type(value).__name__}: give one number, or a list of "
                "models"
            ) from None
    return found


def risks(run: Run, wrong: np.ndarray) -> dict[str, float]:
    parts = run.data.parts.items()
    return {name: float(wrong[part].mean()) for name, part in parts if part.stop > part.start}


def _online(data: Data, curves: Arrays) -> dict[str, Any]:
    """Return an online run's mean errors, and the curve of its running test error.

    The error after an update is not a risk. It is given for classification, as in the paper.
    """
    means = {"test": "probe", "before": "before"}
    if not data.is_regression:
        means["train"] = "after"
    ends = np.ceil(np.linspace(0, len(curves["probe"]), CURVE_POINTS + 1)[1:]).astype(int)
    return {name: float(curves[curve].mean()) for name, curve in means.items()} | {
        "curve": (np.cumsum(curves["probe"])[ends - 1] / ends).tolist()
    }


def _stream(data: Data, curves: Arrays) -> dict[str, Any]:
    """Score each row before it is learned. The curve has each stretch's mean, to show drift."""
    first, scored = np.split(curves["before"], [data.fitted.stop])
    curve = [part.mean() for part in np.array_split(scored, min(CURVE_POINTS, len(scored)))]
    risk = float(scored.mean())
    return {"test": risk, "before": risk, "validation": float(first.mean()), "curve": curve}


def majority(run: Run, y: np.ndarray) -> float:
    """Return the test error of the commonest training class or, in a regression, of the median."""
    train, test = y[: run.data.m], y[run.data.parts["test"]]
    if not len(test):
        return 0.0
    if run.data.is_regression:
        return float(np.abs(test - np.median(train)).mean())
    return float(np.mean(test != np.bincount(train).argmax()))
