"""Compare each figure with the paper's."""

from pathlib import Path

from wasspac.report import points, runs_table
from wasspac.report.paper import diff
from wasspac.workflow.script import running

with running(snakemake) as job:
    diff.write(points.at_one_point(runs_table.read(Path(snakemake.input.runs))), job.output.parent)
