"""Files that are whole or absent: atomic, checksummed, versioned, and free of pickles."""

import hashlib
import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from wasspac.errors import UserError

FORMAT = 1
"""Version of every stored file. A release that raises it must still read the earlier ones."""

Arrays = dict[str, np.ndarray]


class DamagedError(UserError):
    """A stored file is cut short or altered."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged; run the workflow again to recompute it")


def digest(value: Any) -> str:
    """A short, stable name for a JSON value."""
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
        part.replace(path)
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = os.fspath(path)
        raise
    finally:
        part.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as part:
        part.write_text(text, encoding="utf-8")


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
        np.savez(file, allow_pickle=False, format=FORMAT, **arrays)


def read_arrays(path: Path) -> Arrays:
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            version = int(arrays.pop("format"))
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError, RuntimeError):
            raise DamagedError(path) from None
    _check_format(path, version)
    return arrays


def _check_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, from a later wasspac: upgrade to read it")
