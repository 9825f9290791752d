"""Compute every number that a published sentence uses."""

from wasspac.answer import facts
from wasspac.runs.folder import OutputFolder
from wasspac.workflow.script import running

with running(snakemake) as (_, output), OutputFolder(output.parent).writing("merge"):
    facts.write(output)
