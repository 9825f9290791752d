"""The fused kernels against autograd, from states that a short run would never reach."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.splits import blocks_of
from wasspac.learn.algorithm_1 import algorithm_1, learn_priors
from wasspac.learn.backends import open_backend
from wasspac.learn.backends.fused.layout import THETA
from wasspac.learn.backends.fused.simd import LANES
from wasspac.learn.baselines import erm
from wasspac.learn.driver import TrainingSet, minimise
from wasspac.learn.interface import Objective, Proximal
from wasspac.learn.models import Network, distance


class Anywhere(Network):
    """Starts at random weights, large enough for some hinges to be inactive."""

    def start(self):
        return np.random.default_rng(self.seed).normal(0, 0.7, self.size).astype(np.float32)


def rows(n, d, classes, seed, density=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, d)) * (random.random((n, d)) < density) / np.sqrt(d)
    return x.astype(np.float32), random.integers(classes, size=n)


def both(network, x, y, seed=0):
    return [
        TrainingSet(open_backend(name, network, network.hyperparameters), x, y, seed)
        for name in ("fused", "torch")
    ]


def gradients(fused, torch):
    """After one step, COCOB's θ is minus the gradient. The last entry is for s."""
    theta = fused.state.coin[:, THETA : THETA + LANES].ravel()[fused.layout.places[0]]
    parts = [value.ravel() for name, value in torch.snapshot().items() if name.startswith("theta")]
    return np.append(theta, fused.state.s_coin[0, THETA]), np.concatenate(parts)


shapes = st.tuples(
    st.integers(1, 45),
    st.sampled_from([(), (), (5,), (16,), (33, 17), (32, 40, 9)]),
    st.sampled_from([2, 3, 10, 16, 17, 35]),
).map(lambda shape: (shape[0], *shape[1], shape[2]))


@given(
    sizes=shapes,
    n=st.integers(1, 70),
    leave_out=st.tuples(st.integers(0, 70), st.integers(0, 70)),
    anchors=st.lists(st.sampled_from(["apart", "at zero distance"]), max_size=3),
    density=st.sampled_from([0.15, 1.0]),
    eta=st.sampled_from([1.0, 30.0]),
    seed=st.integers(0, 999),
)
@example((4, 3), 9, (0, 9), ["apart"], 1.0, 1.0, 0)  # an empty batch: no step, anchors or not
@example((4, 5, 3), 9, (0, 0), ["at zero distance"], 1.0, 1.0, 0)
def test_gradients_match_autograd(sizes, n, leave_out, anchors, density, eta, seed):
    network = Anywhere(sizes, Hyperparameters(eta=eta), seed)
    start = network.start()
    points = [start + np.float32(kind == "apart") * np.roll(start, 1) for kind in anchors]
    objective = Objective(range(*leave_out), points, [0.1 * (i + 1) for i in range(len(points))])
    batch = np.append(np.random.default_rng(seed).permutation(n), [-1, -1])[None]
    learners = []
    for sample in both(network, *rows(n, sizes[0], sizes[-1], seed, density)):
        learners.append(sample.backend.learner(objective))
        learners[-1].descend(sample.rows, batch)
    ours, oracle = gradients(*learners)
    np.testing.assert_allclose(ours, oracle, rtol=1e-4, atol=2e-5 * abs(oracle).max())
    if leave_out[0] == 0 and leave_out[1] >= n:
        assert not ours.any()


@given(sizes=shapes, seed=st.integers(0, 999), K=st.integers(0, 3), scale=st.booleans())
def test_steps_match_autograd(sizes, seed, K, scale):
    """Three epochs whose last batch is short."""
    hyperparameters = Hyperparameters(
        epochs=3, batch_size=12, cocob_alpha=300, output_scale=scale, shuffle_batches=True
    )
    network = Anywhere(sizes, hyperparameters, seed)
    anchors = [np.roll(network.start(), k + 1) for k in range(K)]
    objective = Objective(range(3, 8), anchors, [0.05] * K)
    x, y = rows(29, sizes[0], sizes[-1], seed)
    (ours,), (oracle,) = (minimise(s, objective) for s in both(network, x, y, seed))
    assert distance(ours.w, oracle.w) <= 0.01 * distance(oracle.w, network.start())
    assert ours.s == pytest.approx(oracle.s, rel=1e-3)
    assert scale or ours.s == 0


