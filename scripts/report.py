"""Write the report, and print its summary."""

from pathlib import Path

from wasspac.workflow.script import running
from wasspac.workflow.summaries import write_report

with running(snakemake) as job:
    figures, models = ([*map(Path, snakemake.input[name])] for name in ("figures", "models"))
    print(write_report(job, Path(snakemake.input.runs), figures, models))
