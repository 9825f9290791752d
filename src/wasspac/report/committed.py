"""Say how many of a report's runs equal the committed records of the same runs."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from wasspac.files import REFERENCE
from wasspac.report.runs_table import name_of
from wasspac.runs import records
from wasspac.runs.reference import EXACT_BACKEND, committed_records, verdict
from wasspac.wording import count

_ORIGIN = ["versions", "processor", "cpu_seconds", "wall_seconds"]


def agreement(runs: pd.DataFrame) -> str:
    """Return the sentence, or an empty string if no run can be compared.

    A run is compared if a committed record has its key, and its backend promises equal bits. A
    mere copy of a committed record is left out, since comparing it with itself shows nothing.
    """
    committed = {r.row.get("key"): r.row for r in committed_records(REFERENCE)}
    exact = runs[(runs.backend == EXACT_BACKEND) & (runs.status != "unfinished")]
    rows = exact[exact.key.isin(committed)].drop_duplicates("key").to_dict("records")
    rows = [row for row in rows if not _is_copy(row, committed[row["key"]])]
    if not rows:
        return ""
    verdicts: list[str] = [verdict(row, committed[row["key"]]) for row in rows]
    equal, rounded, differing = map(verdicts.count, ("equal", "rounding", "differs"))
    sentence = (
        f"Of the {count(len(rows), 'run')} here with a committed record, {equal:,} "
        f"{'equals' if equal == 1 else 'equal'} that record in every digit."
    )
    if rounded:
        sentence += f" In {rounded:,} more, only the rounding of the final loss differs."
    if differing:
        first = name_of(rows[verdicts.index("differs")])
        sentence += f" The results differ in {differing:,}, of which the first is {first}."
    return sentence


def _is_copy(row: Mapping[str, Any], record: records.Row) -> bool:
    same_origin = all(records.field(row, name) == records.field(record, name) for name in _ORIGIN)
    return same_origin and verdict(row, record) == "equal"
