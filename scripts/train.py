"""Train one bundle of runs."""

from wasspac.training import train
from wasspac.workflow import entry

with entry.job() as (job, plan):
    train(job.runs, plan.settings)
