"""Switching between trained models on a stream of test images.

The rates, the start g*, α and λ are all chosen on validation rows, which are made into a stream in
the same way as the test rows.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from wasspac.power import switching, transport
from wasspac.power.batches import accuracy, correct
from wasspac.power.switching import Plan, System
from wasspac.studies.power.experiments import training
from wasspac.studies.power.experiments.images import Examples, Images
from wasspac.studies.power.experiments.training import Fit, Record

LINEAR = {"linear4": "Linear 4×4", "linear8": "Linear 8×8", "linear32": "Linear 32×32"}
LINEAR_RATES = (0.03, 0.1, 0.3, 1.0)
STEPS = list(product((0.001, 0.003, 0.01, 0.03), (0.3, 1.0, 2.0, 3.0, 10.0)))
"""The pairs (α, λ) from which the tuned transport policies choose."""
FRONTIER_ETAS = (0.0, 0.3, 10.0, 1000.0)
FRONTIER_ALPHAS = np.geomspace(1e-4, 10, 16).tolist()

HINDSIGHT = {"Offline optimum": switching.offline, "Best fixed model": switching.best_fixed}
ONLINE = {
    "Stay at g*": switching.stay,
    "Greedy": switching.greedy,
    "Work function": switching.work_function,
    "Randomised marking": switching.marking,
}
TUNABLE: dict[str, Callable[..., Plan]] = {
    "Transport": switching.transport,
    "Transport on work": switching.transport_on_work,
}


def class_runs(labels: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """Return an order of the rows that simulates drift: shuffled runs, each of a single class."""
    classes = [np.flatnonzero(labels == c) for c in np.unique(labels)]
    runs = [
        run for rows in classes for run in np.array_split(rows, max(1, round(len(rows) / length)))
    ]
    return np.concatenate([runs[k] for k in rng.permutation(len(runs))])


def batch_errors(wrong: np.ndarray, batch: int) -> np.ndarray:
    """Return each model's error on each full batch, from mistakes of shape (images, models)."""
    return wrong[: len(wrong) // batch * batch].reshape(-1, batch, wrong.shape[1]).mean(axis=1)


def distances(env: np.ndarray) -> np.ndarray:
    return (0.05 + 0.5 * abs(env[:, None] - env)) * (1 - np.eye(len(env)))


def tune(policy: Callable[..., Plan], system: System, tasks: np.ndarray, delay: bool) -> Record:
    seen = switching.delayed(tasks) if delay else tasks
    alpha, lam = min(STEPS, key=lambda steps: policy(system, seen, *steps).cost(tasks))
    return {"alpha": alpha, "lam": lam}


def plans(
    system: System, tasks: np.ndarray, rehearsal: np.ndarray, delay: bool
) -> Iterator[tuple[str, Record, Plan]]:
    """Yield each policy's name, tuned steps and plan for `tasks`. Tuning sees only `rehearsal`."""
    seen = switching.delayed(tasks) if delay else tasks
    for name, fixed in (ONLINE if delay else HINDSIGHT | ONLINE).items():
        yield name, {}, fixed(system, seen)
    for name, policy in TUNABLE.items():
        steps = tune(policy, system, rehearsal, delay)
        yield name, {}, policy(system, seen)
        yield f"{name}, tuned", steps, policy(system, seen, **steps)


def _outcome(occupancy: np.ndarray, errors: np.ndarray, env: np.ndarray) -> Record:
    error = np.sum(occupancy * errors, axis=1)
    return {"error": float(error.mean()), "env": float(np.mean(occupancy @ env))}


def frontier(errors: np.ndarray, validation_errors: np.ndarray, env: np.ndarray) -> list[Record]:
    """Return the error and Env of the two online learners, started at g*(η)."""
    rows = []
    for eta, alpha in product(FRONTIER_ETAS, FRONTIER_ALPHAS):
        cost, prior = transport.frugal_problem(validation_errors, env, eta)
        for learner in (transport.anchored, transport.recursive):
            plays = learner(errors, cost, prior, alpha).plays
            setting = {"learner": learner.__name__, "eta": eta, "alpha": alpha}
            rows.append(setting | _outcome(plays, errors, env))
    return rows


def _models(images: Images, descent: Record, seed: int) -> dict[str, Fit]:
    def fit(network: str, **settings: Any) -> Fit:
        model = training.start(network, images, seed)
        return training.fit(model, images, "sgd", descent | settings, seed)

    def best(fits: Iterator[Fit]) -> Fit:
        return max(fits, key=lambda trained: accuracy(trained.model, *images.validation))

    fits = {
        label: best(fit(network, rate=rate) for rate in LINEAR_RATES)
        for network, label in LINEAR.items()
    }
    return fits | {"LeNet, SGD": fit("lenet")}


def switch(
    images: Images,
    descent: Record,
    batch: int,
    run: int,
    etas: Sequence[float],
    seed: int,
    window: float | None,
) -> Record:
    fits = _models(images, descent, seed)
    models = [training.describe(label, fit, images, window) for label, fit in fits.items()]
    env = transport.relative([model["inference"]["macs"] for model in models])
    rng = np.random.default_rng([seed, 3])

    def streams(split: Examples) -> dict[str, np.ndarray]:
        wrong = ~np.transpose([correct(fit.model, *split).numpy() for fit in fits.values()])
        drifting = wrong[class_runs(split.y, run, rng)]
        return {
            "file order": batch_errors(wrong, batch),
            "class runs": batch_errors(drifting, batch),
        }

    validation, test = streams(images.validation), streams(images.test)
    validation_errors = validation["file order"].mean(axis=0)
    rows, paths = [], []
    for stream, eta, delay in product(test, etas, (False, True)):
        system = System(distances(env), transport.frugal(validation_errors, env, eta))
        tasks, rehearsal = test[stream] + eta * env, validation[stream] + eta * env
        for name, steps, plan in plans(system, tasks, rehearsal, delay):
            setting = {"stream": stream, "eta": eta, "delayed": delay, "policy": name}
            rows.append(
                setting
                | _outcome(plan.occupancy, test[stream], env)
                | {"switches": plan.switches, "ratio": plan.ratio(tasks), "start": system.start}
                | steps
            )
            if not delay and eta == etas[len(etas) // 2]:
                paths.append(setting | {"path": plan.sample(rng).tolist()})
    return {
        "models": models,
        "env": env.tolist(),
        "policies": rows,
        "paths": paths,
        "frontier": frontier(test["file order"], validation_errors, env),
    }
