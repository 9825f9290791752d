"""Each fault that `workarounds.py` names is still in Snakemake. If one is not, delete its cure."""

import subprocess
import sys

import pytest

from support import shell

pytestmark = pytest.mark.slow

PLAIN = [sys.executable, "-m", "snakemake", "--cores", "2", "--scheduler", "greedy"]
MANY_JOBS = """
import threading
from wasspac.workflow.workarounds import bound_threads

rule all:
    input: expand("{i}.txt", i=range(40))

rule one:
    output: "{i}.txt"
    shell: "touch {output}"

onstart:
    if config["cured"]:
        bound_threads(workflow)

onsuccess:
    print("timers:", sum(isinstance(t, threading.Timer) for t in threading.enumerate()))
"""


@pytest.mark.parametrize("cured", [False, True])
def test_the_schedulers_timers_grow_with_the_jobs(cured, tmp_path):
    """The limit is reached, as on a cluster, so the run ends only if a timer wakes it."""
    (tmp_path / "Snakefile").write_text(MANY_JOBS)
    limit = ["--max-jobs-per-timespan", "25/3s", "--config", f"cured={cured}"]
    timers = int(shell([*PLAIN, *limit], tmp_path, timeout=120).split("timers:")[1].split()[0])
    assert timers <= 1 if cured else timers > 8


def test_config_reads_01_as_a_number(tmp_path):
    (tmp_path / "Snakefile").write_text(
        'print("label is", repr(config["label"]))\nrule all:\n  input: []'
    )
    assert "label is 1\n" in shell([*PLAIN, "--config", 'label="01"'], tmp_path)


def test_a_script_fails_if_the_path_of_python_has_a_space(tmp_path):
    (tmp_path / "my env").symlink_to(sys.prefix)
    (tmp_path / "Snakefile").write_text('rule one:\n  output: touch("a")\n  script: "a.py"')
    (tmp_path / "a.py").write_text("")
    statuses = [
        subprocess.run([python, *PLAIN[1:], "-F"], cwd=tmp_path, capture_output=True).returncode
        for python in (sys.executable, tmp_path / "my env/bin/python")
    ]
    assert statuses == [0, 1]
