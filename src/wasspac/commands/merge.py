"""`wasspac merge`: combine records from several runs or machines, and rebuild the outputs."""

from pathlib import Path

from wasspac.errors import UserError, warn
from wasspac.report import records
from wasspac.report.build import build
from wasspac.report.reading import read_runs


def main(runs: list[Path], out: Path) -> None:
    files = [(path / "runs.csv" if path.is_dir() else path).resolve() for path in runs]
    if (out / "runs.csv").exists() and (out / "runs.csv").resolve() not in files:
        raise UserError(
            f"{out / 'runs.csv'} would be overwritten: list it among the files to merge, "
            "or choose another --out"
        )
    merged, disagreeing = records.merge([read_runs(path) for path in runs])
    if disagreeing:
        warn(
            f"{disagreeing} runs appear twice with different risks, as they may across processors "
            "or backends; the copy in the earlier file was kept"
        )
    (out / ".tables.done").unlink(missing_ok=True)  # no longer what the workflow wrote there
    print(f"{build(merged, out)}\n\nThe files are in {out}")
