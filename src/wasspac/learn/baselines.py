"""The baselines with which the paper's algorithms are compared."""

from collections.abc import Iterable

import numpy as np

from wasspac.learn.driver import Stream, TrainingSet, minimise
from wasspac.learn.interface import Learner, Objective
from wasspac.learn.models import Weights


def erm(S: TrainingSet) -> Weights:
    """Minimise the loss alone."""
    return minimise(S, Objective())[0]


def weight_decay(S: TrainingSet, epsilon: float) -> Weights:
    """Minimise loss + ε‖w‖₂."""
    origin = np.zeros_like(S.backend.model.start())
    return minimise(S, Objective(anchors=[origin], coefficients=[epsilon]))[0]


def ogd(stream: Stream, steps: int = 1) -> Learner:
    """Online gradient descent: for each row in turn, step on its loss alone."""
    w = stream.S.backend.online_learner(None)
    for rows in stream.rows_for(w):
        stream.learn(w, rows, steps)
    return w


def mean_of(priors: Iterable[Weights]) -> Weights:
    w, s, K = np.zeros(1), 0.0, 0
    for prior in priors:
        w, s, K = w + prior.w, s + prior.s, K + 1
    return Weights((w / K).astype(np.float32), s / K)
