"""Write the LaTeX document that includes the four tables."""

from wasspac.files import write_text
from wasspac.report.page import TEMPLATES
from wasspac.workflow.script import running

with running(snakemake) as (_, output):
    write_text(output, (TEMPLATES / "tables.tex").read_text())
