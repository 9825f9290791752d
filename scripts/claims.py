"""Evaluate the paper's claims."""

from pathlib import Path

from wasspac.tables import evidence, points, records
from wasspac.workflow.script import running

with running(snakemake) as job:
    evidence.write(points.at_one_point(records.read(Path(snakemake.input.runs))), job.output.parent)
