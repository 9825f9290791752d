"""The methods that a table can show. An entry has one's training, its cost and its names."""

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
    """S in order, with a test row to score after each."""
    blocks: Sequence[range]
    priors: Iterable[Weights]
    epsilon: float


@dataclass(frozen=True)
class MethodDefinition:
    label: str
    """Its heading in the tables."""
    stem: str
    """The name of its cells' files."""
    tags: set[str]
    """A key affects it if the key's tags are among these. `blocks` gives it a cell for each K,
    `epsilon` one for each ε, and `online` an online learner's risks.
    """
    train: Callable[[Problem], list[Weights]]
    """Gives one model; for priors, one for each block."""
    steps: Callable[[Hyperparameters, int], int]
    """Its cost on m rows, in steps of the optimiser."""
    anchors: Callable[[int], int] = lambda K: 0
    """How many points its regulariser measures a distance to."""
    control: str | None = None
    """The method that `protocol=corrected` runs beside it."""
    fit: Callable[..., Any] | None = None
    """In place of `train`, for a model that is not a vector of weights: as a plugin's `fit`."""
    task: str | None = None
    """The only one that it serves."""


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
"""Baselines from scikit-learn. A plugin's method may take the name of one."""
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
