"""Turn the certified models that release 0.2 pickled into models of this release.

`wasspac.migrations` sends pickle here for the names that 0.2 stored.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from wasspac.bounds._any_model import of_estimator, of_steps
from wasspac.bounds._selection import CertifiedModel, steps_of
from wasspac.model.trained import TrainedModel


class _Older:
    """An object that becomes a model when pickle gives it its attributes."""

    def _become(self, model: TrainedModel) -> None:
        vars(self).update(vars(model))
        self.__class__ = type(model)  # type: ignore[assignment]


class OlderCertifiedModel(_Older):
    def __setstate__(self, state: dict[str, Any]) -> None:
        steps = steps_of(state["features"], state["weights"])
        self._become(CertifiedModel(state.pop("schema"), steps, **state))


class OlderHeldOutModel(_Older):
    def __setstate__(self, state: dict[str, Any]) -> None:
        own, predict = state["model"], state["predict"]
        if isinstance(predict, partial):  # a torch module, with its encoding and its steps
            encoding, steps = predict.args
            model = of_steps(encoding, steps, own)
        else:
            model = of_estimator(own, np.array([]), None)
        self._become(replace(model, certificate=state["certificate"]))
