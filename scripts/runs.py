"""Gather every cell into one long table."""

from wasspac.files import write_text
from wasspac.report import page, runs_table
from wasspac.runs.borrowed import borrowed_rows
from wasspac.runs.folder import origin_of
from wasspac.runs.grid import Grid
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    grid = Grid(settings)
    runs = runs_table.from_cells(grid.cells, settings.cells, borrowed=borrowed_rows(grid))
    write_text(output, runs_table.to_text(runs))
    page.forget_comparison(settings.output, unless=origin_of(settings))
