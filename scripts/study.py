"""Write a study's tables, figures and section, and print its first tables."""

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_study

with running(snakemake) as (settings, _):
    print(write_study(settings, snakemake.params.study))
