"""`python -m wasspac.bounds.gather FOLDER… OUT` joins the certificates of several commands."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.bounds import report


def gather(folders: Sequence[Path], out: Path) -> None:
    rows: Any
    ideas: Any
    rows, ideas = (
        pd.concat([pd.read_csv(folder / name) for folder in folders], ignore_index=True)
        for name in ("certificates.csv", "certificate_ideas.csv")
    )
    first = ideas.groupby(["asked", "dataset"]).idea.transform("first")
    ideas["idea"] = ideas.idea.where(ideas.idea == first, "+ " + ideas.idea)
    report.write(rows.to_dict("records"), ideas.to_dict("records"), [], out)


if __name__ == "__main__":
    gather([Path(name) for name in sys.argv[1:-1]], Path(sys.argv[-1]))
