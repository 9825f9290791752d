"""Snakemake knows a file by its time. A hidden file beside a job's outputs knows their content.

It holds their checksums, and a digest of what they were made from, and it travels with them when a
results folder is copied.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from wasspac.files import is_readable, read_json, sha256, write_json


def _beside(output: Path) -> Path:
    return output.with_name(f".{output.name}.json")


def write(outputs: Sequence[Path], made_from: str) -> None:
    sums = {os.path.relpath(path, outputs[0].parent): sha256(path) for path in outputs}
    write_json(_beside(outputs[0]), [made_from, sums])


def match(first_output: Path, made_from: str) -> bool:
    """Whether a job's outputs are all there, as it wrote them, and made from the same."""
    if not is_readable(_beside(first_output)):
        return False
    source, sums = read_json(_beside(first_output))
    files = {first_output.parent / name: checksum for name, checksum in sums.items()}
    return source == made_from and all(p.is_file() and sha256(p) == c for p, c in files.items())
