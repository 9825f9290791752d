"""Spell out a variant's settings."""

from wasspac.files import write_plain_json
from wasspac.workflow.script import running

with running(snakemake) as job:
    write_plain_json(job.output, {"changes": job.variant.changes(), **job.variant.settings()})
