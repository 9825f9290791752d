"""Get one raw file, and verify it."""

from wasspac.data.fetch import fetch_file
from wasspac.workflow.script import running

with running(snakemake) as job:
    fetch_file(job.file, job.output.parent, job.settings.mirror)
