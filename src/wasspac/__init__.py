"""Wasserstein PAC-Bayes learning, after Viallard, Haddouche, Şimşekli and Guedj (2023)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wasspac.errors import UserError
from wasspac.migrations import register_moved_modules

if TYPE_CHECKING:
    from wasspac.bounds.recipe import certify
    from wasspac.estimators import (
        OnlineWassersteinClassifier,
        OnlineWassersteinRegressor,
        WassersteinClassifier,
        WassersteinRegressor,
    )
    from wasspac.learn.cocob import COCOB
    from wasspac.learn.declaration import Method
    from wasspac.learn.models import Weights
    from wasspac.learn.problem import Problem
    from wasspac.model.certificate import Certificate
    from wasspac.model.trained import TrainedModel, load_model
    from wasspac.runs.one_run import make_problem

__version__ = "0.4.0"
__all__ = [
    "COCOB",
    "Certificate",
    "Method",
    "OnlineWassersteinClassifier",
    "OnlineWassersteinRegressor",
    "Problem",
    "TrainedModel",
    "UserError",
    "WassersteinClassifier",
    "WassersteinRegressor",
    "Weights",
    "certify",
    "load_model",
    "make_problem",
]

register_moved_modules()

_HOMES = {
    "COCOB": "learn.cocob",
    "Method": "learn.declaration",
    "Problem": "learn.problem",
    "Weights": "learn.models",
    "TrainedModel": "model.trained",
    "Certificate": "model.certificate",
    "certify": "bounds.recipe",
    "load_model": "model.trained",
    "make_problem": "runs.one_run",
}


def __getattr__(name: str) -> Any:
    """Import on first use: a job of a few seconds cannot afford torch and scikit-learn."""
    if name in ("bounds", "data", "power"):
        return import_module(f"{__name__}.{name}")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'estimators')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
