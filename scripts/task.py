"""Get the result of one task of a study."""

from wasspac.files import write_plain_json
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import running

with running(snakemake) as job:
    result = job.task.result(Trainer(job.settings))
    write_plain_json(job.output, {"options": job.task.options, "result": result})
