import re

import numpy as np

from support import compute, wasspac
from wasspac.runs.store import Store


def test_watching_an_online_run_changes_nothing(tmp_path):
    text = wasspac(tmp_path, "train", "method=online", "--lines", "2")
    assert re.search(r"rows +loss +train risk +exp\(s\).*\n +240 .*\n +479 ", text)
    _, done = compute(tmp_path / "alone", datasets="tictactoe", models="linear", methods="online")
    (run,) = done.runs
    watched, alone = Store.under(tmp_path / "results").run(run.key), done.stored(run).arrays()
    assert all(np.array_equal(watched.arrays()[name], alone[name]) for name in alone)
