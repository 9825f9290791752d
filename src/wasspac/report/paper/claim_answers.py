"""Present the paper's claims: two verdicts for each, and the tables behind them."""

import math
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.files import write_text
from wasspac.render.table import DASH, Table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper import fair_test
from wasspac.report.paper.claims import (
    CLAIMS,
    Claim,
    ClaimScores,
    Score,
    Verdict,
    papers_scores,
    tally,
)
from wasspac.report.paper.fair_test import FairTests
from wasspac.report.paper.findings import Parts
from wasspac.report.paper.tables import three_decimals
from wasspac.report.runs_table import is_regression, printed
from wasspac.runs.records import CELL

WORDS = (
    "We get the paper's count of datasets if our run and half of the reruns reach it, on unrounded "
    "risks. We get it only with ties if they do so as the paper counts, with risks as printed and "
    "a tie as a win. Where the paper's text claims more than its tables show, we may get the count "
    "as in its tables. Otherwise we get it in some reruns, ties included, or in none. To do as "
    "well as a rival is to trail it by less than 0.005. Reruns are the seeds, or else the declared "
    "replicas; they are partial if some cells have none and keep their first run. The better ε and "
    "K are taken on validation rows where there are any, and otherwise on the test rows, as in the "
    "paper. There a further K or ε can only help, so a count may be reached before all of its "
    "cells are run."
)


class Answer(NamedTuple):
    """Whether we get the paper's count for a claim, and whether a fair test supports the claim."""

    claim: Claim
    word: str
    sentence: str
    evidence: Table | None
    fair_word: str
    fair_sentence: str


def sampling_error(risk: float, rows: float) -> float:
    """Return half the width of the 95% normal interval for a risk measured on this many rows."""
    return 1.96 * math.sqrt(risk * (1 - risk) / rows)


