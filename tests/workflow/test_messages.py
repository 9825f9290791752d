"""How messages reach the terminal."""

import logging
import os
import subprocess
from contextlib import redirect_stderr
from types import SimpleNamespace

import pytest

from snakemake_logger_plugin_wasspac import LogHandler
from support import ROOT, WASSPAC
from wasspac.errors import UserError, plain_errors, warn


def log():
    asked = SimpleNamespace(stdout=False, verbose=False, printshellcmds=False, dryrun=False)
    LogHandler(asked, None).emit(logging.makeLogRecord({"msg": "text"}))


def fail():
    with pytest.raises(SystemExit), plain_errors():
        raise UserError("text")


@pytest.mark.parametrize(
    ("speak", "line"),
    [
        (log, "text\n"),
        (fail, "wasspac: error: text\n"),
        (lambda: warn("text"), "wasspac: warning: text\n"),
    ],
)
def test_a_message_and_its_newline_are_one_write(speak, line):
    """Snakemake logs from a second thread, which can split a line that is written in parts."""
    writes = []
    with redirect_stderr(SimpleNamespace(write=writes.append, flush=lambda: None)):
        speak()
    assert writes == [line]


DIFF = ["diff", ROOT / "results/reference/runs.csv"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "unbuffered"),
    [(DIFF, ""), (DIFF, "1"), (["--help"], "")],
    ids=["longer than the buffer", "unbuffered", "still in the buffer at exit"],
)
def test_a_reader_that_has_left_ends_the_command_quietly(words, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = subprocess.run([*WASSPAC, *words], env=env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
