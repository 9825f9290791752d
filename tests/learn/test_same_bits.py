"""The fused backend's bits depend on neither the processor nor the system's libraries."""

import hashlib
import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
import torch

from support import shell
from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import row_norms
from wasspac.learn.backends.fused.exponential import exp
from wasspac.learn.backends.fused.learner import FusedBackend
from wasspac.learn.models import Network
from wasspac.learn.normal_numbers import normal_numbers


def checksum(array):
    return hashlib.sha256(array.tobytes()).hexdigest()[:12]


@numba.njit
def exponentials(xs):
    return np.array([exp(x) for x in xs])


def test_the_exponential_has_its_golden_values():
    xs = (np.arange(-1_100_000, 900_000) / 10_000).astype(np.float32)
    assert checksum(exponentials(xs)) == "457b98f3ca1b"
    with np.errstate(over="ignore"):
        exact = np.exp(xs.astype(float)).astype(np.float32)
    np.testing.assert_array_max_ulp(exponentials(xs), exact, 1)


def test_the_exponential_overflows_underflows_and_keeps_nan():
    xs = np.float32([0, 88.72283, 88.72284, 1e30, np.inf, -103.97207, -103.97209, -np.inf, np.nan])
    expected = np.float32([1, 3.4027985e38, np.inf, np.inf, np.inf, 1e-45, 0, 0, np.nan])
    np.testing.assert_array_equal(exponentials(xs), expected)


def test_the_start_has_its_golden_values():
    assert checksum(Network.named("nn", 9, 2, Hyperparameters()).start()) == "880e9b6d2d22"
    assert checksum(normal_numbers(15, 3)) == "b2d08fdec017"


@pytest.mark.parametrize("size", [1, 15, 16, 17, 600 * 9, 100_003])
def test_the_normal_numbers_are_torchs(size):
    theirs = torch.randn(size, generator=torch.Generator().manual_seed(size)).numpy()
    is_exact = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    np.testing.assert_allclose(normal_numbers(size, size), theirs, 0, 0 if is_exact else 1e-5)


def test_a_rows_norm_does_not_depend_on_the_layout_in_memory():
    rows = [np.random.RandomState(d).rand(9, d).astype(np.float32) for d in (5, 8, 111, 784)]
    for order in "CF":
        assert checksum(np.array([row_norms(x.copy(order)) for x in rows])) == "5fc09ec4918e"


@pytest.mark.parametrize(("sizes", "density"), [((30, 3), 1), ((30, 3), 0.1), ((30, 40, 20), 1)])
def test_the_kernels_score_rows_as_the_model_does(sizes, density):
    random, network = np.random.default_rng(0), Network(sizes, Hyperparameters())
    x = np.float32(random.normal(size=(4321, 30)) * (random.random((4321, 30)) < density))
    w = np.float32(random.normal(size=network.size))
    found = FusedBackend(network, Hyperparameters()).outputs(w, x)
    np.testing.assert_allclose(found, network.outputs(w, x), atol=1e-4)


VERIFY = """
import sys
from wasspac.config.settings import Settings
from wasspac.runs.golden_runs import GOLDEN, golden_digest
from wasspac.files import REFERENCE
from wasspac.runs.reference import committed_records, verdict
from wasspac.runs.verification import retrain, run_of

assert golden_digest(Settings()) == GOLDEN
committed = committed_records(REFERENCE)
for model, method in [("linear", "erm"), ("linear", "online"), ("nn", "ogd")]:
    wanted = {"dataset": "tictactoe", "model": model, "method": method, "protocol": "published"}
    record = next(one for one in committed if wanted.items() <= one.row.items())
    assert verdict(record.row, retrain(run_of(record), Settings())) != "differs", record.place
print("torch" in sys.modules)
"""


@pytest.mark.slow
def test_records_verify_without_torchs_vector_code_and_without_torch(tmp_path):
    environment = os.environ | {"ATEN_CPU_CAPABILITY": "default", "OPENBLAS_CORETYPE": "Nehalem"}
    assert shell([sys.executable, "-c", VERIFY], tmp_path, env=environment) == "False\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs a compiler")
def test_records_verify_with_another_expf(tmp_path):
    source = "double exp(double); float expf(float x) { return exp(x) * 1.0000002; }"
    compiler = ["cc", "-shared", "-fPIC", "-fno-builtin", "-xc", "-", "-o", "other.so", "-lm"]
    subprocess.run(compiler, input=source, text=True, cwd=tmp_path, check=True)
    is_loaded = (
        "import numba, numpy as np\nassert numba.njit(lambda x: np.exp(x))(np.float32(0)) > 1"
    )
    environment = os.environ | {"LD_PRELOAD": str(tmp_path / "other.so")}
    assert shell([sys.executable, "-c", is_loaded + VERIFY], tmp_path, env=environment) == "False\n"
