"""What produced a number: versions and the processor."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from wasspac import __version__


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
def versions() -> str:
    libraries = [f"{name} {metadata.version(name)}" for name in ("numpy", "numba", "torch")]
    return "; ".join([f"wasspac {__version__}", f"python {platform.python_version()}", *libraries])
