"""The report's section on the tables, and a terminal summary."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.render.html import figure_html
from wasspac.render.table import Table, wrapped
from wasspac.report import committed, page, points, runs_table
from wasspac.report.best_model import best_models
from wasspac.report.paper import diff
from wasspac.report.paper.claim_tables import ClaimTables
from wasspac.report.paper.replica_test import ReplicaTest
from wasspac.report.paper.tables import PaperTables
from wasspac.runs.folder import OutputFolder
from wasspac.runs.output_names import PAPER_PLOTS


def write(
    runs: pd.DataFrame,
    figures: Sequence[Path],
    folder: Path,
    origin: page.Origin,
    notes: Sequence[str] = (),
    has_model: bool = False,
    shows_table: bool = False,
) -> str:
    """Write the section, remove figures of earlier records, and return a summary for a terminal.

    A page that is all on a user's data leaves out the paper's claims and the cost. With
    `has_model`, an earlier section has given the answer on that data. With `shows_table`, the
    summary has Table 1.
    """
    OutputFolder(folder).remove(PAPER_PLOTS, keep=[figure.stem for figure in figures])
    point, is_own = points.at_one_point(runs), bool(runs_table.is_own(runs).all())
    cells, best = diff.compare(point), [] if has_model else best_models(runs)
    headline = [] if is_own else [diff.headline(cells)]
    agreement, tables = committed.agreement(runs), PaperTables(runs, diff.marks(cells)).tables()
    section = page.render(
        "tables.html",
        best=best,
        has_model=has_model,
        notes=notes,
        claims=[] if is_own else ClaimTables(point).tables(),
        headline=headline,
        agreement=agreement,
        compared=cells.verdict.isin(diff.COMPARED).any(),
        checks=[table for table in (diff.summary(cells), ReplicaTest(point).table()) if table.rows],
        tables=tables,
        gaps=diff.gaps(cells),
        figures=[figure_html(png) for png in figures],
        provenance=[provenance(runs)] if is_own else [provenance(runs), spending(runs)],
    )
    page.write_section(folder, "tables", section, origin)
    panels = [panel.plain() for panel in tables[1]] if shows_table else []
    return "\n".join([*panels, wrapped(filter(None, [*best, *headline, agreement]))])


def provenance(runs: pd.DataFrame) -> Table:
    by = ["model", "protocol", "backend", "processor", "versions"]
    rows = [
        [
            *names,
            runs_table.describe_settings(group.settings.unique()) or "the paper's",
            str(len(group)),
        ]
        for names, group in runs[runs.status != "unfinished"].groupby(by)
    ]
    names = [*(name.capitalize() for name in by), "Settings", "Runs"]
    return Table("Where the numbers come from", names, rows, text_columns=6)


def spending(runs: pd.DataFrame) -> Table:
    """Tabulate what the runs cost. A prior that serves several posteriors is counted once."""
    rows = []
    for model, group in runs.dropna(subset="seconds").groupby("model"):
        own = group.drop_duplicates("key")
        priors = group.drop_duplicates(["dataset", "K", "seed", "replica", "prior_seconds"])
        seconds = own.seconds.sum() + priors.prior_seconds.sum()
        macs = own.macs.sum() + priors.prior_macs.sum()
        joules = own.joules.dropna()
        energy = f"{joules.median():,.1f}, in {len(joules)} runs" if len(joules) else "not measured"
        rows.append([str(model), f"{seconds:,.0f}", f"{macs:.3g}", energy])
    note = (
        "MACs are those of plain dense training, some of which the fused backend skips. An energy "
        "counter covers the whole processor, so the joules of runs that overlapped cannot be added."
    )
    names = ["Model", "CPU seconds (proxy)", "MACs (proxy)", "Median joules a run"]
    return Table("What it cost", names, rows, note)
