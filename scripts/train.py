"""Get one cell's runs, from the store or by training them."""

from wasspac.runs.cell_paths import read_cell
from wasspac.runs.records import write_cell
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    write_cell(output, read_cell(output, settings), Trainer(settings))
