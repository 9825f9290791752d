"""Keep edited code from storing its results under the keys of the released code.

Stored work is named by its settings, so that a release that leaves the results alone retrains
nothing. `code_digests.json` holds the digests of the modules that compute results, as released. If
the running modules differ, keys and variants gain their digest. So an experiment in a checkout
trains afresh, is not compared with the paper, and is forgotten when the edit is undone.

After an edit that leaves every result as it was, or that raises the version number which a golden
test names, renew the file with `python -m wasspac.code_digest`.
"""

import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
RELEASED_FILE = PACKAGE / "code_digests.json"
PARTS = {
    "data": ["data/*.py", "config/preparation.py"],
    "reading": ["data/own/*.py", "data/draws/*.py"],
    "training": [
        "learn/**/*.py",
        "config/hyperparameters.py",
        "runs/trainer.py",
        "runs/setup.py",
        "runs/scores.py",
    ],
    "studies": ["bounds/*.py", "model/*.py", "power/*.py", "studies/**/*.py"],
}
"""The modules that compute results. An edit in one part leaves the work of the others in place."""


def edits(*parts: str) -> dict[str, str]:
    """What a key gains if any of these parts is edited. It is empty for the released code."""
    edited = [_running(part)[:8] for part in parts if _running(part) != _released().get(part)]
    return {"code": "+".join(edited)} if edited else {}


@cache
def package_digest() -> str:
    """The digest of all of wasspac's code, templates and tables."""
    return _digest(["**/*.py", "**/*.html", "**/*.tex", "**/*.csv"])


@cache
def _running(part: str) -> str:
    return _digest(PARTS[part])


@cache
def _released() -> dict[str, str]:
    return json.loads(RELEASED_FILE.read_bytes())


def _digest(patterns: Iterable[str]) -> str:
    found = hashlib.sha256()
    for path in sorted(path for pattern in patterns for path in PACKAGE.glob(pattern)):
        found.update(path.read_bytes().replace(b"\r\n", b"\n"))  # git may change the line ends
    return found.hexdigest()[:20]


if __name__ == "__main__":
    RELEASED_FILE.write_text(json.dumps({part: _running(part) for part in PARTS}, indent=1) + "\n")
