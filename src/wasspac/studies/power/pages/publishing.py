"""Write every file of the power experiments, and return what the HTML report shows."""

from pathlib import Path

import pandas as pd

from wasspac.render.html import Shown
from wasspac.render.style import Plot
from wasspac.render.table import Table, write_csv, write_tables
from wasspac.studies.power.pages import (
    sampling_pages,
    switching_pages,
    synthetic_pages,
    training_pages,
)
from wasspac.studies.power.pages.summaries_over_seeds import Record, Results


def _theory(record: Record, folder: Path) -> list[Plot]:
    plots = []
    for draw in (
        synthetic_pages.regrets,
        synthetic_pages.forecasts,
        synthetic_pages.counterexample,
    ):
        rows = pd.DataFrame(record[draw.__name__])
        plots.append(draw(rows))
        write_csv(folder / f"{plots[-1].name}.csv", rows)
    return plots


def _dataset(results: Results, folder: Path) -> list[Table | Plot]:
    shown: list[Table | Plot] = []

    def page(name: str, tables: list[Table], *plots: Plot) -> None:
        write_tables(folder / f"{results.data}-{name}", tables)
        shown.extend([*tables, *plots])

    def csv(name: str, rows: pd.DataFrame) -> None:
        write_csv(folder / f"{results.data}-{name}.csv", rows)

    if results.of("pruning"):
        draws = (
            training_pages.pruning_plot,
            training_pages.histogram_plot,
            training_pages.laziness_plot,
        )
        page("pruning", [training_pages.pruning_table(results)], *(draw(results) for draw in draws))
        csv("pruning", training_pages.pruned(results))
    if results.of("binary"):
        page("xnor", [training_pages.xnor_table(results)])
    if results.of("switch"):
        plots = switching_pages.frontier_plot(results), switching_pages.timeline_plot(results)
        page("switching", switching_pages.policy_tables(results), *plots)
        csv("switching", results.rows("policies", "switch"))
        csv("frontier", results.rows("frontier", "switch"))
    if results.of("forecasting"):
        page(
            "forecaster", [sampling_pages.bound_table(results)], sampling_pages.bound_plot(results)
        )
        csv("forecaster", results.rows("curves", "forecasting"))
    if results.of("sizes"):
        page("sizes", [sampling_pages.size_table(results)], sampling_pages.size_plot(results))
        csv("sizes", results.rows("chains", "sizes"))
    page("energy", [training_pages.energy_table(results)])
    csv("models", training_pages.models(results))
    return shown


def publish(done: list[tuple[Record, Record]], folder: Path) -> Shown:
    """Write the tables and figures into `folder`, and return the items for the report.

    `done` holds each finished task's options and record, in the order in which they were planned.
    """
    shown: list[Table | Plot] = []
    for data in dict.fromkeys(options["data"] for options, _ in done if "data" in options):
        shown += _dataset(Results(data, [d for d in done if d[0].get("data") == data]), folder)
    for options, record in done:
        if options["experiment"] == "theory":
            shown += _theory(record, folder)
    return [item.save(folder) if isinstance(item, Plot) else item for item in shown]
