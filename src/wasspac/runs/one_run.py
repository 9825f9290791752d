"""The one run that some keys name, for `wasspac train` and for `make_problem`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wasspac.config.config_file import read_config
from wasspac.config.settings import Settings
from wasspac.config.validation import check
from wasspac.errors import UserError
from wasspac.learn.problem import Problem
from wasspac.runs.grid import Grid
from wasspac.runs.run import Run
from wasspac.runs.setup import Setup, seed_generators
from wasspac.runs.trainer import Trainer

SINGULARS = {key: f"{key}s" for key in ("dataset", "model", "method", "alpha", "epsilon")}
DEFAULTS = {"models": "linear", "methods": "batch", "alphas": "0.2", "epsilons": "1/sqrt(m)"}


def run_named(keys: Mapping[str, Any]) -> tuple[Run, Trainer]:
    """Return the run and its trainer. `keys` override `DEFAULTS`, which override `config.yaml`."""
    given, stored = {SINGULARS.get(k, k): value for k, value in keys.items()}, read_config()
    seed = check("seed", given.pop("seed", 0), int, ge=0)
    if "datasets" in given:
        stored.pop("data", None)
    online = {"methods": "online"} if (stored | given).get("preset") == "stream" else {}
    config = stored | DEFAULTS | online | {"replicas": 0, "seeds": 1} | given
    if "data" not in config:
        config = {"preset": "paper", "datasets": "tictactoe"} | config
    settings = Settings.from_config(config)
    runs = [run for cell in Grid(settings).cells for run in cell.runs()]
    if len(runs) != 1:
        raise UserError(f"these settings give {len(runs)} cells: give each key a single value")
    return replace(runs[0], data=replace(runs[0].data, seed=seed)), Trainer(settings)


def make_problem(**keys: Any) -> Problem:
    """Return the `Problem` that a job with these keys gives to a method's `train`.

    The keys are those of `wasspac train`, such as `dataset="yeast"`, `model`, `protocol` and
    `seed`. `method` names the base: `batch` has priors and ε, `l2` has ε, and `erm` has neither.
    """
    run, trainer = run_named(keys)
    if run.definition.method.fit:
        raise UserError(f"{run.method} has a fit function, and no problem: name its base method")
    trainer.priors(run)
    problem = Setup(run, trainer.rows(run.data), trainer).problem([run])
    seed_generators(run.data.seed)
    return problem
