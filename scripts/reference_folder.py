"""Write one experiment's tables and plots, from its committed records."""

from wasspac.answer import folders
from wasspac.config.experiments import experiment_named
from wasspac.files import REFERENCE
from wasspac.runs.folder import OutputFolder
from wasspac.workflow.script import running

with running(snakemake) as (_, mark):
    experiment = experiment_named(snakemake.wildcards.experiment)
    with OutputFolder(REFERENCE).writing("merge"):
        folders.write(experiment)
    mark.touch()
