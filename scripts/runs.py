"""Gather every cell into one long table."""

from wasspac.files import write_text
from wasspac.report import page, runs_table
from wasspac.workflow.jobs import origin_of
from wasspac.workflow.script import running

with running(snakemake) as job:
    runs = runs_table.from_cells(job.cells, job.settings.cells)
    write_text(job.output, runs_table.to_text(runs))
    page.forget_comparison(job.output.parent, unless=origin_of(job.settings))
