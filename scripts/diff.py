"""Compare each number with the paper's."""

from pathlib import Path

from wasspac.report import points, runs_table
from wasspac.report.paper import diff
from wasspac.workflow.script import running

with running(snakemake) as (settings, _):
    runs = runs_table.read(Path(snakemake.input.runs))
    diff.write(points.at_one_point(runs), settings.output)
