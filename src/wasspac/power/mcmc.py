"""The talk's greedy MCMC optimiser, for any torch model.

Each epoch takes a batch, then repeats: pick a layer, propose w′ within it, and accept with
probability min(1, exp(−λΔL)·π(w′)/π(w)), where L is the loss summed over the batch. With changing
batches or adapted steps this is an optimiser. With neither, it samples the Gibbs posterior.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.errors import UserError, unknown
from wasspac.power import _checks, operations
from wasspac.power._batch_loss import BatchLoss, ModelLayer
from wasspac.power.architectures import Resize, redraw_unused, sizes_in
from wasspac.power.batches import Loss, cross_entropy, examples
from wasspac.power.moves import Block, Flip, Jump, Langevin, Move, Nudge, Rescale, Walk, step
from wasspac.power.prior import Prior
from wasspac.power.weights import Trace, assign, evaluating, flatten, layers
from wasspac.power.xnor import XnorConv2d


@dataclass(frozen=True)
class Tuning:
    batch: int = 500
    lam: float = 100.0
    tau: float = 0.05
    p: float = 1.0
    scale: float = 0.001
    start: str = "prior"
    """`prior` draws the weights afresh; `model` keeps the model's current weights."""


DEFAULTS = {
    "layer": Tuning(),
    "block": Tuning(),
    "langevin": Tuning(batch=256, lam=1000.0, tau=0.02, scale=0.0002, start="model"),
    "flip": Tuning(start="model"),
    "xnor": Tuning(start="model"),
    "jump": Tuning(lam=2.0, tau=0.1, p=0.05, scale=0.03),
    "filter": Tuning(lam=2.0, tau=0.1, p=0.5, scale=0.03),
}
BINARY = ("flip", "xnor")
"""The proposals that act on binary layers. All the other proposals act on real layers."""


@contextmanager
def frozen(model: nn.Module) -> Iterator[None]:
    trainable = [w for w in model.parameters() if w.requires_grad]
    model.requires_grad_(False)
    try:
        with evaluating(model):
            yield
    finally:
        for w in trainable:
            w.requires_grad_(True)


def filters(parameters: Sequence[Tensor]) -> np.ndarray:
    """Return the indices of each output unit's weights and bias, one row per unit."""
    if any(w.ndim == 0 or len(w) != len(parameters[0]) for w in parameters):
        raise UserError("a layer's parameters do not split by output unit: use proposal='jump'")
    ends = np.cumsum([w.numel() for w in parameters])
    parts = np.split(np.arange(ends[-1]), ends[:-1])
    return np.hstack([part.reshape(len(parameters[0]), -1) for part in parts])


def tuning(proposal: str, overrides: dict[str, Any]) -> Tuning:
    if proposal not in DEFAULTS:
        raise unknown("proposal", proposal, DEFAULTS)
    if misspelt := overrides.keys() - vars(DEFAULTS[proposal]).keys():
        raise unknown("setting", min(misspelt), vars(DEFAULTS[proposal]))
    settings = replace(DEFAULTS[proposal], **overrides)
    if settings.start not in ("prior", "model"):
        raise unknown("start", settings.start, ["prior", "model"])
    _checks.positive("lam", settings.lam, or_zero=True)
    _checks.count("batch", settings.batch)
    return settings


def _moves(proposal: str, parameters: list[nn.Parameter], settings: Tuning) -> list[Move]:
    """Return new moves for one layer. Layers share no moves, since each adapts its step size."""
    prior, scale = Prior(settings.tau, settings.p), settings.scale
    if proposal in ("jump", "filter"):
        groups = filters(parameters) if proposal == "filter" else None
        return [Jump(prior, groups=groups), Nudge(prior, scale)]
    if proposal == "xnor":
        return [Flip(), Rescale(prior, scale, filters(parameters))]
    if prior.p < 1:
        raise UserError(f"{proposal!r} moves cannot make zeros: drop p, or use proposal='jump'")
    if proposal == "langevin":
        return [Langevin(prior, scale, settings.lam)]
    if proposal == "flip":
        return [Flip()]
    walk = {"layer": Walk, "block": Block}[proposal]
    return [walk(prior, scale)]


