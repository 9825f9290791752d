"""The talk's greedy MCMC optimiser, for any torch model.

Each epoch takes a batch, then repeats: pick a layer, propose w′ within it, and accept with
probability min(1, exp(−λΔL)·π(w′)/π(w)), where L is the loss summed over the batch. With changing
batches or adapted steps this is an optimiser. With neither, it samples the Gibbs posterior.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.errors import UserError, unknown
from wasspac.power import checks, operations
from wasspac.power.batches import Loss, cross_entropy, examples
from wasspac.power.moves import Block, Flip, Jump, Langevin, Move, Nudge, Walk, step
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
    """`prior` draws the weights afresh; `model` keeps those that the model has."""


Settings = Tuning
"""Its name in release 0.1."""
DEFAULTS = {
    "layer": Tuning(),
    "block": Tuning(),
    "langevin": Tuning(batch=256, lam=1000.0, tau=0.02, scale=0.0002, start="model"),
    "flip": Tuning(start="model"),
    "jump": Tuning(lam=2.0, tau=0.1, p=0.05, scale=0.03),
    "filter": Tuning(lam=2.0, tau=0.1, p=0.5, scale=0.03),
}


class Pass(NamedTuple):
    """The model's state on the batch."""

    loss: float
    inputs: list[Tensor]
    """The input of each stage."""
    gradients: dict["ModelLayer", np.ndarray]


class BatchLoss:
    """A model's summed loss on one batch.

    The stages of an `nn.Sequential` keep their inputs, so a change in one reruns only what follows.
    Any other model is a single stage.
    """

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        self.stages = [model]
        if isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward:
            self.stages = list(model)
        self.loss = loss

    def use(self, x: Tensor, y: Tensor) -> None:
        self.y = y
        total, inputs = self.run([x], 0)
        if not total.isfinite():
            raise UserError(f"the batch's loss is {total:g}: rescale the inputs or the weights")
        self.current = Pass(total.item(), inputs, {})

    def run(self, inputs: list[Tensor], first: int) -> tuple[Tensor, list[Tensor]]:
        inputs = inputs[: first + 1]
        for stage in self.stages[first:]:
            inputs.append(stage(inputs[-1]))
        return self.loss(inputs.pop(), self.y).sum(dtype=torch.float64), inputs


class ModelLayer:
    """One module's parameters, as a `moves.SmoothLayer`."""

    def __init__(self, batch: BatchLoss, parameters: list[nn.Parameter], smooth: bool) -> None:
        self.batch, self.parameters, self.smooth = batch, parameters, smooth
        self.weights = flatten(parameters)
        self.first = next(
            i
            for i, stage in enumerate(batch.stages)
            if any(w is own for w in stage.parameters() for own in parameters)
        )

    def _evaluate(self, differentiate: bool) -> Pass:
        for w in self.parameters:
            w.requires_grad_(differentiate)
        with torch.set_grad_enabled(differentiate):
            total, inputs = self.batch.run(self.batch.current.inputs, self.first)
        gradients = {}
        if differentiate:
            parts = torch.autograd.grad(total, self.parameters, materialize_grads=True)
            gradients[self] = flatten(parts)
        for w in self.parameters:
            w.requires_grad_(False)
        return Pass(total.item(), [_detach(x) for x in inputs], gradients)

    def attempt(self, index: Any, value: Any) -> float:
        self._candidate = self.weights.copy()
        self._candidate[index] = value
        assign(self.parameters, self._candidate)
        try:
            self._attempt = self._evaluate(self.smooth)
        finally:
            assign(self.parameters, self.weights)
        return self._attempt.loss - self.batch.current.loss

    def accept(self) -> None:
        self.weights, self.batch.current = self._candidate, self._attempt
        assign(self.parameters, self.weights)

    def gradient(self, attempted: bool = False) -> np.ndarray:
        known = (self._attempt if attempted else self.batch.current).gradients
        if self not in known:
            known.update(self._evaluate(True).gradients)
        return known[self]


def _detach(x: Any) -> Any:
    return x.detach() if isinstance(x, Tensor) else x


@contextmanager
def _frozen(model: nn.Module) -> Iterator[None]:
    trainable = [w for w in model.parameters() if w.requires_grad]
    model.requires_grad_(False)
    try:
        with evaluating(model):
            yield
    finally:
        for w in trainable:
            w.requires_grad_(True)


