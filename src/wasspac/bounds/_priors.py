"""Train K logistic regressions at once, each without one block of the rows.

Prior i minimises the mean multinomial logistic loss on the blocks other than i, plus (λ/2)‖w‖²,
bias included. The K problems advance together by L-BFGS, so that one matrix product serves them
all. A certificate needs more than an accurate answer: no bit of prior i may depend on block i.
So each prior has its own history, step length and stopping rule, and one that has stopped keeps
its place in the stack, since a product's rounding can change with its shape.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from wasspac.model.encoding import UNSEEN

Block = tuple[np.ndarray, np.ndarray]
"""Features in the unit ball, and the codes of their labels."""

TOLERANCE = 5e-3
"""A prior's training stops once it is provably this near its optimum, as a share of its norm."""
MAX_STEPS = 100
CENTRE_PENALTY = 1e-4
HISTORY = 10
AXES = 128
"""How many principal axes the preconditioner keeps."""
CHUNK = 2**18
"""The number of scores held at a time, chosen so that they stay in the processor's cache."""


def fit_priors(
    blocks: Sequence[Block],
    classes: int,
    penalties: Sequence[float],
    aside: np.ndarray,
    aside_y: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """For each λ in `penalties`, yield the K priors as an array (K, classes, features + 1).

    Each prior starts from its own solution for the previous λ, so give the largest λ first. `aside`
    holds the features of rows that are in no block; they precondition the steps. If their labels
    `aside_y` are given, every prior is trained on these rows too, and is penalised for its distance
    from the model that is trained on these rows alone.
    """
    shared = [] if aside_y is None else [(aside, aside_y)]
    loss = _LeaveOutLoss(blocks, classes, shared)
    rows = _with_bias(aside).astype(float) / np.sqrt(len(aside))
    _, spread, axes = randomized_svd(rows, min(AXES, *rows.shape), n_iter=2, random_state=0)
    # A guess at the Hessian: the rows' second moments, times p(1 − p) halfway to a good fit.
    curvatures, centre = spread**2 / (4 * classes), np.zeros((1, classes, rows.shape[1]))
    if shared:
        alone = _LeaveOutLoss([(x[:0], y[:0]) for x, y in shared], classes, shared)
        centre = _minimise(alone, CENTRE_PENALTY, centre, axes, curvatures + CENTRE_PENALTY)
    moves = np.zeros((len(blocks), *centre.shape[1:]))
    for penalty in penalties:
        moves = _minimise(lambda v: loss(centre + v), penalty, moves, axes, curvatures + penalty)
        yield centre + moves


class _LeaveOutLoss:
    """For each i, the mean loss of model i on the blocks other than i, and its gradient."""

    def __init__(self, blocks: Sequence[Block], classes: int, shared: Sequence[Block]) -> None:
        step = max(64, min(512 if classes > 2 else 2048, CHUNK // (len(blocks) * classes)))
        self.last: tuple[np.ndarray, tuple[np.ndarray, np.ndarray]] | None = None
        self.chunks = []
        sizes = np.zeros(len(blocks) + 1)
        for block, (x, y) in enumerate([*blocks, *shared]):
            seen = np.flatnonzero(y != UNSEEN)
            sizes[block] = len(seen)
            for start in range(0, len(seen), step):
                rows = seen[start : start + step]
                truth = np.equal.outer(np.arange(classes), y[rows]).astype(np.float32)
                self.chunks.append((block, _with_bias(x[rows]), truth))
        self.counts = np.maximum(sizes.sum() - sizes[:-1], 1)

    def __call__(self, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each λ starts where the last one ended, so the latest result is kept."""
        if not (self.last and np.array_equal(models, self.last[0])):
            self.last = models, self._evaluate(models)
        return self.last[1]

    def _evaluate(self, models: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        is_binary = models.shape[1] == 2  # then only the difference of the scores matters
        stack = (np.diff(models, axis=1) if is_binary else models).astype(np.float32)
        k, scores, width = stack.shape
        total, gradient = np.zeros(k), np.zeros(stack.shape, np.float32)
        for block, x, truth in self.chunks:
            z = (stack.reshape(-1, width) @ x.T).reshape(k, scores, -1)
            losses = _logistic(z, truth[1]) if is_binary else _softmax(z, truth)
            slopes = (z.reshape(k * scores, -1) @ x).reshape(stack.shape)
            losses[block : block + 1] = slopes[block : block + 1] = 0
            total += losses
            gradient += slopes
        if is_binary:
            gradient = np.concatenate([-gradient, gradient], axis=1)
        return total / self.counts, gradient / self.counts[:, None, None]


def _softmax(z: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each model's summed loss, and replace the scores z by the loss's slopes."""
    z -= z.max(axis=1, keepdims=True)
    true_scores = z.reshape(len(z), -1) @ truth.ravel()
    np.exp(z, out=z)
    partition = z.sum(axis=1, keepdims=True)
    z *= 1 / partition
    z -= truth
    return np.log(partition).sum(axis=(1, 2), dtype=float) - true_scores


def _logistic(z: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Do as `_softmax` does, for two classes. z is the second class's lead over the first."""
    signs = 1 - 2 * truth
    z *= signs
    np.exp(np.minimum(z, 80, out=z), out=z)  # the odds of the wrong class, short of overflow
    partition = z + 1
    z /= partition
    z *= signs
    return np.log(partition, out=partition).sum(axis=(1, 2)).astype(float)


def _minimise(
    loss: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    penalty: float,
    w: np.ndarray,
    axes: np.ndarray,
    curvatures: np.ndarray,
) -> np.ndarray:
    """Run L-BFGS on each model of the stack `w`. A step that fails is halved for the next round."""

    def objective(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = loss(w)
        return value[:, None, None] + penalty / 2 * _dot(w, w), gradient + penalty * w

    def precondition(v: np.ndarray) -> np.ndarray:
        """Divide by the curvature along each axis, and by the least curvature elsewhere."""
        along = v.reshape(-1, v.shape[2]) @ axes.T * (1 / curvatures - 1 / curvatures[-1])
        return v / curvatures[-1] + (along @ axes).reshape(v.shape)

    value, gradient = objective(w)
    step, scale = np.ones_like(value), np.ones_like(value)
    history: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=HISTORY)
    for _ in range(MAX_STEPS):
        # The objective is λ-strongly convex, so ‖w − optimum‖ ≤ ‖gradient‖/λ.
        far = _dot(gradient, gradient) > (TOLERANCE * penalty) ** 2 * _dot(w, w)
        active = far & (step > 1e-3)
        if not active.any():
            break
        direction, alphas = -gradient, []
        for s, y, rho in reversed(history):
            alphas.append(rho * _dot(s, direction))
            direction -= alphas[-1] * y
        direction = scale * precondition(direction)
        for s, y, rho in history:
            direction += (alphas.pop() - rho * _dot(y, direction)) * s

        s = step * direction
        new_value, new_gradient = objective(w + s)
        y = new_gradient - gradient
        curved = _dot(s, y) > 0
        rho = np.divide(1, _dot(s, y), out=np.zeros_like(value), where=curved)
        history.append((s, y, rho))
        np.divide(_dot(s, y), _dot(y, precondition(y)), out=scale, where=curved)

        # By convexity, a step that still points downhill at its end has lowered the objective,
        # even where the fall is too small for single precision to show.
        lower = (new_value < value) | (_dot(s, new_gradient) < 0)
        taken = active & lower
        w = np.where(taken, w + s, w)
        value = np.where(taken, new_value, value)
        gradient = np.where(taken, new_gradient, gradient)
        step = np.where(active, np.where(lower, 1.0, step / 2), step)
    return w


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return one inner product for each model of a stack."""
    return np.einsum("kcd,kcd->k", a, b)[:, None, None]


def _with_bias(x: np.ndarray) -> np.ndarray:
    return np.hstack([x, np.ones((len(x), 1), np.float32)], dtype=np.float32)