def _sampled(model: nn.Module, proposal: str) -> list[list[nn.Parameter]]:
    groups = [
        parameters
        for name, parameters in layers(model).items()
        if isinstance(model.get_submodule(name), XnorConv2d) == (proposal in BINARY)
    ]
    if not groups:
        raise UserError(
            "'flip' and 'xnor' moves are for XnorConv2d layers, and other moves for real layers"
        )
    return groups


def _draw_from_prior(
    parameters: list[nn.Parameter], proposal: str, prior: Prior, rng: np.random.Generator
) -> None:
    w = flatten(parameters)
    if proposal == "flip":
        w *= rng.choice([-1, 1], len(w))
    elif proposal == "xnor":
        for group in filters(parameters):
            w[group] = prior.sample_pi(rng) * rng.choice([-1, 1], len(group))
    elif proposal == "filter":
        w, groups = prior.sample_pi(rng, len(w)), filters(parameters)
        w[groups[rng.random(len(groups)) >= prior.p]] = 0
    else:
        w = prior.sample(rng, len(w))
    assign(parameters, w)


class Chain:
    """A Markov chain over a model's weights and `Size`, if any. Run it inside `frozen(model)`."""

    def __init__(
        self,
        model: nn.Module,
        proposals: Sequence[str],
        settings: Tuning,
        loss: Loss,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.prior = model, Prior(settings.tau, settings.p)
        self.batch, self.lam, self.rng = BatchLoss(model, loss), settings.lam, rng
        groups = [(name, group) for name in proposals for group in _sampled(model, name)]
        kinds = [_moves(name, group, settings) for name, group in groups]
        if settings.start == "prior":
            for name, group in groups:
                _draw_from_prior(group, name, self.prior, rng)
        self.layers = [ModelLayer(self.batch, group, name == "langevin") for name, group in groups]
        self.sites = list(zip(self.layers, kinds, strict=True))
        for size in sizes_in(model):
            if "filter" in proposals:
                raise UserError("a resizable model already jumps by filters: use proposal='jump'")
            if settings.start == "prior":
                size.draw_from_prior(rng)
            self.sites.append((ModelLayer(self.batch, [size.place], False), [Resize(size)]))
        self.trace = Trace([layer.weights for layer in self.layers])

    def run(self, moves: int, adapt: bool) -> None:
        for k in self.rng.integers(len(self.sites), size=moves):
            layer, kinds = self.sites[k]
            move = kinds[self.rng.integers(len(kinds))]
            if isinstance(move, Resize):
                redraw_unused(self.model, self.prior, self.rng)
                for other in self.layers:
                    other.weights = flatten(other.parameters)
            self.trace.count(accepted := step(layer, move, self.lam, self.rng))
            if adapt and isinstance(move, Walk):
                move.adapt(accepted)


def optimise(
    model: nn.Module,
    x: Any,
    y: Any,
    proposal: str = "layer",
    *,
    epochs: int = 10,
    moves: int = 200,
    adapt: bool = True,
    loss: Loss = cross_entropy,
    seed: _checks.Seed = None,
    **overrides: Any,
) -> Trace:
    """Train the model in place, with `moves` proposals in each epoch.

    `proposal` is a key of `DEFAULTS`, and `overrides` replace fields of its `Tuning`. `jump` and
    `filter` spend half their moves on births and deaths, and half on nudging one weight.
    """
    settings, rng = tuning(proposal, overrides), np.random.default_rng(seed)
    epochs, moves = _checks.count("epochs", epochs), _checks.count("moves", moves)
    x, y = examples(model, x, y, loss)
    chain = Chain(model, [proposal], settings, loss, rng)
    with frozen(model), operations.training(model) as spent:
        for _ in range(epochs):
            rows = torch.from_numpy(rng.permutation(len(x))[: settings.batch])
            chain.batch.use(x[rows], y[rows])
            chain.run(moves, adapt)
            chain.trace.record([layer.weights for layer in chain.layers])
    chain.trace.macs = spent.macs
    return chain.trace
