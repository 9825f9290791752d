import io

import pandas as pd
import pytest

from wasspac.cli import main


@pytest.fixture
def predict(capsys):
    """Run `wasspac predict`. Return its rows, and what it said."""

    def run(*words):
        main(["predict", *map(str, words)])
        out, said = capsys.readouterr()
        return pd.read_csv(io.StringIO(out), dtype={"id": str}), said

    return run
