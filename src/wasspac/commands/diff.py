"""`wasspac diff`: compare any runs.csv with the paper."""

from pathlib import Path

from wasspac.report import diff
from wasspac.report.reading import read_runs


def main(runs: Path, strict: bool, out: Path | None) -> None:
    cells = diff.compare(read_runs(runs))
    if out:
        diff.write(cells, out)
    differs = cells[cells.verdict == "differs"]
    if len(differs):
        print(diff.listing("Cells that differ", differs).plain())
    print(f"{diff.summary(cells).plain()}(stable + unstable cells)\n\n{diff.headline(cells)}")
    if strict and len(differs):
        raise SystemExit(1)
