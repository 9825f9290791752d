"""Fetch one dataset's raw files."""

from wasspac.data.fetch import fetch
from wasspac.workflow import entry

with entry.job() as (job, plan):
    assert job.dataset is not None
    fetch(job.dataset, plan.store.raw(job.dataset), plan.settings.mirror)
