"""Write a study's tables and figures, and print the first of them."""

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_study

with running(snakemake) as job:
    print(write_study(job))
