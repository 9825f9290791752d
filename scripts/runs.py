"""Gather every cell into one long table."""

from wasspac.files import write_text
from wasspac.tables import page, records
from wasspac.workflow.jobs import origin_of
from wasspac.workflow.script import running

with running(snakemake) as job:
    runs = records.from_cells(job.cells, job.settings.cells)
    write_text(job.output, records.to_text(runs))
    page.forget_comparison(job.output.parent, unless=origin_of(job.settings))
