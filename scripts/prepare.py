"""Normalise one dataset into the unit ball and split it."""

from wasspac.training import prepare
from wasspac.workflow import entry

with entry.job() as (job, plan):
    assert job.data is not None
    prepare(job.data, plan.settings)
