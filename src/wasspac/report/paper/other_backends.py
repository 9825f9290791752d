"""Offer runs of another backend as the paper's, to see how far out a second program lies.

A replica differs from our run by one unit in its inputs. Another backend, like the authors'
program, differs in the rounding of every step.
"""

from dataclasses import dataclass

import pandas as pd

from wasspac.render.table import Table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.permutations import RankedColumn, furthest
from wasspac.report.paper.replicas import comparable
from wasspac.report.paper.replicated_figures import FIGURE, by_figure, offer
from wasspac.wording import joined, p_equals, show_p


@dataclass(frozen=True)
class OtherBackend:
    """The paper's run and a backend's runs, tested on the same figures with the same replicas."""

    model: str
    backend: str
    paper: dict[str, RankedColumn]
    runs: dict[int, dict[str, RankedColumn]]
    """The columns of each of the backend's runs, by its replica's number."""

    def table(self) -> Table:
        paper = furthest(self.paper.values())
        rows = [["The paper's run", "", *_scores(self.paper), show_p(paper.p)]]
        for replica, run in self.runs.items():
            further = [name for name in run if run[name].score >= self.paper[name].score - 1e-9]
            name = f"{self.backend}, replica {replica}"
            p = show_p(furthest(run.values()).p)
            rows.append([name, joined(further) or "none", *_scores(run), p])
        note = (
            "Each run is tested on the same numbers, against the same replicas. A run is as far "
            "out as the paper's if its largest score is as large. If these columns were picked "
            f"because the paper's run is far out in them, its {p_equals(paper.p)} here overstates "
            "the evidence, and another run is less likely to match it."
        )
        names = ["Offered", "As far out as the paper in", *self.paper, "p"]
        title = f"The {self.backend} backend offered as the paper: {MODEL_NAMES[self.model]}"
        return Table(title, names, rows, note, text_columns=2)


def _scores(columns: dict[str, RankedColumn]) -> list[str]:
    return [f"{column.score:.2f}" for column in columns.values()]


def other_backend(figures: pd.DataFrame, runs: pd.DataFrame) -> OtherBackend:
    """Offer one backend's runs of one model. Only the figures that all of them have count."""
    risks = by_figure(comparable(runs), "replica")
    risks = risks.merge(figures[FIGURE].reset_index(names="figure"), on=FIGURE)
    offered = risks.pivot(index="figure", columns="replica", values="risk").dropna()
    shared = figures.loc[offered.index]
    columns = {int(replica): offer(shared, offered[replica]) for replica in offered}
    return OtherBackend(
        runs.model.iloc[0], runs.backend.iloc[0], offer(shared, shared.risk), columns
    )
