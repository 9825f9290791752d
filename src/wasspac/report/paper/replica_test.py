"""Could the paper's run be one more of our replicas? The test, and its tables."""

from functools import cached_property

import pandas as pd

from wasspac.render.table import Table
from wasspac.report.compare.paired_tests import LEVEL
from wasspac.report.paper.permutations import RankedColumn, distance, furthest, misses, sign
from wasspac.report.paper.replica_power import Alarms, Trials
from wasspac.report.paper.replicas import blind
from wasspac.report.paper.replicated_figures import beside_replicas, offer
from wasspac.report.runs_table import printed
from wasspac.runs.records import CELL
from wasspac.wording import show_p


def _furthest_first(columns: dict[str, RankedColumn]) -> list[str]:
    return sorted(columns, key=lambda name: -columns[name].score)


class ModelTest:
    """The test on one model. `replicas` are its blind replicas, which may exceed those declared."""

    def __init__(self, model: str, replicas: pd.DataFrame) -> None:
        self.model = model
        self.printed = 2 * int((printed().model == model).sum())
        self.figures = beside_replicas(replicas[replicas.due])
        self.columns = offer(self.figures, self.figures.risk)
        self.headline = furthest(self.columns.values())
        self.variants = {f"{self.figures.risks.map(len).max()} declared": self.columns}
        """The columns with the declared runs, and then with all the runs if there are more."""
        if not replicas.due.all():
            every = beside_replicas(replicas)
            self.variants[f"all, up to {every.risks.map(len).max()}"] = offer(every, every.risk)

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.figures)


class ReplicaTest:
    """The test on each model whose cells have their declared replicas."""

    def __init__(self, runs: pd.DataFrame) -> None:
        replicas = blind(runs).merge(printed()[CELL])
        self.shipped = bool(replicas.shipped.any())
        self.models = {str(m): ModelTest(str(m), own) for m, own in replicas.groupby("model")}

    def table(self) -> Table:
        rows = []
        for model, test in self.models.items():
            for runs, columns in test.variants.items():
                name, found = _furthest_first(columns)[0], furthest(columns.values())
                tested = f"{len(test.figures)} of {test.printed}"
                rows.append([model, runs, name, tested, f"{found.observed:.2f}", show_p(found.p)])
        note = (
            "Each number's runs are ranked by their distance from the median. A column's score is "
            "the sum of the paper's ranks, in standard deviations above its mean, and the test "
            "takes the largest score. The null draws which run is the paper's, once for each "
            "dataset. The declared runs decide. The test was chosen among five after the committed "
            "records were seen. It has little power where few numbers are tested: for the network, "
            "almost none against a fault in Algorithm 1."
        )
        if self.shipped:
            note += " Some of these replicas come with the package."
        names = ["Model", "Our runs", "Furthest column", "Numbers tested", "Score", "p"]
        return Table("The paper's run among our replicas", names, rows, note, (), 3)

    def pooled(self) -> Table:
        rows = []
        for model, test in self.models.items():
            columns = test.columns.values()
            missed = misses(columns)
            row = [model, f"{missed.observed:.0f}", f"{missed.expected:.1f}", show_p(missed.p)]
            for ranks in (distance(columns), sign(columns)):
                row += [f"{ranks.observed:.3f}", show_p(ranks.p)]
            rows.append(row)
        note = (
            "A number misses if it is more than 0.005 outside the range of the declared runs. "
            "Ranks run from 0 to 1, and a replica's mean is 0.5."
        )
        names = ["Model", "observed", "expected", "p", *["mean rank", "p"] * 2]
        groups = [("", 1), ("Misses", 3), ("From the median", 2), ("Signed", 2)]
        return Table("Statistics that pool all the columns", names, rows, note, groups)

    def power(self, text: pd.DataFrame) -> Table:
        """Tabulate how often a fault is caught. `text` holds the runs under `protocol=text`."""
        rows = []
        for model, test in self.models.items():
            found = {
                "None (false alarms)": test.trials.false_alarms(),
                "ERM's numbers as Alg. 1's, in Table 1": test.trials.erm_for_algorithm_1(),
                "Any one column's numbers as another's": test.trials.swaps(),
                "Our runs under the protocol text": test.trials.other_runs(text),
            }
            rows += [[model, name, *_shares(each)] for name, each in found.items() if each.trials]
        note = (
            "Each declared run in turn plays the paper's, with the fault planted in it, and is "
            f"tested against the others. An alarm is p ≤ {LEVEL}. With no fault, each table is "
            "also tested alone. The trials share their runs, so they are not independent."
        )
        names = ["Model", "Fault", "Trials", "furthest column", "pooled misses"]
        return Table("Power and false alarms", names, rows, note, [("", 3), ("Alarms by", 2)], 2)


def _shares(alarms: Alarms) -> list[str]:
    counts = (alarms.furthest, alarms.misses)
    return [str(alarms.trials), *(f"{n} ({n / alarms.trials:.0%})" for n in counts)]
