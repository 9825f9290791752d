"""A user's own classifier or feature extractor, trained without the rows that certify it."""

import copy
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from wasspac.bounds._features import FeatureMap, centring, standardising
from wasspac.bounds._sample import Fittable, Sample, classes_of
from wasspac.data.draws import Draws
from wasspac.data.own import Familiar
from wasspac.data.scaling import take
from wasspac.errors import UserError
from wasspac.model.certificate import on_held_out_rows
from wasspac.model.encoding import Encoding, as_numbers
from wasspac.model.steps import Step, through
from wasspac.model.trained import TrainedModel

EPOCHS = 30
FEWEST_STEPS = 1000


def is_module(thing: Any) -> bool:
    """Return whether `thing` is a torch module, without importing torch."""
    return any(kind.__module__ == "torch.nn.modules.module" for kind in type(thing).__mro__)


def is_frozen(extractor: Any) -> bool:
    if is_module(extractor):
        return not any(parameter.requires_grad for parameter in extractor.parameters())
    return isinstance(extractor, FrozenEstimator)


def unfitted(estimator: Any, encoder: Fittable | None, method: str, seed: int) -> Any:
    """Return an unfitted copy of the estimator, in a pipeline after the encoder if there is one.

    An estimator that is wrapped in `sklearn.frozen.FrozenEstimator` stays fitted.
    """
    if not (hasattr(estimator, "fit") and hasattr(estimator, method)):
        raise UserError(
            f"{type(estimator).__name__} has no fit and {method}: give a scikit-learn estimator "
            "with both methods, or a torch module"
        )
    fresh = clone(estimator if encoder is None else make_pipeline(encoder, estimator), safe=False)
    given = fresh.get_params() if hasattr(fresh, "get_params") else {}
    seeds = {k: seed for k, v in given.items() if k.endswith("random_state") and v is None}
    return fresh.set_params(**seeds) if seeds else fresh


def names_column(estimator: Any, column: str) -> bool:
    """Return whether the estimator was fitted with this column, or names it in a parameter."""
    if column in getattr(estimator, "feature_names_in_", ()):
        return True
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return any(repr(column) in repr(value) for value in parameters.values())


@dataclass(frozen=True, eq=False, repr=False)
class EstimatorModel(TrainedModel):
    """A user's scikit-learn classifier, which does its own encoding."""

    def predict(self, x: Any) -> np.ndarray:
        rows = self._checked(x)
        return np.ravel(self.model.predict(rows)) if rows.shape[0] else self.classes[:0]

    def predict_proba(self, x: Any) -> np.ndarray:
        rows = self._checked(x)
        return self.model.predict_proba(rows) if rows.shape[0] else np.empty((0, len(self.classes)))

    def _checked(self, x: Any) -> Any:
        rows = self.encoding.read(x)
        if unfamiliar := self._unfamiliar(rows):
            warnings.warn(unfamiliar, stacklevel=3)
        return rows.frame


def of_estimator(fitted: Any, y: np.ndarray, subject: str | None) -> TrainedModel:
    if not hasattr(fitted, "predict"):
        raise UserError(f"{type(fitted).__name__} has no predict: give a trained classifier")
    classes = np.asarray(getattr(fitted, "classes_", classes_of(y)))
    return EstimatorModel(Encoding(None, 0, classes, subject=subject), (), model=fitted)


def of_module(module: Any, sample: Sample, shape: tuple[int, ...], seed: int) -> TrainedModel:
    """Train a copy of a torch module on the rows set aside."""
    trained, steps = _trained(module, sample, shape, seed, with_head=False)
    return of_steps(sample.encoding, steps, trained)


def of_steps(encoding: Encoding, steps: list[Step], module: Any) -> TrainedModel:
    first = partial(_first_scores, len(encoding.classes))
    return TrainedModel(encoding, (*steps, first), model=module)


def of_trained_module(module: Any, x: Any, y: np.ndarray, subject: str | None) -> TrainedModel:
    """Wrap a trained torch module, without training it further.

    Score i is for label i if every label is the index of a score. Otherwise the scores are for the
    labels in sorted order.
    """
    from wasspac.bounds import _network_training

    trained = copy.deepcopy(module).cpu().float().eval()
    first = as_numbers(take(x, slice(2)), None)
    step = partial(_network_training.outputs, trained, tuple(x.shape[1:]))
    classes = classes_of(y)
    width = step(first).shape[1]
    if set(classes.tolist()) <= set(range(width)) and width > 1:
        classes = np.arange(width)
    elif len(classes) != width:
        raise UserError(
            f"the module gives {width} scores, but there are {len(classes)} classes: give each "
            "label as the number of its score, from 0"
        )
    encoding = Encoding(None, first.shape[1], classes, subject=subject)
    return TrainedModel(encoding, (step,), model=trained)


def certified(
    model: TrainedModel, x: Any, y: np.ndarray, rows: np.ndarray, draws: Draws, delta: float
) -> TrainedModel:
    """Return the model with a hold-out certificate, from `rows`, which it was not trained on."""
    try:
        with warnings.catch_warnings():  # held-out rows may have categories that training lacked
            warnings.filterwarnings("ignore", "Column .* not seen in training")
            predicted = model.predict(take(x, rows))
    except NotFittedError:
        raise UserError(
            "aside=0 certifies a model that is trained already, and this one is not: fit it on "
            "other rows first, or leave out aside"
        ) from None
    certificate = on_held_out_rows(y[rows], predicted, classes_of(y), draws.of_rows(rows), delta)
    training = np.setdiff1d(np.arange(len(y)), rows)
    if not len(training):  # the training rows are unknown, so half of the draws stand for them
        training, rows = rows[draws.codes % 2 == 0], rows[draws.codes % 2 == 1]
    familiar = model.encoding.familiar or Familiar.of(x, training, rows, draws)
    return replace(
        model, certificate=certificate, encoding=replace(model.encoding, familiar=familiar)
    )


def extracted(module: Any, sample: Sample, shape: tuple[int, ...], seed: int) -> FeatureMap:
    steps = _trained(module, sample, shape, seed, with_head=True)[1]
    return FeatureMap("extractor", (*steps, centring(through(steps, sample.aside.x))))


def _trained(
    module: Any, sample: Sample, shape: tuple[int, ...], seed: int, with_head: bool
) -> tuple[Any, list[Step]]:
    """Train a copy of the module, unless it is frozen. Return the copy and the steps that run it.

    The columns of a table are standardised if the module is trained. Any other input is unchanged.
    """
    from wasspac.bounds import _network_training

    x, y = sample.aside.x, sample.aside.y
    steps: list[Step] = []
    if len(shape) == 1 and not is_frozen(module):
        steps.append(standardising(x))
    epochs = max(
        EPOCHS, FEWEST_STEPS * _network_training.BATCH // max(len(y), _network_training.BATCH)
    )
    rows = through(steps, x).reshape(-1, *shape)
    trained = copy.deepcopy(module).cpu().float().eval()
    if not is_frozen(module):
        _network_training.train(trained, rows, y, epochs, seed, with_head)
    return trained, [*steps, partial(_network_training.outputs, trained, shape)]


def _first_scores(count: int, scores: np.ndarray) -> np.ndarray:
    return scores[:, :count]
