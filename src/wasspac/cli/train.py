"""`wasspac train`: run one cell alone, and watch it learn."""

import numpy as np

from wasspac.config.settings import split_setting
from wasspac.data.scaling import Units
from wasspac.learn.models import Weights, distance, errors, mean_loss
from wasspac.report.best_model import advice, constant_answer
from wasspac.runs.cost import memory_mb
from wasspac.runs.machine import check_memory
from wasspac.runs.one_run import run_named
from wasspac.runs.run import Run
from wasspac.runs.scores import units_of
from wasspac.runs.setup import Setup
from wasspac.runs.trainer import Trainer
from wasspac.workflow.script import use_one_thread


def main(settings: list[str], lines: int) -> None:
    use_one_thread()
    run, trainer = run_named(dict(map(split_setting, settings)))
    chosen = trainer.settings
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
    for name, value in record.get("figures", {}).items():
        print(f"{name} = {value:.5g}")
    is_plain = run.data.source and not run.data.preparation.class_weight
    if is_plain and record["test"] >= record["majority"]:
        answer = constant_answer(run.data.is_regression)
        print(f"That is no better than {answer}. {advice(chosen.protocol)}")


def _line(*cells: object) -> None:
    print("".join(f"{c:13.4g}" if isinstance(c, float) else f"{c:>13}" for c in cells), flush=True)


class _Watcher:
    """Prints a line about the model after selected epochs or, in an online run, selected rows."""

    def __init__(self, trainer: Trainer, run: Run, lines: int) -> None:
        self.trainer, self.run = trainer, run
        self.heading: tuple[str, ...] = ()
        self.rows = trainer.rows(run.data)
        self.network = Setup(run, self.rows, trainer).model
        last = (
            run.hyperparameters.stream_length(run.data.m)
            if run.is_online
            else run.hyperparameters.epochs_on(run.data.m)
        )
        self.shown = set(_spread(last, lines))

    def _head(self, *names: str) -> None:
        if names != self.heading:
            _line(*names)
        self.heading = names

    def __call__(self, done: int, weights: Weights | float) -> None:
        trainer, run, m = self.trainer, self.run, self.run.data.m
        if isinstance(weights, float):
            self._head("epoch", "objective")
            if done in self.shown:
                _line(done, weights)
            return
        names = [
            "rows" if run.is_online else "epoch",
            "loss",
            "train risk",
            "exp(s)",
            "‖w − start‖",
        ]
        self._head(*names, *(["nearest wᵢ", "mean to wᵢ"] if run.K else []))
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
