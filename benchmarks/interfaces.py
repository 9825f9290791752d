"""Each interface beside its peer: python benchmarks/interfaces.py [SEED] [WORD]

Each case runs on a small and a large table, which are drawn from SEED. WORD keeps only the cases
whose names contain it. Times are CPU seconds on one thread, with the kernels compiled. A command's
time includes all its jobs, and is set beside the training that it did. It takes three minutes.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from timing import seconds

import wasspac
from wasspac.workflow.script import use_one_thread

SIZES = {"small": (569, 30), "large": (100_000, 10)}
SWEEP = (
    f"run compare --cores 1 --config plugin={Path(__file__).resolve().parents[1]}/examples/adam.py "
    "preset=table1 protocol=corrected models=linear datasets=tictactoe methods=erm,erm_adam "
    "lr=0.01,0.1 steps=2000 seeds=3"
)


def write_table(path: Path, rows: int, columns: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).round(4)
    label = (X @ random.normal(size=columns) + random.logistic(size=rows) > 0).astype(int)
    pd.DataFrame(X).add_prefix("x").assign(label=label).to_csv(path, index=False)


def command(words: str) -> tuple[float, float]:
    """Run wasspac. Return its CPU seconds, and those of the runs that it added to the store."""
    stored = set(Path().glob("results/store/runs/*/*.json"))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, "-m", "wasspac", *shlex.split(words)], capture_output=True
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    new = set(Path().glob("results/store/runs/*/*.json")) - stored
    training = sum(json.loads(path.read_bytes())["content"]["cpu_seconds"] for path in new)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, training


def commands() -> Iterator[tuple[str, str]]:
    yield "The demo", "run --cores 1"
    yield "The demo, with nothing to do", "run --cores 1"
    yield "A sweep with a plugin", SWEEP
    for size in SIZES:
        yield f"The default run, {size}", f"run --cores 1 --config data={size}.csv name={size}"
        yield f"The default run's `predict`, {size}", f"predict {size}.csv --from results/{size}"


def calls(size: str) -> Iterator[tuple[str, Callable[[], object], str, Callable[[], object]]]:
    path, own = f"{size}.csv", wasspac.data.own
    X = pd.read_csv(path)
    y = X.pop("label")
    yield "`load`", lambda: own.load(path), "`pandas.read_csv`", lambda: pd.read_csv(path)
    searched, plain = LogisticRegressionCV(), LogisticRegression()
    yield (
        "`certify()`",
        lambda: wasspac.certify(X, y),
        "`LogisticRegressionCV`",
        lambda: searched.fit(X, y),
    )
    ours = wasspac.WassersteinClassifier()
    yield (
        "`WassersteinClassifier.fit`",
        lambda: ours.fit(X, y),
        "`LogisticRegression`",
        lambda: plain.fit(X, y),
    )
    if Path(f"results/{size}/model.npz").exists():
        model = wasspac.load_model(f"results/{size}/model.npz")
        trees = HistGradientBoostingClassifier(early_stopping=False).fit(X, y)
        yield (
            "The model's `predict`",
            lambda: model.predict(X),
            "Boosting's",
            lambda: trees.predict(X),
        )
        familiar = model.encoding.familiar
        assert familiar
        yield (
            "Its check of new rows",
            lambda: familiar.doubts(X),
            "All of `predict`",
            lambda: model.predict(X),
        )


def main(seed: str = "0", word: str = "") -> None:
    use_one_thread()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for size, shape in SIZES.items():
            write_table(Path(f"{size}.csv"), *shape, int(seed))
        for model in ("linear", "nn"):
            command(f"train model={model} epochs=1 results=warm")
        print("| Command | CPU seconds | Its training | Ratio |\n|---|--:|--:|--:|")
        for name, words in commands():
            if word in name:
                total, training = command(words)
                beside = f"{training:.2g} | {total / training:.2g}" if training else "– | –"
                print(f"| {name} | {total:.3g} | {beside} |", flush=True)
        print("\n| Call | CPU seconds | Beside | Its time | Ratio |\n|---|--:|---|--:|--:|")
        for size in SIZES:
            for name, ours, peer, theirs in calls(size):
                if word in name:
                    a, b = seconds(ours, repeats=2), seconds(theirs, repeats=2)
                    print(
                        f"| {name}, {size} | {a:.2g} | {peer} | {b:.2g} | {a / b:.2g} |", flush=True
                    )


if __name__ == "__main__":
    main(*sys.argv[1:])
