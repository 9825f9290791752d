"""What a run's record says of the model that it trained."""

import math
from typing import Any

import numpy as np

from wasspac.data.dataset import Prepared
from wasspac.files import Arrays
from wasspac.learn.models import Network, Weights, distance, errors, mean_loss
from wasspac.runs.run import Run

CURVE_POINTS = 20
DIVERGED = {"status": "diverged"}


def of_weights(
    run: Run, network: Network, rows: Prepared, weights: Weights, curves: Arrays
) -> dict[str, Any]:
    """An online run's risks are means along its curves; a batch run's are its last model's."""
    if weights.diverged:
        return DIVERGED
    moved = distance(weights.w, network.start())
    scores = {"status": "ok", "moved": moved, "log_scale": weights.s}
    if run.is_prior:
        return scores
    outputs, m = network.outputs(weights.w, rows.x), run.data.m
    loss = mean_loss(outputs[:m], rows.y[:m], weights.s, run.recipe.eta)
    if not math.isfinite(loss):
        return DIVERGED
    found = _online(curves) if curves else risks(run, errors(outputs, rows.y, run.recipe.ties))
    return scores | {"loss": loss} | found


def risks(run: Run, wrong: np.ndarray) -> dict[str, float]:
    parts = run.data.parts.items()
    return {name: float(wrong[part].mean()) for name, part in parts if part.stop > part.start}


def _online(curves: Arrays) -> dict[str, Any]:
    means = {"train": "after", "test": "probe", "before": "before"}
    ends = np.ceil(np.linspace(0, len(curves["probe"]), CURVE_POINTS + 1)[1:]).astype(int)
    return {name: float(curves[curve].mean()) for name, curve in means.items()} | {
        "curve": (np.cumsum(curves["probe"])[ends - 1] / ends).tolist()
    }


def majority(run: Run, y: np.ndarray) -> float:
    """The test error of the commonest training class."""
    return float(np.mean(y[run.data.parts["test"]] != np.bincount(y[: run.data.m]).argmax()))
