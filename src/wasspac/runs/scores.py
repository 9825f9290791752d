"""Score a trained model for its run's record. A regression's errors are in the label's units."""

import math
from typing import Any

import numpy as np

from wasspac.data.dataset import Data, Prepared
from wasspac.data.running_scale import RunningUnits
from wasspac.data.scaling import Units
from wasspac.files import Arrays
from wasspac.learn.models import Network, Weights, distance, errors, mean_loss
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
    run: Run, network: Network, rows: Prepared, weights: Weights, curves: Arrays
) -> dict[str, Any]:
    """Score a batch run by its last model, and an online run by the means of its curves."""
    if weights.diverged:
        return DIVERGED
    moved = distance(weights.w, network.start())
    scores = {"status": "ok", "moved": moved, "log_scale": weights.s}
    if run.is_prior:
        return scores
    outputs, m, units = network.outputs(weights.w, rows.x), run.data.m, units_of(run.data, rows.y)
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
    if run.data.is_regression:
        return float(np.abs(test - np.median(train)).mean())
    return float(np.mean(test != np.bincount(train).argmax()))
