"""`wasspac merge`: combine records from several runs or machines, and rebuild the outputs."""

from pathlib import Path

from wasspac.errors import UserError
from wasspac.runs.records import IDENTITY
from wasspac.tables import records
from wasspac.tables.build import build
from wasspac.tables.reading import read_runs


def main(runs: list[Path], out: Path) -> None:
    merged, earlier = records.merge([read_runs(path) for path in runs]), out / "runs.csv"
    listed = [(path / "runs.csv" if path.is_dir() else path).resolve() for path in runs]
    if earlier.exists() and earlier.resolve() not in listed:
        names = [*IDENTITY, "settings", "train", "test"]
        finished = read_runs(earlier).query("status != 'unfinished'")[names]
        if len(finished.merge(merged[names])) < len(finished):
            raise UserError(
                f"{earlier} would be overwritten, and has runs that these files lack: list it "
                "among the files to merge, or choose another --out"
            )
    print(f"{build(merged, out)}\nOpen {out / 'report.html'}")
