"""A dataset's records and their summaries over seeds, which every page uses."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from wasspac.render.table import DASH

Record = dict[str, Any]

TITLES = {
    "digits": "Digits",
    "mnist": "MNIST",
    "fashionmnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10",
    "cifar10-lossy": "CIFAR-10 (lossy JPEG copy)",
}


@dataclass(frozen=True)
class Results:
    """One dataset's finished tasks, as (options, record)."""

    data: str
    done: list[tuple[Record, Record]]

    @property
    def title(self) -> str:
        return TITLES[self.data]

    def of(self, *experiments: str) -> list[Record]:
        """Return the records of these experiments, each with the arguments that made it."""
        return [
            options["arguments"] | record
            for options, record in self.done
            if options["experiment"] in experiments
        ]

    def rows(self, field: str, *experiments: str) -> pd.DataFrame:
        """Return the lists under `field` in these experiments' records, as one long table."""
        rows = [{"seed": r["seed"]} | row for r in self.of(*experiments) for row in r[field]]
        return pd.json_normalize(rows, sep="_")

    def note(self, text: str, all_rows: bool = True) -> str:
        """Return a table's note: the number of seeds and of training images, and then `text`.

        A table that uses fewer images passes `all_rows=False`, and gives their number itself.
        """
        seeds = len({options["arguments"]["seed"] for options, _ in self.done})
        over = f"Means over {seeds} seeds (± standard deviation)" if seeds > 1 else "One seed"
        lossy = ""
        if self.data.endswith("-lossy"):
            lossy = " The images are a lossy copy: do not compare with published results."
        rows = f", {self.done[0][0]['training_rows']:,} training images" if all_rows else ""
        return f"{over}{rows}.{lossy} {text}"


def mean(values: pd.Series, form: str, scale: float = 1) -> str:
    """Format the mean of the values, or return a dash if none was recorded."""
    known = values.dropna()
    return format(scale * known.mean(), form) if len(known) else DASH


def spread(values: pd.Series, form: str, scale: float = 1) -> str:
    known = values.dropna()
    deviation = f" ± {scale * known.std():{form}}" if len(known) > 1 else ""
    return mean(values, form, scale) + deviation
