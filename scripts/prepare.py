"""Put one dataset into the unit ball and split it, for each seed."""

from wasspac.files import write_plain_json
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import running

with running(snakemake) as job:
    splits: list[dict[str, object]] = []
    for data in job.variant.data(job.dataset):
        about = Trainer(job.settings).prepare(data, job.settings.retrain).record()
        rows = {name: part.stop - part.start for name, part in data.parts.items()}
        shown = {key: about[key] for key in ("radius", "notes", "warnings") if key in about}
        splits.append({"seed": data.seed, "rows": rows, "key": data.key} | shown)
    write_plain_json(job.output, {"dataset": job.dataset, "splits": splits})
