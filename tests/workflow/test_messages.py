"""Snakemake logs from a second thread, so a line written in parts can be split by another."""

import logging
from contextlib import redirect_stderr
from types import SimpleNamespace

import pytest

from snakemake_logger_plugin_wasspac import LogHandler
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
    writes = []
    with redirect_stderr(SimpleNamespace(write=writes.append, flush=lambda: None)):
        speak()
    assert writes == [line]
