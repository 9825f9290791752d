"""The model that a run on a user's file ends with: chosen, trained again, tested and certified."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wasspac.data.dataset import Data
from wasspac.data.draws import RECORDING
from wasspac.data.own_rows import OwnRows
from wasspac.data.splits import is_shuffled
from wasspac.errors import UserError
from wasspac.model.certificate import on_held_out_rows
from wasspac.model.encoding import NewRows
from wasspac.model.trained import TrainedModel
from wasspac.runs.cells import Cell
from wasspac.runs.run import Run
from wasspac.runs.stored_model import calibrated, model_of
from wasspac.runs.trainer import Trainer


def final_model(
    candidates: Sequence[Cell], baselines: Sequence[Cell], trainer: Trainer
) -> TrainedModel:
    """Choose on the validation rows, train again on all the training rows, and certify.

    The test rows choose nothing, so the certificate gets all of δ. The baselines are trained again
    too, so that they see the same rows.
    """
    chosen, among = _choose(candidates, trainer)
    how = replace(chosen.run().data.preparation, validation=0.0, scale_on="train")
    data = replace(chosen.run().data, preparation=how)
    runs = [cell.run(data) for cell in (chosen, *baselines)]
    record, *others = (trainer.train([r], trainer.settings.retrain)[0].record() for r in runs)
    if record["status"] != "ok":
        raise UserError(f"{runs[0].label} diverged on all the training rows: raise cocob_alpha")
    model, rows = _model(runs[0], trainer), data.own_rows()
    test = rows.split(how, data.seed).test
    labels, scores = rows.labels[test], model.scores(NewRows(rows.frame.iloc[test]))
    results: dict[str, Any] = {
        "rows": len(test),
        "covers": rows.covers,
        "constant": record["majority"],
    }
    results["baselines"] = {
        cell.kind: r.get("test") for cell, r in zip(baselines, others, strict=True)
    }
    certificate, remark = None, _why_not_certified(data, rows)
    if model.is_regression:
        results["error"] = float(np.abs(scores[:, 0] - labels).mean())
    else:
        classes = model.encoding.classes
        predicted = classes[scores.argmax(axis=1)]
        results["error"] = float(np.mean(predicted != labels))
        results["confusion"] = _confusion(labels, predicted, classes)
        if not remark:
            draws, delta = rows.draws.of_rows(test), trainer.settings.delta
            certificate = on_held_out_rows(labels, predicted, classes, draws, delta)
    about = model.about | {
        "name": f"{chosen.run().label}, trained on all {data.m:,} training rows",
        "dataset": data.name,
        "label": rows.label,
        "choice": {
            "method": chosen.method,
            "model": chosen.model,
            "K": chosen.K,
            "epsilon": chosen.epsilon,
            "among": among,
            "rows": data.m,
            "key": runs[0].key,
        },
        "test": results,
        "remark": f"There is no certificate, because {remark}." if remark else "",
    }
    return replace(
        model, certificate=certificate, sharpness=_sharpness(chosen.run(), trainer), about=about
    )


def _choose(candidates: Sequence[Cell], trainer: Trainer) -> tuple[Cell, int]:
    """Return the cell with the lowest validation risk, and the number of cells compared.

    If no cell has a validation risk, the first cell that did not diverge is chosen.
    """
    distinct = {cell.run().key: cell for cell in reversed(candidates)}
    risks = {}
    for cell in reversed(distinct.values()):
        record = trainer.train([cell.run()])[0].record()
        if record["status"] == "ok":
            risks[cell] = record.get("validation", record.get("before", np.inf))
    if not risks:
        raise UserError(
            "every candidate model diverged: raise cocob_alpha, or set output_scale=false"
        )
    best = min(risks, key=lambda cell: risks[cell])
    return best, len(risks) if np.isfinite(risks[best]) else 1


def _model(run: Run, trainer: Trainer) -> TrainedModel:
    trainer.prepare(run.data)
    model = model_of(trainer.store, run.key)
    assert model
    return model


def _sharpness(run: Run, trainer: Trainer) -> float:
    """Return the chosen run's calibration factor.

    The final model takes this factor, because it was itself trained on the validation rows.
    """
    test = run.data.parts["test"]
    sizes = run.data.m, test.stop - test.start
    return calibrated(_model(run, trainer), trainer.store, run.key, *sizes).sharpness


def _why_not_certified(data: Data, rows: OwnRows) -> str:
    if data.is_regression:
        return (
            "an absolute error has no upper limit. `certify` bounds it for a linear model, given "
            "second_moment"
        )
    if rows.draws.is_recording:
        return RECORDING
    if not rows.has_new_test_rows:
        return "every row of the test file shares a draw with training rows"
    if not (data.shape.test_rows or is_shuffled(data.preparation, data.seed)):
        return "the test rows were taken in the file's order. Set shuffle=true"
    return ""


def _confusion(labels: np.ndarray, predicted: np.ndarray, classes: np.ndarray) -> list[list[int]]:
    """Return [true class, predicted class, count] for each pair that occurs, by class index."""
    pairs = np.column_stack([pd.Index(classes).get_indexer(side) for side in (labels, predicted)])
    return np.column_stack(np.unique(pairs, axis=0, return_counts=True)).tolist()
