"""Train, test and certify the model of a user's file, and write its page."""

from pathlib import Path

from wasspac.workflow.model_job import write_model
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    print(write_model(settings, output, Path(snakemake.output.page)))
