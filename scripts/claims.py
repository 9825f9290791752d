"""Evaluate the paper's claims."""

from pathlib import Path

from wasspac.report import points, runs_table
from wasspac.report.paper import claim_tables
from wasspac.workflow.script import running

with running(snakemake) as (settings, _):
    runs = runs_table.read(Path(snakemake.input.runs))
    claim_tables.write(points.at_one_point(runs), settings.output)
