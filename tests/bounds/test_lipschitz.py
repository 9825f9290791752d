"""No search, random or by gradient, may beat a constant; the searches come near enough to tell."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch

from wasspac.bounds import lipschitz

SHAPES = [(3, 2), (5, 4), (3, 4, 3), (2, 3, 3, 2)]


def network(rng, widths, scale=1.0):
    return [scale * rng.normal(size=(out, size + 1)) for size, out in pairwise(widths)]


def scores(layers, x):
    for depth, layer in enumerate(map(torch.as_tensor, layers)):
        x = torch.nn.functional.leaky_relu(x) if depth else x
        x = (layer[..., :-1] @ x[..., None])[..., 0] + layer[..., -1]
    return x


def margins_and_losses(layers, x):
    """For each row and each class taken as its label: the margin, then the multi-margin loss."""
    z = scores(layers, x)
    classes = z.shape[-1]
    gaps = z[:, :, None] - z[:, None] + 1e9 * torch.eye(classes)
    return torch.cat([gaps.amin(dim=2), (1 - gaps).relu().sum(dim=2) / classes], dim=1)


def change(first, second, x):
    return (margins_and_losses(first, x) - margins_and_losses(second, x)).abs().amax(dim=1)


def in_ball(x, radius=1.0):
    return radius * x / x.norm(dim=1, keepdim=True).clamp(min=1)


def climb(height, *starts):
    """The greatest height met by gradient ascent from many random starts."""
    points = [torch.tensor(start, requires_grad=True) for start in starts]
    best = 0.0
    for step in range(60):
        heights = height(*points)
        best = max(best, heights.max().item())
        slopes = torch.autograd.grad(heights.sum(), points)
        with torch.no_grad():
            for point, slope in zip(points, slopes, strict=True):
                point += 0.3 * 0.93**step * slope.sign()
    return best


def test_constants_by_hand():
    assert lipschitz.lemma_8() == 2
    assert lipschitz.lemma_8(radius=7, eta=3) == 30
    assert lipschitz.lemma_9([5], [9]) == lipschitz.lemma_8()
    # a₁ = 1 and a₂ = 2 · 1 + 1, so L² = 2 (2 · 2² + 10).
    assert lipschitz.lemma_9([2, 2], [1, 9]) == 6
    # Of the three pairs of classes, (0, 1) is the worst: ‖(3, 4)‖ + |1 − (−1)|.
    moved = np.array([[3, 4, 1], [0, 0, -1], [3, 0, 0]])
    assert lipschitz.margin_distance(moved, np.zeros((3, 3))) == 7
    assert lipschitz.margin_distance(moved, np.zeros((3, 3)), radius=2) == 12


@pytest.mark.parametrize("radius", [1.0, 2.5])
@pytest.mark.parametrize("widths", SHAPES)
def test_no_input_beats_the_margin_metric(widths, radius):
    rng = np.random.default_rng(0)
    for scale in (1.0, 0.01):
        first = network(rng, widths)
        second = [a + b for a, b in zip(first, network(rng, widths, scale), strict=True)]
        bound = lipschitz.network_margin_distance(first, second, radius)
        starts = rng.normal(size=(200, widths[0]))
        found = climb(lambda x, a=first, b=second: change(a, b, in_ball(x, radius)), starts)
        assert found <= bound * (1 + 1e-9)
        if len(widths) == 2:
            assert bound == pytest.approx(lipschitz.margin_distance(first[0], second[0], radius))
        if widths[1:] == (2,):
            assert found > 0.99 * bound


def test_the_network_metric_is_attained_by_a_chain_of_positive_weights():
    def chain(weight, bias):
        return [np.array([[weight, bias]])] * 2 + [np.array([[weight, bias], [0, 0]])]

    first, second, x = chain(2.0, 0.5), chain(3.0, 1.0), torch.ones(1, 1, dtype=torch.float64)
    bound = lipschitz.network_margin_distance(first, second)
    assert bound == pytest.approx(change(first, second, x).item()) == 40 - 11.5


@pytest.mark.parametrize("widths", SHAPES)
def test_no_pair_of_models_beats_lemmas_8_and_9(widths):
    """The search moves both models and the input. Layers are scaled back into a bounded set."""
    rng, count, depth = np.random.default_rng(1), 100, len(widths) - 1
    bound = lipschitz.lemma_9([1.5] * depth, [0.5] * depth)

    def bounded(layer):
        weight, bias = layer[..., :-1], layer[..., -1:]
        weight = weight / (torch.linalg.matrix_norm(weight, 2, keepdim=True) / 1.5).clamp(min=1)
        return torch.cat([weight, bias / (bias.norm(dim=1, keepdim=True) / 0.5).clamp(min=1)], 2)

    def ratio(x, *layers):
        first, second = (list(map(bounded, half)) for half in (layers[:depth], layers[depth:]))
        squares = sum(((a - b) ** 2).sum(dim=(1, 2)) for a, b in zip(first, second, strict=True))
        return change(first, second, in_ball(x)) / squares.sqrt()

    layers = [rng.normal(size=(count, out, size + 1)) for size, out in pairwise(widths)]
    others = [layer + rng.normal(size=layer.shape) for layer in layers]
    found = climb(ratio, rng.normal(size=(count, widths[0])), *layers, *others)
    assert bound / math.sqrt(2) < found <= bound * (1 + 1e-9)


def test_layer_norms():
    layers = network(np.random.default_rng(2), (6, 3, 5))
    weights, biases = lipschitz.layer_norms(layers)
    assert weights == pytest.approx([np.linalg.norm(layer[:, :-1], 2) for layer in layers])
    assert biases == pytest.approx([np.linalg.norm(layer[:, -1]) for layer in layers])
