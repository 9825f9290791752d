"""Build everything that is made from `runs.csv` at once. The workflow has a rule for each part."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.files import write_text
from wasspac.report import points, runs_table, tables_section
from wasspac.report.compare import comparison_section
from wasspac.report.page import TEMPLATES, Origin, forget_comparison, join
from wasspac.report.paper import claim_answers, diff, figures, table_files
from wasspac.report.paper.findings import Parts


def build(
    runs: pd.DataFrame, folder: Path, origin: Origin | None = None, baselines: Sequence[str] = ()
) -> str:
    """Write the files and the report, and return a summary for a terminal.

    A sweep, or a baseline, adds the comparison.
    """
    write_text(folder / "runs.csv", runs_table.to_text(runs))
    runs = runs_table.read(folder / "runs.csv")
    table_files.write(runs, folder / "tables")
    write_text(folder / "tables" / "tables.tex", (TEMPLATES / "tables.tex").read_text())
    parts, point = Parts.under(folder), points.at_one_point(runs)
    diff.write(point, folder, parts)
    claim_answers.write(point, folder, parts)
    origin = origin or Origin(runs_table.fingerprints(runs), {})
    pngs = _drawn(figures.NAMES, runs, folder)
    gist = tables_section.write(runs, pngs, folder, origin, parts=parts)
    if baselines or points.swept(runs):
        pngs = _drawn([f"compare_{key}" for key in points.varied(runs)], runs, folder)
        gist = comparison_section.write(runs, baselines, pngs, folder, origin)
    else:
        forget_comparison(folder)
    join(folder, origin)
    return gist


def _drawn(names: Sequence[str], runs: pd.DataFrame, folder: Path) -> list[Path]:
    plots = filter(None, (figures.plot(name, runs) for name in names))
    return [plot.save(folder / "figures") for plot in plots]
