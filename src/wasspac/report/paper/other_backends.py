"""Offer runs of another backend as the paper's, to see how far out a second program lies.

A replica differs from our run by one unit in its inputs. Another backend, like the authors'
program, differs in the rounding of every step.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from wasspac.render.table import Table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.permutations import LEVEL, RankedColumn, furthest
from wasspac.report.paper.phrases import joined, p_equals, show_p
from wasspac.report.paper.replicas import comparable
from wasspac.report.paper.replicated_figures import FIGURE, by_figure, offer


@dataclass(frozen=True)
class OtherBackend:
    """The paper's run and a backend's runs, tested on the same figures with the same replicas."""

    model: str
    backend: str
    paper: dict[str, RankedColumn]
    runs: dict[int, dict[str, RankedColumn]]
    """The columns of each of the backend's runs, by its replica's number."""

    @property
    def as_far_out(self) -> int:
        """The number of runs whose furthest column is at least as far out as the paper's."""
        paper = furthest(self.paper.values()).observed
        return sum(furthest(run.values()).observed >= paper - 1e-9 for run in self.runs.values())

    @property
    def failing(self) -> int:
        return sum(furthest(run.values()).p <= LEVEL for run in self.runs.values())

    def sentence(self) -> str:
        figures = sum(column.figures for column in self.paper.values())
        return (
            f"Offered as the paper's on {figures} figures of {joined(self.paper)} "
            f"({MODEL_NAMES[self.model]}), our runs on the {self.backend} backend are as far out "
            f"as the paper's in {self.as_far_out} of {len(self.runs)} cases, and fail the test in "
            f"{self.failing}."
        )

    def table(self, caveat: str) -> Table:
        """Tabulate each run's scores. `caveat` says what the test of this model cannot see."""
        paper = furthest(self.paper.values())
        rows = [["The paper's run", "", *_scores(self.paper), show_p(paper.p)]]
        for replica, run in self.runs.items():
            further = [name for name in run if run[name].score >= self.paper[name].score - 1e-9]
            name = f"{self.backend}, replica {replica}"
            p = show_p(furthest(run.values()).p)
            rows.append([name, joined(further) or "none", *_scores(run), p])
        note = (
            "Each run is tested on the same figures, against the same replicas. A run is as far "
            "out as the paper's if its largest score is as large. If these columns were picked "
            f"because the paper's run is far out in them, its {p_equals(paper.p)} here overstates "
            f"the evidence, and another run is less likely to match it. {caveat}"
        )
        names = ["Offered", "As far out as the paper in", *self.paper, "p"]
        title = f"The {self.backend} backend offered as the paper: {MODEL_NAMES[self.model]}"
        return Table(title, names, rows, note.strip(), text_columns=2)


def _scores(columns: dict[str, RankedColumn]) -> list[str]:
    return [f"{column.score:.2f}" for column in columns.values()]


def other_backends(
    figures: pd.DataFrame, backends: set[str], others: Iterable[pd.DataFrame]
) -> Iterator[OtherBackend]:
    """Yield a comparison for each model that `others` ran at the paper's settings elsewhere.

    `backends` made the replicas in `figures`. Only figures that all of a backend's runs have count.
    """
    found = [comparable(runs) for runs in others]
    found = [runs[~runs.backend.isin({*backends, ""})] for runs in found]
    if not any(len(runs) for runs in found):
        return
    risks = by_figure(pd.concat(found), "backend", "replica")
    risks = risks.drop_duplicates([*FIGURE, "backend", "replica"])
    risks = risks.merge(figures[FIGURE].reset_index(names="figure"), on=FIGURE)
    for (model, backend), own in risks.groupby(["model", "backend"]):
        offered = own.pivot(index="figure", columns="replica", values="risk").dropna()
        if len(offered):
            shared = figures.loc[offered.index]
            runs = {int(replica): offer(shared, offered[replica]) for replica in offered}
            yield OtherBackend(str(model), str(backend), offer(shared, shared.risk), runs)
