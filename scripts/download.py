"""Get one raw file, and verify it."""

from wasspac.data.catalogue import file_named
from wasspac.data.fetch import fetch_file
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    file = file_named(snakemake.wildcards.dataset, snakemake.wildcards.file)
    fetch_file(file, output.parent, settings.mirror)
