"""Join the certificates of several commands, for `wasspac merge`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.errors import UserError
from wasspac.render.escape import csv_unguard
from wasspac.render.html import Shown
from wasspac.studies.certify import error_tables

CERTIFICATES, IDEAS = "certificates.csv", "certificate_ideas.csv"
_CERTIFICATE = ["model", "dataset", "seed", "kind", "method", "epsilon", "asked", "delta"]


def gather(folders: Sequence[Path], out: Path) -> Shown:
    """Write the tables of all these folders' certificates. Of two copies, the earlier is kept."""
    rows, ideas = read(folders)
    return error_tables.write(rows.to_dict("records"), ideas.to_dict("records"), [], out)


def read(folders: Sequence[Path]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the folders' certificates, and the bounds after each idea."""
    rows, ideas = _joined(folders, CERTIFICATES), _joined(folders, IDEAS)
    # K tells apart the diagnostics of one dataset. It is ignored for the recipe, which chooses K.
    rows = rows[~rows.assign(K=rows.K.mask(rows.valid)).duplicated([*_CERTIFICATE, "K"])]
    ideas = ideas.drop_duplicates(["dataset", "seed", "idea", "kind", "asked", "delta"])
    first = ideas.groupby(["asked", "dataset"]).idea.transform("first")
    ideas = ideas.assign(idea=ideas.idea.where(ideas.idea == first, "+ " + ideas.idea))
    return rows.astype(error_tables.TYPES), ideas


def _joined(folders: Sequence[Path], name: str) -> pd.DataFrame:
    columns = error_tables.COLUMNS if name == CERTIFICATES else error_tables.IDEA_COLUMNS
    frames = []
    for path in (folder / name for folder in folders):
        is_complete = path.read_bytes().endswith(b"\n")
        frame = pd.read_csv(path, converters={"dataset": csv_unguard}) if is_complete else None
        if frame is None or list(frame)[:6] != columns[:6]:
            raise UserError(f"{path} is not as `certify` wrote it: delete it, and run that again")
        frames.append(frame.reindex(columns=columns))
    return pd.concat(frames, ignore_index=True)
