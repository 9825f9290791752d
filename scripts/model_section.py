"""Write the report's section on the model, and print its summary."""

from pathlib import Path

from wasspac.report import model_section
from wasspac.runs.folder import origin_of
from wasspac.workflow.script import running

with running(snakemake) as (settings, _):
    models = [Path(path) for path in snakemake.input.models]
    print(model_section.write(models, settings.output, origin_of(settings)))
