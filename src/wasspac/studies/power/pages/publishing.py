"""Make every table and plot of the power experiments, and return what the HTML report shows."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from wasspac.render.html import Shown
from wasspac.render.style import Plot
from wasspac.render.table import Table, write_tables
from wasspac.studies.power.pages import (
    sampling_pages,
    switching_pages,
    synthetic_pages,
    training_pages,
)
from wasspac.studies.power.pages.power_records import SYNTHETIC
from wasspac.studies.power.pages.summaries_over_seeds import TITLES, Results


def _dataset(results: Results, folder: Path) -> list[Table | Plot]:
    shown: list[Table | Plot] = []

    def page(name: str, tables: list[Table], *plots: Plot) -> None:
        write_tables(folder / f"{results.data}-{name}", tables)
        shown.extend([*tables, *plots])

    if "pruning" in results.records:
        draws = (
            training_pages.pruning_plot,
            training_pages.histogram_plot,
            training_pages.laziness_plot,
        )
        page("pruning", [training_pages.pruning_table(results)], *(draw(results) for draw in draws))
    if "models" in results.records and results.records["models"].inference_binary.any():
        page("xnor", [training_pages.xnor_table(results)])
    if "switching" in results.records:
        plots = switching_pages.frontier_plot(results), switching_pages.timeline_plot(results)
        page("switching", switching_pages.policy_tables(results), *plots)
    if "forecaster" in results.records:
        plot = sampling_pages.bound_plot(results)
        page("forecaster", [sampling_pages.bound_table(results)], plot)
    if "sizes" in results.records:
        page("sizes", [sampling_pages.size_table(results)], sampling_pages.size_plot(results))
    if "models" in results.records:
        page("energy", [training_pages.energy_table(results)])
    return shown


def publish(folder: Path, names: list[str], training_rows: Mapping[str, int]) -> Shown:
    """Make the pages of the folder's records that have these names."""
    frames = {name: pd.read_csv(folder / f"{name}.csv") for name in names}
    shown: list[Table | Plot] = []
    for data in TITLES:
        pages = {name.rpartition("-")[2]: name for name in names if name.rpartition("-")[0] == data}
        records = {page: frames[name] for page, name in pages.items()}
        rows = training_rows[data.removesuffix("-lossy")]
        shown += _dataset(Results(data, records, rows), folder)
    shown += [getattr(synthetic_pages, draw)(frames[name]) for name, draw in SYNTHETIC.items()]
    return [item.save(folder) if isinstance(item, Plot) else item for item in shown]
