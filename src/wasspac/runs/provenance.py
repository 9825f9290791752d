"""What produced a number: versions, the source and the processor."""

import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from wasspac import __version__
from wasspac.code_digest import PACKAGE
from wasspac.files import digest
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
def source_digest() -> str:
    """Return the digest of wasspac's modules. A wheel has the same one as its checkout."""
    modules = sorted(PACKAGE.rglob("*.py"))
    scripts = PACKAGE / "snakemake"  # only a wheel has these inside the package
    return digest([p.read_text("utf-8") for p in modules if not p.is_relative_to(scripts)])[:12]


@cache
def versions(backend: str = "fused") -> str:
    used = {"fused": ["numba"], SCIKIT_LEARN: [SCIKIT_LEARN]}.get(backend, ["numba", "torch"])
    names = ["numpy", *used]
    libraries = [f"{name} {metadata.version(name)}" for name in names]
    ours = [f"wasspac {__version__}", f"source {source_digest()}"]
    return "; ".join([*ours, f"python {platform.python_version()}", *libraries])
