"""How far a margin can move when the weights do, for inputs of norm at most `radius`.

A margin is the least of z_y − z_c over the classes c ≠ y, and the multi-margin loss is a mean of
1-Lipschitz functions of η(z_y − z_c). So neither moves by more than the differences z_a − z_b of
two scores do (times η, for the loss), and this module bounds those differences.

A layer is the matrix [W b], and a linear model is one layer. A network is a list of layers, or of
pairs (W, b), with an activation σ between them that is 1-Lipschitz and has σ(0) = 0, as ReLU and
leaky ReLU do.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.linalg import eigvalsh
from scipy.spatial.distance import pdist

Network = Sequence[np.ndarray | tuple[np.ndarray, np.ndarray]]


def lemma_8(radius: float = 1.0, eta: float = 1.0) -> float:
    """Return a linear model's Lipschitz constant for the Euclidean metric: 2 on the unit ball.

    z_a − z_b has the gradient (x, 1) in row a and −(x, 1) in row b, of norm √(2(‖x‖² + 1)).
    Margins attain this, so √2, which leaves out the bias, is too small for them.
    """
    return eta * math.sqrt(2 * (radius**2 + 1))


def lemma_9(
    weight_norms: Iterable[float],
    bias_norms: Iterable[float],
    radius: float = 1.0,
    eta: float = 1.0,
) -> float:
    """Return a Lipschitz constant, for the Euclidean metric, of networks with bounded layers.

    The networks have ‖W_l‖₂ ≤ `weight_norms[l]` (spectral) and ‖b_l‖ ≤ `bias_norms[l]`. That set is
    convex, so a bound on the gradient is enough. Layer l has an input of norm at most a_l, where a₁
    = `radius` and a_{l+1} = ‖W_l‖ a_l + ‖b_l‖. The gradient of z_a − z_b with respect to the
    layer's output has norm at most √2 Π_{k>l} ‖W_k‖. Hence

        L² = 2 Σ_l (a_l² + 1) Π_{k>l} ‖W_k‖²,

    which is Lemma 8 when there is one layer.
    """
    reach, total = radius, 0.0
    for weight, bias in zip(weight_norms, bias_norms, strict=True):
        total = total * weight**2 + reach**2 + 1
        reach = weight * reach + bias
    return eta * math.sqrt(2 * total)


def layer_norms(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Return each layer's ‖W‖₂ and ‖b‖, which are the arguments of `lemma_9`."""
    layers = _matrices(network)
    return (
        np.array([_spectral_norm(layer[:, :-1]) for layer in layers]),
        np.array([np.linalg.norm(layer[:, -1]) for layer in layers]),
    )


def margin_distance(model: np.ndarray, other: np.ndarray, radius: float = 1.0) -> float:
    """Return the margin metric between two linear models. No margin differs by more than this.

    It is the largest, over pairs of classes (a, b), of `radius` ‖ΔW_a − ΔW_b‖ + |Δb_a − Δb_b|,
    where Δ is the difference of the two models. It never exceeds Lemma 8 times ‖Δ‖.
    """
    return float(_pair_reach(np.subtract(model, other, dtype=float), radius).max())


def network_margin_distance(network: Network, other: Network, radius: float = 1.0) -> float:
    """Return an upper bound on the margin metric between two networks, from their layer norms.

    With a bounding the norm of one network's activations, and e their distance from the other's,
    a layer gives e ← ‖W′‖ e + ‖ΔW‖ a + ‖Δb‖. The last layer is treated by pairs of classes, as in
    `margin_distance`. Either network can take the first role, and the smaller result is returned.
    """
    one, two = _matrices(network), _matrices(other)
    changes = [a - b for a, b in zip(one, two, strict=True)]
    moved = layer_norms(changes[:-1])

    def bound(first: tuple[np.ndarray, ...], second: np.ndarray, head: np.ndarray) -> float:
        reach, apart = radius, 0.0
        for weight, bias, gain, d_weight, d_bias in zip(*first, second, *moved, strict=True):
            apart = gain * apart + d_weight * reach + d_bias
            reach = weight * reach + bias
        return float(np.max(pdist(head[:, :-1]) * apart + _pair_reach(changes[-1], reach)))

    ours, theirs = layer_norms(one[:-1]), layer_norms(two[:-1])
    return min(bound(ours, theirs[0], two[-1]), bound(theirs, ours[0], one[-1]))


def _matrices(network: Network) -> list[np.ndarray]:
    """Return each layer as the matrix [W b], whether it is given so or as the pair (W, b)."""
    joined = (np.column_stack(layer) if isinstance(layer, tuple) else layer for layer in network)
    return [np.asarray(layer, dtype=float) for layer in joined]


def _pair_reach(layer: np.ndarray, radius: float) -> np.ndarray:
    """Return, for each pair of the layer's outputs, their largest difference on the ball."""
    return radius * pdist(layer[:, :-1]) + pdist(layer[:, -1:])


def _spectral_norm(matrix: np.ndarray) -> float:
    gram = matrix @ matrix.T if len(matrix) < matrix.shape[1] else matrix.T @ matrix
    last = len(gram) - 1
    return math.sqrt(max(0.0, eigvalsh(gram, subset_by_index=(last, last))[0]))
