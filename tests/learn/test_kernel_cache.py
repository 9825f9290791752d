"""The cache of compiled kernels, in a home folder that is shared, or damaged."""

import os
import sys

import pytest

from support import shell

KERNEL = """
from wasspac.learn.backends.fused.jit import entry

@entry
def double(n):
    return 2 * n

print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    usual = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    return lambda **more: shell([sys.executable, "kernel.py"], tmp_path, env=usual | more).strip()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["nbi", "nbc"])
def test_an_emptied_file_is_replaced(kind, run, tmp_path):
    assert run() == "42 compiled"
    (path,) = tmp_path.rglob(f"*.{kind}")
    path.write_bytes(b"")
    assert [run(), run()] == ["42 compiled", "42 loaded"]


@pytest.mark.slow
def test_each_kind_of_processor_has_a_folder_of_its_own(run, tmp_path):
    assert run() == run(NUMBA_CPU_NAME="generic") == "42 compiled"
    assert len(list(tmp_path.glob("cache/kernels-*"))) == 2
