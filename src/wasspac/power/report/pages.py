"""Writes every file of the power experiments, and returns what the HTML report shows."""

from pathlib import Path

import pandas as pd

from wasspac.power.report import sampling, streams, theory, training
from wasspac.power.report.common import Record, Results
from wasspac.render.html import Shown
from wasspac.render.style import Plot
from wasspac.render.table import Table, write_csv, write_tables


def _theory(record: Record, folder: Path) -> list[Plot]:
    plots = []
    for draw in (theory.regrets, theory.forecasts, theory.counterexample):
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
        draws = (training.pruning_plot, training.histogram_plot, training.laziness_plot)
        page("pruning", [training.pruning_table(results)], *(draw(results) for draw in draws))
        csv("pruning", training.pruned(results))
    if results.of("binary"):
        page("xnor", [training.xnor_table(results)])
    if results.of("switch"):
        plots = streams.frontier_plot(results), streams.timeline_plot(results)
        page("switching", streams.policy_tables(results), *plots)
        csv("switching", results.rows("policies", "switch"))
        csv("frontier", results.rows("frontier", "switch"))
    if results.of("forecasting"):
        page("forecaster", [sampling.bound_table(results)], sampling.bound_plot(results))
        csv("forecaster", results.rows("curves", "forecasting"))
    if results.of("sizes"):
        page("sizes", [sampling.size_table(results)], sampling.size_plot(results))
        csv("sizes", results.rows("chains", "sizes"))
    page("energy", [training.energy_table(results)])
    csv("models", training.models(results))
    return shown


def publish(done: list[tuple[Record, Record]], folder: Path) -> Shown:
    """`done` holds each finished task's options and record, in the order they were planned."""
    shown: list[Table | Plot] = []
    for data in dict.fromkeys(options["data"] for options, _ in done if "data" in options):
        shown += _dataset(Results(data, [d for d in done if d[0].get("data") == data]), folder)
    for options, record in done:
        if options["experiment"] == "theory":
            shown += _theory(record, folder)
    return [item.save(folder) if isinstance(item, Plot) else item for item in shown]
