"""Write the LaTeX document that includes the tables."""

from wasspac.report.paper import table_files
from wasspac.workflow.script import running

with running(snakemake) as (_, output):
    table_files.write_document(output.parent)
