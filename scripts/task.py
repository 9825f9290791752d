"""Get the result of one task of a study."""

from wasspac.files import write_plain_json
from wasspac.runs.trainer import Trainer
from wasspac.workflow.plan import Planner
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    task = Planner(settings).task_at(output)
    write_plain_json(output, {"options": task.options, "result": task.result(Trainer(settings))})
