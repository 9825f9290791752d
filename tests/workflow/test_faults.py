"""Whatever stops a run, the same command carries on to the same numbers."""

import os
import random
import resource
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from support import TINY, WASSPAC, expected_numbers, numbers, stamps, wasspac

pytestmark = pytest.mark.slow

SETTINGS = [
    "models=linear",
    "alphas=1",
    "methods=batch,online",
    "replicas=7",
    "checkpoint_seconds=0.01",
]


@contextmanager
def running(folder, settings):
    with (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(
            [*WASSPAC, "run", "runs", "--cores", "2", "--config", *settings],
            cwd=folder,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_until(condition, process):
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def jobs_of(process):
    jobs = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.Error):
            jobs += [child] if "python" in child.name() else []
    return jobs


def test_ten_kills(tmp_path):
    store, seeded, kept = tmp_path / "results" / "store", random.Random(0), {}
    for way in (["everything", "ctrl-c", "one job", "snakemake alone"] * 3)[:10]:
        point = len(stamps(store)) + seeded.randint(1, 15)
        with running(tmp_path, SETTINGS) as process:
            wait_until(
                lambda point=point: len(stamps(store)) >= point and jobs_of(process), process
            )
            time.sleep(seeded.uniform(0, 0.03))
            jobs = jobs_of(process)
            if way == "one job":
                for job in jobs:
                    job.kill()
                process.wait(120)
            elif way == "ctrl-c":
                os.killpg(process.pid, signal.SIGINT)
                process.wait(120)
            elif way == "everything":
                os.killpg(process.pid, signal.SIGKILL)
            else:  # its jobs live on beside the next run's, until that one is killed
                for job in jobs:
                    job.suspend()
                process.kill()
                orphans = jobs
        assert process.returncode != 0
        if way == "ctrl-c":
            assert "was stopped before it finished.\n" in (tmp_path / "output.txt").read_text()
        if way == "snakemake alone":
            with running(tmp_path, SETTINGS) as process:
                wait_until(lambda: jobs_of(process), process)
                for job in orphans:
                    with suppress(psutil.NoSuchProcess):
                        job.resume()
                time.sleep(0.1)
            for job in orphans:
                with suppress(psutil.NoSuchProcess):
                    job.kill()
        assert kept.items() <= stamps(store).items()
        kept = stamps(store)
    assert "damaged" not in wasspac(tmp_path, "run", "runs", "--config", *SETTINGS)
    assert kept.items() < stamps(store).items()
    assert numbers(tmp_path / "results" / "demo") == expected_numbers(tmp_path / "calm", SETTINGS)


def test_a_second_run_is_refused_while_the_first_lives(tmp_path):
    settings = ["models=linear", "methods=erm", "replicas=0", "epochs=1000000000"]
    finished = ["--config", "preset=linear", "datasets=tictactoe", "methods=ogd"]
    wasspac(tmp_path, "run", "runs", *finished)
    with running(tmp_path, [*settings, "checkpoint_seconds=0"]) as first:
        wait_until(lambda: list(tmp_path.glob("results/store/checkpoints/*.npz")), first)
        text = wasspac(tmp_path, "run", "runs", "--config", *settings, status=2)
        assert "another run is using results" in text
        # The tables that an earlier run left must not pass for those of other settings.
        changed = [*finished, "eta=2"]
        assert "another run is using results" in wasspac(
            tmp_path, "run", "runs", *changed, status=2
        )
        assert "This was a dry-run" in wasspac(tmp_path, "run", "runs", "-n", *changed)
        assert "Nothing to train" in wasspac(tmp_path, "run", "runs", *finished)
        assert first.poll() is None


def test_a_full_disk(tmp_path):
    """A limit on file sizes fails writes part way, as a full disk does, and needs no rights."""
    expected = expected_numbers(tmp_path / "calm", TINY)

    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    text = wasspac(tmp_path, "run", "runs", "--config", *TINY, status=2, preexec_fn=restrict)
    assert "Free some disk space" in text and not list(tmp_path.glob("**/*.part"))
    wasspac(tmp_path, "run", "runs", "--config", *TINY)
    assert numbers(tmp_path / "results" / "demo") == expected
