"""Write the comparison, and print its summary."""

from pathlib import Path

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_comparison

with running(snakemake) as (settings, _):
    print(write_comparison(settings, Path(snakemake.input.runs), snakemake.input.figures))
