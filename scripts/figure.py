"""Draw one figure."""

from pathlib import Path

from wasspac.render.style import blank
from wasspac.report import runs_table
from wasspac.report.compare.differences import with_metric
from wasspac.report.paper import figures
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    name, runs = snakemake.wildcards.name, runs_table.read(Path(snakemake.input.runs))
    if name.startswith("compare_"):
        runs = with_metric(runs, settings.metric)
    missing = f"The runs behind the figure {name} diverged or were not asked for."
    (figures.plot(name, runs) or blank(name, missing)).save(output.parent)
