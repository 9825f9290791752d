"""Algorithms 1 and 2 as scikit-learn estimators, on the same code as the pipeline."""

from wasspac.estimators._batch import WassersteinClassifier, WassersteinRegressor
from wasspac.estimators._online import OnlineWassersteinClassifier, OnlineWassersteinRegressor

__all__ = [
    "OnlineWassersteinClassifier",
    "OnlineWassersteinRegressor",
    "WassersteinClassifier",
    "WassersteinRegressor",
]
