"""The encoder uses the rows it was fitted on, and nothing else."""

import json

import numpy as np
import pandas as pd
import pytest

from wasspac.data.own import Encoder
from wasspac.errors import UserError

TRAIN = pd.DataFrame({"n": [0, 2, np.nan, 4], "c": ["u", "v", "v", None]})


def test_new_rows_are_filled_and_scaled_by_training_statistics():
    encoder = Encoder.from_json(json.loads(json.dumps(Encoder.fit(TRAIN).to_json())))
    matrix = encoder.transform(pd.DataFrame({"c": ["u", None, "w"], "n": [np.nan, 4, 0]}))
    assert matrix.dtype == np.float32
    np.testing.assert_allclose(
        matrix, [[0, 0, 1, 0], [2**0.5, 1, 0, 0], [-(2**0.5), 0, 0, 0]], rtol=1e-6
    )


def test_identifiers_are_left_out_with_a_warning():
    serial = np.arange(60.0)
    frame = pd.DataFrame({"row": serial, "x": serial / 7, "flat": 1.0, "void": np.nan})
    encoder = Encoder.fit(frame.assign(name=[f"p{i}" for i in serial]))
    assert encoder.columns == ["x"]
    assert encoder.warnings == ["Left out 2 columns of identifiers or free text: 'row', 'name'."]


def test_the_size_limit_counts_encoded_columns():
    assert Encoder.fit(TRAIN, max_cells=16).width == 4
    with pytest.raises(UserError, match="ignore='c'"):
        Encoder.fit(TRAIN, max_cells=15)
