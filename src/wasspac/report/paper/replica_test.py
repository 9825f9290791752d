"""Could the paper's run be one more of our replicas? The test's answer, in sentences and tables."""

from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from wasspac.render.table import Table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.other_backends import OtherBackend, other_backends
from wasspac.report.paper.permutations import LEVEL, RankedColumn, distance, furthest, misses, sign
from wasspac.report.paper.phrases import joined, p_equals, show_p
from wasspac.report.paper.replica_power import Alarms, Trials
from wasspac.report.paper.replicas import blind
from wasspac.report.paper.replicated_figures import beside_replicas, offer
from wasspac.report.runs_table import printed
from wasspac.runs.records import CELL

HOW_CHOSEN = "The test was chosen among five after the committed records were seen."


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
        self.passes = self.headline.p > LEVEL
        self.variants = {f"{self.figures.risks.map(len).max()} declared": self.columns}
        """The columns with the declared runs, and then with all the runs if there are more."""
        if not replicas.due.all():
            every = beside_replicas(replicas)
            self.variants[f"all, up to {every.risks.map(len).max()}"] = offer(every, every.risk)

    @cached_property
    def trials(self) -> Trials:
        return Trials(self.figures)

    @cached_property
    def caveat(self) -> str:
        """A clause on what the test cannot see, or nothing if it is complete and has power."""
        limits = []
        if len(self.figures) < self.printed:
            limits.append(f"covers {len(self.figures)} of {self.printed} figures")
        alarms = self.trials.erm_for_algorithm_1()
        if not alarms.trials:
            limits.append("has no measured power against a fault in Algorithm 1")
        elif (power := alarms.furthest / alarms.trials) < 0.8:
            amount = "almost no" if power < 0.2 else "limited"
            limits.append(f"has {amount} power against a fault in Algorithm 1")
        return joined(limits)

    def warning(self) -> str:
        """Return the caveat as a sentence, for any table that gives this model's p."""
        return f"For the {MODEL_NAMES[self.model]}, the test {self.caveat}." if self.caveat else ""

    def sentence(self) -> str:
        p = p_equals(self.headline.p)
        for columns in list(self.variants.values())[1:]:
            again = show_p(furthest(columns.values()).p)
            if again != show_p(self.headline.p):
                p += f", or {again} with the further replicas that some cells have"
        text = f"For the {MODEL_NAMES[self.model]}, the paper's run "
        if self.passes:
            text += f"could be one more of our replicas ({p})"
        else:
            text += f"lies further out than our replicas do ({p})"
            text += f", most of all for {joined(_furthest_first(self.columns)[:2])}"
        return f"{text}, but the test {self.caveat}." if self.caveat else f"{text}."


class ReplicaTest:
    """The test on each model whose cells have their declared replicas.

    `others` are the runs in subfolders. Those on another backend are offered as the paper's too.
    """

    def __init__(self, runs: pd.DataFrame, others: Iterable[pd.DataFrame] = ()) -> None:
        replicas, others = blind(runs).merge(printed()[CELL]), list(others)
        self.shipped = bool(replicas.shipped.any())
        self.models: dict[str, ModelTest] = {}
        self.backends: list[OtherBackend] = []
        for model, own in replicas.groupby("model"):
            test = self.models[str(model)] = ModelTest(str(model), own)
            self.backends += other_backends(test.figures, set(own.backend), others)

    def sentences(self) -> list[str]:
        """Return the test's conclusion for each model and other backend."""
        found = []
        for model, test in self.models.items():
            found.append(test.sentence())
            found += [other.sentence() for other in self.backends if other.model == model]
        return [*found, HOW_CHOSEN] if found else []

    def _note(self, text: str) -> str:
        return " ".join(filter(None, [text, *(test.warning() for test in self.models.values())]))

    def table(self) -> Table:
        rows = []
        for model, test in self.models.items():
            for runs, columns in test.variants.items():
                name, found = _furthest_first(columns)[0], furthest(columns.values())
                tested = f"{len(test.figures)} of {test.printed}"
                rows.append([model, runs, name, tested, f"{found.observed:.2f}", show_p(found.p)])
        note = (
            "Each figure's runs are ranked by their distance from the median. A column's score is "
            "the sum of the paper's ranks, in standard deviations above its mean, and the test "
            "takes the largest score. The null draws which run is the paper's, once for each "
            f"dataset. The declared runs decide. {HOW_CHOSEN}"
        )
        if self.shipped:
            note += " Some of these replicas come with the package."
        names = ["Model", "Our runs", "Furthest column", "Figures tested", "Score", "p"]
        return Table("The paper's run among our replicas", names, rows, self._note(note), (), 3)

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
            "A figure misses if it is more than 0.005 outside the range of the declared runs. "
            "Ranks run from 0 to 1, and a replica's mean is 0.5."
        )
        names = ["Model", "observed", "expected", "p", *["mean rank", "p"] * 2]
        groups = [("", 1), ("Misses", 3), ("From the median", 2), ("Signed", 2)]
        return Table("Statistics that pool all the columns", names, rows, self._note(note), groups)

    def power(self, text: pd.DataFrame | None = None) -> Table:
        """Tabulate how often a fault is caught. `text` holds the runs under `protocol=text`."""
        rows = []
        for model, test in self.models.items():
            found = {
                "None (false alarms)": test.trials.false_alarms(),
                "ERM's figures as Alg. 1's, in Table 1": test.trials.erm_for_algorithm_1(),
            }
            if test.trials.figures.dataset.nunique() > 1:  # thousands of trials, so not in a demo
                found["Any one column's figures as another's"] = test.trials.swaps()
            if text is not None:
                found["Our runs under the protocol text"] = test.trials.other_runs(text)
            rows += [[model, name, *_shares(each)] for name, each in found.items() if each.trials]
        note = (
            "Each declared run in turn plays the paper's, with the fault planted in it, and is "
            f"tested against the others. An alarm is p ≤ {LEVEL}. With no fault, each table is "
            "also tested alone. The trials share their runs, so they are not independent."
        )
        names = ["Model", "Fault", "Trials", "furthest column", "pooled misses"]
        return Table("Power and false alarms", names, rows, note, [("", 3), ("Alarms by", 2)], 2)

    def tables(self, text: pd.DataFrame | None = None) -> list[Table]:
        backends = [other.table(self.models[other.model].warning()) for other in self.backends]
        tables = (self.table(), *backends, self.pooled(), self.power(text))
        return [table for table in tables if table.rows]


def _shares(alarms: Alarms) -> list[str]:
    counts = (alarms.furthest, alarms.misses)
    return [str(alarms.trials), *(f"{n} ({n / alarms.trials:.0%})" for n in counts)]
