"""An output folder: whether a command may write in it, and which data its files were made from."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from wasspac.config.settings import Settings
from wasspac.data.survey import own_data
from wasspac.errors import UserError
from wasspac.files import guarded, sha256
from wasspac.runs.ledger import LEDGER, Keeper, Ledger, Writer
from wasspac.runs.output_names import CERTIFIED_INDEX, MODELS, RESERVED, SUMMARIES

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
    files = [own_data(source, settings.preparation)[0] for source in settings.data]
    return Origin([data.fingerprint for data in files], shown)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.keeper = path, Keeper(path)

    def ledger(self) -> Ledger:
        return Ledger.of(self.path)

    def existing(self, pattern: str = RESERVED) -> list[str]:
        """Return the files whose names match the pattern, whoever wrote them."""
        found = (p for name in ("", *_SUBFOLDERS) for p in (self.path / name).glob("*"))
        names = (path.relative_to(self.path).as_posix() for path in found)
        return sorted(name for name in names if re.fullmatch(pattern, name))

    def check_run(self, inputs: Iterable[str | Path]) -> None:
        """Refuse a run that would replace an input or merged records."""
        fix = "choose another folder with name=NAME or results=FOLDER"
        self._check_is_writable(fix)
        if self.ledger().writer == "merge":
            raise UserError(f"{self.path} holds merged records, which a run would replace: {fix}")
        self._check_inputs(self.existing(), inputs, fix)

    def check_out(self, inputs: Iterable[Path], pattern: str = RESERVED) -> None:
        """Refuse an `--out` that is not wasspac's, if it has a file with one of these names."""
        fix = "choose another --out"
        self._check_is_writable(fix)
        listed = self.ledger().files
        unknown = [name for name in self.existing(pattern) if name not in listed]
        self._check_inputs(unknown, inputs, fix)
        if unknown and not (self.path / LEDGER).exists():
            raise UserError(
                f"{self.path / unknown[0]} would be replaced, and there is no record that wasspac "
                f"wrote it: move it, or {fix}"
            )

    def _check_is_writable(self, fix: str) -> None:
        nearest = next(path for path in (self.path, *self.path.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise UserError(f"{nearest} is a file, and a folder is needed: {fix}")
        if not os.access(nearest, os.W_OK):
            raise UserError(f"{nearest} is read-only: change its permissions, or {fix}")

    def _check_inputs(self, names: Iterable[str], inputs: Iterable[str | Path], fix: str) -> None:
        for path, other in product((self.path / name for name in names), inputs):
            if path.exists() and Path(other).exists() and path.samefile(other):
                raise UserError(f"{path} is an input, and would be replaced: move it, or {fix}")

    def begin_run(self, settings: Settings) -> None:
        """Record which data is run here, and clear away what was made from other data."""
        data, sources = origin_of(settings).files, settings.data
        words = [f"data={','.join(source.path for source in sources)}"] if sources else []
        if len(sources) == 1 and sources[0].label:
            words.append(f"label={sources[0].label}")
        with self.keeper.editing() as ledger:
            if set(ledger.data) - set(data):
                self.keeper.move(name for name in self.existing(MODELS) if name in ledger.files)
                self._remove(SUMMARIES)
            elif len(ledger.data) == 1 < len(data):  # each of several files has its own in models/
                self.keeper.move(self.existing(r"model\.npz"))
            ledger.writer, ledger.data, ledger.command = "run", data, shlex.join(words)

    @contextmanager
    def writing(self, writer: Writer) -> Iterator[None]:
        """Apply the ledger's rule to each file that the block writes here, and print what moved."""
        with self.keeper.editing() as ledger:
            ledger.writer = writer or ledger.writer
        try:
            with guarded(self._replacing):
                yield
        finally:
            self.keeper.report(print)

    @contextmanager
    def _replacing(self, path: Path) -> Iterator[None]:
        is_inside = path.is_relative_to(self.path)
        names = [path.relative_to(self.path).as_posix()] if is_inside else []
        names = [n for n in names if n == CERTIFIED_INDEX or not re.search(r"(^|/)\.", n)]
        self.keeper.make_way(names)
        yield
        self.keeper.record(names)

    def remove(self, pattern: str, keep: Collection[str] = ()) -> None:
        """Clear away the outdated files that match, but for those whose stems are in `keep`."""
        self._remove(pattern, keep)
        self.keeper.report(print)

    def _remove(self, pattern: str, keep: Collection[str] = ()) -> None:
        """A file that wasspac wrote is deleted or, if it has been edited, moved. Others stay."""
        listed = self.ledger().files
        names = [n for n in self.existing(pattern) if n in listed and Path(n).stem not in keep]
        self.keeper.make_way(names)
        for name in names:
            (self.path / name).unlink(missing_ok=True)
