"""`wasspac merge`: combine records from several runs or machines, and rebuild the outputs."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from wasspac.config.lists import items
from wasspac.config.presets import RELEASED
from wasspac.errors import UserError, unknown
from wasspac.render.html import as_html
from wasspac.report import page, runs_table
from wasspac.report.build import build
from wasspac.report.reading import read_runs
from wasspac.runs.folder import OutputFolder
from wasspac.runs.records import IDENTITY
from wasspac.studies.certify.gather import CERTIFICATES, gather


def main(
    runs: list[Path], out: Path, sweep: str = "", baseline: str = "", metric: str = ""
) -> None:
    """Merge the paths in `runs`. A folder adds its runs and certificates, and a file its rows."""
    folder = OutputFolder(out)
    folder.check_out([path / "runs.csv" if path.is_dir() else path for path in runs])
    places = (path.parent if path.name == CERTIFICATES else path for path in runs)
    certified = [place for place in places if (place / CERTIFICATES).is_file()]
    with_runs = [path for path in runs if not _has_only_certificates(path)]
    merged = _merged_runs(with_runs, items(sweep), items(baseline)) if with_runs else None
    if merged is not None:
        _check_no_run_is_lost(merged, with_runs, out / "runs.csv")
    is_listed = out.resolve() in [path.resolve() for path in certified]
    if certified and (out / CERTIFICATES).exists() and not is_listed:
        raise UserError(
            f"{out / CERTIFICATES} would be overwritten: list it among the files to merge, or "
            "choose another --out"
        )
    origin = page.Origin([] if merged is None else runs_table.fingerprints(merged), {})
    with folder.writing("merge"):
        if certified:
            page.write_section(out, "certify", as_html(gather(certified, out)), origin)
        if merged is None:
            page.join(out, origin)
        else:
            print(build(merged, out, origin, items(baseline), items(metric)))
    print(f"Open {out / 'report.html'}")


def _has_only_certificates(path: Path) -> bool:
    if path.name == CERTIFICATES:
        return path.is_file()
    return (path / CERTIFICATES).is_file() and not (path / "runs.csv").exists()


def _merged_runs(paths: Sequence[Path], keys: list[str], baselines: list[str]) -> pd.DataFrame:
    if invalid := [key for key in keys if key not in RELEASED]:
        raise unknown("training or data key", invalid[0], RELEASED)
    merged = runs_table.merge([read_runs(path, keys) for path in paths], keys)
    if absent := [method for method in baselines if method not in set(merged.method)]:
        raise unknown("method among these runs", absent[0], merged.method.unique())
    return merged


def _check_no_run_is_lost(merged: pd.DataFrame, paths: Sequence[Path], earlier: Path) -> None:
    listed = [(path / "runs.csv" if path.is_dir() else path).resolve() for path in paths]
    if not earlier.exists() or earlier.resolve() in listed:
        return
    names = [*IDENTITY, "settings", "train", "test"]
    finished = read_runs(earlier).query("status != 'unfinished'")[names]
    if len(finished.merge(merged[names])) < len(finished):
        raise UserError(
            f"{earlier} would be overwritten, and has runs that these files lack: list it "
            "among the files to merge, or choose another --out"
        )
