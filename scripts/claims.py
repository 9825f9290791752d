"""Evaluate the paper's claims."""

from pathlib import Path

from wasspac.tables import evidence, records
from wasspac.workflow.script import running

with running(snakemake) as job:
    evidence.write(records.read(Path(snakemake.input.runs)), job.output.parent)
