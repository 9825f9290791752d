"""Perform one task of a study."""

from wasspac.studies import perform
from wasspac.workflow import entry

with entry.job() as (job, plan):
    assert job.task is not None
    perform(plan.goal, job.task, plan.settings)
