"""A dataset's records and their summaries over seeds, which every page uses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wasspac.render.table import DASH

TITLES = {
    "digits": "Digits",
    "mnist": "MNIST",
    "fashionmnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10",
    "cifar10-lossy": "CIFAR-10 (lossy JPEG copy)",
}


@dataclass(frozen=True)
class Results:
    """One dataset's records, by the last word of their file's name."""

    data: str
    records: dict[str, pd.DataFrame]
    training_rows: int

    @property
    def title(self) -> str:
        return TITLES[self.data]

    def note(self, text: str, all_rows: bool = True) -> str:
        """Return a table's note: the number of seeds and of training images, and then `text`.

        A table that uses fewer images passes `all_rows=False`, and gives their number itself.
        """
        seeds = max(rows.seed.nunique() for rows in self.records.values() if "seed" in rows)
        over = f"Means over {seeds} seeds (± standard deviation)" if seeds > 1 else "One seed"
        lossy = ""
        if self.data.endswith("-lossy"):
            lossy = " The images are a lossy copy: do not compare with published results."
        rows = f", {self.training_rows:,} training images" if all_rows else ""
        return f"{over}{rows}.{lossy} {text}"


def mean(values: pd.Series, form: str, scale: float = 1) -> str:
    """Format the mean of the values, or return a dash if none was recorded."""
    known = values.dropna()
    return format(scale * known.mean(), form) if len(known) else DASH


def spread(values: pd.Series, form: str, scale: float = 1) -> str:
    known = values.dropna()
    deviation = f" ± {scale * known.std():{form}}" if len(known) > 1 else ""
    return mean(values, form, scale) + deviation


def numbers_in(cell: str) -> np.ndarray:
    """Return the numbers of a cell that holds a whole curve."""
    return np.array(str(cell).split(), float)
