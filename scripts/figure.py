"""Draw one figure."""

from pathlib import Path

from wasspac.tables import figures, records
from wasspac.workflow.script import running

with running(snakemake) as job:
    name, runs = snakemake.wildcards.name, records.read(Path(snakemake.input.runs))
    (figures.plot(name, runs) or figures.blank(name)).save(job.output.parent)
