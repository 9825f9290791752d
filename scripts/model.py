"""Choose, train and certify the model of a user's file."""

from wasspac.files import write_arrays
from wasspac.model.archive import as_arrays
from wasspac.runs.final_model import final_model
from wasspac.runs.trainer import Trainer
from wasspac.workflow.plan import Planner
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    job = Planner(settings).model_at(output)
    write_arrays(output, as_arrays(final_model(job.candidates, job.baselines, Trainer(settings))))
