"""Write the report, and print its summary."""

from pathlib import Path

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_report

with running(snakemake) as job:
    print(write_report(job, Path(snakemake.input.runs), list(map(Path, snakemake.input.figures))))
