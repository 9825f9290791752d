"""Get one cell's runs, from the store or by training them."""

from wasspac.runs.records import write_cell
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import running

with running(snakemake) as job:
    write_cell(job.output, job.cell, Trainer(job.settings))
