"""Draw committed records at random, and train them again from raw data."""

import dataclasses
import json
import random
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wasspac.config.hyperparameters import Hyperparameters, parse_epsilon
from wasspac.config.keys import keys_of
from wasspac.config.preparation import Preparation
from wasspac.config.presets import RELEASED
from wasspac.config.settings import Settings
from wasspac.data.dataset import Data
from wasspac.errors import UserError
from wasspac.learn.methods import BUILT_IN
from wasspac.runs import cost, records
from wasspac.runs.reference import EXACT_BACKEND, CommittedRecord
from wasspac.runs.run import Run
from wasspac.runs.trainer import Trainer


class Retraining(NamedTuple):
    """A committed record, and the work of checking it."""

    record: CommittedRecord
    run: Run
    seconds: float
    """The estimated time on a typical core, with the data and the priors."""


def retrainings(committed: Sequence[CommittedRecord]) -> list[Retraining]:
    """Return the work for each record whose backend promises equal bits.

    Neither a record's results nor its own times are read, so they cannot affect the draw.
    """
    exact = [record for record in committed if record.row.get("backend") == EXACT_BACKEND]
    pairs = ((record, run_of(record)) for record in exact)
    return [Retraining(record, run, _seconds(run)) for record, run in pairs]


def run_of(record: CommittedRecord) -> Run:
    """Return the run that a record describes. Its key is not used, as edited code has others."""
    row = record.row
    try:
        hyperparameters, preparation = _parse_settings(row.get("settings", "{}"))
        if row["method"] not in BUILT_IN:
            raise KeyError(row["method"])
        return Run(
            _data(row["dataset"], preparation, int(row["seed"])),
            row["model"],
            row["method"],
            hyperparameters,
            K=int(row["K"]) if "K" in row else None,
            epsilon=parse_epsilon(row["epsilon"]) if "epsilon" in row else None,
            replica=int(row["replica"]),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"the committed {record.place} is not a run of a built-in method and dataset "
            f"({error}): restore the file with git, or reinstall wasspac"
        ) from None


_data = cache(Data.built_in)


@cache
def _parse_settings(text: str) -> tuple[Hyperparameters, Preparation]:
    """Read a record's `settings`, which lists only the keys that are not at their first values."""
    values = RELEASED | json.loads(text)
    if others := sorted(set(values) - set(RELEASED)):
        raise KeyError(others[0])
    return (
        Hyperparameters(**{f.name: values[f.name] for f in keys_of(Hyperparameters)}),
        Preparation(**{f.name: values[f.name] for f in keys_of(Preparation)}),
    )


def _seconds(run: Run) -> float:
    seconds = cost.preparing_seconds(run.data) + cost.seconds(run)
    if run.K:
        seconds += run.K * cost.seconds(dataclasses.replace(run, kind="prior", block=0))
    return seconds


def draw(population: Sequence[Retraining], seconds: float, seed: int) -> list[Retraining]:
    """Shuffle the records, and take each one that fits in what is left of the budget.

    The estimates are for a typical core, so a seed gives the same draw on every machine.
    """
    drawn = []
    for retraining in random.Random(seed).sample(population, len(population)):
        if retraining.seconds <= seconds:
            drawn.append(retraining)
            seconds -= retraining.seconds
    return drawn


def retrain(run: Run, settings: Settings) -> records.Row:
    """Prepare the data and train the run and its priors in an empty store. Return the record.

    Only raw files are taken from the usual store, and their checksums are verified.
    """
    downloads = Trainer(settings).raw(run.data.name).parent
    with tempfile.TemporaryDirectory(prefix="wasspac-verify-") as scratch:
        trainer = Trainer(dataclasses.replace(settings, results=Path(scratch), mirror=downloads))
        (stored,) = trainer.train([run])
        return records.row_of(run, stored, trainer, protocol="")
