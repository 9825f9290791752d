"""`python -m wasspac.bounds.gather FOLDER… OUT` joins the certificates of several commands."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wasspac.bounds import report
from wasspac.render.escape import csv_unguard
from wasspac.runs.folder import OutputFolder


def _joined(folders: Sequence[Path], name: str) -> Any:
    frames = [pd.read_csv(f / name, converters={"dataset": csv_unguard}) for f in folders]
    return pd.concat(frames, ignore_index=True)


def gather(folders: Sequence[Path], out: Path) -> None:
    rows, ideas = _joined(folders, "certificates.csv"), _joined(folders, "certificate_ideas.csv")
    first = ideas.groupby(["asked", "dataset"]).idea.transform("first")
    ideas["idea"] = ideas.idea.where(ideas.idea == first, "+ " + ideas.idea)
    OutputFolder(out).check("choose another folder")
    with OutputFolder(out).writing("merge"):
        report.write(rows.to_dict("records"), ideas.to_dict("records"), [], out)


if __name__ == "__main__":
    gather([Path(name) for name in sys.argv[1:-1]], Path(sys.argv[-1]))
