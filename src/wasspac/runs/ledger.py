"""The one rule for files: wasspac replaces or deletes only content that it wrote.

A hidden ledger in the folder has the hash of each file that wasspac wrote there. Any other file
that is in the way moves to a subfolder.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal, Self

from wasspac.files import is_readable, locked, read_json, sha256, write_json
from wasspac.migrations import with_hashes
from wasspac.wording import listing

LEDGER = ".wasspac.json"
EARLIER = "earlier"
Writer = Literal["run", "merge"] | None


@dataclass
class Ledger:
    """What is known of a folder.

    Attributes:
        writer: Whether a run or `merge` wrote the folder, or None if neither did.
        files: The hash of each file that wasspac wrote, by its path within the folder.
        data: The fingerprints of the user's data that was last run there.
        command: The keys that name that data, for messages that say what to run.
    """

    writer: Writer = None
    files: dict[str, str] = field(default_factory=dict)
    data: list[str] = field(default_factory=list)
    command: str = ""

    @classmethod
    def of(cls, folder: Path) -> Self:
        if not is_readable(folder / LEDGER):
            return cls()
        return cls(**with_hashes(read_json(folder / LEDGER)))


@dataclass
class Keeper:
    """Applies the rule in one folder, and remembers what it has moved."""

    folder: Path
    moved: list[str] = field(default_factory=list)
    shelf: Path | None = None
    """The subfolder that those files went to."""

    @contextmanager
    def editing(self) -> Iterator[Ledger]:
        with locked(self.folder / ".wasspac.lock"):
            ledger = Ledger.of(self.folder)
            before = asdict(ledger)
            yield ledger
            if asdict(ledger) != before:
                ledger.files = dict(sorted(ledger.files.items()))
                write_json(self.folder / LEDGER, asdict(ledger))

    def others(self, names: Iterable[str]) -> list[str]:
        """Return those of these files that have content which wasspac did not write."""
        hashes = Ledger.of(self.folder).files
        return [name for name in names if _has_other_content(self.folder / name, hashes.get(name))]

    def make_way(self, names: Iterable[str]) -> None:
        """Leave under these names only what may be replaced or deleted."""
        self.move(self.others(names))

    def move(self, names: Iterable[str]) -> None:
        for name in names:
            self.shelf = self.shelf or self._new_shelf()
            (self.shelf / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(self.shelf / name)
            self.moved.append(name)

    def record(self, names: Iterable[str]) -> None:
        """Note that wasspac has just written these files."""
        paths = {name: self.folder / name for name in names}
        hashes = {name: sha256(path) for name, path in paths.items() if _has_content(path)}
        if hashes:
            with self.editing() as ledger:
                ledger.files |= hashes

    def report(self, say: Callable[[str], None]) -> None:
        """Say in one line which files have been moved since the last report, if any."""
        if self.moved:
            say(f"Moved {listing(self.moved)} out of the way, to {self.shelf}")
            self.moved, self.shelf = [], None

    def _new_shelf(self) -> Path:
        shelves = (self.folder / EARLIER / str(number) for number in itertools.count(1))
        return next(shelf for shelf in shelves if not shelf.exists())


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _has_other_content(path: Path, written: str | None) -> bool:
    return path.is_dir() or (_has_content(path) and sha256(path) != written)
