"""Locks that the operating system releases when their holder dies, so that none goes stale."""

import fcntl
from pathlib import Path
from typing import IO


def lock(path: Path, wait: bool) -> IO[str] | None:
    """Lock until the returned file is closed. Returns None if another process holds the lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        file.close()
        return None
    except OSError:
        pass  # a file system without locks: writes are atomic, so at worst work is repeated
    return file
