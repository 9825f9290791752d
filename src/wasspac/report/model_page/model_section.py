"""Write the page's sentences and tables, and the few lines that end the run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from wasspac.learn.methods import label_of
from wasspac.learn.models import answers
from wasspac.model.certificate import COVERAGE, round_down
from wasspac.model.trained import TrainedModel
from wasspac.render.html import plot_html
from wasspac.render.table import DASH, Entry, Table
from wasspac.report import page
from wasspac.report.best_model import constant_answer
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.model_page import model_plots
from wasspac.report.model_page.losses import compared, losses, sampling_interval
from wasspac.report.paper.tables import show_risk
from wasspac.runs.final_model import Tested
from wasspac.wording import joined, listing

MOST_COLUMNS = 15
"""With more classes, the confusion matrix shows only each class's commonest mistake."""
NAMES = {
    "logistic": "logistic regression",
    "ridge": "ridge regression",
    "boosting": "gradient boosting",
}


def _name(member: dict[str, Any]) -> str:
    method = "Algorithm 1" if member["method"] == "batch" else label_of(member["method"])
    return NAMES.get(member["method"]) or f"{method}'s {MODEL_NAMES[member['model']]}"


class ModelPage:
    def __init__(self, model: TrainedModel, tested: Tested) -> None:
        self.model, self.tested, self.about = model, tested, model.about
        self.by_class = bool(self.about["class_weight"])
        self.predicted = answers(tested.outputs)
        self.ours = self._losses(self.predicted)
        self.constant = f"always answering {constant_answer(model.is_regression)}"
        members = zip(self.about["members"], tested.members, strict=True)
        self.rivals = {_name(member): self._losses(answers(outputs)) for member, outputs in members}
        self.rivals[self.constant] = self._losses(np.full(len(tested.y), tested.constant))
        self.verdicts = {
            name: compared(its, self.ours, tested) for name, its in self.rivals.items()
        }
        highest = sampling_interval(self.ours, tested)[1]
        if self.by_class and highest < self.rivals[self.constant].mean():
            self.verdicts[self.constant] = "worse"  # its mean recall has no sampling error

    def _losses(self, predicted: np.ndarray) -> np.ndarray:
        return losses(predicted, self.tested.y, self.model.is_regression, self.by_class)

    def _shown(self, loss: float) -> str:
        return show_risk(1 - loss if self.by_class else loss, self.model.is_regression)

    @property
    def _measure(self) -> str:
        if self.model.is_regression:
            return "mean absolute error"
        return "mean recall" if self.by_class else "test error"

    def lead(self) -> list[str]:
        """Return the sentences that a manager needs."""
        test, certificate = self.about["test"], self.model.certificate
        first = (
            f"{self.about['dataset']}: the model predicts {self.about['label']!r} with a "
            f"{self._measure} of {self._shown(self.ours.mean())}, on {test['rows']:,} rows that it "
            "had not seen."
        )
        claims = [certificate.in_words()] if certificate else list(self._uncertified())
        return [first, *claims, self._against_baselines(), *self._missed_classes()]

    def _uncertified(self) -> Iterator[str]:
        times, covers = self.tested.times, self.about["test"]["covers"]
        low, high = sorted(map(self._shown, sampling_interval(self.ours, self.tested)), key=float)
        period = (
            "" if times is None else f", from {_show_time(times[0])} to {_show_time(times[-1])}"
        )
        yield f"That is for {covers}{period}. Sampling alone could put it between {low} and {high}."
        if self.model.half_width is not None:
            width = show_risk(self.model.half_width, True)
            yield f"{COVERAGE:.0%} of those predictions were within {width} of the truth."
        yield self.about["remark"]

    def _against_baselines(self) -> str:
        if self.ours.mean() >= self.rivals[self.constant].mean():
            first = f"It is no better than {self.constant}."
        elif self.verdicts[self.constant] == "worse":
            first = f"It beats {self.constant}."
        else:
            first = f"It is not clearly better than {self.constant}."
        baselines = [name for name in NAMES.values() if name in self.verdicts]
        if better := [name for name in baselines if self.verdicts[name] == "better"]:
            return f"{first} On these rows it is clearly worse than {joined(better)}."
        if baselines and len(self.about["members"]) > 1:
            return f"{first} It is not clearly beaten by {' or '.join(baselines)}."
        return first

    def _missed_classes(self) -> Iterator[str]:
        """An error rate can hide a rare class that is always missed."""
        if not self.model.is_regression and len(
            never := np.setdiff1d(self.tested.y, self.predicted)
        ):
            advice = "" if self.by_class else " If rare classes matter, set class_weight=balanced."
            names = listing(self.model.encoding.classes[never].tolist())
            yield f"It never predicted {names}.{advice}"

    def _members(self) -> Table:
        weights = [f"{member['weight']:.0%}" for member in self.about["members"]]
        rows = [
            [name, self.verdicts[name], self._shown(theirs.mean()), weight]
            for (name, theirs), weight in zip(self.rivals.items(), [*weights, DASH], strict=True)
        ]
        note = (
            "The model is a weighted mean of the members that have a weight. Training rows that "
            "were held back chose the weights. Algorithm 1 is the paper's method. A difference is "
            "clear if it is beyond sampling error."
        )
        columns = ["Alone", "Against the model", self._measure.capitalize(), "Weight"]
        return Table(
            "Its members and baselines", columns, rows, note, text_columns=2
        ).without_dashes()

    def _confusion(self) -> Table:
        classes, certificate = self.model.encoding.classes.tolist(), self.model.certificate
        pair, labels = (self.tested.y, self.predicted), range(len(classes))
        counts, is_full = confusion_matrix(*pair, labels=labels), len(classes) <= MOST_COLUMNS
        shares = precision_recall_fscore_support(*pair, labels=labels, zero_division=np.nan)[:2]
        rows: list[list[Entry | str]] = []
        for true, name in enumerate(classes):
            cells: list[Entry | str] = [
                Entry(f"{n:,}", i == true) for i, n in enumerate(counts[true])
            ]
            if not is_full:
                wrong = np.where(np.array(labels) == true, 0, counts[true])
                cells = [
                    cells[true],
                    f"{wrong.sum():,}",
                    classes[wrong.argmax()] if wrong.any() else DASH,
                ]
            cells += [DASH if np.isnan(share[true]) else f"{share[true]:.3f}" for share in shares]
            if certificate:
                cells.append(round_down(least) if (least := certificate.recalls[name]) else DASH)
            rows.append([name, *cells])
        columns = classes if is_full else ["right", "wrong", "commonest mistake"]
        note = (
            "Precision is the share of a class's predictions that are right, and recall the share "
            "of its rows that are found."
        )
        if certificate:
            note += (
                " The certified recalls hold together, with the same confidence as the error. A "
                "class with none has too few test rows, or was never found."
            )
        measures = ["Precision", "Recall", *(["Certified recall, at least"] if certificate else [])]
        names = ["True class", *columns, *measures]
        groups = [("", 1), ("Predicted", len(columns)), ("", len(measures))]
        return Table("Which classes it confuses", names, rows, note, groups)

    def html(self, file: Path, notes: Sequence[str]) -> str:
        model, tested = self.model, self.tested
        tables = [] if model.is_regression else [self._confusion()]
        plots = [
            model_plots.importance(tested, self.by_class),
            model_plots.two_classes(tested, self.by_class),
        ]
        if model.half_width is not None:
            plots.insert(0, model_plots.against_labels(tested, model.half_width))
        if tested.times is not None:
            plain = losses(self.predicted, tested.y, model.is_regression, by_class=False)
            plots.insert(0, model_plots.along_time(tested, plain))
        return page.render(
            "model.html",
            lead=self.lead(),
            tables=[*tables, self._members()],
            plots=[plot_html(plot) for plot in plots if plot],
            is_certified=bool(model.certificate),
            is_dated=tested.times is not None,
            rows=f"{self.about['rows']:,}",
            file=file.as_posix(),
            notes=notes,
        )


def _show_time(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(np.datetime_as_string(time, "auto")).replace("T", " ")
    return f"{time:g}" if isinstance(time, float) else str(time.item())
