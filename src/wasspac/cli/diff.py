"""`wasspac diff`: compare any runs.csv with the paper."""

from pathlib import Path

from wasspac.config.settings import PAPER_METHODS
from wasspac.errors import warn
from wasspac.learn.methods import BUILT_IN
from wasspac.render.table import wrapped
from wasspac.report.paper import diff
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.report.points import at_one_point
from wasspac.report.reading import read_runs
from wasspac.runs.folder import OutputFolder
from wasspac.runs.output_names import DIFF
from wasspac.runs.records import CELL


def main(runs: Path, strict: bool, out: Path | None) -> None:
    records = at_one_point(read_runs(runs))
    cells = diff.compare(records)
    is_control = records.method.isin(BUILT_IN.keys() - set(PAPER_METHODS))
    meant = records[(records.settings == "") & ~is_control]
    not_in_paper = cells[cells.paper.isna()].merge(meant[CELL])
    if not not_in_paper.empty:
        cell = next(not_in_paper.itertuples())
        warn(
            f"the paper lacks some of these cells, such as {cell.model} {cell.dataset} "
            f"({diff.name_of(cell)}): check the spelling if it should have them"
        )
    if out:
        OutputFolder(out).check_out([runs], DIFF)
        with OutputFolder(out).writing(None):
            diff.write(records, out)
    differs = cells[cells.verdict == "differs"]
    tables = (*diff.gaps(cells), ReplicaTest(records).table(), diff.summary(cells))
    print(*(table.plain() for table in tables if table.rows), sep="\n")
    print(wrapped([diff.headline(cells)]))
    if strict and (len(differs) or not cells.verdict.isin(diff.COMPARED).any()):
        raise SystemExit(1)
