"""Compare each figure with the paper's."""

from pathlib import Path

from wasspac.tables import diff, points, records
from wasspac.workflow.script import running

with running(snakemake) as job:
    diff.write(points.at_one_point(records.read(Path(snakemake.input.runs))), job.output.parent)
