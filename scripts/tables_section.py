"""Write the report's section on the tables, and print its summary."""

from pathlib import Path

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_tables_section

with running(snakemake) as (settings, _):
    print(write_tables_section(settings, Path(snakemake.input.runs), snakemake.input.figures))
