"""Write one table. Cells that it does not print only decide its layout, and are not read."""

from wasspac.report import contents, runs_table
from wasspac.report.paper import table_files
from wasspac.runs.grid import Grid
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    number, cells = int(snakemake.wildcards.n), Grid(settings).cells
    printed = set(contents.cells_of_table(number, cells))
    runs = runs_table.from_cells(cells, settings.cells, printed)
    table_files.write(runs, output.parent, [number])
