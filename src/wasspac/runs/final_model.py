"""The model that a run on a user's file ends with: a weighted mean, tested and certified."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from wasspac.data.dataset import Data
from wasspac.data.draws import Draws
from wasspac.data.own import Encoder, Familiar
from wasspac.data.own_rows import OwnRows
from wasspac.data.scaling import Matrix
from wasspac.data.splits import is_shuffled
from wasspac.errors import UserError
from wasspac.learn.row_weights import balanced
from wasspac.model.averaging import likeliest_weights, nearest_weights
from wasspac.model.calibration import CALIBRATION_ROWS
from wasspac.model.certificate import COVERAGE, interval_on_held_out_rows, on_held_out_rows
from wasspac.model.steps import mean_of, through, weighted_mean
from wasspac.model.trained import TrainedModel
from wasspac.runs.cells import Cell
from wasspac.runs.model_candidates import BASELINES
from wasspac.runs.run import Run
from wasspac.runs.stored_model import calibrated, model_of
from wasspac.runs.trainer import Trainer


class Tested(NamedTuple):
    """A model with its test rows, from which the report is made.

    Attributes:
        x, y: The rows as the model's members take them, and their classes' numbers or their values.
        outputs: The model's scores, or a regression's predictions.
        members: The same for each member.
        constant: The commonest training class, or the median training label.
        times: Each row's time, if the table is dated.
    """

    model: TrainedModel
    x: Matrix
    y: np.ndarray
    draws: Draws
    outputs: np.ndarray
    members: list[np.ndarray]
    constant: float
    times: np.ndarray | None


def final_model(members: Sequence[Sequence[Cell]], trainer: Trainer) -> tuple[TrainedModel, Tested]:
    """Weigh the members on the validation rows, train them on all the training rows, and certify.

    The test rows choose nothing, so the certificate gets all of δ. A dated table has no certificate
    to protect, so the model that is kept then learns from the test rows too.
    """
    trainer.prepare(members[0][0].run().data, trainer.settings.retrain)
    cells = [cell for choices in members if (cell := _best(choices, trainer))]
    if not cells:
        raise UserError("every model diverged: raise cocob_alpha, or set output_scale=false")
    weights, sharpness = _weigh([cell.run() for cell in cells], trainer)

    def trained_on(data: Data) -> TrainedModel:
        trainer.prepare(data, trainer.settings.retrain)
        models = [_model(_trained(cell.run(data), trainer), trainer) for cell in cells]
        mean = partial(weighted_mean, weights, sharpness, members=[m.steps[1:] for m in models])
        return replace(models[0], steps=(models[0].steps[0], mean))

    data = _with(cells[0].run().data, validation=0.0, scale_on="train")
    rows = data.own_rows()
    parts = rows.split(data.preparation, data.seed)
    tested = _tested(trained_on(data), data, rows, parts.test, trainer)
    model = _certified(tested, data, rows, trainer.settings.delta)
    encoder = model.encoding.encoder
    assert isinstance(encoder, Encoder)
    familiar = Familiar.of(rows.frame, parts.train, parts.test, rows.draws, encoder.columns)
    if rows.draws.time:
        data = _with(data, test_share=0.0)
        last = trained_on(data)
        model = replace(model, encoding=last.encoding, steps=last.steps)
    about = {
        "name": f"the model of {rows.label!r} in {data.name}",
        "dataset": data.name,
        "label": rows.label,
        "rows": data.m,
        "class_weight": data.preparation.class_weight,
        "members": [_describe(*pair) for pair in zip(cells, weights.tolist(), strict=True)],
    }
    encoding = replace(model.encoding, familiar=familiar)
    return replace(model, encoding=encoding, about=model.about | about), tested


def _with(data: Data, **changes: Any) -> Data:
    return replace(data, preparation=replace(data.preparation, **changes))


def _describe(cell: Cell, weight: float) -> dict[str, Any]:
    about = {"method": cell.method, "model": cell.run().architecture, "weight": weight}
    return about | {"alpha": cell.alpha, "K": cell.K, "epsilon": cell.epsilon}


def _best(choices: Sequence[Cell], trainer: Trainer) -> Cell | None:
    """Return the first cell with the lowest validation risk, or None if every one diverged."""
    risks = {}
    for cell in choices:
        record = trainer.store.run(_trained(cell.run(), trainer).key).record()
        if record["status"] == "ok":
            risks[cell] = record.get("validation", record.get("before", np.inf))
    return min(risks, key=lambda cell: risks[cell], default=None)


def _trained(run: Run, trainer: Trainer) -> Run:
    for runs in (run.priors(), [run]):
        trainer.train(runs, trainer.settings.retrain)
    return run


def _model(run: Run, trainer: Trainer) -> TrainedModel:
    if trainer.store.run(run.key).record()["status"] != "ok":
        raise UserError(f"{run.label} diverged on all the training rows: raise cocob_alpha")
    model = model_of(trainer.store, run.key)
    assert model
    return model


def _weigh(runs: Sequence[Run], trainer: Trainer) -> tuple[np.ndarray, np.ndarray]:
    """Return each member's weight, and the factor that turns its scores into probabilities."""
    data, models = runs[0].data, [_model(run, trainer) for run in runs]
    validation, test = data.parts["validation"], data.parts["test"]
    sharpness = np.array(
        [
            1.0  # scikit-learn's models give probabilities already
            if run.method in BASELINES
            else calibrated(model, trainer.store, run.key, data.m, test.stop - test.start).sharpness
            for run, model in zip(runs, models, strict=True)
        ]
    )
    x, y = (part[validation][-4 * CALIBRATION_ROWS :] for part in trainer.rows(data))
    if len(runs) == 1 or not len(y):
        return np.full(len(runs), 1 / len(runs)), sharpness
    outputs = np.array([through(model.steps[1:], x) for model in models], float)
    if data.is_regression:
        return nearest_weights(outputs[:, :, 0], y), sharpness
    chances = softmax(sharpness[:, None, None] * outputs, axis=2)[:, np.arange(len(y)), y]
    row_weights = balanced(y) if data.preparation.class_weight else np.ones(len(y))
    return likeliest_weights(chances, row_weights), sharpness


