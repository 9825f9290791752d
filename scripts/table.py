"""Write one table. Cells that it does not print only decide its layout, and are not read."""

from wasspac.render.table import write_tables
from wasspac.report import contents, runs_table
from wasspac.report.paper.tables import PaperTables
from wasspac.workflow.script import running

with running(snakemake) as job:
    number = int(snakemake.wildcards.n)
    printed = set(contents.cells_of_table(number, job.cells))
    runs = runs_table.from_cells(job.cells, job.settings.cells, printed)
    write_tables(job.output.with_suffix(""), PaperTables(runs).table(number))
