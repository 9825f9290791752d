"""Train a random draw of the committed records again, and fail if any digit differs."""

import os
import sys

from wasspac.errors import write_line
from wasspac.files import REFERENCE
from wasspac.workflow.script import running
from wasspac.workflow.verify import verify

terminal = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")


def say(text: str) -> None:
    """Write to the terminal as well as the log, since the job takes minutes."""
    write_line(text, sys.stdout)
    write_line(text, terminal)


with terminal, running(snakemake, [snakemake.log.table]) as (settings, table):
    verify(settings, REFERENCE, table, say)
