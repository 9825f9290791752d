"""What a job asks of a cluster."""

import math
from collections.abc import Callable
from typing import Any

from wasspac.config.settings import Settings
from wasspac.workflow.plan import Lookup, Wildcards

SHORT_SECONDS = 30
"""Jobs shorter than this are submitted in groups."""


def request(job: Lookup, settings: Settings, trains: bool = False) -> dict[str, Any]:
    """Return a rule's resources. Each new attempt asks for more memory and time.

    The account and the partition are given twice: for the slurm plugin, and as flags of `sbatch`.
    """

    def mem_mb(wildcards: Wildcards, attempt: int) -> int:
        return math.ceil(1.2 * job(wildcards).mem_mb * attempt)

    def runtime(wildcards: Wildcards, attempt: int) -> int:
        """Return the minutes needed on a core four times slower than the typical core."""
        return math.ceil(2 + 4 * job(wildcards).seconds / 60) * attempt

    place = {"account": settings.account, "partition": settings.partition}
    named = {key: value for key, value in place.items() if value}
    gpu = trains and settings.device != "cpu"
    flags = [f"--{key}={value}" for key, value in named.items()]
    if gpu:
        flags.append("--gpus=1")
    resources: dict[str, Any] = {
        "mem_mb": mem_mb,
        "runtime": runtime,
        "sbatch_flags": " ".join(["--parsable", *flags]),
    }
    resources |= {f"slurm_{key}": value for key, value in named.items()}
    if gpu:
        resources["gpu"] = 1
    return resources


def if_short(job: Lookup, group: str) -> Callable[[Wildcards], str | None]:
    return lambda wildcards: group if job(wildcards).seconds < SHORT_SECONDS else None
