"""An output folder: which of its files are wasspac's, and which data they were made from.

wasspac replaces or deletes only files that it wrote. A hidden ledger in the folder lists them. If a
file has one of the names that wasspac writes, and is not listed, the command stops before any work.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wasspac.config.settings import Settings
from wasspac.data.dataset import fingerprint_of
from wasspac.errors import UserError
from wasspac.files import is_readable, locked, read_json, sha256, write_json
from wasspac.runs.older_folders import Writer, recognise

LEDGER = ".wasspac.json"
CERTIFIED_INDEX = ".certified.json"
"""The file that says where the model of each row of `certificates.csv` is stored."""
SECTIONS = ".sections"
"""The folder of the report's sections."""

COMPARISON = r"compare\.csv|tables/compare\.(md|tex)|figures/compare_\w+\.(png|pdf)"
DIFF = r"diff\.(csv|md|tex)"
_CERTIFICATES = (
    r"certificates\.csv|certificate_ideas\.csv|tables/certificates\.(md|tex)|"
    r"figures/(certificates(_\d+)?|risk_bounds)\.(png|pdf)|\.certified\.json"
)
_TABLES = (
    r"report\.html|runs\.csv|claims\.(md|tex)|tables/(table[1-4]\.(md|tex)|tables\.tex)|"
    r"figures/(paper_against_ours|(risk_against_alpha|online_error)_(linear|nn))\.(png|pdf)"
)
MODELS = r"model\.npz|models/[^/]+\.npz"
_OF_THE_DATA = "|".join([_TABLES, DIFF, COMPARISON, _CERTIFICATES, MODELS])
_STUDIES = (
    r"theory/(bounds\.csv|tables\.(md|tex)|(batch|drift|narrowing)\.(png|pdf))|"
    r"power/[a-z0-9-]+-[a-z]+\.(md|tex|png|pdf|csv)"
)
RESERVED = rf"{_OF_THE_DATA}|{_STUDIES}|verify\.csv"
"""Every name that wasspac writes in an output folder."""
_SUBFOLDERS = ("tables", "figures", "models", "theory", "power")


class Origin(NamedTuple):
    """What a section of the report was made from."""

    files: list[str]
    """The fingerprints of the user's own data."""
    settings: dict[str, str]
    """The keys of the run. Merged records have none."""


@cache
def origin_of(settings: Settings) -> Origin:
    shown = settings.shown() | {"data": ",".join(s.name for s in settings.data) or "none"}
    if settings.plugin:
        shown["plugin"] += f" (version {sha256(Path(settings.plugin))[:8]})"
    return Origin([fingerprint_of(source) for source in settings.data], shown)


@dataclass
class Ledger:
    """What is known of an output folder.

    Attributes:
        writer: Whether a run or `merge` wrote the folder, or None if neither did.
        files: The files that wasspac wrote, relative to the folder.
        data: The fingerprints of the user's data and label that were last run there.
        command: The keys that name that data, for messages that say what to run.
    """

    writer: Writer = None
    files: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    command: str = ""


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    def ledger(self) -> Ledger:
        stored = self.path / LEDGER
        if is_readable(stored):
            return Ledger(**read_json(stored))
        return Ledger(*recognise(self.path, self.existing()))

    def existing(self, pattern: str = RESERVED) -> list[str]:
        """Return the files whose names match the pattern, whoever wrote them."""
        found = (p for name in ("", *_SUBFOLDERS) for p in (self.path / name).glob("*"))
        names = (path.relative_to(self.path).as_posix() for path in found)
        return sorted(name for name in names if re.fullmatch(pattern, name))

    def check_run(self, inputs: Iterable[str | Path]) -> None:
        """Refuse a run that would replace an input, merged records, or a file of the user's."""
        fix = "choose another folder with name=NAME or results=FOLDER"
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not os.access(nearest, os.W_OK):
            raise UserError(f"{nearest} is read-only: change its permissions, or {fix}")
        if self.ledger().writer == "merge":
            kept = self.path / next(iter(self.existing(r"runs\.csv") + self.existing()), LEDGER)
            raise UserError(
                f"{self.path} holds merged records, and a run would replace {kept}: {fix}"
            )
        self.check(fix, inputs)

    def check(self, fix: str, inputs: Iterable[str | Path] = (), pattern: str = RESERVED) -> None:
        """Refuse to write here if a file of that pattern is an input, or is not wasspac's."""
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file, and a folder is needed: {fix}")
        ours, inputs = set(self.ledger().files), [Path(name) for name in inputs]
        for name in self.existing(pattern):
            path = self.path / name
            if path.exists() and any(path.samefile(other) for other in inputs):
                raise UserError(f"{path} is an input, and would be replaced: move it, or {fix}")
            if name not in ours:
                raise UserError(
                    f"{path} would be replaced, and wasspac did not write it: move it, or {fix}"
                )

    def begin_run(self, settings: Settings) -> list[str]:
        """Record which data is run here. Remove the outputs of other data, and return their names.

        Outputs are removed only if some of the data last run here is no longer among the inputs.
        """
        data, sources = origin_of(settings).files, settings.data
        words = [f"data={','.join(source.path for source in sources)}"] if sources else []
        if len(sources) == 1 and sources[0].label:
            words.append(f"label={sources[0].label}")
        with self._editing() as ledger:
            stale = self._remove(ledger, _OF_THE_DATA) if set(ledger.data) - set(data) else []
            if len(ledger.data) == 1 < len(data):  # each of several files has its own in models/
                stale += self._remove(ledger, r"model\.npz")
            ledger.writer, ledger.data, ledger.command = "run", data, shlex.join(words)
        return stale

    @contextmanager
    def writing(
        self, writer: Writer, planned: Iterable[Path] = (), pattern: str = RESERVED
    ) -> Iterator[None]:
        """Add to the ledger the files that the block writes. The folder must have been checked.

        The `planned` files are added first, so that they stay wasspac's if the block is killed.
        """
        names = {path.relative_to(self.path).as_posix() for path in planned}
        with self._editing() as ledger:
            ledger.writer = writer or ledger.writer
            ledger.files += names
        before = set(self.existing(pattern))
        try:
            yield
        finally:
            with self._editing() as ledger:
                after = set(self.existing(pattern))
                not_written, created = names - after, after - before
                ledger.files = list((set(ledger.files) - not_written) | created)

    def remove(self, pattern: str, keep: Iterable[str] = ()) -> None:
        """Delete wasspac's own files whose names match, unless their stems are in `keep`."""
        if self.existing(pattern):
            with self._editing() as ledger:
                self._remove(ledger, pattern, set(keep))

    def _remove(self, ledger: Ledger, pattern: str, keep: Iterable[str] = ()) -> list[str]:
        names = [
            n for n in self.existing(pattern) if n in ledger.files and Path(n).stem not in keep
        ]
        for name in names:
            (self.path / name).unlink()
            ledger.files.remove(name)
        return names

    @contextmanager
    def _editing(self) -> Iterator[Ledger]:
        with locked(self.path / SECTIONS / "ledger.lock"):
            ledger = self.ledger()
            before = asdict(ledger)
            yield ledger
            ledger.files = sorted(set(ledger.files))
            if asdict(ledger) != before or not (self.path / LEDGER).exists():
                write_json(self.path / LEDGER, asdict(ledger))
