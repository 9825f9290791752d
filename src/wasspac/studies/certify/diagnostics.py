"""The certificates' formulas on the models that Algorithms 1 and 2 train.

The formulas are applied to f_w, since the output scale changes no prediction. The figures are only
diagnostics, because these runs prepare their data in ways that break the theorems' conditions.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from wasspac.bounds import certificates
from wasspac.bounds.certificates import Budget, Certificate
from wasspac.bounds.lipschitz import layer_norms, lemma_9, network_margin_distance
from wasspac.bounds.margins import margins
from wasspac.learn.models import Network, distance

GRID = tuple(np.geomspace(1e-7, 1e2, 64).tolist())
"""The values of γ and t. They reach far down: in some runs exp(s) grows while w stays small."""


def batch(
    network: Network,
    posterior: np.ndarray,
    priors: Iterable[np.ndarray],
    blocks: Sequence[range],
    x: np.ndarray,
    y: np.ndarray,
    delta: float,
) -> dict[str, Certificate]:
    """Return the paper, Euclidean, transfer and hold-out figures of a run of Algorithm 1.

    Rows that are in no block do not count. Priors are read one at a time.
    """
    layers = _layers(network, posterior)
    norms = np.array(layer_norms(layers))
    ours, theirs, apart, euclidean = [], [], [], []
    for prior, block in zip(priors, blocks, strict=True):
        rows = slice(block.start, block.stop)
        ours.append(margins_of(network, posterior, x[rows], y[rows]))
        theirs.append(margins_of(network, prior, x[rows], y[rows]))
        apart.append(network_margin_distance(layers, _layers(network, prior)))
        euclidean.append(distance(posterior, prior))
        norms = np.maximum(norms, layer_norms(_layers(network, prior)))

    budget, sizes, pooled = Budget(delta), [len(block) for block in blocks], np.concatenate(ours)
    return {
        "paper": certificates.paper(pooled, sizes, apart, budget, 1, GRID),
        "euclidean": certificates.paper(pooled, sizes, euclidean, budget, lemma_9(*norms), GRID),
        "transfer": certificates.transfer(theirs, apart, budget, GRID),
        "holdout": certificates.holdout(theirs, budget),
    }


def online(network: Network, margin: np.ndarray, path_length: float, delta: float) -> Certificate:
    """Return Theorem 4 for a run of Algorithm 2, given each row's margin after it was learned.

    No layer's norm grows by more than the path's length, which gives Lemma 9 its bounded set.
    """
    weights, biases = layer_norms(_layers(network, network.start()))
    lipschitz = lemma_9(weights + path_length, biases + path_length)
    return certificates.online(margin.astype(float), path_length, Budget(delta), lipschitz, GRID)


def margins_of(network: Network, w: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return margins(network.outputs(w.astype(float), x), y)


def _layers(network: Network, w: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(network.layers(w))
