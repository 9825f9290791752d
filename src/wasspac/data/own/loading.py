"""Reading a user's training, test and prediction files into aligned columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Loaded:
    """A user's data, read but not yet encoded.

    Attributes:
        frame: The feature columns: float with NaN for missing, or text.
        labels: One class a row, as text; `1`, `1.0` and `+1` are all `1`.
        test_frame: The test file's rows, with the same columns; None without one.
        notes: What was inferred and dropped, in sentences.
        schema: The training file's layout as JSON values. Keep it with the model, for
            `load_features(path, encoder, schema, label=None, **options)`.
    """

    frame: pd.DataFrame
    labels: np.ndarray
    test_frame: pd.DataFrame | None
    test_labels: np.ndarray | None
    notes: list[str]
    schema: dict[str, Any]
