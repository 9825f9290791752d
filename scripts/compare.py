"""Write the comparison, and print its summary."""

from pathlib import Path

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_comparison

with running(snakemake) as job:
    figures = list(map(Path, snakemake.input.figures))
    print(write_comparison(job, Path(snakemake.input.runs), figures))
