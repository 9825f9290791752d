"""A dataset's raw rows, shuffled and split without dividing a draw, for the tasks of `certify`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from wasspac.config.preparation import Preparation
from wasspac.data import readers
from wasspac.data.catalogue import DATASETS
from wasspac.data.dataset import Data
from wasspac.data.draws import Draws
from wasspac.data.draws.find import find_draws
from wasspac.data.splits import TooFewDrawsError, split_table
from wasspac.runs.trainer import Trainer


class RawRows(NamedTuple):
    x: Any
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray
    draws: Draws
    """The draws of all the rows, both training and test."""
    schema: dict[str, Any] | None

    @property
    def test_weights(self) -> np.ndarray | None:
        """Weights that make each of a user's groups count once, as it does in the certificate."""
        codes = self.draws.codes[self.test]
        return None if self.draws.inferred else 1 / np.bincount(codes)[codes]


def shuffled_rows(data: Data, options: Mapping[str, Any], trainer: Trainer) -> RawRows:
    how, schema = Preparation(test_share=options["test_share"]), None
    x: Any
    if data.source:
        rows = data.own_rows()
        x, y, draws, schema = rows.frame, rows.labels, rows.draws, rows.schema
        train, _, test = rows.split(how, data.seed, shuffled=True)
    else:
        x, y = readers.read(data.name, trainer.raw(data.name), "class", yeast_names=False)
        draws = Draws.separate(len(y)) if DATASETS[data.name].is_complete else find_draws(x, y)
        n = len(y) - options.get("test_rows", 0)
        train, _, test = split_table(draws.codes[:n], np.arange(n, len(y)), how, data.seed, True)
    if draws.doubt:
        raise TooFewDrawsError(draws.doubt)
    return RawRows(x, y, train, test, draws, schema)
