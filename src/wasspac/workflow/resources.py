"""What a job asks of a cluster."""

import math
from collections.abc import Callable
from typing import Any

from wasspac.config.settings import Settings
from wasspac.workflow.plan import Lookup, Wildcards

SHORT_SECONDS = 30
"""Jobs shorter than this are submitted in groups."""


def request(job: Lookup, settings: Settings, trains: bool = False) -> dict[str, Any]:
    """Each attempt asks for more. The place is given for the slurm plugin and for `sbatch`."""

    def mem_mb(wildcards: Wildcards, attempt: int) -> int:
        return math.ceil(1.2 * job(wildcards).mem_mb * attempt)

    def runtime(wildcards: Wildcards, attempt: int) -> int:
        """Minutes, for a core four times slower than the estimate's."""
        return math.ceil(2 + 4 * job(wildcards).seconds / 60) * attempt

    place = {"account": settings.account, "partition": settings.partition}
    named = {key: value for key, value in place.items() if value}
    gpu = trains and settings.device != "cpu"
    flags = [f"--{key}={value}" for key, value in named.items()]
    if gpu:
        flags.append("--gpus=1")
    return {
        "mem_mb": mem_mb,
        "runtime": runtime,
        "sbatch_flags": " ".join(["--parsable", *flags]),
        **{f"slurm_{key}": value for key, value in named.items()},
        **({"gpu": 1} if gpu else {}),
    }


def if_short(job: Lookup, group: str) -> Callable[[Wildcards], str | None]:
    return lambda wildcards: group if job(wildcards).seconds < SHORT_SECONDS else None
