"""Each interface beside release 0.2: python benchmarks/interfaces.py [SEED] [WORD]

Each case runs on a small and a large input, which are drawn from SEED, with this checkout and with
release 0.2, which is taken from git. WORD keeps only the cases whose names contain it. Times are
CPU seconds, with the kernels and the bytecode compiled. A command's time includes all its jobs.
The cases on adult need WASSPAC_MIRROR or a connection. It takes about ten minutes.
"""

import os
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "2ac6cd7"
SIZES = {"small": (569, 30), "large": (100_000, 10)}
AS_DEFAULT = "protocol=practical methods=batch,erm,online,ogd,prior_mean,ogd10,logistic,boosting"
"""The keys that make release 0.2 train about what is now the default."""
PREAMBLE = """
import sys, time, numpy as np, pandas as pd, wasspac
from wasspac.bounds.recipe import certify
from wasspac.data import own
path = sys.argv[1]
table = pd.read_csv(path)
y, X = table.pop("label").to_numpy(), table.to_numpy()
def row_by_row(X, y):
    model = wasspac.OnlineWassersteinClassifier().partial_fit(X[:50], y[:50], [0, 1])
    for i in range(50, min(len(y), 2000)):
        model.predict(X[i : i + 1]), model.partial_fit(X[i : i + 1], y[i : i + 1])
def manhattan(w, anchor):
    return (w - anchor).abs().sum()
def call(X, y):
    {call}
call(X[:200], y[:200])
began = time.process_time()
call(X, y)
print(time.process_time() - began)
"""
CALLS = {
    "`load`": "own.load(own.Source(path))",
    "`certify()`": "certify(X, y)",
    "`WassersteinClassifier.fit`": "wasspac.WassersteinClassifier().fit(X, y)",
    "With a distance": "wasspac.WassersteinClassifier(K=14, distance=manhattan).fit(X, y)",
    "`WassersteinRegressor.fit`": "wasspac.WassersteinRegressor().fit(X, X[:, 0] + y)",
    "Online `fit`": "wasspac.OnlineWassersteinClassifier().fit(X, y)",
    "Online regressor's `fit`": "wasspac.OnlineWassersteinRegressor().fit(X, X[:, 0] + y)",
    "`predict` and `partial_fit`, by row": "row_by_row(X, y)",
}


class Command(NamedTuple):
    name: str
    words: str
    in_release: str = ""
    """Further keys for release 0.2."""
    less_training: bool = False


def commands(files: dict[str, Path]) -> Iterator[Command]:
    """Yield the commands. Some use the results of those before them."""
    records = ROOT / "results/reference/text/runs.csv"
    yield Command("The demo", "run --cores 1")
    yield Command("The demo, with nothing to do", "run --cores 1")
    yield Command("`-n` for the whole paper", "run -n --config preset=paper")
    grid = "run --cores 1 --config preset=linear datasets=adult"
    yield Command("adult's linear grid, less its training", grid, less_training=True)
    yield Command("`train`", "train")
    yield Command("`diff`", f"diff {records} --out diffed")
    yield Command("`merge`", f"merge {records} --out merged")
    for size, path in files.items():
        keys = f"--cores 1 --config data={path} name={size}"
        keys += " models=linear" if size == "large" else ""
        yield Command(f"The default run, {size}", f"run {keys}", AS_DEFAULT)
        yield Command(
            f"`predict`, {size}", f"predict {path} --from results/{size} --out {size}.csv"
        )
        yield Command(f"`certify`, {size}", f"run certify {keys} methods=erm")


class Checkout(NamedTuple):
    source: Path
    folder: Path

    def python(self, *words: str) -> tuple[float, str]:
        """Run Python on this checkout's code. Return its CPU seconds, and what it printed."""
        keys = {"PYTHONPATH": str(self.source / "src"), "OMP_NUM_THREADS": "1"}
        keys |= {"PYTHONDONTWRITEBYTECODE": ""}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        done = subprocess.run(
            [sys.executable, *words], cwd=self.folder, env=os.environ | keys, capture_output=True
        )
        if done.returncode:
            sys.exit(done.stderr.decode())
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout.decode()

    def warm_up(self) -> None:
        self.folder.mkdir()
        self.python("-m", "compileall", "-q", str(self.source / "src"))
        for method in ("erm", "online"):
            self.python("-m", "wasspac", "train", f"method={method}", "results=warm")
        self.python("-m", "wasspac", "run", "-n")  # measures the machine, once

    def command(self, command: Command) -> float:
        words = command.words if self.source == ROOT else f"{command.words} {command.in_release}"
        seconds = self.python("-m", "wasspac", *shlex.split(words))[0]
        if command.less_training:
            runs = pd.read_csv(self.folder / "results/linear/runs.csv")
            seconds -= runs.seconds.sum() + runs.drop_duplicates("K").prior_seconds.sum()
        return seconds

    def call(self, call: str, path: Path) -> float:
        return float(self.python("-c", PREAMBLE.format(call=call), str(path))[1].split()[-1])


def write_inputs(folder: Path, seed: int) -> dict[str, Path]:
    random, files = np.random.default_rng(seed), {}
    for size, (rows, columns) in SIZES.items():
        X = random.normal(size=(rows, columns)).round(4)
        label = (X @ random.normal(size=columns) + random.logistic(size=rows) > 0).astype(int)
        files[size] = folder / f"{size}.csv"
        pd.DataFrame(X).add_prefix("x").assign(label=label).to_csv(files[size], index=False)
    return files


def main(seed: str = "0", word: str = "") -> None:
    def show(name: str, old: float, new: float) -> None:
        print(f"| {name} | {old:.3g} | {new:.3g} | {new / old:.2f} |", flush=True)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        subprocess.run(["git", "clone", "-q", ROOT, scratch / "release"], check=True)
        subprocess.run(["git", "-C", scratch / "release", "checkout", "-q", RELEASE], check=True)
        both = Checkout(scratch / "release", scratch / "old"), Checkout(ROOT, scratch / "new")
        for checkout in both:
            checkout.warm_up()
        files = write_inputs(scratch, int(seed))
        print("| CPU seconds | 0.2 | Now | Ratio |\n|---|--:|--:|--:|")
        for command in commands(files):
            if word in command.name:
                show(command.name, *(checkout.command(command) for checkout in both))
        for title, call in CALLS.items():
            for size, path in files.items():
                if word in f"{title}, {size}":
                    show(f"{title}, {size}", *(checkout.call(call, path) for checkout in both))


if __name__ == "__main__":
    main(*sys.argv[1:])
