import math

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.splits import blocks_of
from wasspac.learn.models import Network
from wasspac.studies.certify import diagnostics

LINEAR = Network((1, 2), Hyperparameters())
LEVEL = 0.05 / len(diagnostics.GRID)


def least(bound):
    return min(map(bound, diagnostics.GRID))


def test_a_batch_run_by_hand():
    """Scores are (wx, 0) on x = ±1. The last three rows are mislabelled, and in no block."""
    x, y = np.resize([1, -1], (403, 1)).astype(np.float32), np.resize([0, 1], 403)
    y[400:] = 1 - y[400:]
    posterior, *priors = (np.array([w, 0, 0, 0]) for w in (1e-3, 0.98e-3, 1.04e-3))
    blocks = [range(200), range(200, 400)]
    found = diagnostics.batch(LINEAR, posterior, iter(priors), blocks, x, y, 0.05)

    confidence = math.sqrt(math.log(2 / LEVEL) / 400)
    for kind, constant in [("paper", 1), ("euclidean", 2)]:
        ramp = least(lambda g, c=constant: max(0, 1 - 1e-3 / g) + 2 * c * 3e-5 / g)
        assert found[kind].value == approx(ramp + confidence)
    assert binom.cdf(0, 200, found["transfer"].value) == approx(LEVEL / 2)
    assert binom.cdf(0, 200, found["holdout"].value) == approx(0.05 / 2)


def test_an_online_run_by_hand():
    found = diagnostics.online(LINEAR, np.full(1000, 1e-3), 0.01, 0.05)
    ramp = least(lambda g: max(0, 1 - 1e-3 / g) + 2 * 2 * 0.01 / (1000 * g))
    assert found.value == approx(ramp + math.sqrt(2 * math.log(1 / LEVEL) / 1000))


@pytest.mark.parametrize("depth", [1, 2])
def test_figures_of_networks_are_ordered(depth):
    rng, network = np.random.default_rng(0), Network((3, *[5] * depth, 3), Hyperparameters())
    w, x = rng.normal(size=network.size), rng.uniform(-0.5, 0.5, (900, 3))
    y = network.outputs(w, x).argmax(axis=1)
    priors = w + 1e-4 * rng.normal(size=(3, network.size))
    found = diagnostics.batch(network, w, priors, blocks_of(900, 3, full=False), x, y, 0.05)
    values = [found[kind].value for kind in ("holdout", "transfer", "paper", "euclidean")]
    assert values == sorted(values) and values[-1] < 1
