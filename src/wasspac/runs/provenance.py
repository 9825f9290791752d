"""What produced a number: versions and the processor."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from wasspac import __version__
from wasspac.learn.interface import SCIKIT_LEARN


@cache
def processor(device: str = "cpu") -> str:
    if device != "cpu":
        import torch

        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@cache
def versions(backend: str = "fused") -> str:
    names = ("numpy", SCIKIT_LEARN) if backend == SCIKIT_LEARN else ("numpy", "numba", "torch")
    libraries = [f"{name} {metadata.version(name)}" for name in names]
    return "; ".join([f"wasspac {__version__}", f"python {platform.python_version()}", *libraries])
