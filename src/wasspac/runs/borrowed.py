"""The committed records against which a new method is compared, in a published experiment."""

import json
from collections.abc import Mapping
from typing import Any

from wasspac.config.experiments import experiment_named
from wasspac.errors import UserError
from wasspac.runs import records
from wasspac.runs.grid import Grid


def identity(row: Mapping[str, Any]) -> tuple[str, ...]:
    """Return what makes two records be of the same run, on whatever backend."""
    return tuple(records.field(row, name) for name in (*records.IDENTITY, "settings"))


def borrowed_rows(grid: Grid) -> list[records.Row]:
    """Return the committed record of each baseline's run, or refuse keys that have none."""
    if not grid.baselines:
        return []
    experiment = experiment_named(grid.settings.experiment or "")
    committed = {identity(row): row for row in records.read_rows(experiment.folder / "runs.csv")}
    rows = []
    for cell in grid.baselines:
        for run in cell.runs():
            wanted = records.describe(run, cell.variant.protocol) | {"alpha": cell.alpha}
            if "code" in run.switches:  # an edit to wasspac does not alter what was committed
                wanted["settings"] = _without_code(run.switches)
            if identity(wanted) not in committed:
                raise UserError(
                    f"experiment={experiment.name} has no committed record of {run.label} with "
                    f"the settings {wanted['settings'] or 'of the paper'}, so the comparison would "
                    "be unfair. Keep the experiment's keys and seeds, or add its methods to yours "
                    "to train them too"
                )
            rows.append(committed[identity(wanted)])
    return rows


def _without_code(switches: Mapping[str, Any]) -> str:
    kept = {key: value for key, value in switches.items() if key != "code"}
    return json.dumps(kept, sort_keys=True) if kept else ""
