"""The profiles' commands, with no cluster."""

import os
import subprocess

import pytest
import yaml

from support import ROOT


def profile(name):
    return yaml.safe_load((ROOT / "profiles" / name / "config.yaml").read_text())


@pytest.mark.parametrize(
    ("sbatch", "status", "printed"),
    [("echo '17;west'", 0, "17\n"), ("echo 17", 0, "17\n"), ("exit 1", 1, "")],
)
def test_submitting_prints_the_id_alone(sbatch, status, printed, tmp_path):
    (tmp_path / "sbatch").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/words\n{sbatch}\n')
    (tmp_path / "sbatch").chmod(0o755)
    resources = type("Resources", (), {"sbatch_flags": "--parsable", "mem_mb": 9, "runtime": 2})
    submit = profile("cluster-generic")["cluster-generic-submit-cmd"]
    done = subprocess.run(
        f"{submit.format(threads=1, resources=resources)} job.sh",
        shell=True,
        env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (status, printed)
    words = (tmp_path / "words").read_text().split()
    assert words[:3] == ["--parsable", "--cpus-per-task=1", "--mem=9"] and words[-1] == "job.sh"


@pytest.mark.parametrize("name", ["slurm", "cluster-generic"])
def test_every_group_of_short_jobs_has_a_size(name):
    rules = "".join(path.read_text() for path in ROOT.glob("rules/*.smk"))
    groups = {word for word in rules.split('"') if word.startswith("short_")}
    assert groups and groups == set(profile(name)["group-components"])
