"""Both profiles against a real Slurm, which `slurm.sh` starts."""

import os
import subprocess
import time

import pytest

from support import TINY, WASSPAC, expected_numbers, numbers, shell

pytestmark = pytest.mark.skipif(
    not os.environ.get("WASSPAC_TEST_SLURM"), reason="run these through tests/cluster/slurm.sh"
)


# This cluster has no accounting database for sacct to ask, and its jobs take seconds.
FLAGS = {
    "slurm": ["--slurm-status-command=squeue", "--slurm-init-seconds-before-status-checks=5"],
    "cluster-generic": [],
}


def jobs_in(folder):
    """Each job that was submitted from this folder, as (id, state, partition, minutes, memory)."""
    listing = shell(["squeue", "-h", "-t", "all", "-S", "i", "-o", "%Z|%i|%T|%P|%l|%m"], folder)
    lines = (line.split("|") for line in listing.splitlines())
    return [fields for place, *fields in lines if place == str(folder)]


@pytest.mark.parametrize("profile", ["slurm", "cluster-generic"])
def test_the_numbers_equal_a_local_runs_after_a_cancelled_job(profile, tmp_path):
    expected = expected_numbers(tmp_path / "local", TINY)
    command = [
        *WASSPAC,
        "run",
        "--profile",
        profile,
        *FLAGS[profile],
        "--config",
        *TINY,
        "partition=other",
    ]
    with (tmp_path / "output.txt").open("w") as output:
        environment = os.environ | {"OMP_NUM_THREADS": "7"}
        run = subprocess.Popen(command, cwd=tmp_path, stdout=output, stderr=output, env=environment)
        try:
            while not jobs_in(tmp_path) and run.poll() is None:
                time.sleep(0.05)
            for job in jobs_in(tmp_path)[:1]:
                shell(["scancel", job[0]], tmp_path)
            status = run.wait(600)
        finally:
            run.kill()
    assert status == 0, (tmp_path / "output.txt").read_text()
    assert numbers(tmp_path / "results" / "demo") == expected
    cancelled, retried, *others = jobs_in(tmp_path)
    assert (cancelled[1], retried[1]) == ("CANCELLED", "COMPLETED")
    assert (
        int(retried[4].rstrip("M")) > int(cancelled[4].rstrip("M")) and retried[3] != cancelled[3]
    )
    assert others and {job[2] for job in others} == {"other"}
