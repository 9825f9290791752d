"""The methods that a table can show. Each entry defines a method's training, cost and names."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn.algorithm_1 import learn_posterior, learn_priors
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.baselines import erm, mean_of, ogd, weight_decay
from wasspac.learn.driver import Stream, TrainingSet
from wasspac.learn.models import Weights
from wasspac.learn.outside import boosting, linear


@dataclass(frozen=True)
class Problem:
    """All that a method may learn from."""

    S: TrainingSet
    stream: Stream
    """The rows of S in order, with a test row to score after each of them."""
    blocks: Sequence[range]
    priors: Iterable[Weights]
    epsilon: float


@dataclass(frozen=True)
class MethodDefinition:
    label: str
    """The method's heading in the tables."""
    stem: str
    """The file name of the method's cells, without the suffix."""
    tags: set[str]
    """A key affects the method if all the key's tags are among these.

    With `blocks` the method has a cell for each K, and with `epsilon` a cell for each ε. With
    `online` it is scored as an online learner.
    """
    train: Callable[[Problem], list[Weights]]
    """Trains one model or, for priors, a model for each block."""
    steps: Callable[[Hyperparameters, int], int]
    """The method's cost on m rows, in steps of the optimiser."""
    anchors: Callable[[int], int] = lambda K: 0
    """The number of points that the regulariser measures a distance to, given K."""
    control: str | None = None
    """The method that `protocol=corrected` runs as a control for this method."""
    fit: Callable[..., Any] | None = None
    """Replaces `train` if the model is not a vector of weights. It works like a plugin's `fit`."""
    task: str | None = None
    """The task that this method supports, or None if it supports both."""


def _epochs(hyperparameters: Hyperparameters, m: int) -> int:
    return hyperparameters.epochs_on(m) * hyperparameters.batches_in(m)


def _inner_steps(hyperparameters: Hyperparameters, m: int) -> int:
    return hyperparameters.stream_length(m) * hyperparameters.inner_steps


OUTSIDE = {
    "logistic": MethodDefinition(
        label="Logistic",
        stem="logistic",
        tags=set(),
        train=lambda p: [linear(p.S, "LogisticRegression", max_iter=1000)],
        steps=lambda hyperparameters, m: 2 * m,
        task="classification",
    ),
    "least_squares": MethodDefinition(
        label="Least squares",
        stem="least_squares",
        tags=set(),
        train=lambda p: [linear(p.S, "LinearRegression")],
        steps=lambda hyperparameters, m: m // 10,
        task="regression",
    ),
    "huber": MethodDefinition(
        label="Huber",
        stem="huber",
        tags=set(),
        train=lambda p: [linear(p.S, "HuberRegressor", max_iter=1000)],
        steps=lambda hyperparameters, m: 2 * m,
        task="regression",
    ),
    "boosting": MethodDefinition(
        label="Boosting",
        stem="boosting",
        tags=set(),
        train=lambda p: [],
        steps=lambda hyperparameters, m: 40 * m,
        fit=boosting,
    ),
    "sgd": MethodDefinition(
        label="SGD",
        stem="sgd",
        tags={"online"},
        train=lambda p: [ogd(p.stream).weights()],
        steps=Hyperparameters.stream_length,
    ),
}
"""Baselines from scikit-learn. A plugin's method may reuse one of these names."""
BUILT_IN = {
    "batch": MethodDefinition(
        label="Alg. 1",
        stem="posterior",
        tags={"batch", "blocks", "epsilon"},
        train=lambda p: [learn_posterior(p.S, p.blocks, p.priors, p.epsilon)],
        steps=_epochs,
        anchors=lambda K: K,
        control="prior_mean",
    ),
    "erm": MethodDefinition(
        label="ERM", stem="erm", tags={"batch"}, train=lambda p: [erm(p.S)], steps=_epochs
    ),
    "l2": MethodDefinition(
        label="L2",
        stem="weight_decay",
        tags={"batch", "epsilon"},
        train=lambda p: [weight_decay(p.S, p.epsilon)],
        steps=_epochs,
        anchors=lambda K: 1,
    ),
    "online": MethodDefinition(
        label="Alg. 2",
        stem="online",
        tags={"online", "inner_steps", "barrier"},
        train=lambda p: [algorithm_2(p.stream).weights()],
        steps=_inner_steps,
        anchors=lambda K: 1,
        control="ogd10",
    ),
    "ogd": MethodDefinition(
        label="OGD",
        stem="ogd",
        tags={"online"},
        train=lambda p: [ogd(p.stream).weights()],
        steps=Hyperparameters.stream_length,
    ),
    "prior_mean": MethodDefinition(
        label="Mean of priors",
        stem="prior_mean",
        tags={"batch", "blocks"},
        train=lambda p: [mean_of(p.priors)],
        steps=lambda hyperparameters, m: 0,
    ),
    "ogd10": MethodDefinition(
        label="OGD, multi-step",
        stem="ogd10",
        tags={"online", "inner_steps"},
        train=lambda p: [ogd(p.stream, p.S.hyperparameters.inner_steps).weights()],
        steps=_inner_steps,
    ),
    **OUTSIDE,
}
PRIOR = MethodDefinition(
    label="Prior",
    stem="priors",
    tags={"batch", "blocks"},
    train=lambda p: learn_priors(p.S, p.blocks),
    steps=_epochs,
)
FIT = MethodDefinition(
    label="", stem="", tags=set(), train=lambda p: [], steps=lambda hyperparameters, m: 0
)
"""Stands for a plugin's own `fit`, which no key affects and which leaves no weights."""
DEFINITIONS = BUILT_IN | {"prior": PRIOR, "fit": FIT}


def label_of(method: str) -> str:
    return BUILT_IN[method].label if method in BUILT_IN else method
