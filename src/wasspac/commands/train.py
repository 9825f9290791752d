"""`wasspac train`: run one cell alone, and watch it learn."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from wasspac import grid
from wasspac.errors import UserError
from wasspac.learn.models import Weights, distance, errors, mean_loss
from wasspac.runs import Run
from wasspac.settings import Settings
from wasspac.training import Trainer, prepare, train
from wasspac.workflow.entry import use_one_thread
from wasspac.workflow.launch import split_setting

SINGULARS = {key: f"{key}s" for key in ("dataset", "model", "method", "alpha", "epsilon")}
DEFAULTS = {"models": "linear", "methods": "batch", "alphas": "0.2", "epsilons": "1/sqrt(m)"}


def _configuration(words: list[str]) -> dict[str, Any]:
    """The words, over the defaults of one cell, over `config.yaml`."""
    given: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        given.update([split_setting(f"{SINGULARS.get(key, key)}{equals}{value}")])
    try:
        file = Path("config.yaml")
        stored = dict(yaml.safe_load(file.read_bytes()) or {}) if file.exists() else {}
    except (yaml.YAMLError, TypeError, ValueError):
        raise UserError("config.yaml is not a YAML mapping of keys to values: mend it") from None
    if "datasets" in given:
        stored.pop("data", None)
    config = stored | DEFAULTS | {"replicas": 0, "seeds": 1} | given
    return config if "data" in config else {"preset": "paper", "datasets": "tictactoe"} | config


def main(settings: list[str], lines: int) -> None:
    use_one_thread()
    chosen = Settings.from_config(_configuration(settings))
    cells = grid.cells(chosen)
    if len(cells) != 1:
        raise UserError(f"these settings give {len(cells)} cells: give each key a single value")
    run = cells[0].run
    print(f"{run.label}: m = {run.data.m}", flush=True)
    prepare(run.data, chosen)
    train(run.priors(), chosen)
    trainer = Trainer(run, chosen)
    trainer.train([run], _Watcher(trainer, run, lines))
    record = trainer.store.record(run)
    if record["status"] != "ok":
        print("The run diverged.")
        return
    if run.streaming:
        _show_stream(trainer.store.arrays(run), lines)
    print(f"Train risk {record['train']:.4f}, test risk {record['test']:.4f}")


def _line(*cells: object) -> None:
    print("".join(f"{c:13.4g}" if isinstance(c, float) else f"{c:>13}" for c in cells), flush=True)


class _Watcher:
    """Prints a line on the model after some of its epochs or, online, of its rows."""

    def __init__(self, trainer: Trainer, run: Run, lines: int) -> None:
        self.trainer, self.run, self.began = trainer, run, False
        last = run.stream_length if run.streaming else run.recipe.epochs_on(run.data.m)
        self.shown = set(_spread(last, lines))

    def __call__(self, done: int, weights: Weights) -> None:
        trainer, run, m = self.trainer, self.run, self.run.data.m
        if not self.began:
            unit = "rows" if run.streaming else "epoch"
            names = [unit, "loss", "train risk", "exp(s)", "‖w − start‖"]
            _line(*names, *(["nearest wᵢ", "mean to wᵢ"] if run.K else []))
            self.began = True
        if done in self.shown:
            outputs, y = trainer.network.outputs(weights.w, trainer.rows.x[:m]), trainer.rows.y[:m]
            apart = [distance(weights.w, trainer.store.weights(p).w) for p in run.priors()]
            _line(
                done,
                mean_loss(outputs, y, weights.s, run.recipe.eta),
                errors(outputs, y, run.recipe.ties).mean(),
                np.exp(weights.s),
                distance(weights.w, trainer.start),
                *([min(apart), np.mean(apart)] if apart else []),
            )


def _spread(last: int, count: int) -> list[int]:
    return np.unique(np.ceil(np.linspace(0, last, max(count, 1) + 1)[1:])).astype(int).tolist()


def _show_stream(curves: dict[str, np.ndarray], lines: int) -> None:
    """The running means that an online run's risks are."""
    print("Means over the rows so far:")
    path = ["path length"] if curves["step"].any() else []
    _line("rows", "error before", "error after", "test error", *path)
    for end in _spread(len(curves["after"]), lines):
        means = [curves[name][:end].mean() for name in ("before", "after", "probe")]
        _line(end, *means, *([curves["step"][:end].sum(dtype=float)] if path else []))
