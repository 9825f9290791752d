"""Get a dataset's raw files: from a mirror folder, from the rules of a game, or from the web."""

import hashlib
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from wasspac.data import readers, tictactoe
from wasspac.data.catalogue import RemoteFile, files_of
from wasspac.errors import UserError, warn
from wasspac.files import atomic, sha256

TIMEOUT = (10, 60)
"""The seconds allowed for connecting, and for silence during a transfer."""
AS_STORED = {"Accept-Encoding": "identity"}
PAUSES = (0.0, 1.0, 4.0)
"""The pause, in seconds, before each attempt at one address."""
LONGEST_PAUSE = 120.0
"""If a server asks for a longer pause than this, the next address is tried."""
PHISHING_CONTENT = "35191bbb54f4722cdfe13c85889414c5abc6ee19eeb68fcd2a8627688986fdec"
"""No checksum of phishing's bytes is published, so its parsed rows and labels are checked."""


class _SourceError(Exception):
    """One source did not give the file."""


def is_intact(file: RemoteFile, path: Path) -> bool:
    if not path.is_file():
        return False
    if sha256(path) == file.sha256:
        return True
    if file.dataset != "phishing":
        return False
    try:
        x, y = readers.libsvm(path)
    except (ValueError, IndexError, OverflowError):
        return False
    return hashlib.sha256(x.tobytes() + y.tobytes()).hexdigest() == PHISHING_CONTENT


def fetch(dataset: str, folder: Path, mirror: Path | None = None) -> None:
    for file in files_of(dataset):
        fetch_file(file, folder, mirror)


def fetch_file(file: RemoteFile, folder: Path, mirror: Path | None = None) -> None:
    """Leave an intact copy in `folder`. With a mirror, the network is never used."""
    path = folder / file.name
    if is_intact(file, path):
        return
    if path.exists():
        warn(f"{path} is damaged, and will be fetched again")
    tried = []
    for source, obtain in _sources(file, mirror):
        try:
            with atomic(path) as part:
                obtain(part)
                if not is_intact(file, part):
                    raise _SourceError(_describe_wrong(file, part))
            return
        except _SourceError as error:
            tried.append(f"\n  {source}: {error}")
    where = f"{mirror / file.folder} or {folder}" if mirror else f"{folder}, or set mirror=FOLDER"
    raise UserError(
        f"could not get {file.name} for the dataset {file.dataset}. Tried:{''.join(tried)}\n"
        f"Put a copy (sha256 {file.sha256}) in {where}, then repeat the command."
    )


def _sources(
    file: RemoteFile, mirror: Path | None
) -> Iterator[tuple[str, Callable[[Path], object]]]:
    if file.dataset == "tictactoe":
        yield "the game's rules", lambda part: part.write_bytes(tictactoe.generate())
    if mirror:
        copy = mirror / file.folder / file.name
        yield str(copy), partial(_copy, copy)
    else:
        for url in file.urls:
            yield url, partial(_unzip if url.endswith(".zip") else _download, url, file)


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as opened:
        return opened.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))


def _describe_wrong(file: RemoteFile, path: Path) -> str:
    if _is_web_page(path):
        return "a web page, not the file"
    return f"wrong content ({path.stat().st_size} bytes for {file.size}, sha256 {sha256(path)})"


def _copy(source: Path, part: Path) -> None:
    if not source.is_file():
        raise _SourceError("no such file")
    shutil.copyfile(source, part)


def _download(url: str, file: RemoteFile, part: Path) -> None:
    """Try an address a few times. A body can fail halfway, which urllib3's own retries miss."""
    import requests
    from urllib3.exceptions import ReadTimeoutError

    asked = 0.0
    for pause in PAUSES:
        time.sleep(max(pause, asked))
        try:
            with requests.get(url, headers=AS_STORED, stream=True, timeout=TIMEOUT) as response:
                problem, asked = f"HTTP {response.status_code} {response.reason}", _asked(response)
                if asked > LONGEST_PAUSE:
                    raise _SourceError(f"{problem}, and asks to wait for {asked:,.0f} s")
                if response.status_code >= 500 or response.status_code in (408, 429):
                    continue
                if not response.ok:
                    break
                if _save(response, url, file, part):
                    return
                problem = "the transfer was cut short"
        except requests.exceptions.SSLError as error:
            problem = f"TLS failed: {error}"
            if "CERTIFICATE_VERIFY_FAILED" in problem:  # any other failure may be a passing one
                fix = "If a proxy has its own certificate, name that in REQUESTS_CA_BUNDLE"
                raise _SourceError(f"{problem}. {fix}") from None
        except requests.exceptions.ChunkedEncodingError:
            problem = "the transfer was cut short"
        except requests.RequestException as error:
            # requests reports a stall within the body as a failure to connect.
            stalled = any(isinstance(cause, ReadTimeoutError) for cause in error.args)
            timed_out = stalled or isinstance(error, requests.Timeout)
            problem = "timed out" if timed_out else f"no connection ({type(error).__name__})"
    raise _SourceError(problem)


def _asked(response: Any) -> float:
    """Return the seconds that a failed response's Retry-After asks for."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    try:
        return 0.0 if response.ok else Retry().get_retry_after(response.raw) or 0.0
    except InvalidHeader:
        return 0.0


def _save(response: Any, url: str, file: RemoteFile, part: Path) -> bool:
    """Write the body, and return whether it is complete."""
    from tqdm import tqdm

    if file.name.endswith(".gz"):  # some servers call that an encoding, to be undone
        response.raw.headers.pop("Content-Encoding", None)
    size = response.headers.get("Content-Length", "")
    total = int(size) if size.isdigit() else None
    bar = tqdm(desc=file.name, total=total, unit="B", unit_scale=True, disable=None)
    with bar, part.open("wb") as out:
        for chunk in response.iter_content(1 << 16):
            bar.update(out.write(chunk))
    # With no stated length, a cut looks like the end, and only the content can tell.
    if total is not None or _is_web_page(part):
        return True
    if url.endswith(".zip"):
        return zipfile.is_zipfile(part)
    return part.stat().st_size >= file.size or is_intact(file, part)


def _unzip(url: str, file: RemoteFile, part: Path) -> None:
    _download(url, file, part)
    try:
        with zipfile.ZipFile(part) as archive:
            names = [name for name in archive.namelist() if Path(name).name == file.name]
            content = archive.read(names[0])
    except (zipfile.BadZipFile, IndexError):
        raise _SourceError(f"not a zip archive that holds {file.name}") from None
    part.write_bytes(content)
