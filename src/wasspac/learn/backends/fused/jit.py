"""Compile the kernels, and cache their machine code."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

# Kernels allocate nothing, so they can do without reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_njit: Any = numba.njit

inner = _njit(no_cpython_wrapper=True, **_OPTIONS)
"""The decorator for a function that only other kernels call."""
inline = _njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def _cache_folder() -> Path:
    """Return a folder for this version of the sources: numba watches only a function's own file."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("wasspac")
    return Path(root) / f"kernels-{hashlib.sha256(sources).hexdigest()[:16]}"


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Load a cached kernel without numba's usual imports.

        Numba would first import all that it can compile, scipy's BLAS included. That takes half of
        a short job's time, and compiled kernels need none of it.
        """
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep its machine code for later processes."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(_cache_folder())
    kernel = _njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        kernel._cache = _Cache(function)
    config.CACHE_DIR = usual
    return kernel
