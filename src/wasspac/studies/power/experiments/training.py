"""Train one network, and record its costs and its accuracy under pruning."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from wasspac.power import cached, energy, mcmc, networks, operations, packed, sgd, xnor
from wasspac.power.batches import accuracy
from wasspac.power.weights import Trace, flatten, prunable, prune
from wasspac.studies.power.experiments import PENALTY_TAU
from wasspac.studies.power.experiments.images import Images

NETWORKS: dict[str, Callable[..., nn.Sequential]] = {
    "lenet": networks.lenet,
    "shallow": networks.shallow,
    "xnor": networks.xnor_lenet,
    **{f"linear{side}": partial(networks.pooled_linear, side=side) for side in (4, 8, 32)},
}
LEARNERS: dict[str, Callable[..., Trace]] = {
    "sgd": sgd.train,
    "mcmc": mcmc.optimise,
    "cached": cached.sample,
}
FRACTIONS = [*(k / 10 for k in range(10)), 0.95, 0.99]
INFERENCE_BATCH = 256
PROXY_WINDOW = 0.1
"""The timing window in seconds. CPU time, unlike an energy counter, needs no long window."""

Record = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    model: nn.Module
    trace: Trace
    reading: energy.Reading


def fit(model: nn.Module, images: Images, learner: str, settings: Record, seed: int) -> Fit:
    with energy.measure() as reading:
        trace = LEARNERS[learner](
            model, *images.train, seed=np.random.default_rng([seed, 2]), **settings
        )
    return Fit(model, trace, reading)


def start(network: str, images: Images, seed: int) -> nn.Sequential:
    """Return the initial model, which is the same for every method with this network and seed."""
    return NETWORKS[network](images.channels, seed=np.random.default_rng([seed, 1]))


def describe(label: str, trained: Fit, images: Images, window: float | None) -> Record:
    """Return a model's test accuracy, size and costs. Inference is timed only with a `window`."""
    model, deployed = trained.model, packed.pack_model(trained.model)
    batch = torch.from_numpy(images.test.x[:INFERENCE_BATCH])
    inference = asdict(operations.inference(model, batch[0]))
    if window:
        seconds = window if trained.reading.joules else min(window, PROXY_WINDOW)
        with torch.no_grad():
            cost = asdict(energy.profile(lambda: deployed(batch), seconds))
        for name in ("joules", "dram_joules", "cpu_seconds", "wall_seconds"):
            cost[name] = None if cost[name] is None else cost[name] / len(batch)
        inference |= cost
    weights = flatten(list(model.parameters()))
    return {
        "label": label,
        "accuracy": accuracy(deployed, *images.test),
        "parameters": len(weights),
        "nonzero": int(np.count_nonzero(weights)),
        "penalty": xnor.model_penalty(model, PENALTY_TAU),
        "bits": xnor.model_bits(model),
        "acceptance": trained.trace.acceptance,
        "training": asdict(trained.reading) | {"macs": trained.trace.macs},
        "inference": inference,
    }


def pruning(
    images: Images,
    label: str,
    network: str,
    learner: str,
    settings: Record,
    seed: int,
    window: float | None,
) -> Record:
    trained = fit(start(network, images, seed), images, learner, settings, seed)
    weights = flatten(prunable(trained.model))
    reach = float(abs(weights).max())
    return {
        "models": [describe(label, trained, images, window)],
        "pruned": [[f, accuracy(prune(trained.model, f), *images.test)] for f in FRACTIONS],
        "histogram": np.histogram(weights, 61, (-reach, reach))[0].tolist(),
        "reach": reach,
        "movement": np.round(trained.trace.movement, 4).tolist(),
    }


def binary(
    images: Images, descent: Record, flips: Record, seed: int, window: float | None
) -> Record:
    """Train XNOR LeNet by straight-through SGD, then by MCMC. Score each stage bit-packed."""
    model = start("xnor", images, seed)
    stages = [("XNOR LeNet, SGD", "sgd", descent), ("XNOR LeNet, then MCMC", "mcmc", flips)]
    return {
        "models": [
            describe(label, fit(model, images, learner, settings, seed), images, window)
            for label, learner, settings in stages
        ]
    }
