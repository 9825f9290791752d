"""The baseline: plain stochastic gradient descent, with or without the sparsity prior."""

from typing import Any

import numpy as np
import torch
from torch import nn

from wasspac.errors import UserError
from wasspac.power import _checks, operations
from wasspac.power.batches import Loss, cross_entropy, examples
from wasspac.power.prior import Prior
from wasspac.power.weights import Trace, flatten, layers


def train(
    model: nn.Module,
    x: Any,
    y: Any,
    *,
    rate: float = 0.1,
    epochs: int = 20,
    batch: int = 256,
    tau: float | None = None,
    lam: float = 2.0,
    loss: Loss = cross_entropy,
    seed: _checks.Seed = None,
) -> Trace:
    """Train the model in place, without momentum. The rate falls linearly over the second half.

    With `tau`, the objective is the mean loss − log π(w)/(λn), whose minimum is the mode of the
    samplers' Gibbs posterior. It is the control that tells the prior's effect from the sampler's.

    The model is left in evaluation mode. `seed` orders the rows; dropout draws from torch's seed.
    """
    _checks.positive("rate", rate)
    _checks.positive("lam", lam)
    x, y = examples(model, x, y, loss)
    prior = None if tau is None else Prior(tau)
    rng = np.random.default_rng(seed)
    groups = layers(model).values()
    parameters = [w for group in groups for w in group]
    trace = Trace([flatten(group) for group in groups])
    model.train()
    with operations.training(model) as spent:
        for epoch in range(_checks.count("epochs", epochs)):
            step = rate * min(1, 2 * (1 - epoch / epochs))
            order = torch.from_numpy(rng.permutation(len(x)))
            # Batches of nearly equal size: a last batch of a few rows would be a very noisy step.
            for rows in order.tensor_split(-(-len(x) // _checks.count("batch", batch))):
                mean = loss(model(x[rows]), y[rows]).mean()
                if not mean.isfinite():
                    raise UserError(
                        f"the loss became {mean:g} in epoch {epoch + 1}: lower the rate"
                    )
                gradients = torch.autograd.grad(mean, parameters, materialize_grads=True)
                with torch.no_grad():
                    for w, gradient in zip(parameters, gradients, strict=True):
                        log_prior = prior.grad_log_pi(w) / (lam * len(x)) if prior else 0
                        w.sub_(step * (gradient - log_prior))
            trace.record([flatten(group) for group in groups])
    model.eval()
    trace.macs = spent.macs
    return trace
