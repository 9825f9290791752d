"""A figure shows what was run, and no more."""

import re

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from wasspac.render.html import figure_html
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


@pytest.mark.slow
@pytest.mark.parametrize("name", ["paper_against_ours", "risk_against_alpha_nn", "compare_alpha"])
def test_a_figure_is_readable_at_the_width_of_a_page(name, tmp_path):
    runs = runs_table.printed().query("model == 'nn'").assign(m=100, test_rows=100)
    runs = runs.replace({"dataset": {"yeast": "$a_very$ " + "long_name" * 9}})
    drawn = plot(name, runs)
    page, figure = figure_html(drawn.save(tmp_path)), drawn.figure
    width, height = figure.get_size_inches()
    assert width == 5.5 and height < 8.5
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
    ink = figure.get_tightbbox()
    assert ink.x0 >= 0 and ink.x1 <= width
    shown = int(re.search(r'width="(\d+)"', page)[1])
    with Image.open(tmp_path / f"{name}.png") as image:
        assert shown >= 700 and image.width >= 2 * shown
