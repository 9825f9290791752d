"""`wasspac merge`: combine records from several runs or machines, and rebuild the outputs."""

from pathlib import Path

from wasspac.config.keys import RELEASED
from wasspac.config.source import items
from wasspac.errors import UserError, unknown
from wasspac.runs.folder import OutputFolder
from wasspac.runs.records import IDENTITY
from wasspac.tables import records
from wasspac.tables.build import build
from wasspac.tables.reading import read_runs


def main(runs: list[Path], out: Path, sweep: str = "", baseline: str = "") -> None:
    keys, baselines, earlier = items(sweep), items(baseline), out / "runs.csv"
    for key in set(keys) - set(RELEASED):
        raise unknown("training or data key", key, RELEASED)
    merged = records.merge([read_runs(path, keys) for path in runs], keys)
    for method in set(baselines) - set(merged.method):
        raise unknown("method among these runs", method, merged.method.unique())
    listed = [(path / "runs.csv" if path.is_dir() else path).resolve() for path in runs]
    folder = OutputFolder(out)
    folder.check("choose another --out")
    if earlier.exists() and earlier.resolve() not in listed:
        names = [*IDENTITY, "settings", "train", "test"]
        finished = read_runs(earlier).query("status != 'unfinished'")[names]
        if len(finished.merge(merged[names])) < len(finished):
            raise UserError(
                f"{earlier} would be overwritten, and has runs that these files lack: list it "
                "among the files to merge, or choose another --out"
            )
    with folder.writing("merge", [earlier]):
        gist = build(merged, out, baselines=baselines)
    print(f"{gist}\nOpen {out / 'report.html'}")
