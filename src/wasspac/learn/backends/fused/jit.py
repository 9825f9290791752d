"""Compile the kernels, and cache their machine code."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from platformdirs import user_cache_path

from wasspac.files import locked

# Kernels allocate nothing, so they can do without reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_njit: Any = numba.njit

inner = _njit(no_cpython_wrapper=True, **_OPTIONS)
"""The decorator for a function that only other kernels call."""
inline = _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def _cache_folder() -> Path:
    """Return a folder for this version of the sources, and this kind of processor.

    Numba watches only a function's own file. And it numbers the files in a folder as they come, so
    two processors that share a folder can each take the other's machine code for its own.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    config: Any = numba.config
    processor = (
        config.CPU_NAME or get_host_cpu_name(),
        config.CPU_FEATURES or get_host_cpu_features(),
    )
    name = hashlib.sha256(sources + repr((numba.__version__, processor)).encode()).hexdigest()[:16]
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("wasspac")) / f"kernels-{name}"


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load a cached kernel without numba's usual imports.

        Numba would first import all that it can compile, scipy's BLAS included. That takes half of
        a short job's time, and compiled kernels need none of it.
        """
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # a damaged file can upset any of the layers that read it
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError), locked(Path(self.cache_path) / "lock"):
            super().save_overload(sig, data)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep its machine code for later processes."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder())
    kernel = _njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        kernel._cache = _Cache(function)
    config.CACHE_DIR = usual
    return kernel