def filters(parameters: Sequence[Tensor]) -> np.ndarray:
    """One row for each output unit of a layer: the indices of its weights and its bias."""
    if any(w.ndim == 0 or len(w) != len(parameters[0]) for w in parameters):
        raise UserError("a layer's parameters do not split by output unit: use proposal='jump'")
    ends = np.cumsum([w.numel() for w in parameters])
    parts = np.split(np.arange(ends[-1]), ends[:-1])
    return np.hstack([part.reshape(len(parameters[0]), -1) for part in parts])


def _moves(proposal: str, parameters: list[nn.Parameter], settings: Tuning) -> list[Move]:
    """A layer's own moves, since each layer adapts its own step."""
    prior, scale = Prior(settings.tau, settings.p), settings.scale
    if proposal in ("jump", "filter"):
        groups = filters(parameters) if proposal == "filter" else None
        return [Jump(prior, groups=groups), Nudge(prior, scale)]
    if prior.p < 1:
        raise UserError(f"{proposal!r} moves cannot make zeros: drop p, or use proposal='jump'")
    if proposal == "langevin":
        return [Langevin(prior, scale, settings.lam)]
    return [
        Flip() if proposal == "flip" else {"layer": Walk, "block": Block}[proposal](prior, scale)
    ]


def _sampled(model: nn.Module, proposal: str) -> list[list[nn.Parameter]]:
    """Sign flips act on the binary layers; every other move acts on the real ones."""
    groups = [
        parameters
        for name, parameters in layers(model).items()
        if isinstance(model.get_submodule(name), XnorConv2d) == (proposal == "flip")
    ]
    if not groups:
        raise UserError("'flip' moves are for XnorConv2d layers, and other moves for real layers")
    return groups


def _draw_from_prior(
    parameters: list[nn.Parameter], proposal: str, prior: Prior, rng: np.random.Generator
) -> None:
    w = flatten(parameters)
    if proposal == "flip":
        w *= rng.choice([-1, 1], len(w))
    elif proposal == "filter":
        w, groups = prior.sample_pi(rng, len(w)), filters(parameters)
        w[groups[rng.random(len(groups)) >= prior.p]] = 0
    else:
        w = prior.sample(rng, len(w))
    assign(parameters, w)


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
    seed: checks.Seed = None,
    **overrides: Any,
) -> Trace:
    """Train in place, by `moves` proposals in each epoch.

    `proposal` is a key of `DEFAULTS`, and `overrides` replace fields of its `Tuning`. `jump` and
    `filter` spend half their moves on births and deaths, and half on nudging one weight.
    """
    if proposal not in DEFAULTS:
        raise unknown("proposal", proposal, DEFAULTS)
    for name in overrides.keys() - vars(DEFAULTS[proposal]).keys():
        raise unknown("setting", name, vars(DEFAULTS[proposal]))
    settings = replace(DEFAULTS[proposal], **overrides)
    if settings.start not in ("prior", "model"):
        raise unknown("start", settings.start, ["prior", "model"])
    lam = checks.positive("lam", settings.lam, or_zero=True)
    for name, value in [("batch", settings.batch), ("epochs", epochs), ("moves", moves)]:
        checks.count(name, value)
    x, y = examples(model, x, y, loss)
    rng = np.random.default_rng(seed)

    groups = _sampled(model, proposal)
    kinds = [_moves(proposal, parameters, settings) for parameters in groups]
    if settings.start == "prior":
        for parameters in groups:
            _draw_from_prior(parameters, proposal, Prior(settings.tau, settings.p), rng)
    batch = BatchLoss(model, loss)
    sites = [ModelLayer(batch, parameters, proposal == "langevin") for parameters in groups]
    trace = Trace([site.weights for site in sites])
    with _frozen(model), operations.training(model) as spent:
        for _ in range(epochs):
            rows = torch.from_numpy(rng.permutation(len(x))[: settings.batch])
            batch.use(x[rows], y[rows])
            for k in rng.integers(len(sites), size=moves):
                move = kinds[k][rng.integers(len(kinds[k]))]
                trace.count(accepted := step(sites[k], move, lam, rng))
                if adapt and isinstance(move, Walk):
                    move.adapt(accepted)
            trace.record([site.weights for site in sites])
    trace.macs = spent.macs
    return trace
