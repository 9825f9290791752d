"""Write one table. Cells that it does not print only decide its layout, and are not read."""

from wasspac.render.table import write_tables
from wasspac.tables import contents, records
from wasspac.tables.layout import PaperTables
from wasspac.workflow.script import running

with running(snakemake) as job:
    number = int(snakemake.wildcards.n)
    printed = set(contents.cells_of_table(number, job.cells))
    runs = records.from_cells(job.cells, job.settings.cells, printed)
    write_tables(job.output.with_suffix(""), PaperTables(runs).table(number))
