"""How rows are chosen, split and scaled. The defaults are the published runs', faults included."""

from dataclasses import dataclass
from typing import Literal

from wasspac.config.keys import key


@dataclass(frozen=True)
class Preparation:
    nursery_label: Literal["has_nurs", "class"] = key(
        "has_nurs",
        "What nursery predicts: has_nurs (an attribute), class (from one-hot attributes)",
        "nursery",
    )
    yeast_names: bool = key(True, "Use the protein's name as a feature of yeast", "yeast")
    shuffle: bool = key(
        False, "Also shuffle the datasets that the paper splits in file order", "ordered"
    )
    shuffle_seeds: bool = key(
        True,
        "Shuffle file-order datasets for every seed but 0, unless you set shuffle=false",
        "ordered",
    )
    train_half: Literal["second", "first"] = key(
        "second", "The part of the rows used for training: second or first", "split"
    )
    drop_first: bool = key(
        True, "Drop the first training row of phishing, satimage and sensorless", "drops_first"
    )
    scale_on: Literal["all", "train"] = key(
        "all", "Rows whose largest norm sets the scale: all or train", "split"
    )
    standardise: bool = key(
        False,
        "Standardise a table's columns, and scale its rows by the 99th percentile of their norms",
        "table",
    )
    test_share: float = key(0.5, "Share of the rows used for testing", "one_file", ge=0.01, le=0.99)
    validation: float = key(
        0.0, "Share of the training rows set aside to choose ε and K", "split", ge=0, le=0.9
    )
    class_weight: Literal["balanced"] | None = key(
        None, "With balanced, every class has the same total weight in the loss"
    )
    warm_up: float | None = key(
        None,
        "Treat the rows as a stream, with no split, and leave this first share unscored",
        gt=0,
        le=0.9,
    )
