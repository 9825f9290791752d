"""Choose, train and certify the model of a user's file."""

from wasspac.files import write_arrays
from wasspac.model.archive import as_arrays
from wasspac.runs.final_model import final_model
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import running

with running(snakemake) as job:
    model = final_model(job.cells, job.baselines, Trainer(job.settings))
    write_arrays(job.output, as_arrays(model))
