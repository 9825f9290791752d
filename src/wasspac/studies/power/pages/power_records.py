"""Write the power experiments' results as CSV files, from which every page is made."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wasspac.render.table import write_csv

Record = dict[str, Any]
SYNTHETIC = {
    "descent-regret": "regrets",
    "forecaster-loss": "forecasts",
    "transport-counterexample": "counterexample",
}
_LISTS = {
    "models": "models",
    "switching": "policies",
    "frontier": "frontier",
    "forecaster": "curves",
    "sizes": "chains",
}
"""The files that hold a list of a task's record as it is."""
_TIMED = ["inference_cpu_seconds", "inference_joules", "inference_idle_watts"]


def write(done: list[tuple[Record, Record]], folder: Path) -> list[str]:
    """Write each task's options and record. Return the files' stems."""
    files: dict[str, list[Record]] = {}
    for options, record in done:
        if options["experiment"] == "theory":
            files |= {name: record[field] for name, field in SYNTHETIC.items()}
            continue
        for name, row in _rows(options["arguments"] | record):
            files.setdefault(f"{options['data']}-{name}", []).append(row)
    for name, rows in files.items():
        frame = pd.json_normalize(rows, sep="_")
        if name.endswith("-models"):  # the switching experiment trains LeNet again
            frame = frame.reindex(columns=list(dict.fromkeys([*frame.columns, *_TIMED])))
            frame = frame.drop_duplicates(["label", "seed"])
        write_csv(folder / f"{name}.csv", frame)
    return list(files)


def _rows(record: Record) -> Iterator[tuple[str, Record]]:
    """Yield each row of one task, with its file. A picture of one run is of the first seed."""
    seed = record["seed"]
    for name, field in _LISTS.items():
        yield from ((name, {"seed": seed} | row) for row in record.get(field, ()))
    for fraction, accuracy in record.get("pruned", ()):
        about = {name: record[name] for name in ("label", "network", "seed")}
        yield "pruning", about | {"fraction": fraction, "accuracy": accuracy}
    if seed == 0 and "histogram" in record:
        label, counts = record["label"], _joined(record["histogram"])
        yield "weights", {"label": label, "reach": record["reach"], "counts": counts}
        for layer, moved in enumerate(np.transpose(record["movement"]), start=1):
            yield "laziness", {"label": label, "layer": layer, "movement": _joined(moved)}
    for path in record.get("paths", ()) if seed == 0 else ():
        yield "timeline", path | {"path": _joined(path["path"])}


def _joined(numbers: Any) -> str:
    return " ".join(f"{number:.6g}" for number in numbers)
