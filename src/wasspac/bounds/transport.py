"""The 1-Wasserstein distance between distributions on finitely many models."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from wasspac.errors import UserError

Metric = Callable[[np.ndarray, np.ndarray], float]


def wasserstein(
    posterior: ArrayLike,
    prior: ArrayLike,
    posterior_masses: ArrayLike | None = None,
    prior_masses: ArrayLike | None = None,
    metric: Metric | None = None,
) -> float:
    """Return W(ρ, π), the least E d(h, h′) over the couplings of ρ and π, solved exactly by POT.

    The first axis of `posterior` and of `prior` runs over their models. Masses are uniform unless
    given. `metric` is d, such as `lipschitz.margin_distance`; the default is Euclidean.

    >>> wasserstein([0, 4], [1], posterior_masses=[0.75, 0.25])
    1.5
    """
    import ot
    from scipy.spatial.distance import cdist

    ours, theirs = (np.atleast_1d(np.asarray(side, dtype=float)) for side in (posterior, prior))
    if not (ours.size and theirs.size) or ours.shape[1:] != theirs.shape[1:]:
        raise UserError(
            f"the posterior has shape {ours.shape} and the prior {theirs.shape}: "
            "give each at least one model, all of one shape"
        )
    if metric is None:
        cost = cdist(ours.reshape(len(ours), -1), theirs.reshape(len(theirs), -1))
    else:
        cost = np.array([[metric(a, b) for b in theirs] for a in ours], dtype=float)
    if not np.isfinite(cost).all():
        raise UserError("a distance between two models is not finite: check their weights")
    masses = _masses(posterior_masses, len(ours)), _masses(prior_masses, len(theirs))
    # Were the solver to stop early, its plan might not be a coupling, and its cost too low.
    value, log = ot.emd2(*masses, cost, numItermax=2**31 - 1, log=True)
    if log["warning"]:
        raise ArithmeticError(f"POT found no optimal coupling: {log['warning']}")
    return float(value)


def _masses(masses: ArrayLike | None, count: int) -> np.ndarray:
    if masses is None:
        return np.full(count, 1 / count)
    array = np.asarray(masses, dtype=float)
    if array.shape != (count,) or (array < 0).any() or not np.isclose(array.sum(), 1):
        raise UserError(f"masses must be {count} numbers, none negative, that sum to 1")
    return array / array.sum()
