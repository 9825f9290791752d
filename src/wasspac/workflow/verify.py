"""The target `verify`: check a random draw of the committed records, and say what was found."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from wasspac.code_digest import edits
from wasspac.config.settings import Settings
from wasspac.errors import UserError
from wasspac.files import write_text
from wasspac.runs import records
from wasspac.runs.golden_runs import GOLDEN, golden_digest
from wasspac.runs.provenance import processor, versions
from wasspac.runs.reference import MEASURED, committed_records, differing_columns, verdict
from wasspac.runs.trainer import Trainer
from wasspac.runs.verification import Retraining, draw, retrain, retrainings
from wasspac.wording import count
from wasspac.workflow.progress import duration

COLUMNS = [
    *["verdict", "differs_in", "file", "line", *records.IDENTITY, "protocol", "settings", "key"],
    *[column for name in MEASURED for column in (name, f"committed_{name}")],
    *["processor", "committed_processor", "versions", "committed_versions", "verify_seed"],
]


def verify(settings: Settings, reference: Path, table: Path, say: Callable[[str], None]) -> None:
    """Retrain records from the folder `reference`, and write `table`. Raise if any differs."""
    committed = committed_records(reference)
    if not committed:
        raise UserError(f"{reference} has no records: restore it with git, or reinstall wasspac")
    exact = retrainings(committed)
    chosen = _chosen(exact, settings)
    budget = 60 * settings.minutes
    seed = secrets.randbelow(10**9) if settings.verify_seed is None else settings.verify_seed
    drawn = draw(chosen, budget, seed)
    if not drawn:
        least = duration(max(1, min(one.seconds for one in chosen)))
        raise UserError(
            f"no record fits in minutes={settings.minutes:g}: raise it, since the quickest takes "
            f"about {least}"
        )
    say(f"The seed is {seed}. To repeat this draw, add verify_seed={seed} to the same keys.")
    say(_reach(len(committed), len(exact), chosen, budget))
    if edits("training"):
        say("The code differs from the released code. It is compared with the same records.")
    elif golden_digest(settings) != GOLDEN:
        raise UserError(
            "this machine rounds differently from those that made the records, as three short runs "
            f"show, so it cannot check their digits. It has {versions()}, on {processor()}. Use "
            "the pinned libraries, as ./run does, or another machine. Or compare risks in place "
            "of digits: run --config preset=linear, and read diff.md"
        )
    _download(drawn, settings)

    say(f"Training {count(len(drawn), 'record')} again from raw data, without the store:")
    began, rows = time.monotonic(), []
    for retraining in within(budget, drawn):
        rows.append(_compare(retraining, retrain(retraining.run, settings)) | {"verify_seed": seed})
        write_text(table, records.to_text(rows, COLUMNS))  # so that Ctrl-C loses nothing
        say(_line(retraining, rows[-1]))
    if skipped := len(drawn) - len(rows):
        say(f"This machine was too slow for {skipped:,} of the {len(drawn):,} drawn records.")

    verdicts = Counter(row["verdict"] for row in rows)
    checked = f"{count(len(rows), 'record')} checked in {duration(time.monotonic() - began)}"
    if verdicts["differs"]:
        raise UserError(
            f"{verdicts['differs']} of the {checked} did not match. {table} has both values of "
            f"each column, and verify_seed={seed} repeats the draw. Look for an edit to the code "
            "or the records"
        )
    say(f"Of the {checked}, {verdicts['equal']:,} matched in every digit.")
    if verdicts["rounding"]:
        say(
            f"The other {verdicts['rounding']:,} matched in all but the last digits of `loss`, "
            "which those records took from a BLAS library."
        )
    say(f"Both values of each column are in {table}")


def within(
    budget: float, drawn: Sequence[Retraining], clock: Callable[[], float] = time.monotonic
) -> Iterator[Retraining]:
    """Yield the first record, and then each one that would end in time at the pace so far."""
    began, estimated = clock(), 0.0
    steadying = budget / 10  # so that the first few seconds do not decide the pace
    for place, retraining in enumerate(drawn):
        spent = clock() - began
        pace = (spent + steadying) / (estimated + steadying)
        if place == 0 or spent + pace * retraining.seconds <= budget:
            estimated += retraining.seconds
            yield retraining


def _chosen(exact: Sequence[Retraining], settings: Settings) -> list[Retraining]:
    """Keep the records that the user's keys name. A preset's own choices do not narrow the draw."""
    keys = {
        "datasets": ("dataset", settings.datasets),
        "models": ("model", settings.models),
        "methods": ("method", settings.methods),
        "protocol": ("protocol", (settings.protocol,)),
    }
    given = {key: keys[key] for key in keys if key in settings.given and "all" not in keys[key][1]}
    chosen = [
        one
        for one in exact
        if all(one.record.row.get(column) in values for column, values in given.values())
    ]
    if not chosen:
        words = [f"{key}={','.join(values)}" for key, (_, values) in given.items()]
        raise UserError(
            f"no committed record has {' '.join([*words, 'backend=fused'])}: name other values, "
            "or leave those keys out"
        )
    return chosen


def _reach(committed: int, exact: int, chosen: Sequence[Retraining], budget: float) -> str:
    """Say which share of the records could have been drawn, and why the others could not."""
    reached = sum(one.seconds <= budget for one in chosen)
    reasons = {
        "would take longer than the budget": len(chosen) - reached,
        "are left out by your keys": exact - len(chosen),
        "are from a backend that does not promise equal bits": committed - exact,
    }
    text = (
        f"A budget of {duration(budget)} can reach {reached:,} of the {committed:,} committed "
        f"records ({reached / committed:.1%})."
    )
    if others := [f"{number:,} {reason}" for reason, number in reasons.items() if number]:
        text += f" Of the others, {'; '.join(others)}."
    return text


def _download(drawn: Sequence[Retraining], settings: Settings) -> None:
    """Get the raw files first, so that a slow network does not use up the budget."""
    try:
        for dataset in sorted({one.run.data.name for one in drawn}):
            Trainer(settings).raw(dataset)
    except UserError as error:
        raise UserError(f"{error} Or add datasets=tictactoe, which needs no download.") from None


def _compare(retraining: Retraining, fresh: records.Row) -> records.Row:
    """Return the record's row of `verify.csv`."""
    record = retraining.record
    differing = differing_columns(record.row, fresh)
    row = record.row | {"file": record.file, "line": record.line}
    row |= {"verdict": verdict(record.row, fresh), "differs_in": " ".join(differing)}
    for name in (*MEASURED, "processor", "versions"):
        row |= {name: fresh.get(name), f"committed_{name}": record.row.get(name)}
    return row


def _line(retraining: Retraining, row: records.Row) -> str:
    line = f"  {row['verdict']:8}  {retraining.run.label} ({retraining.record.place})"
    for name in row["differs_in"].split():
        ours, theirs = (records.field(row, c) or "empty" for c in (name, f"committed_{name}"))
        line += f"\n    {name} is {ours} here, and {theirs} in the record"
    return line
