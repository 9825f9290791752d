"""Files that are complete or absent: atomic, checksummed, versioned, and free of pickles."""

import hashlib
import json
import os
import re
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.errors import UserError, warn

FORMAT = 1
"""The format version of stored files. A release that raises it must still read earlier formats."""

_PACKAGE = Path(__file__).parent
WORKFLOW = _PACKAGE / "snakemake" if (_PACKAGE / "snakemake").is_dir() else _PACKAGE.parents[1]
"""The Snakefile's folder: inside the package in a wheel, or the top of a checkout."""
REFERENCE = WORKFLOW / "results" / "reference"
"""The committed records."""
SCRATCH = Path(".snakemake/wasspac")
"""Planning keeps its files here, and not among the results. They can be deleted at any time."""

Arrays = dict[str, np.ndarray]
Guard = Callable[[Path], AbstractContextManager[object]]
_GUARD = ContextVar[Guard]("guard", default=nullcontext)


class DamagedError(UserError):
    """A stored file is cut short or altered."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged: run the workflow again with --forceall to recompute it"
        )


def digest(value: Any) -> str:
    """Return a short, stable hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    part = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield part
        with _GUARD.get()(path):
            part.replace(path)
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = os.fspath(path)
        raise
    finally:
        part.unlink(missing_ok=True)


@contextmanager
def guarded(guard: Guard) -> Iterator[None]:
    """Within the block, `atomic` puts each file in place inside the context `guard(path)`."""
    token = _GUARD.set(guard)
    try:
        yield
    finally:
        _GUARD.reset(token)


def sweep(folder: Path, names: str = ".+") -> None:
    """Remove the temporary files that a process killed inside `atomic` left over an hour ago.

    A temporary file is removed only if its destination, relative to the folder, matches the regular
    expression `names`.
    """
    for part in folder.glob("**/.*.part"):
        if not (match := re.fullmatch(r"\.(.+)\.[0-9a-f]{8}\.part", part.name)):
            continue
        with suppress(FileNotFoundError):  # a live writer has just finished
            is_ours = re.fullmatch(names, part.with_name(match[1]).relative_to(folder).as_posix())
            if is_ours and time.time() - part.stat().st_mtime > 3600:
                part.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as part:
        part.write_text(text, encoding="utf-8")


def write_plain_json(path: Path, content: Any) -> None:
    """Write JSON for people to read, with no checksum."""
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, default=str) + "\n")


def write_json(path: Path, content: Any) -> None:
    content = json.loads(json.dumps(content))  # checksum what a reader will see
    sealed = {"format": FORMAT, "checksum": digest(content), "content": content}
    write_text(path, json.dumps(sealed) + "\n")


def read_json(path: Path) -> Any:
    try:
        sealed = json.loads(path.read_bytes())
        version, checksum, content = int(sealed["format"]), sealed["checksum"], sealed["content"]
    except (ValueError, KeyError, TypeError):
        raise DamagedError(path) from None
    _check_format(path, version)
    if digest(content) != checksum:
        raise DamagedError(path)
    return content


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write an `.npz` file. Zip's CRC-32 is its checksum."""
    with atomic(path) as part, part.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays, format=FORMAT)


def read_arrays(path: Path) -> Arrays:
    arrays = {}
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                for name in archive.namelist():
                    with archive.open(name) as member:
                        arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member)
                        member.read()  # the checksum is tested at the end, whatever the header says
            version = int(arrays.pop("format"))
        except MemoryError:
            raise
        except Exception:  # a flipped byte can upset any of the layers that read it
            raise DamagedError(path) from None
    _check_format(path, version)
    return arrays


def is_readable(path: Path) -> bool:
    """Whether a stored file exists and is intact. A warning names a damaged file."""
    try:
        if path.suffix == ".json":
            read_json(path)
        else:
            read_arrays(path)
    except FileNotFoundError:
        return False
    except DamagedError:
        warn(f"{path} is damaged, and will be recomputed")
        return False
    return True


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[bool]:
    """Hold a lock, which is released if this process dies.

    Without `wait`, yield False if another process holds the lock.
    """
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock, free = FileLock(path, blocking=wait, fallback_to_soft=False), True
    # On a file system without locks, writes are still atomic: at worst, work is repeated.
    with suppress(OSError):
        try:
            lock.acquire()
        except Timeout:
            free = False
    try:
        yield free
    finally:
        lock.release()


def _check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, from a later wasspac: upgrade to read it")
