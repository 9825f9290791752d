"""Three short runs that show whether this machine gives the bits of the committed records.

Between them they prepare, shuffle and nudge rows, draw a network's start, learn the output scale,
and use every kind of kernel.
"""

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.config.preparation import Preparation
from wasspac.config.settings import Settings
from wasspac.data.dataset import Data
from wasspac.files import digest
from wasspac.runs import records
from wasspac.runs.reference import MEASURED
from wasspac.runs.run import Run
from wasspac.runs.verification import retrain

GOLDEN = "47435bf53f00f30494b0"
"""The digest of their records, on the kind of machine that made the committed ones."""


def golden_digest(settings: Settings) -> str:
    data = Data.built_in("tictactoe", Preparation(standardise=True), seed=1)
    short = Hyperparameters(width=40, steps=1000, shuffle_batches=True, cocob_alpha=100.0)
    runs = [
        Run(data, "linear", "batch", short, K=3, epsilon="1/sqrt(m)", replica=1),
        Run(data, "nn", "l2", short, epsilon="1/m"),
        Run(data, "nn", "online", short),
    ]
    rows = (retrain(run, settings) for run in runs)
    return digest([[records.field(row, name) for name in MEASURED] for row in rows])
