"""Build everything that is made from `runs.csv` at once. The workflow has a rule for each part."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.files import write_text
from wasspac.report import points, runs_table, tables_section
from wasspac.report.compare import comparison_section
from wasspac.report.compare.differences import with_metric
from wasspac.report.page import Origin, forget_comparison, join
from wasspac.report.paper import claim_tables, diff, figures, table_files


def build(
    runs: pd.DataFrame,
    folder: Path,
    origin: Origin | None = None,
    baselines: Sequence[str] = (),
    metric: Sequence[str] = (),
) -> str:
    """Write the files and the report, and return a summary for a terminal.

    A sweep, or a baseline, adds the comparison.
    """
    write_text(folder / "runs.csv", runs_table.to_text(runs))
    runs = runs_table.read(folder / "runs.csv")
    origin = origin or Origin(runs_table.fingerprints(runs), {})
    gist = write_tables(runs, folder, origin)
    if baselines or metric or points.swept(runs):
        gist = write_comparison(with_metric(runs, metric or ["test"]), folder, origin, baselines)
    else:
        forget_comparison(folder)
    join(folder, origin)
    return gist


def write_tables(runs: pd.DataFrame, folder: Path, origin: Origin) -> str:
    """Write the tables, the diff, the claims, their plots and their section of the report."""
    table_files.write(runs, folder / "tables")
    table_files.write_document(folder / "tables")
    diff.write(points.at_one_point(runs), folder)
    claim_tables.write(points.at_one_point(runs), folder)
    return tables_section.write(runs, _drawn(figures.NAMES, runs, folder), folder, origin)


def write_comparison(
    runs: pd.DataFrame,
    folder: Path,
    origin: Origin,
    baselines: Sequence[str],
    with_latex: bool = True,
) -> str:
    pngs = _drawn([f"compare_{key}" for key in points.varied(runs)], runs, folder)
    return comparison_section.write(runs, baselines, pngs, folder, origin, with_latex)


def _drawn(names: Sequence[str], runs: pd.DataFrame, folder: Path) -> list[Path]:
    plots = filter(None, (figures.plot(name, runs) for name in names))
    return [plot.save(folder / "figures") for plot in plots]
