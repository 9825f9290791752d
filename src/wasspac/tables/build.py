"""Everything that is made from `runs.csv`, in one go. The workflow has a rule for each part."""

from pathlib import Path

import pandas as pd

from wasspac.files import write_text
from wasspac.render.table import write_tables
from wasspac.tables import diff, evidence, figures, records, report
from wasspac.tables.findings import Parts
from wasspac.tables.layout import PaperTables
from wasspac.tables.page import TEMPLATES, Origin


def build(runs: pd.DataFrame, folder: Path, origin: Origin | None = None) -> str:
    """Returns a summary for a terminal."""
    write_text(folder / "runs.csv", records.to_text(runs))
    runs = records.read(folder / "runs.csv")
    for number, panels in PaperTables(runs).tables().items():
        write_tables(folder / "tables" / f"table{number}", panels)
    write_text(folder / "tables" / "tables.tex", (TEMPLATES / "tables.tex").read_text())
    parts = Parts.under(folder)
    diff.write(runs, folder, parts.protocol("text"))
    evidence.write(runs, folder)
    plots = filter(None, (figures.plot(name, runs) for name in figures.NAMES))
    pngs = [plot.save(folder / "figures") for plot in plots]
    origin = origin or Origin(records.fingerprints(runs), {})
    return report.write(runs, pngs, folder, origin, parts=parts)
