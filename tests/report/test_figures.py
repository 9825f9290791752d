"""A figure shows what was run, and no more."""

import numpy as np

from wasspac.report import runs_table
from wasspac.report.paper.figures import plot


def test_a_line_breaks_at_a_cell_that_was_not_run():
    runs = runs_table.printed().query("dataset in ['adult', 'yeast']")
    runs = runs.query("not (dataset == 'yeast' and alpha in [0.6, 0.8])")
    gaps = {
        ax.get_title(): line.get_xdata()[np.isnan(line.get_ydata())].tolist()
        for ax in plot("risk_against_alpha_nn", runs).figure.axes
        for line in ax.lines
        if line.get_label() == "ours, ε = 1/m"
    }
    assert gaps == {"adult": [], "yeast": [0.6, 0.8]}
