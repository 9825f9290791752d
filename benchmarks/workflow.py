"""The CPU time of a whole run, beside that of another commit. The two run at once, on a core each.

    python benchmarks/workflow.py COMMIT [KEY=VALUE ...]     # such as 1abe3b5 preset=linear

Kernels are compiled beforehand. Prints Markdown, and checks that both give the same risks.
"""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from wasspac.render.table import Table
from wasspac.runs.provenance import processor
from wasspac.runs.records import IDENTITY
from wasspac.tables import records

ROOT = Path(__file__).parents[1]


def start(source: Path, folder: Path, *words: str) -> subprocess.Popen[bytes]:
    folder.mkdir(exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(source / "src"), "PYTHONDONTWRITEBYTECODE": ""}
    command, quiet = [sys.executable, "-m", "wasspac", *words], subprocess.DEVNULL
    with (folder / "output.txt").open("w") as output:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=output)


def cpu_seconds(process: subprocess.Popen[bytes], folder: Path) -> float:
    """Of the process and all that it waited for."""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "output.txt").read_text())
    return usage.ru_utime + usage.ru_stime


def main(commit: str, *settings: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(scratch / "source", filter="data")
        sides = {scratch / "theirs": scratch / "source", scratch / "ours": ROOT}
        for folder, source in sides.items():
            for method in ("erm", "ogd"):
                words = ("train", f"method={method}", "results=warm")
                cpu_seconds(start(source, folder, *words), folder)
        command = ("run", "--cores=1", "--config", *settings)
        runs = {folder: start(source, folder, *command) for folder, source in sides.items()}
        theirs, ours = (cpu_seconds(process, folder) for folder, process in runs.items())
        a, b = (records.read(next(folder.glob("results/*/runs.csv"))) for folder in sides)
    same = len(a.merge(b, on=[*IDENTITY, "train", "test", "moved", "key"]))
    row = [" ".join(settings) or "demo", f"{theirs:.0f} s", f"{ours:.0f} s", f"{ours / theirs:.2f}"]
    columns = ["Run", commit, "This checkout", "Ratio", "Same risks"]
    print(Table(f"CPU time on {processor()}", columns, [[*row, f"{same} of {len(a)}"]]).markdown())


if __name__ == "__main__":
    main(*sys.argv[1:])
