"""The methods that a table can show. Each entry defines a method's training, cost and names."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.learn import kl
from wasspac.learn.algorithm_1 import learn_posterior, learn_priors
from wasspac.learn.algorithm_2 import algorithm_2
from wasspac.learn.baselines import erm, mean_of, ogd, weight_decay
from wasspac.learn.declaration import Method
from wasspac.learn.outside import boosting, linear, ridge, sgd


@dataclass(frozen=True)
class MethodDefinition:
    """A built-in method, declared as a plugin's would be, with what tables and estimates need."""

    method: Method
    label: str
    """The method's heading in the tables."""
    stem: str
    """The file name of the method's cells, without the suffix."""
    tags: set[str]
    """A key affects the method if all the key's tags are among these.

    With `blocks` the method has a cell for each K, and with `epsilon` a cell for each ε. With
    `online` it is scored as an online learner.
    """
    steps: Callable[[Hyperparameters, int], int]
    """The method's cost on m rows, in steps of the optimiser."""
    anchors: Callable[[int], int] = lambda K: 0
    """The number of points that the regulariser measures a distance to, given K."""
    control: str | None = None
    """The method that `protocol=corrected` runs as a control for this method."""
    task: str | None = None
    """The task that this method supports, or None if it supports both."""
    uses_torch: bool = False


def _epochs(hyperparameters: Hyperparameters, m: int) -> int:
    return hyperparameters.epochs_on(m) * hyperparameters.batches_in(m)


def _inner_steps(hyperparameters: Hyperparameters, m: int) -> int:
    return hyperparameters.stream_length(m) * hyperparameters.inner_steps


OUTSIDE = {
    "logistic": MethodDefinition(
        Method("logistic", train=lambda p: linear(p.S, "LogisticRegression", max_iter=1000)),
        label="Logistic",
        stem="logistic",
        tags=set(),
        steps=lambda hyperparameters, m: 2 * m,
        task="classification",
    ),
    "least_squares": MethodDefinition(
        Method("least_squares", train=lambda p: linear(p.S, "LinearRegression")),
        label="Least squares",
        stem="least_squares",
        tags=set(),
        steps=lambda hyperparameters, m: m // 10,
        task="regression",
    ),
    "ridge": MethodDefinition(
        Method("ridge", train=lambda p: ridge(p.S)),
        label="Ridge",
        stem="ridge",
        tags=set(),
        steps=lambda hyperparameters, m: m // 2,
        task="regression",
    ),
    "huber": MethodDefinition(
        Method("huber", train=lambda p: linear(p.S, "HuberRegressor", max_iter=1000)),
        label="Huber",
        stem="huber",
        tags=set(),
        steps=lambda hyperparameters, m: 2 * m,
        task="regression",
    ),
    "boosting": MethodDefinition(
        Method("boosting", fit=boosting, keys={"boosting_l2": 1.0}),
        label="Boosting",
        stem="boosting",
        tags=set(),
        steps=lambda hyperparameters, m: 40 * m,
    ),
    "sgd": MethodDefinition(
        Method("sgd", train=sgd, keys={"sgd_alpha": 1e-4}),
        label="SGD",
        stem="sgd",
        tags={"online"},
        steps=Hyperparameters.stream_length,
    ),
}
"""Baselines from scikit-learn."""
BUILT_IN = {
    "batch": MethodDefinition(
        Method("batch", train=lambda p: learn_posterior(p.S, p.blocks, p.priors, p.epsilon)),
        label="Alg. 1",
        stem="posterior",
        tags={"batch", "blocks", "epsilon"},
        steps=_epochs,
        anchors=lambda K: K,
        control="prior_mean",
    ),
    "erm": MethodDefinition(
        Method("erm", train=lambda p: erm(p.S)),
        label="ERM",
        stem="erm",
        tags={"batch"},
        steps=_epochs,
    ),
    "l2": MethodDefinition(
        Method("l2", train=lambda p: weight_decay(p.S, p.epsilon)),
        label="L2",
        stem="weight_decay",
        tags={"batch", "epsilon"},
        steps=_epochs,
        anchors=lambda K: 1,
    ),
    "online": MethodDefinition(
        Method("online", train=lambda p: algorithm_2(p.stream).weights()),
        label="Alg. 2",
        stem="online",
        tags={"online", "inner_steps", "barrier"},
        steps=_inner_steps,
        anchors=lambda K: 1,
        control="ogd10",
    ),
    "ogd": MethodDefinition(
        Method("ogd", train=lambda p: ogd(p.stream).weights()),
        label="OGD",
        stem="ogd",
        tags={"online"},
        steps=Hyperparameters.stream_length,
    ),
    "prior_mean": MethodDefinition(
        Method("prior_mean", train=lambda p: mean_of(p.priors)),
        label="Mean of priors",
        stem="prior_mean",
        tags={"batch", "blocks"},
        steps=lambda hyperparameters, m: 0,
    ),
    "ogd10": MethodDefinition(
        Method("ogd10", train=lambda p: ogd(p.stream, p.S.hyperparameters.inner_steps).weights()),
        label="OGD, multi-step",
        stem="ogd10",
        tags={"online", "inner_steps"},
        steps=_inner_steps,
    ),
    **OUTSIDE,
}
BASES = [name for name in BUILT_IN if name not in OUTSIDE]
"""The methods that a plugin can vary."""
RESERVED = {*BASES, "prior", "fit"}
"""The names that a plugin's method cannot have."""
BUILT_IN["kl"] = replace(
    BUILT_IN["l2"], method=kl.METHODS[0], label="KL", stem="kl", uses_torch=True
)
PRIOR = MethodDefinition(
    Method("prior", train=lambda p: learn_priors(p.S, p.blocks)),
    label="Prior",
    stem="priors",
    tags={"batch", "blocks"},
    steps=_epochs,
)
"""Its `train` returns a model for each block."""
FIT = replace(OUTSIDE["boosting"], label="", stem="", steps=lambda hyperparameters, m: 0)
"""Stands for a plugin's own `fit`, which no key affects and which leaves no weights."""
DEFINITIONS = BUILT_IN | {"prior": PRIOR, "fit": FIT}


def label_of(method: str) -> str:
    return BUILT_IN[method].label if method in BUILT_IN else method
