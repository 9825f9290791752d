"""Write everything that is made from `runs.csv`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.report import claims, diff, figures, page, records
from wasspac.report.layout import Layout
from wasspac.report.table import Table, write_tables
from wasspac.storage import write_text


def build(runs: pd.DataFrame, folder: Path, notes: Sequence[str] = ()) -> str:
    """Write records, tables, diff, claims, figures and report. Returns a summary for a terminal."""
    write_text(folder / "runs.csv", records.to_text(runs))
    cells = diff.compare(runs)
    diff.write(cells, folder)
    tables = Layout(runs, diff.marks(cells)).tables()
    for number, panels in tables.items():
        write_tables(folder / "tables" / f"table{number}", panels)
    wrapper = Path(__file__).with_name("templates") / "tables.tex"
    write_text(folder / "tables" / "tables.tex", wrapper.read_text())

    overview, baseline, details = claims.overview(runs), claims.baseline(runs), claims.details(runs)
    parts = [table.markdown() for table in (overview, baseline, *details)]
    write_text(folder / "claims.md", "\n".join(["# The paper's claims\n", *parts]))

    plots = figures.plots(runs, cells)
    for pattern in ("paper_against_ours.*", "risk_against_alpha_*", "online_error_*"):
        for outdated in (folder / "figures").glob(pattern):
            outdated.unlink()
    compared = cells.verdict.isin(diff.COMPARED).any()
    section = page.TEMPLATES.get_template("tables.html").render(
        headline=diff.headline(cells),
        notes=notes,
        compared=compared,
        summary=diff.summary(cells),
        tables=tables,
        differs=diff.listing("Cells that differ", cells[cells.verdict == "differs"]),
        figures=[page.figure_html(plot, plot.save(folder / "figures")) for plot in plots],
        overview=overview,
        baseline=baseline,
        details=details,
        provenance=[origin(runs), spending(runs)],
    )
    page.write_section(folder, "tables", section)

    first = [panel for panel in Layout(runs, only_run=True).tables()[1] if panel.rows]
    shown = [panel.plain() + (f"{panel.note}\n" if panel.note else "") for panel in first]
    shown += [diff.summary(cells).plain() + "(stable + unstable cells)\n"] if compared else []
    return "\n".join([*shown, diff.headline(cells)])


def origin(runs: pd.DataFrame) -> Table:
    by = ["model", "protocol", "backend", "processor", "versions"]
    rows = [
        [
            *names,
            records.describe_settings(group.settings.unique()) or "the paper's",
            str(len(group)),
        ]
        for names, group in runs[runs.status != "unfinished"].groupby(by)
    ]
    names = [*(name.capitalize() for name in by), "Settings", "Runs"]
    return Table("Where the numbers come from", names, rows, text_columns=6)


def spending(runs: pd.DataFrame) -> Table:
    """What the runs cost. A prior that serves several posteriors is counted once."""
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