class ClaimAnswers:
    """The verdicts on the paper's claims, with their sentences and tables.

    `answers` is empty unless some claim was tested on one of the paper's datasets.
    """

    def __init__(self, runs: pd.DataFrame, fair: FairTests | None = None) -> None:
        self.fair = fair or FairTests({})
        self.words = f"{WORDS} {fair_test.WORDS}" if self.fair.tests else WORDS
        runs = runs[~is_regression(runs)]  # the claims are about error rates
        self.runs, self.ours, self.paper = runs, ClaimScores(runs), papers_scores()
        protocols = sorted(set(runs.protocol) - {"published", ""})
        self.under = f" under the protocol {protocols[0]}" if protocols else ""
        self.verdicts = [self._verdict(claim) for claim in CLAIMS]
        details = [self._details(verdict.claim) for verdict in self.verdicts]
        self.details = list(filter(None, details))
        self.answers = [
            self._answer(verdict, table)
            for verdict, table in zip(self.verdicts, details, strict=True)
            if any(verdict.decided for verdict in self.verdicts)
        ]

    def _answer(self, verdict: Verdict, evidence: Table | None) -> Answer:
        test = self.fair.of(verdict.claim)
        second = (test.word, test.sentence()) if test else ("not run", "")
        return Answer(verdict.claim, verdict.word, self._sentence(verdict), evidence, *second)

    def _verdict(self, claim: Claim) -> Verdict:
        """Return the claim's verdict. Missing cells leave it open, unless they cannot change it.

        More cells can only lower the least test risk, so a claim that already holds will still
        hold. A choice on validation rows can get worse with more cells, so there nothing follows
        until all the cells are run.
        """
        verdict = Verdict.of(claim, self.ours)
        if verdict.word == "not run" and self.runs.validation.isna().all():
            so_far = Verdict.of(replace(claim, so_far=True), self.ours)
            return so_far if so_far.word == "yes" else verdict
        return verdict

    def _complete(self, claim: Claim) -> set[str]:
        """Return the datasets that have all of a claim's cells."""
        return set(self.ours.contests(replace(claim, so_far=False)))

    def gist(self) -> str:
        words = Counter(answer.word for answer in self.answers)
        if not words:
            return ""
        if set(words) == {"not run"}:
            return "Too few datasets were run to decide a claim of the paper."
        counts = ", ".join(f"{word} ({count})" for word, count in words.most_common())
        claims = f"{words.total()} claims{self.under}"
        return f"Do we get the paper's counts for its {claims}? {counts.capitalize()}."

    def _sentence(self, verdict: Verdict) -> str:
        claim, score = verdict.claim, verdict.score
        total, own = len(claim.datasets), verdict.in_its_tables
        text = f"The paper says {claim.count} of {total} datasets"
        if total < len(PAPER_DATASETS):
            text = f"The paper names {total} datasets"
        if own < claim.count:
            text += f" (its tables give {own})"
        if not verdict.decided:
            return f"{text}."
        text += f"; we find {score.strictly}"
        if verdict.decided < total:
            text += f" of the {verdict.decided} run"
        if score.with_ties > score.strictly:
            text += f", or {score.with_ties} with ties"
        if claim.so_far:
            partial = verdict.decided - len(self._complete(claim) - self.ours.own)
            text += f", though some of its cells are not run on {partial} of them"
        if verdict.word == "not run":
            return f"{text}."
        if not verdict.reruns:
            return f"{text}. It has no reruns."
        kind = "partial reruns" if 0 < self.ours.replicated(claim) < 1 else "reruns"
        reached = verdict.reaching(claim.count)
        text += f". We reach {claim.count} in {reached.strictly} of {len(verdict.reruns)} {kind}"
        if reached.with_ties > reached.strictly:
            text += f", or in {reached.with_ties} with ties"
        return f"{text}."

    def summary(self) -> Table:
        rows = [[a.claim.statement, a.claim.model, a.word, a.sentence] for a in self.answers]
        names = ["Claim", "Model", "The paper's count?", "Datasets"]
        if self.fair.tests:
            names += ["A fair test?", "Its result"]
            for row, answer in zip(rows, self.answers, strict=True):
                row += [answer.fair_word, answer.fair_sentence]
        return Table(f"Do they hold{self.under}?", names, rows, self.words, (), len(names))

    def brief(self) -> Table:
        """Return the summary with counts in place of sentences, so that it fits a printed page."""
        rows = []
        for answer, verdict in zip(self.answers, self.verdicts, strict=False):
            claim, score = answer.claim, verdict.score
            counts = [
                f"{count} of {verdict.decided}" if verdict.decided else DASH for count in score
            ]
            rows.append(
                [
                    claim.statement,
                    claim.model,
                    answer.word,
                    answer.fair_word,
                    str(claim.count),
                    *counts,
                ]
            )
        names = [
            "Claim",
            "Model",
            "The paper's count?",
            "A fair test?",
            "Paper",
            "Ours",
            "With ties",
        ]
        return Table(f"Do the claims hold{self.under}?", names, rows, self.words, (), 4)

    def overview(self) -> Table:
        def counts(claim: Claim, side: ClaimScores) -> list[str]:
            contests = side.contests(claim).values()
            strict, as_printed = tally(claim, contests, False), tally(claim, contests, True)
            found = [
                strict["win"],
                strict["tie"],
                strict["loss"],
                len(contests) - as_printed["loss"],
            ]
            return list(map(str, found))

        rows = [
            [
                verdict.claim.statement,
                verdict.claim.model,
                *counts(verdict.claim, self.paper),
                *counts(verdict.claim, self.ours),
                *(
                    f"{n} of {len(verdict.reruns)}" if verdict.reruns else DASH
                    for n in verdict.reaching(verdict.claim.count)
                ),
            ]
            for verdict in self.verdicts
            if verdict.decided
        ]
        names = [
            "Claim",
            "Model",
            *["won", "tied", "lost", "with ties"] * 2,
            "strictly",
            "with ties",
        ]
        groups = [("", 2), ("Paper", 4), ("Ours", 4), ("Reruns that hold", 2)]
        return Table("The claims, in datasets", names, rows, groups=groups, text_columns=2)

    def choice(self) -> Table:
        """Tabulate the claims that take the best of several cells, with and without test rows."""
        unaided = self.runs[self.runs.validation.isna()]
        sides = [self.paper, ClaimScores(printed(), "train")]
        sides += [ClaimScores(unaided), ClaimScores(unaided, "train")]
        rows = []
        for claim in CLAIMS:
            found = [side.contests(claim) for side in sides]
            if len(claim.ours) > 1 and (ran := found[-1].keys() - self.ours.own):
                scores = [Score.of(claim, {name: side[name] for name in ran}) for side in found]
                counts = [f"{score.strictly} of {len(ran)}" for score in scores]
                rows.append([claim.statement, claim.model, *counts])
        names = ["Claim", "Model", *["on test rows", "on training rows"] * 2]
        note = (
            "The datasets on which a claim holds strictly, with ε and K taken where the risk on "
            "those rows is least. Of equal cells, the first has the lower α, and then the lower ε."
        )
        groups = [("", 2), ("Paper, chosen", 2), ("Ours, chosen", 2)]
        return Table("If the test rows do not choose", names, rows, note, groups, 2)

    def _details(self, claim: Claim) -> Table | None:
        facts = self.runs.groupby("dataset")[["majority", "test_rows"]].mean()
        papers, reruns, rows = self.paper.contests(claim), self.ours.reruns(claim), []
        complete = self._complete(claim)
        for name, contest in sorted(self.ours.contests(claim).items()):
            majority, test_rows = facts.loc[name]
            if math.isnan(test_rows) and name in PAPER_DATASETS:
                test_rows = PAPER_DATASETS[name].rows // 2
            again = [rerun[name] for rerun in reruns if name in rerun]
            lead, leads = contest.lead(claim), [other.lead(claim) for other in again]
            won, wins = contest.outcome(claim) == "win", tally(claim, again, False)["win"]
            doubts = {
                "some cells not run": name not in complete,
                "not won in every rerun": won and wins < len(leads),
                "smaller than sampling error": won
                and lead <= sampling_error(contest.rival, test_rows),
                "no better than the majority class": round(contest.ours - majority, 6) >= 0,
            }
            theirs = None if name in self.ours.own else papers.get(name)
            rows.append(
                [
                    name,
                    contest.outcome(claim),
                    "; ".join(doubt for doubt, holds in doubts.items() if holds),
                    *map(three_decimals, contest),
                    f"{lead:+.4f}",
                    f"{theirs.lead(claim):+.4f}" if theirs else DASH,
                    f"{wins} of {len(leads)}"
                    if len(set(leads)) > 1 or self.ours.replicated(claim) == 1
                    else DASH,
                    DASH if math.isnan(majority) else three_decimals(majority),
                ]
            )
        names = ["Dataset", "Ours", "Caveats", "Risk", "Rival's", "Lead", "Paper's lead"]
        names += ["Reruns won", "Majority class"]
        note = "The lead is the rival's risk less ours."
        if margin := claim.lead(0):
            note = f"The lead includes the claim's margin: equal risks give {margin:+g}."
        note += " Sampling error is half the 95% interval of the rival's risk on the test rows."
        title = f"{claim.statement}: {MODEL_NAMES[claim.model]}"
        return Table(title, names, rows, note, text_columns=3).without_dashes() if rows else None

    def baseline(self) -> Table:
        """Tabulate the majority class's test error, and how many cells do no better."""
        paper, ours = printed(), self.runs.query("replica == 0 and seed == 0 and status == 'ok'")
        rows = []
        for name, cells in ours.dropna(subset="majority").groupby("dataset"):
            majority = cells.majority.iloc[0]
            theirs = paper[(paper.dataset == name) & (cells.settings == "").any()]
            if len(theirs):
                cells = cells.merge(theirs[CELL])
            counts = [
                f"{(side.test >= majority - 1e-6).sum()} of {len(side)}" if len(side) else DASH
                for side in (theirs, cells)
            ]
            rows.append([str(name), three_decimals(majority), *counts])
        names = ["Dataset", "Its test error", "Paper's cells no better", "Ours no better"]
        return Table("The majority class", names, rows).without_dashes()

    def tables(self) -> list[Table]:
        tables = (self.overview(), self.fair.table(), self.choice(), self.baseline(), *self.details)
        return [table for table in tables if table.rows]


def write(runs: pd.DataFrame, folder: Path, parts: Parts) -> None:
    """Write `claims.md` and `claims.tex`. The fair tests are in `parts`."""
    claims = ClaimAnswers(runs, FairTests(parts.runs))
    shown = [table.markdown() for table in (claims.summary(), *claims.tables()) if table.rows]
    write_text(folder / "claims.md", "\n".join(["# The paper's claims\n", *shown]))
    tables = (claims.brief(), claims.overview(), claims.fair.table())
    latex = "\n".join(table.latex() for table in tables if table.rows)
    write_text(folder / "claims.tex", latex or "% These runs test none of the paper's claims.\n")
