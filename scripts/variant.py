"""Spell out a variant's settings."""

from wasspac.files import write_plain_json
from wasspac.runs.grid import Grid
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    variant = Grid(settings).variant(snakemake.wildcards.variant)
    write_plain_json(output, {"changes": variant.changes(), **variant.settings()})
