"""A user's own classifier or feature extractor, trained without the rows that certify it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from wasspac.bounds import certificates
from wasspac.bounds.certificates import Budget, Certificate
from wasspac.bounds.features import FeatureMap, Step, centring, standardising
from wasspac.bounds.sample import Division, Fittable, Sample, Schema, take
from wasspac.errors import UserError

EPOCHS = 30
FEWEST_STEPS = 1000


def is_module(thing: Any) -> bool:
    """Without importing torch."""
    return any(kind.__module__ == "torch.nn.modules.module" for kind in type(thing).__mro__)


def is_frozen(extractor: Any) -> bool:
    if is_module(extractor):
        return not any(parameter.requires_grad for parameter in extractor.parameters())
    return isinstance(extractor, FrozenEstimator)


def unfitted(estimator: Any, encoder: Fittable | None, method: str, seed: int) -> Any:
    """A fresh copy, after the encoder. `sklearn.frozen.FrozenEstimator` keeps one as it is."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, method)):
        raise UserError(
            f"{type(estimator).__name__} has no fit and {method}: give a scikit-learn estimator "
            "that has, or a torch module"
        )
    fresh = clone(estimator if encoder is None else make_pipeline(encoder, estimator), safe=False)
    given = fresh.get_params() if hasattr(fresh, "get_params") else {}
    seeds = {k: seed for k, v in given.items() if k.endswith("random_state") and v is None}
    return fresh.set_params(**seeds) if seeds else fresh


@dataclass(frozen=True)
class HeldOutModel:
    """A user's classifier of raw rows, and the bound on its error rate."""

    certificate: Certificate
    model: Any
    """The fitted estimator, or the trained module."""
    predict: Callable[[Any], np.ndarray]

    def error(self, x: Any, y: Any) -> float:
        return float(np.mean(self.predict(x) != np.asarray(y)))


def of_estimator(
    estimator: Any, x: Any, y: np.ndarray, parts: Division, delta: float
) -> HeldOutModel:
    fitted = estimator.fit(take(x, parts.aside), y[parts.aside])
    right = np.ravel(fitted.predict(take(x, parts.rows))) == y[parts.rows]
    return HeldOutModel(certificates.holdout([right * 1.0], Budget(delta)), fitted, fitted.predict)


def of_module(
    module: Any, sample: Sample, shape: tuple[int, ...], seed: int, delta: float
) -> HeldOutModel:
    trained, steps = _trained(module, sample, shape, seed, with_head=False)
    predict = partial(_predict, sample.schema, steps)
    right = _best(sample.schema, steps, sample.x) == sample.y
    return HeldOutModel(certificates.holdout([right * 1.0], Budget(delta)), trained, predict)


def extracted(module: Any, sample: Sample, shape: tuple[int, ...], seed: int) -> FeatureMap:
    steps = _trained(module, sample, shape, seed, with_head=True)[1]
    return FeatureMap("extractor", (*steps, centring(_through(steps, sample.aside_x))))


def _trained(
    module: Any, sample: Sample, shape: tuple[int, ...], seed: int, with_head: bool
) -> tuple[Any, list[Step]]:
    """A table's columns are standardised for a module that trains, and nothing else is changed."""
    from wasspac.bounds import networks

    x, y = sample.aside_x, sample.aside_y
    steps = [standardising(x)] * (len(shape) == 1 and not is_frozen(module))
    epochs = max(EPOCHS, FEWEST_STEPS * networks.BATCH // max(len(y), networks.BATCH))
    rows = _through(steps, x).reshape(-1, *shape)
    trained = copy.deepcopy(module).cpu().float().eval()
    if not is_frozen(module):
        networks.train(trained, rows, y, epochs, seed, with_head)
    return trained, [*steps, partial(networks.outputs, trained, shape)]


def _through(steps: list[Step], x: np.ndarray) -> np.ndarray:
    for step in steps:
        x = step(x)
    return x


def _best(schema: Schema, steps: list[Step], x: np.ndarray) -> np.ndarray:
    return _through(steps, x)[:, : len(schema.classes)].argmax(axis=1)


def _predict(schema: Schema, steps: list[Step], x: Any) -> np.ndarray:
    return schema.classes[_best(schema, steps, schema.numbers(x))]
