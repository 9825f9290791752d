"""What a job asks of a cluster."""

import math
from collections.abc import Callable
from typing import Any

from wasspac.config.settings import Settings
from wasspac.workflow.plan import Lookup, Wildcards

SHORT_SECONDS = 30
"""Jobs shorter than this are submitted in groups."""


def request(job: Lookup, settings: Settings) -> dict[str, Any]:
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
    flags = " ".join(["--parsable", *(f"--{key}={value}" for key, value in named.items())])
    resources: dict[str, Any] = {"mem_mb": mem_mb, "runtime": runtime, "sbatch_flags": flags}
    if settings.device != "cpu":
        resources["gpu"] = lambda wildcards: 1 if job(wildcards).uses_gpu else None
        resources["sbatch_flags"] = lambda wildcards: (
            f"{flags} --gpus=1" if job(wildcards).uses_gpu else flags
        )
    return resources | {f"slurm_{key}": value for key, value in named.items()}


def if_short(job: Lookup, group: str) -> Callable[[Wildcards], str | None]:
    return lambda wildcards: group if job(wildcards).seconds < SHORT_SECONDS else None
