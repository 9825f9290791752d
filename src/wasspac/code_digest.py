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
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
RELEASED_FILE = PACKAGE / "code_digests.json"
PARTS = {
    "reading": ["data/own/*", "data/draws/*", "data/column_names.py", "data/own_rows.py"],
    "training": ["learn/*"],
    "studies": ["bounds/*", "model/*", "power/*", "studies/*"],
}
"""Modules that only some results depend on. An edit in one part leaves the others' work in place.

A module that is listed neither here nor below belongs to the core, on which every result depends.
"""
CORE = "core"
WITHOUT_EFFECT = [
    "answer/*",
    "cli/*",
    "estimators/*",
    "render/*",
    "report/*",
    "snakemake/*",  # the rules and scripts, which only a wheel has inside the package
    "__init__.py",
    "__main__.py",
    "errors.py",
    "garbage.py",
    "migrations.py",
    "wording.py",
    "config/key_reference.py",
    "runs/folder.py",
    "runs/golden_runs.py",
    "runs/ledger.py",
    "runs/output_names.py",
    "runs/machine.py",
    "workflow/monitor.py",
    "workflow/model_job.py",
    "workflow/progress.py",
    "workflow/reproduce.py",
    "workflow/resources.py",
    "workflow/summaries.py",
    "workflow/summary_settings.py",
    "workflow/verify.py",
]
"""The modules that cannot affect a stored result. Summaries are rewritten after any edit."""


def edits(*parts: str) -> dict[str, str]:
    """What a key gains if the core or one of these parts is edited. Released code adds nothing."""
    edited = [_running(p)[:8] for p in (CORE, *parts) if _running(p) != _released().get(p)]
    return {"code": "+".join(edited)} if edited else {}


@cache
def part_of(module: str) -> str | None:
    """Return the part that a module's path belongs to, or None if it cannot affect a result."""
    for part, patterns in (*PARTS.items(), (None, WITHOUT_EFFECT)):
        if any(fnmatchcase(module, pattern) for pattern in patterns):
            return part
    return CORE


@cache
def package_digest() -> str:
    """The digest of all of wasspac's code, templates and tables."""
    return _digest(_files("py", "html", "md", "tex", "csv"))


@cache
def _running(part: str) -> str:
    return _digest(name for name in _files("py") if part_of(name) == part)


@cache
def _released() -> dict[str, str]:
    return json.loads(RELEASED_FILE.read_bytes())


@cache
def _files(*endings: str) -> list[str]:
    paths = (path for ending in endings for path in PACKAGE.rglob(f"[!.]*.{ending}"))
    return sorted(path.relative_to(PACKAGE).as_posix() for path in paths)


def _digest(names: Iterable[str]) -> str:
    found = hashlib.sha256()
    for name in names:
        content = (PACKAGE / name).read_bytes()
        found.update(content.replace(b"\r\n", b"\n"))  # git may change the line ends
    return found.hexdigest()[:20]


if __name__ == "__main__":
    digests = {part: _running(part) for part in (CORE, *PARTS)}
    RELEASED_FILE.write_text(json.dumps(digests, indent=1) + "\n")
