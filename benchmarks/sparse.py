"""Time and memory on sparse files, for the linear model: python benchmarks/sparse.py [STEPS]

Each file is read and prepared, and Table 1's cells are trained on it, in a process of its own.
Batch runs take STEPS steps (default 400; the paper's 20,000 take no more memory), and online runs
use every row. Prints Markdown.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from wasspac.config.settings import Settings
from wasspac.runs.grid import Grid
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import use_one_thread


def libsvm(rows: int, columns: int, each: int, path: Path) -> None:
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(rows):
            places = np.unique(random.integers(1, columns + 1, each))
            pairs = " ".join(f"{place}:{random.random():.3f}" for place in places)
            print(int(places.mean() > columns / 2), pairs, file=file)


def categories(rows: int, count: int, path: Path) -> None:
    random = np.random.default_rng(0)
    shop, price = random.integers(count, size=rows), random.normal(size=rows).round(3)
    label = (shop % 2 + price > 0.5).astype(int)
    names = [f"s{number}" for number in shop]
    pd.DataFrame({"shop": names, "price": price, "label": label}).to_csv(path, index=False)


FILES: dict[str, Callable[[Path], None]] = {
    "2,000 × 50,000, 7 a row": partial(libsvm, 2_000, 50_000, 7),
    "The same, with sparse=yes": partial(libsvm, 2_000, 50_000, 7),
    "20,000 × 47,000, 75 a row": partial(libsvm, 20_000, 47_000, 75),
    "200,000 × 47,000, 75 a row": partial(libsvm, 200_000, 47_000, 75),
    "100,000 rows, 4,500 categories": partial(categories, 100_000, 4_500),
}


def measure(path: Path, steps: int, sparse: bool) -> dict[str, float]:
    use_one_thread()
    config = {"data": path, "results": path.parent, "models": "linear", "steps": steps}
    config |= {"sparse": "yes"} if sparse else {}
    settings, began = Settings.from_config(config), time.process_time()
    grid, trainer = Grid(settings), Trainer(settings)
    shape = trainer.rows(grid.datasets[0]).x.shape
    found = {"reading, s": time.process_time() - began, "batch, s": 0.0, "online, s": 0.0}
    for cell in grid.cells:
        began = time.process_time()
        trainer.train(cell.runs())
        found["online, s" if cell.run().is_online else "batch, s"] += time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return found | {"peak, MB": peak, "peak / dense float32 rows": peak / (4e-6 * np.prod(shape))}


def main(steps: int = 400) -> None:
    lines = []
    for name, write in FILES.items():
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            write(path := Path(folder, "rows"))
            found = pool.submit(measure, path, steps, "sparse=yes" in name)
            lines.append({"file": name} | found.result())
    print(tabulate(lines, "keys", "github", floatfmt=(".0f",) * 5 + (".2f",)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
