"""The forecaster on a network, and the size that a chain settles on."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.power import architectures, mcmc, networks, sequential, sgd
from wasspac.power.batches import accuracy, cross_entropy
from wasspac.power.prior import Prior
from wasspac.power.weights import assign, flatten, prune
from wasspac.power.xnor import XnorConv2d
from wasspac.studies.power.experiments.images import Examples, Images
from wasspac.studies.power.experiments.training import Record

PRUNED = (0.8, 0.9, 0.95)
POINTS = 50
"""The number of points that are recorded on each curve."""


def _small(split: Examples, rows: int | None = None) -> tuple[Tensor, Tensor]:
    x, y = (torch.from_numpy(part[:rows]) for part in split)
    return nn.functional.avg_pool2d(x, networks.SIDE // 8), y


def _weights(model: nn.Module) -> np.ndarray:
    return flatten(list(model.parameters()))


def forecasting(
    images: Images, binary: bool, tau: float, lam: float, rounds: int, moves: int, seed: int
) -> Record:
    """Run the forecaster on the training images, and bound it at two models fitted in hindsight."""
    (x, y), rng = _small(images.train, rounds), np.random.default_rng([seed, 4])
    model, dense, shrunk = (networks.small(images.channels, 10, rng, binary) for _ in range(3))
    run = sequential.forecast(model, x, y, lam=lam, tau=tau, moves=moves, seed=rng)
    sgd.train(dense, x, y, batch=32, seed=rng)
    sgd.train(shrunk, x, y, batch=32, tau=0.02, seed=rng)

    def before_sampling(comparator: nn.Module) -> float:
        bound = run.bound(comparator, draws=2, seed=0)
        return bound.loss[-1] + bound.penalty

    sparse = min((prune(shrunk, share, (XnorConv2d,)) for share in PRUNED), key=before_sampling)
    shown, rows = np.unique(np.linspace(0, len(x) - 1, POINTS).round().astype(int)), []
    for name, comparator in {"sparse": sparse, "dense": dense}.items():
        bound = run.bound(comparator, seed=rng)
        rows += [
            {
                **{"network": "XNOR" if binary else "real", "tau": tau, "lam": lam, "round": t + 1},
                **{"loss": run.losses[: t + 1].sum(), "guessing": (t + 1) * np.log(10)},
                "comparator": name,
                "nonzero": int(np.count_nonzero(_weights(comparator))),
                **{"own_loss": bound.loss[t], "penalty": bound.penalty},
                **{"remainder": bound.remainder[t], "standard_error": bound.standard_error[t]},
                "bound": bound.value[t],
            }
            for t in shown.tolist()
        ]
    return {"curves": rows}


def sizes(
    images: Images, rows: Sequence[int], lams: Sequence[float], tau: float, moves: int, seed: int
) -> Record:
    """Run chains from the smallest and the largest size. Steps are fixed in the second half."""
    rng, test, found = np.random.default_rng([seed, 5]), _small(images.test), []
    for n, lam, start in product(rows, lams, ("smallest", "largest")):
        model = architectures.resizable(images.channels)
        (size,) = architectures.sizes_in(model)
        x, y = _small(images.train, n)
        if start == "largest":
            size.place += torch.tensor(size.prior.shape).sub(1)
        assign(list(model.parameters()), Prior(tau).sample(rng, len(_weights(model))))
        tuning = mcmc.Tuning(lam=lam, tau=tau, scale=tau / 4, start="model")
        chain, visits = mcmc.Chain(model, ["langevin"], tuning, cross_entropy, rng), []
        with mcmc.frozen(model):
            chain.batch.use(x, y)
            chain.run(moves // 2, adapt=True)
            for _ in range(moves // 20):
                chain.run(10, adapt=False)
                visits.append((size.depth, size.width))
        depth, width = np.mean(visits, axis=0)
        found.append(
            {"rows": n, "lam": lam, "start": start, "depth": depth, "width": width}
            | {"sizes_seen": len(set(visits)), "accuracy": accuracy(model, *test)}
        )
    return {"chains": found}
