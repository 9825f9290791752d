"""Compare an experiment's records, trained again, with the committed ones."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from wasspac.config.experiments import Experiment
from wasspac.report import runs_table
from wasspac.runs import records, reference
from wasspac.runs.borrowed import identity

EXPECTED = "differs, as it may"
"""The verdict on a record from a GPU, torch, scikit-learn or a study, whose digits may vary."""
_OF_THE_MACHINE = "seconds|joules|watts|stored"
Row = tuple[str, str, str, str]


def compare(experiment: Experiment, folder: Path) -> pd.DataFrame:
    """Return a verdict on each record in the folder. Some studies write to a subfolder."""
    rows: list[Row] = []
    for committed in experiment.record_files():
        compared = _runs if committed.name == "runs.csv" else _study
        for ours in (folder / committed.name, folder / experiment.target / committed.name):
            rows += compared(ours, committed) if ours.exists() else []
    found = pd.DataFrame(rows, columns=["verdict", "record", "ours", "committed"])
    return found.assign(experiment=experiment.name)[["experiment", *found]]


def _by_identity(path: Path) -> dict[tuple[str, ...], records.Row]:
    return {identity(run): run for run in runs_table.read(path).to_dict("records")}


def _runs(ours: Path, committed: Path) -> Iterator[Row]:
    theirs = _by_identity(committed)
    for name, run in _by_identity(ours).items():
        if (record := theirs.get(name)) is None:
            yield "not committed", runs_table.name_of(run), "", ""
            continue
        verdict: str = reference.verdict(run, record)
        is_promised = run["backend"] == record["backend"] == reference.EXACT_BACKEND
        columns = reference.differing_columns(run, record)
        mine, kept = (
            " ".join(f"{name}={records.field(side, name)}" for name in columns if name != "curve")
            for side in (run, record)
        )
        if verdict == "differs" and not is_promised:
            verdict = EXPECTED
        yield verdict, runs_table.name_of(run), mine, kept


def _study(ours: Path, committed: Path) -> Iterator[Row]:
    """A row is equal if some committed row has the same values, apart from times and energy."""
    mine, theirs = (pd.read_csv(path, dtype=str).fillna("") for path in (ours, committed))
    shared = mine.columns.intersection(theirs.columns)
    shared = shared[~shared.str.contains(_OF_THE_MACHINE)]
    known = set(theirs[shared].itertuples(index=False, name=None))
    for line, row in enumerate(mine[shared].itertuples(index=False, name=None), start=2):
        yield "equal" if row in known else EXPECTED, f"{ours.name}, line {line}", "", ""
