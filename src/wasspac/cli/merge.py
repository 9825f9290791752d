"""`wasspac merge`: combine records from several runs or machines, and rebuild the outputs."""

from pathlib import Path

from wasspac.errors import UserError
from wasspac.tables import records
from wasspac.tables.build import build
from wasspac.tables.reading import read_runs


def main(runs: list[Path], out: Path) -> None:
    files = [(path / "runs.csv" if path.is_dir() else path).resolve() for path in runs]
    if (out / "runs.csv").exists() and (out / "runs.csv").resolve() not in files:
        raise UserError(
            f"{out / 'runs.csv'} would be overwritten: list it among the files to merge, "
            "or choose another --out"
        )
    merged = records.merge([read_runs(path) for path in runs])
    print(f"{build(merged, out)}\n\nThe files are in {out}")