def _tested(
    model: TrainedModel, data: Data, rows: OwnRows, places: np.ndarray, trainer: Trainer
) -> Tested:
    """Score the test rows, whose `places` are their positions in the user's table."""
    x, y = trainer.rows(data)
    test, mean = data.parts["test"], model.steps[1]
    assert isinstance(mean, partial)
    known = y[: data.m]
    members = [through(steps, x[test]) for steps in mean.keywords["members"]]
    weights, sharpness = mean.args
    return Tested(
        model,
        x[test],
        y[test],
        rows.draws.of_rows(places),
        outputs=mean_of(weights, sharpness, np.array(members, float)),
        members=members,
        constant=float(np.median(known) if data.is_regression else np.bincount(known).argmax()),
        times=None if rows.draws.times is None else rows.draws.times[rows.draws.codes[places]],
    )


def _certified(tested: Tested, data: Data, rows: OwnRows, delta: float) -> TrainedModel:
    """Return the model with its test error, its certificate, and a regression's interval."""
    model, draws, doubt = tested.model, tested.draws, _why_not_certified(data, rows)
    certificate = half_width = None
    if model.is_regression:
        errors = np.abs(tested.outputs[:, 0] - tested.y)
        certificate = None if doubt else interval_on_held_out_rows(errors, draws, delta)
        if certificate:
            half_width = certificate.value
        else:
            half_width = float(np.quantile(errors, COVERAGE, method="higher"))
            doubt = doubt or "too few of the test rows are independent to certify the interval"
    else:
        classes = model.encoding.classes
        labels, predicted = classes[tested.y], classes[tested.outputs.argmax(axis=1)]
        errors = labels != predicted
        if not doubt:
            certificate = on_held_out_rows(labels, predicted, classes, draws, delta)
    about = {
        "test": {"rows": len(errors), "covers": rows.covers, "error": float(errors.mean())},
        "remark": f"There is no certificate, because {doubt}." if doubt else "",
    }
    return replace(model, certificate=certificate, half_width=half_width, about=model.about | about)


def _why_not_certified(data: Data, rows: OwnRows) -> str:
    if rows.draws.doubt:
        return rows.draws.doubt
    if not rows.has_new_test_rows:
        return "every row of the test file is a copy of a training row, or shares its subject"
    if not (data.shape.test_rows or is_shuffled(data.preparation, data.seed)):
        return "the test rows were taken in the file's order. Set shuffle=true"
    return ""
