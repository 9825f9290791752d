"""What the records show beyond the paper's own claims, in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.learn.methods import label_of
from wasspac.report import points, runs_table
from wasspac.report.compare.differences import Comparison
from wasspac.report.compare.paired_tests import LEVEL
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.claims import BEATS_ERM, BEATS_OGD, ClaimScores, Score
from wasspac.report.paper.phrases import joined, p_equals
from wasspac.report.paper.replicas import TIE

_PROTOCOLS = {
    "text": "Run as the paper's text describes",
    "corrected": "With the faults corrected but no tuning",
}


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
            if (part / "runs.csv").is_file() and (part / "report.html").is_file():
                parts.runs[part.name] = runs_table.read(part / "runs.csv")
            if (part / "certificates.csv").is_file():
                parts.certificates[part.name] = pd.read_csv(part / "certificates.csv")
        return parts

    def protocol(self, name: str) -> pd.DataFrame | None:
        """Return the runs in the subfolder named for a protocol, if they all used that protocol."""
        runs = self.runs.get(name)
        return runs if runs is not None and set(runs.protocol) == {name} else None


def findings(runs: pd.DataFrame, parts: Parts) -> list[Finding]:
    found = [Finding(sentence, "#tables") for sentence in _equal_steps("In these tables", runs)]
    for name, opening in _PROTOCOLS.items():
        if (other := parts.protocol(name)) is not None:
            other = points.at_one_point(other)
            sentences = [*_under_protocol(opening, other), *_equal_steps(opening, other)]
            found += [Finding(sentence, parts.links[name][0]) for sentence in sentences]
    for name, other in parts.runs.items():
        if "kl" in set(other.method):
            sentences = list(_against_kl(Comparison(other, ["kl"])))
            found += [Finding(sentence, parts.links[name][0]) for sentence in sentences]
        elif points.swept(other):
            comparison = Comparison(other, ["logistic"])
            sentences = [*_against_logistic(comparison), *_failures(comparison)]
            found += [Finding(sentence, parts.links[name][0]) for sentence in sentences]
    return found


def _of(datasets: int) -> str:
    if datasets < len(PAPER_DATASETS):
        return f"of the {datasets} datasets run"
    return f"of {datasets} datasets"


def _under_protocol(opening: str, runs: pd.DataFrame) -> Iterator[str]:
    evidence = ClaimScores(runs)
    for model, name in MODEL_NAMES.items():
        beats_erm, beats_ogd = BEATS_ERM[model], BEATS_OGD[model]
        batch, online = evidence.contests(beats_erm), evidence.contests(beats_ogd)
        if batch and online:
            leads = [contest.lead(beats_erm) for contest in batch.values()]
            yield (
                f"{opening}, Alg. 1 ({name}, α = 0.2) beats ERM on "
                f"{Score.of(beats_erm, batch).strictly} {_of(len(batch))}, by more than 0.01 on "
                f"{sum(x > 0.01 for x in leads)}, and is within 0.003 of it on "
                f"{sum(abs(x) <= 0.003 for x in leads)}. Alg. 2 beats OGD on "
                f"{Score.of(beats_ogd, online).strictly} of {len(online)}."
            )


def _equal_steps(opening: str, runs: pd.DataFrame) -> Iterator[str]:
    shown = runs[(runs.replica == 0) & runs.method.isin(["online", "ogd10"])]
    for model, own in shown.groupby("model"):
        risks = own.pivot_table("test", "dataset", "method").reindex(columns=["online", "ogd10"])
        if len(leads := (risks.online - risks.ogd10).dropna()):
            yield (
                f"{opening}, OGD beats Alg. 2 on {(leads > TIE).sum()} {_of(len(leads))} when "
                f"it too takes ten steps a row ({MODEL_NAMES[str(model)]})."
            )


def _against_logistic(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence for each model, on whether its tuned methods beat logistic regression."""
    across = comparison.across()
    if comparison.baselines[False] != "logistic" or across.empty:
        return
    tested = across[~across.online & across.among.notna() & across.p_holm.notna()]
    for model, own in tested.groupby("model"):
        better = own.method[(own.p_holm <= LEVEL) & (own["median"] < 0)]
        answer = "no method beats logistic regression across datasets"
        if len(better):
            answer = f"logistic regression is beaten by {joined(map(label_of, better))}"
        counts = joined(
            f"{label_of(row.method)} is ahead on {row.lower} of {row.datasets}"
            for row in own.itertuples()
        )
        yield f"After tuning, {answer} ({MODEL_NAMES[str(model)]}): {counts}."


def _against_kl(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence for each model, on whether Algorithm 1 beats the paper's Equation 3."""
    across = comparison.across()
    if across.empty:
        return
    for row in (
        across[(across.method == "batch") & across.among.notna()].dropna(subset="p").itertuples()
    ):
        answer = "neither is shown to beat the other"
        if row.p <= LEVEL:
            answer = "Alg. 1 is the better" if row.median < 0 else "KL is the better"
        yield (
            f"Against the KL objective of the paper's Equation 3, {answer} "
            f"({MODEL_NAMES[row.model]}): Alg. 1 is ahead on {row.lower} {_of(row.datasets)} and "
            f"behind on {row.higher} ({p_equals(row.p)})."
        )


def _failures(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence for each model, on the settings at which most and fewest runs fail."""
    failures = comparison.failures()
    for model in dict.fromkeys(model for model, _ in failures):
        shares = failures[model].dropna()
        means = shares.mean(axis=1)
        if means.max() > 0:
            worst, best = (
                joined(f"{share:.0%} for {label_of(str(method))}" for method, share in row.items())
                for row in (shares.loc[means.idxmax()], shares.loc[means.idxmin()])
            )
            yield (
                f"The share of runs that fail to fit their training rows ({MODEL_NAMES[model]}) "
                f"is {worst} at {means.idxmax()}. It is {best} at {means.idxmin()}."
            )
