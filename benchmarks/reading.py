"""Time and memory of reading a user's table, against pandas: python benchmarks/reading.py [ROWS]

The table has ROWS rows (default 200,000) of 50 numbers and two columns of words. Times are CPU
time, the least of five turns in which both readers run. Peak memory is the growth of a fresh
process while it loads the file once, over the size of the table's arrays. Prints Markdown.
"""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate
from timing import seconds

from wasspac.data.own import Source, load

TURNS = 5
Writer = Callable[[pd.DataFrame, Path], Any]
Reader = Callable[[Path], Any]


def table(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 50))).add_prefix("x")
    cities = random.choice(["Lyon", "Oslo", "Zürich"], rows)
    return frame.assign(city=cities, label=random.choice(["no", "yes"], rows))


def european(frame: pd.DataFrame, path: Path) -> None:
    text = frame.round(4).to_csv(index=False, sep=";", decimal=",")
    path.write_text(f"Survey of 2024\n\n{text}", encoding="utf-8")


FILES: dict[str, tuple[Writer, Reader]] = {
    "CSV, 4 decimals": (lambda frame, path: frame.round(4).to_csv(path, index=False), pd.read_csv),
    "CSV, 17 digits": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "CSV with a title, semicolons and decimal commas": (
        european,
        partial(pd.read_csv, sep=";", decimal=",", skiprows=2),
    ),
    "JSON lines": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        partial(pd.read_json, lines=True),
    ),
    "Parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
}


def memory(field: str) -> int:
    """Return this process's present or peak memory in bytes, as Linux reports it."""
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def peak_over_arrays(path: Path) -> float:
    """Load the file, and return this process's growth over the size of the result."""
    before = memory("VmRSS")
    loaded = load(Source(str(path)))
    assert isinstance(loaded.frame, pd.DataFrame)
    arrays = loaded.frame.memory_usage(deep=True).sum() + loaded.labels.nbytes
    return float((memory("VmHWM") - before) / arrays)


def main(rows: int = 200_000) -> None:
    frame, lines = table(rows), []
    for name, (write, peer) in FILES.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            path = Path(folder, "rows")
            write(frame, path)
            readers = partial(load, Source(str(path))), partial(peer, path)
            turns = [[seconds(read, 1) for read in readers] for _ in range(TURNS)]
            ours, theirs = np.min(turns, axis=0)
            peak = pool.submit(peak_over_arrays, path).result()
            lines.append((name, ours, theirs, ours / theirs, peak))
    names = ("File", "load, s", "pandas, s", "Ratio", "Peak memory / arrays")
    print(tabulate(lines, names, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
