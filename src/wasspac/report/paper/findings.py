"""What the records show beyond the paper's own claims, in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wasspac.learn.methods import label_of
from wasspac.report import points, runs_table
from wasspac.report.compare import comparison_section
from wasspac.report.compare.differences import Comparison
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.claims import BEATS_ERM, BEATS_OGD, ClaimScores, Score
from wasspac.report.paper.replicas import TIE

_PROTOCOLS = {"text": "Run as the paper's text describes", "corrected": "With its faults corrected"}


class Finding(NamedTuple):
    sentence: str
    link: str


@dataclass
class Parts:
    """The results in the subfolders of a report's folder."""

    links: dict[str, list[str]] = field(default_factory=dict)
    """The reports, tables and figures in each subfolder."""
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
                parts.runs[part.name] = runs_table.read(part / "runs.csv")
            if (part / "certificates.csv").is_file():
                parts.certificates[part.name] = pd.read_csv(part / "certificates.csv")
        return parts

    def protocol(self, name: str) -> pd.DataFrame | None:
        """Return the runs in the subfolder named for a protocol, if they all used that protocol."""
        runs = self.runs.get(name)
        return runs if runs is not None and set(runs.protocol) == {name} else None


def findings(runs: pd.DataFrame, parts: Parts) -> list[Finding]:
    found = [Finding(sentence, "#tables") for sentence in _equal_steps(runs)]
    for name, opening in _PROTOCOLS.items():
        if (other := parts.protocol(name)) is not None:
            sentences = [*_under_protocol(opening, other), *_equal_steps(other)]
            found += [Finding(sentence, parts.links[name][0]) for sentence in sentences]
    for name, other in parts.runs.items():
        if points.swept(other):
            opening = f"In the sweep “{name}”: "
            found += [Finding(opening + text, parts.links[name][0]) for text in _of_sweep(other)]
    for name, certificates in parts.certificates.items():
        found += [Finding(sentence, parts.links[name][0]) for sentence in _vacuous(certificates)]
    return found


def _under_protocol(opening: str, runs: pd.DataFrame) -> Iterator[str]:
    evidence = ClaimScores(runs)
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


def _of_sweep(runs: pd.DataFrame) -> Iterator[str]:
    """Yield sentences on each method against its usual baseline and logistic regression.

    Further sentences give the share of a method's runs that fail to fit.
    """
    usual = comparison_section.sentences(runs, ())
    yield from usual
    if "logistic" in set(runs.method):
        against = comparison_section.sentences(runs, ["logistic"])
        yield from (sentence for sentence in against if sentence not in usual)
    for (model, method), shares in Comparison(runs, ()).failures().items():
        if shares.max() > 0:
            yield (
                f"{label_of(method)} ({MODEL_NAMES[model]}) fails to fit in {shares.max():.0%} of "
                f"its runs at {shares.idxmax()}, and in {shares.min():.0%} at {shares.idxmin()}."
            )
