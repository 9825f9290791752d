"""`wasspac train`: run one cell alone, and watch it learn."""

from typing import Any

import numpy as np

from wasspac.config.config_file import read_config
from wasspac.config.settings import Settings, split_setting
from wasspac.data.scaling import Units
from wasspac.errors import UserError
from wasspac.learn.models import Weights, distance, errors, mean_loss
from wasspac.report.best_model import advice, constant_answer
from wasspac.runs.cost import memory_mb
from wasspac.runs.grid import Grid
from wasspac.runs.machine import check_memory
from wasspac.runs.run import Run
from wasspac.runs.scores import units_of
from wasspac.runs.setup import Setup
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import use_one_thread

SINGULARS = {key: f"{key}s" for key in ("dataset", "model", "method", "alpha", "epsilon")}
DEFAULTS = {"models": "linear", "methods": "batch", "alphas": "0.2", "epsilons": "1/sqrt(m)"}


def _configuration(words: list[str]) -> dict[str, Any]:
    """Return the keys to use. The arguments override `DEFAULTS`, which override `config.yaml`."""
    given: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        given.update([split_setting(f"{SINGULARS.get(key, key)}{equals}{value}")])
    stored = read_config()
    if "datasets" in given:
        stored.pop("data", None)
    online = {"methods": "online"} if (stored | given).get("preset") == "stream" else {}
    config = stored | DEFAULTS | online | {"replicas": 0, "seeds": 1} | given
    return config if "data" in config else {"preset": "paper", "datasets": "tictactoe"} | config


def main(settings: list[str], lines: int) -> None:
    use_one_thread()
    chosen = Settings.from_config(_configuration(settings))
    runs = [run for cell in Grid(chosen).cells for run in cell.runs()]
    if len(runs) != 1:
        raise UserError(f"these settings give {len(runs)} cells: give each key a single value")
    run, trainer = runs[0], Trainer(chosen)
    check_memory(memory_mb(run), run.label)
    print(f"{run.label}: m = {run.data.m}", flush=True)
    trainer.train(run.priors(), chosen.retrain)
    (stored,) = trainer.train([run], again=True, watch=_Watcher(trainer, run, lines))
    record = stored.record()
    if record["status"] != "ok":
        print("The run diverged.")
        return
    if run.is_online:
        _show_stream(stored.arrays(), lines, Units(*record["units"]).scale, run.data.is_stream)
    digits, names = ".5g" if run.data.is_regression else ".4f", ("train", "test")
    print(", ".join(f"{n} risk {record[n]:{digits}}" for n in names if n in record).capitalize())
    if run.data.source and record["test"] >= record["majority"]:
        answer = constant_answer(run.data.is_regression)
        print(f"That is no better than {answer}. {advice(chosen.protocol)}")


def _line(*cells: object) -> None:
    print("".join(f"{c:13.4g}" if isinstance(c, float) else f"{c:>13}" for c in cells), flush=True)


class _Watcher:
    """Prints a line about the model after selected epochs or, in an online run, selected rows."""

    def __init__(self, trainer: Trainer, run: Run, lines: int) -> None:
        self.trainer, self.run, self.began = trainer, run, False
        self.rows = trainer.rows(run.data)
        self.network = Setup(run, self.rows, trainer).model
        last = (
            run.hyperparameters.stream_length(run.data.m)
            if run.is_online
            else run.hyperparameters.epochs_on(run.data.m)
        )
        self.shown = set(_spread(last, lines))

    def __call__(self, done: int, weights: Weights) -> None:
        trainer, run, m = self.trainer, self.run, self.run.data.m
        if not self.began:
            unit = "rows" if run.is_online else "epoch"
            names = [unit, "loss", "train risk", "exp(s)", "‖w − start‖"]
            _line(*names, *(["nearest wᵢ", "mean to wᵢ"] if run.K else []))
            self.began = True
        if done in self.shown:
            outputs, y = self.network.outputs(weights.w, self.rows.x[:m]), self.rows.y[:m]
            if run.data.is_regression:
                outputs = units_of(run.data, y).natural(outputs)[:, None]
            apart = [distance(weights.w, trainer.weights(p).w) for p in run.priors()]
            _line(
                done,
                mean_loss(outputs, y, weights.s, run.hyperparameters.eta),
                errors(outputs, y, run.hyperparameters.ties).mean(),
                np.exp(weights.s),
                distance(weights.w, self.network.start()),
                *([min(apart), np.mean(apart)] if apart else []),
            )


def _spread(last: int, count: int) -> list[int]:
    return np.unique(np.ceil(np.linspace(0, last, max(count, 1) + 1)[1:])).astype(int).tolist()


def _show_stream(curves: dict[str, np.ndarray], lines: int, unit: float, is_stream: bool) -> None:
    """Print an online run's running means, whose last values are the run's risks."""
    print("Means over the rows so far:")
    path = ["path length"] if curves["step"].any() else []
    names = {"before": "error before", "after": "error after", "probe": "test error"}
    if is_stream:
        del names["probe"]
    _line("rows", *names.values(), *path)
    for end in _spread(len(curves["after"]), lines):
        means = [unit * float(curves[name][:end].mean()) for name in names]
        _line(end, *means, *([curves["step"][:end].sum(dtype=float)] if path else []))
