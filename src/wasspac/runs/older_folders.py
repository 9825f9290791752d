"""Recognise, by their content, output folders that have no ledger.

Releases 0.1 and 0.2 kept no ledger, and a copy of a folder may have lost its hidden files.
"""

import zipfile
from pathlib import Path
from typing import Literal

from wasspac.config.presets import PRESETS
from wasspac.files import is_readable, read_json

Writer = Literal["run", "merge"] | None
_BEGINNINGS = {
    "report.html": b"<title>wasspac report</title>",
    "runs.csv": b"model,dataset,method,alpha,epsilon,train,test,m,K,replica,seed,status,moved,",
    "certificates.csv": b"model,dataset,seed,kind,bound,test_error,delta,valid,",
    "diff.csv": b"model,dataset,method,alpha,epsilon,split,paper,ours,verdict,",
}
"""What the first bytes of wasspac's own files contain."""


def recognise(folder: Path, files: list[str]) -> tuple[Writer, list[str], list[str]]:
    """Return the folder's writer, the `files` that wasspac wrote, and the data's fingerprints."""
    known = [name for name, text in _BEGINNINGS.items() if text in _beginning(folder / name)]
    files = [name for name in files if not name.endswith(".npz") or _is_model(folder / name)]
    is_all_ours = "report.html" in known or "certificates.csv" in known
    if sections := _sections(folder):  # each has the settings of its run, or none if it was merged
        is_run = all(settings for _, _, settings in sections.values())
        return "run" if is_run else "merge", files, last_data(folder)
    if any((folder / name).with_name(f".{Path(name).name}.json").exists() for name in files):
        return "run", files, []  # these are the checksums that a run of 0.2 left beside its outputs
    if is_all_ours or "runs.csv" in known:
        is_run = folder.name in PRESETS and (folder.parent / "store").is_dir()
        return "run" if is_run else "merge", files if is_all_ours else known, []
    return None, [*known, "diff.md"] if known else [], []


def last_data(folder: Path) -> list[str]:
    """Return the fingerprints of the data that was last run in the folder.

    They come from the sections that the report shows, since it leaves out sections on other data.
    """
    page = folder / "report.html"
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    shown = (data for html, data, _ in _sections(folder).values() if html in text)
    return sorted({fingerprint for data in shown for fingerprint in data})


def data_of_section(folder: Path, name: str) -> list[str]:
    """Return the fingerprints of the data from which a section of the report was made."""
    sections = _sections(folder)
    return sections[name][1] if name in sections else []


def _sections(folder: Path) -> dict[str, tuple[str, list[str], dict[str, str]]]:
    paths = (path for path in folder.glob(".sections/*.json") if is_readable(path))
    stored = {path.stem: read_json(path) for path in paths}
    return {name: (html, *origin) for name, (html, origin) in stored.items()}


def _is_model(path: Path) -> bool:
    """Releases 0.1 and 0.2 wrote no model there, so the name alone proves nothing."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"record.npy", "format.npy"} <= set(archive.namelist())


def _beginning(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(500)