def test_rows_with_no_active_hinge_move_nothing():
    network = Anywhere((6, 8, 3), Hyperparameters(eta=1e4, epochs=10**8))
    x, _ = rows(50, 6, 3, 0)
    y = network.outputs(network.start(), x).argmax(axis=1)
    weights = erm(both(network, x, y)[0])  # stops early
    assert np.array_equal(weights.w, network.start())


@pytest.mark.parametrize("with_distance", [True, False])
@pytest.mark.parametrize("sizes", [(30, 10), (30, 20, 10)])
@pytest.mark.parametrize(("alpha", "past_the_knee"), [(100, False), (1.5, True)])
def test_algorithm_2_on_both_branches_of_the_barrier(alpha, past_the_knee, sizes, with_distance):
    hyperparameters = Hyperparameters(cocob_alpha=alpha)
    network, first = Anywhere(sizes, hyperparameters), np.array([0])
    found = []
    for sample in both(network, *rows(2, 30, 10, 1)):
        one, three = (sample.backend.online_learner(Proximal(3, with_distance)) for _ in range(2))
        D = one.stream(sample.rows, first, first + 1, 1).step[0]
        assert (D - 1 > -1 / 9) == past_the_knee
        found.append((three.stream(sample.rows, first, first + 1, 3), three.weights().w))
    (trace, w), (expected, oracle) = found
    assert distance(w, oracle) < 1e-3 * distance(oracle, network.start())
    for ours, theirs in zip(trace, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("classes", "density"), [(2, 0.1), (5, 1.0), (10, 0.1), (11, 1.0)])
def test_a_stack_changes_no_members_bits(classes, density):
    hyperparameters = Hyperparameters(epochs=40, batch_size=20, cocob_alpha=100)
    sample = both(Network((25, classes), hyperparameters), *rows(130, 25, classes, 0, density))[0]
    blocks = blocks_of(130, sample.backend.stack_size, hyperparameters.full_blocks)
    assert len(blocks) > 1
    for block, together in zip(blocks, learn_priors(sample, blocks), strict=True):
        (alone,) = learn_priors(sample, [block])
        assert np.array_equal(alone.w, together.w) and alone.s == together.s != 0


def test_a_prior_is_blind_to_its_block():
    hyperparameters = Hyperparameters(epochs=5, batch_size=20, shuffle_batches=True)
    network, (x, y) = Network((7, 4), hyperparameters), rows(90, 7, 4, 0)
    _, priors = algorithm_1(both(network, x, y)[0], 3, 0.1)
    x[30:60], y[30:60] = rows(30, 7, 4, 1)
    _, changed = algorithm_1(both(network, x, y)[0], 3, 0.1)
    same = [np.array_equal(a.w, b.w) for a, b in zip(priors, changed, strict=True)]
    assert same == [False, True, False]


def golden(**environment):
    script = Path(__file__).with_name("golden.py")
    return subprocess.check_output(
        [sys.executable, script], env=os.environ | environment, text=True
    )


def processor_has(feature):
    from llvmlite import binding

    return binding.get_host_cpu_features().get(feature, False)


GOLDEN = "1 93e294cf1db5699d"


def test_golden_bits():
    """If this fails on purpose, raise NUMERICS_VERSION, so that stored runs are not reused."""
    assert golden().strip() == GOLDEN


@pytest.mark.skipif(
    not processor_has("avx512f"), reason="this processor's own tiles are the narrow ones"
)
def test_the_narrow_tiles_of_avx2_give_the_same_bits():
    assert golden(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma").strip() == GOLDEN


@pytest.mark.slow
@pytest.mark.skipif(not processor_has("sse2"), reason="needs an x86 processor")
def test_a_processor_without_fused_multiply_add_gives_the_same_bits():
    assert golden(NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES="+sse4.2").strip() == GOLDEN
