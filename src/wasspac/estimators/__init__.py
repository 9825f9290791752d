"""Algorithms 1 and 2 as scikit-learn estimators, on the same code as the pipeline."""

import sys

from wasspac.config import training
from wasspac.estimators.batch import WassersteinClassifier, WassersteinRegressor
from wasspac.estimators.online import OnlineWassersteinClassifier, OnlineWassersteinRegressor

__all__ = [
    "OnlineWassersteinClassifier",
    "OnlineWassersteinRegressor",
    "WassersteinClassifier",
    "WassersteinRegressor",
]

sys.modules["wasspac.learn.recipe"] = training  # where estimators pickled by 0.1 look for Recipe
