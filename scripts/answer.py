"""Write the published answer's pages from its facts."""

from pathlib import Path

from wasspac.answer import pages
from wasspac.report import page
from wasspac.runs.folder import OutputFolder
from wasspac.workflow.script import running

with running(snakemake) as (_, report), OutputFolder(report.parent).writing("merge"):
    pages.write(Path(snakemake.input.facts[0]), Path(snakemake.output.readme))
    page.join(report.parent, page.Origin([], {}))
    print(f"Open {report}")
