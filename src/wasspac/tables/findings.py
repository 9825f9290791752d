"""What the records show beyond the paper's own claims, in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wasspac.learn.methods import label_of
from wasspac.runs.records import CELL
from wasspac.tables import points, records
from wasspac.tables.claims import BEATS_ERM, BEATS_OGD, Evidence, Score
from wasspac.tables.contents import MODEL_NAMES
from wasspac.tables.diff import name_of
from wasspac.tables.layout import show_risk
from wasspac.tables.replicas import TIE

_PROTOCOLS = {"text": "Run as the paper's text describes", "corrected": "With its faults corrected"}


class Finding(NamedTuple):
    sentence: str
    link: str


@dataclass
class Parts:
    """Other results, in folders beneath a report's own."""

    links: dict[str, list[str]] = field(default_factory=dict)
    """What there is to read in each folder."""
    runs: dict[str, pd.DataFrame] = field(default_factory=dict)
    certificates: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def under(cls, folder: Path) -> "Parts":
        parts = cls()
        for part in sorted(folder.glob("[!.]*/")):
            found = [*part.glob("report.html")] or [
                path
                for pattern in ("*.md", "tables/*.md", "*.png", "figures/*.png")
                for path in sorted(part.glob(pattern))
            ]
            if part.name in ("tables", "figures") or not found:
                continue
            parts.links[part.name] = [path.relative_to(folder).as_posix() for path in found]
            if (part / "runs.csv").is_file():
                parts.runs[part.name] = records.read(part / "runs.csv")
            if (part / "certificates.csv").is_file():
                parts.certificates[part.name] = pd.read_csv(part / "certificates.csv")
        return parts

    def protocol(self, name: str) -> pd.DataFrame | None:
        """The records in the folder that is named for a protocol."""
        runs = self.runs.get(name)
        return runs if runs is not None and set(runs.protocol) == {name} else None


def findings(runs: pd.DataFrame, parts: Parts) -> list[Finding]:
    found = [Finding(sentence, "#tables") for sentence in _equal_steps(runs)]
    for name, opening in _PROTOCOLS.items():
        if (other := parts.protocol(name)) is not None:
            sentences = [*_under_protocol(opening, other), *_equal_steps(other)]
            found += [Finding(sentence, parts.links[name][0]) for sentence in sentences]
    for name, certificates in parts.certificates.items():
        found += [Finding(sentence, parts.links[name][0]) for sentence in _vacuous(certificates)]
    return found


def _under_protocol(opening: str, runs: pd.DataFrame) -> Iterator[str]:
    evidence = Evidence(runs)
    batch, online = evidence.contests(BEATS_ERM), evidence.contests(BEATS_OGD)
    if batch and online:
        leads = [contest.lead(BEATS_ERM) for contest in batch.values()]
        wins = Score.of(BEATS_ERM, batch).strictly
        yield (
            f"{opening}, Alg. 1 (linear, α = 0.2) beats ERM on {wins} of "
            f"{len(batch)} datasets, by more than 0.01 on {sum(x > 0.01 for x in leads)}, and is "
            f"within 0.003 of it on {sum(abs(x) <= 0.003 for x in leads)}. Alg. 2 beats OGD on "
            f"{Score.of(BEATS_OGD, online).strictly} of {len(online)}."
        )


def _equal_steps(runs: pd.DataFrame) -> Iterator[str]:
    shown = runs[(runs.replica == 0) & runs.method.isin(["online", "ogd10"])]
    for model, own in shown.groupby("model"):
        risks = own.pivot_table("test", "dataset", "method").reindex(columns=["online", "ogd10"])
        if len(leads := (risks.online - risks.ogd10).dropna()):
            yield (
                "Alg. 2 takes ten steps a row to OGD's one. With ten, OGD beats it on "
                f"{(leads > TIE).sum()} of {len(leads)} datasets ({MODEL_NAMES[str(model)]})."
            )


def _vacuous(certificates: pd.DataFrame) -> Iterator[str]:
    own = certificates.query("model == 'linear' and method == 'batch' and kind == 'paper'")
    if len(least := own.groupby("dataset").bound.min()):
        yield (
            "On the paper's own linear models, its bound for Alg. 1 exceeds 1, and so says "
            f"nothing, on {(least > 1).sum()} of {len(least)} datasets."
        )


def best_models(runs: pd.DataFrame) -> list[str]:
    """For each of the user's own datasets, the best model against the majority class."""
    finished = runs[records.is_own(runs) & (runs.replica == 0) & (runs.status == "ok")]
    datasets = [own for _, own in finished.groupby("dataset")]
    return [sentence for own in datasets for sentence in (_best_model(own), *_idle(own))]


_CHOICES = {
    "validation": "on the validation rows",
    "before": "on rows not yet learned",
    "test": "on the test rows themselves",
}


def _best_model(runs: pd.DataFrame) -> str:
    means = _means(runs)
    by = next(name for name in _CHOICES if means[name].notna().any())
    best, seeds = means.loc[means[by].idxmin()], runs.seed.nunique()
    regression = records.is_regression(runs).any()
    error, majority = (show_risk(risk, regression) for risk in (best.test, best.majority))
    idle = bool(best.test >= best.majority)
    where = "on the first stretch" if records.is_stream(runs).any() else _CHOICES[by]
    return (
        f"{best.dataset}: the best of {len(means)} models {where} is {name_of(best)} "
        f"({MODEL_NAMES[best.model]}). Its test error is {error}"
        f"{f', over {seeds} seeds' * (seeds > 1)}, against {majority} for always answering "
        f"{constant_answer(regression)}{': it has learned nothing of use' * idle}."
    )


def _means(runs: pd.DataFrame) -> pd.DataFrame:
    cells = runs.groupby([*CELL, "K", *points.swept(runs)], dropna=False)
    return cells[[*_CHOICES, "majority"]].mean().reset_index()


def _idle(runs: pd.DataFrame) -> Iterator[str]:
    """The methods that beat the majority class at no point, and what to try."""
    means = _means(runs)
    learns = (means.test < means.majority * (1 - TIE)).groupby([means.model, means.method]).any()
    answer = constant_answer(records.is_regression(runs).any())
    idle = learns[~learns].reset_index().groupby("model").method
    if named := [f"{', '.join(map(label_of, of))} ({MODEL_NAMES[str(m)]})" for m, of in idle]:
        yield (
            f"{runs.dataset.iloc[0]}: no better than {answer}: {'; '.join(named)}. "
            + advice(runs.protocol.iloc[0])
        )


def constant_answer(regression: bool) -> str:
    return "the median" if regression else "the commonest class"


def advice(protocol: str) -> str:
    """For a run that has learned nothing."""
    if protocol != "practical":
        return "The paper's settings often fail on other data: try protocol=practical."
    return (
        "Try more rows, or a sweep such as eta=10,100,1000 cocob_alpha=100,1000,10000; "
        "methods=boosting shows whether the columns tell the label at all."
    )
