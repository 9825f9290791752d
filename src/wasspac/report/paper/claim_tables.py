"""The tables that set some runs against the paper's claims, for `claims.md` and the report."""

import math
from pathlib import Path

import pandas as pd

from wasspac.data.catalogue import PAPER_DATASETS
from wasspac.files import write_text
from wasspac.render.table import DASH, Table
from wasspac.report.contents import MODEL_NAMES
from wasspac.report.paper.claims import (
    CLAIMS,
    Claim,
    ClaimScores,
    Score,
    Verdict,
    papers_scores,
    tally,
)
from wasspac.report.paper.tables import three_decimals
from wasspac.report.runs_table import is_regression, printed
from wasspac.runs.records import CELL

NOTE = (
    "The counts are of datasets. With ties, risks are compared as printed and a tie is a win, as "
    "in the paper. The answer is yes if our run and half of the reruns reach the paper's count "
    "without ties. It is as in its tables if they reach what the paper's tables show, where its "
    "text claims more. To do as well as a rival is to trail it by less than 0.005. Reruns are the "
    "seeds, or else the declared replicas; a cell that has none keeps its first run. The better ε "
    "and K are taken on validation rows if there are any, and otherwise on the test rows, as in "
    "the paper."
)


def sampling_error(risk: float, rows: float) -> float:
    """Return half the width of the 95% normal interval for a risk measured on this many rows."""
    return 1.96 * math.sqrt(risk * (1 - risk) / rows)


class ClaimTables:
    def __init__(self, runs: pd.DataFrame) -> None:
        self.runs = runs[~is_regression(runs)]  # the claims are about error rates
        self.ours, self.paper = ClaimScores(self.runs), papers_scores()

    def summary(self) -> Table:
        """Tabulate the claims that these runs test on at least one of the paper's datasets."""
        rows = []
        for claim in CLAIMS.values():
            verdict = Verdict.of(claim, self.ours)
            if verdict.decided:
                reruns = len(verdict.reruns)
                rows.append(
                    [
                        *(claim.statement, claim.model, f'"{claim.quote}"', verdict.word),
                        *map(str, (claim.count, verdict.in_its_tables)),
                        *(f"{count} of {verdict.decided}" for count in verdict.score),
                        *(
                            f"{n} of {reruns}" if reruns else DASH
                            for n in verdict.reaching(claim.count)
                        ),
                    ]
                )
        names = ["Claim", "Model", "The paper's words", "Do we get its count?", "text", "tables"]
        names += ["strictly", "with ties"] * 2
        groups = [("", 4), ("The paper's", 2), ("Ours", 2), ("Reruns that reach it", 2)]
        protocols = sorted(set(self.runs.protocol) - {"published", ""})
        under = f", under the protocol {protocols[0]}" if protocols else ""
        return Table(f"The paper's counts{under}", names, rows, NOTE, groups, 4)

    def choice(self) -> Table:
        """Tabulate the claims that take the best of several cells, with and without test rows."""
        unaided = self.runs[self.runs.validation.isna()]
        sides = [self.paper, ClaimScores(printed(), "train")]
        sides += [ClaimScores(unaided), ClaimScores(unaided, "train")]
        rows = []
        for claim in CLAIMS.values():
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

    def details(self, claim: Claim) -> Table | None:
        facts = self.runs.groupby("dataset")[["majority", "test_rows"]].mean()
        papers, reruns, rows = self.paper.contests(claim), self.ours.reruns(claim), []
        for name, contest in sorted(self.ours.contests(claim).items()):
            majority, test_rows = facts.loc[name]
            if math.isnan(test_rows) and name in PAPER_DATASETS:
                test_rows = PAPER_DATASETS[name].rows // 2
            again = [rerun[name] for rerun in reruns if name in rerun]
            lead, leads = contest.lead(claim), [other.lead(claim) for other in again]
            won, wins = contest.outcome(claim) == "win", tally(claim, again, False)["win"]
            doubts = {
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
        note = "The lead is the rival's risk minus ours."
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
        tables = (
            self.summary(),
            self.choice(),
            self.baseline(),
            *map(self.details, CLAIMS.values()),
        )
        return [table for table in tables if table and table.rows]


def write(runs: pd.DataFrame, folder: Path) -> None:
    """Write `claims.md`, and the summary without its quotations in `claims.tex`."""
    claims, nothing = ClaimTables(runs), "These runs test none of the paper's claims.\n"
    shown = [table.markdown() for table in claims.tables()] or [nothing]
    write_text(folder / "claims.md", "\n".join(["# The paper's claims\n", *shown]))
    summary = claims.summary().without_column(2)
    write_text(folder / "claims.tex", summary.latex() if summary.rows else f"% {nothing}")
