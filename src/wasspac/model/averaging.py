"""The weights of a mean of several models, from their outputs on the validation rows."""

import numpy as np

EM_STEPS = 200


def likeliest_weights(chances: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    """Return the weights that maximise the likelihood, with one extra count for each member.

    `chances[j, i]` is the probability that member j gives to the class of row i.
    """
    weights, chances = np.full(len(chances), 1 / len(chances)), chances.clip(min=1e-300)
    for _ in range(EM_STEPS):
        counts = 1 + weights * (chances @ (row_weights / (weights @ chances)))
        weights = counts / counts.sum()
    return weights


def nearest_weights(predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the weights, none negative and with a sum of 1, that minimise the absolute error.

    They are the multipliers of the dual program: maximise t such that, for some u in [−1, 1]ⁿ,
    every member's errors have a product with u of at least t.
    """
    from scipy.optimize import linprog

    errors, (members, n) = predictions - y, predictions.shape
    if not errors.any():
        return np.full(members, 1 / members)
    constraints = np.column_stack([-errors / np.abs(errors).mean(), np.ones(members)])
    bounds = [(-1, 1)] * n + [(None, None)]
    solved = linprog(np.append(np.zeros(n), -1), constraints, np.zeros(members), bounds=bounds)
    weights = np.abs(solved.ineqlin.marginals)
    return np.asarray(weights / weights.sum())
