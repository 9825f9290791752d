"""Everything that is made from `runs.csv`, in one go. The workflow has a rule for each part."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.files import write_text
from wasspac.render.table import write_tables
from wasspac.tables import compare, diff, evidence, figures, points, records, report
from wasspac.tables.findings import Parts
from wasspac.tables.layout import PaperTables
from wasspac.tables.page import TEMPLATES, Origin, forget_comparison


def build(
    runs: pd.DataFrame, folder: Path, origin: Origin | None = None, baselines: Sequence[str] = ()
) -> str:
    """Returns a summary for a terminal. A sweep, or a baseline, adds the comparison."""
    write_text(folder / "runs.csv", records.to_text(runs))
    runs = records.read(folder / "runs.csv")
    for number, panels in PaperTables(runs).tables().items():
        write_tables(folder / "tables" / f"table{number}", panels)
    write_text(folder / "tables" / "tables.tex", (TEMPLATES / "tables.tex").read_text())
    parts, point = Parts.under(folder), points.at_one_point(runs)
    diff.write(point, folder, parts.protocol("text"))
    evidence.write(point, folder)
    origin = origin or Origin(records.fingerprints(runs), {})
    if not (baselines or points.swept(runs)):
        forget_comparison(folder)
    gist = report.write(runs, _drawn(figures.NAMES, runs, folder), folder, origin, parts=parts)
    if not (baselines or points.swept(runs)):
        return gist
    pngs = _drawn([f"compare_{key}" for key in points.varied(runs)], runs, folder)
    return compare.write(runs, baselines, pngs, folder, origin)


def _drawn(names: Sequence[str], runs: pd.DataFrame, folder: Path) -> list[Path]:
    plots = filter(None, (figures.plot(name, runs) for name in names))
    return [plot.save(folder / "figures") for plot in plots]
