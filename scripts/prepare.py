"""Put one dataset into the unit ball and split it, for each seed."""

from wasspac.files import write_plain_json
from wasspac.runs.cell_paths import dataset_at, read_variant
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import running

with running(snakemake) as (settings, output):
    variant = read_variant(settings.cells / snakemake.wildcards.variant, settings)
    dataset = dataset_at(variant, snakemake.wildcards.dataset)
    splits: list[dict[str, object]] = []
    for data in variant.data(dataset):
        about = Trainer(settings).prepare(data, settings.retrain).record()
        rows = {name: part.stop - part.start for name, part in data.parts.items()}
        shown = {key: about[key] for key in ("radius", "notes", "warnings") if key in about}
        splits.append({"seed": data.seed, "rows": rows, "key": data.key} | shown)
    write_plain_json(output, {"dataset": dataset, "splits": splits})
