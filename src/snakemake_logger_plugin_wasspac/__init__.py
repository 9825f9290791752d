"""A Snakemake logger, `--logger wasspac`: it shows an estimate and progress, not every job.

A dry run still lists every job, and so does a real run with `--verbose` or `-p`. The file under
`.snakemake/log/` has everything. Under `wasspac run`, Snakemake's own remarks are left out too.
"""

import os
import sys
from collections.abc import Callable
from logging import LogRecord

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from wasspac.errors import write_line

CHATTER = {
    LogEvent.WORKFLOW_STARTED,
    LogEvent.RESOURCES_INFO,
    LogEvent.PROGRESS,
    LogEvent.JOB_INFO,
    LogEvent.GROUP_INFO,
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
}
REMARKS = (
    *("Assuming unrestricted", "Building DAG", "Using shell", "Conda environments: ignored"),
    *("Complete log(s)", "Elapsed time", "Using workflow specific profile", "Job stats:"),
)


class LogHandler(LogHandlerBase):
    writes_to_stream, writes_to_file = True, False
    has_filter = has_formatter = needs_rulegraph = False
    estimate: Callable[[], str] | None = None
    """Returns the estimate of the work. The Snakefile attaches this function to a log record."""

    def emit(self, record: LogRecord) -> None:
        self.estimate = getattr(record, "estimate", self.estimate)
        event, text = getattr(record, "event", None), self.format(record)
        lines = [] if text in ("", "None") or self._is_chatter(event, text) else [text]
        if self.estimate and (event == LogEvent.RUN_INFO or text.startswith("Nothing to be done")):
            lines = [*map(str.rstrip, lines), f"{self.estimate()}\n"]
        for line in lines:
            write_line(line, sys.stdout if self.common_settings.stdout else sys.stderr)

    def _is_chatter(self, event: LogEvent | None, text: str) -> bool:
        asked = self.common_settings
        if asked.verbose or asked.printshellcmds or (asked.dryrun and event == LogEvent.JOB_INFO):
            return False
        if "WASSPAC_QUIET" in os.environ and not asked.dryrun and text.startswith(REMARKS):
            return True
        return event in CHATTER or text.startswith("Select jobs")
