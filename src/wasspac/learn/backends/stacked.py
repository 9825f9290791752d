"""The `stacked` backend: the steps of `wasspac.learn.backends.autograd`, for many models at once.

A stack's weights are the rows of one matrix. Every member sees the whole batch, and the gradient
from the rows of its own block is set to zero. It is the default on a GPU.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from wasspac.files import Arrays
from wasspac.learn import cocob
from wasspac.learn.backends.autograd import Rows, TorchBackend, TorchLearner, euclidean, module_at
from wasspac.learn.backends.batched_models import ModuleStack, NetworkStack
from wasspac.learn.backends.cuda_graphs import Replay, Result, fused
from wasspac.learn.backends.distances import Anchors, MeasuredAnchors
from wasspac.learn.interface import STACK_SIZE, Objective, Proximal
from wasspac.learn.models import Network, Weights

LINE = 64


class StackedBackend(TorchBackend):
    stack_size = STACK_SIZE

    def learner(self, *stack: Objective) -> "StackedLearner":
        """Return a learner for the stack. All members share the first member's anchors, if any."""
        return StackedLearner(self, stack)

    def online_learner(self, proximal: Proximal | None) -> TorchLearner:
        return ReplayedLearner(self, Objective(), proximal)

    def replay(
        self, function: Callable[[], Result], state: Sequence[Tensor]
    ) -> Callable[[], Result]:
        """Wrap the function in a `Replay`, unless the model, loss or distance is the user's.

        A user's code may wait for values from the GPU, which a CUDA graph cannot do.
        """
        is_ours = not self.has_own_loss and self.distance is euclidean
        return Replay(function, state) if is_ours and isinstance(self.model, Network) else function


def _slopes(loss: Callable[..., Tensor], scores: Tensor, y: Tensor) -> Tensor:
    """Return the loss's gradient with respect to the scores."""
    scores = scores.detach().requires_grad_()
    return torch.autograd.grad(loss(scores, y), scores)[0]


def is_mean_over_rows(loss: Callable[..., Tensor], classes: int, device: str) -> bool:
    """Test whether the loss is a mean over rows.

    A sum is not such a mean, nor is a loss that weighs classes by their shares of the batch.
    """
    n = 2 * classes + 1
    scores = torch.randn(n, classes, generator=torch.Generator().manual_seed(0)).to(device)
    y = torch.arange(n, device=device) % classes if classes > 1 else scores[:, 0].flip(0) + 1
    halves = [
        _slopes(loss, scores[rows], y[rows]) * len(y[rows]) for rows in (slice(2), slice(2, n))
    ]
    return torch.allclose(n * _slopes(loss, scores, y), torch.cat(halves), rtol=1e-4, atol=1e-6)


def _update(w: Tensor, g: Tensor, alpha: float, coin: dict[str, Tensor]) -> None:
    """Call `cocob.bet`. This compiles apart from the online learners' call, whose shapes vary."""
    cocob.bet(w, g, alpha, **coin)


class StackedLearner:
    """A batch learner that trains all the members of a stack at once.

    Row i of `W` is member i's w, its s, and zeros up to a multiple of `LINE`. `G` holds the
    negative gradient. COCOB sees both as lines of that length, so that a single compiled kernel,
    with aligned loads, serves stacks of every shape.
    """

    def __init__(self, backend: StackedBackend, stack: Sequence[Objective]) -> None:
        self.backend, self.hyperparameters, model = backend, backend.hyperparameters, backend.model
        self.size = size = len(start := model.start())
        self.W = backend.tensor(np.pad(start, (0, LINE - size % LINE))).repeat(len(stack), 1)
        self.G = torch.zeros_like(self.W)
        self.lines = self.W.view(-1, LINE).detach(), self.G.view(-1, LINE).detach()
        self.coin = cocob.new_state(self.lines[0])
        self.w, self.g = self.W[:, :size], self.G[:, :size]
        self.f = (
            NetworkStack(model, self.w, self.g)
            if isinstance(model, Network)
            else ModuleStack(module_at(model, start).to(backend.device), self.w, self.g)
        )
        blocks = backend.tensor(np.array([(o.leave_out.start, o.leave_out.stop) for o in stack]))
        self.first, self.end = blocks.split(1, dim=1)
        self.anchors: Anchors | MeasuredAnchors | None = None
        if stack[0].coefficients:
            points = torch.stack([backend.tensor(anchor) for anchor in stack[0].anchors])
            c = backend.tensor(np.array([o.coefficients for o in stack], np.float32))
            is_ours = backend.distance is euclidean
            self.anchors = (
                Anchors(points, c) if is_ours else MeasuredAnchors(points, c, backend.distance)
            )
        self.is_mean = not backend.has_own_loss or is_mean_over_rows(
            backend.loss, backend.model.classes, backend.device
        )
        self._step_on: tuple[Rows, Tensor, Callable[[], object]] | None = None

    def slopes(self, scores: Tensor, y: Tensor, kept: Tensor) -> Tensor:
        """Return the gradient at each member's scores of its loss on the rows that it keeps."""
        loss = self.backend.loss
        if self.is_mean:  # so one call serves every member
            slopes = _slopes(loss, scores.flatten(0, 1), y.repeat(len(scores))).view_as(scores)
            share = kept.numel() / kept.sum(dim=1, keepdim=True).clamp(min=1)
            return slopes.masked_fill_(~kept[..., None], 0).mul_(share[..., None])
        slopes = torch.zeros_like(scores)
        for member in kept.any(dim=1).nonzero().flatten().tolist():
            rows = kept[member]
            slopes[member, rows] = _slopes(loss, scores[member, rows], y[rows])
        return slopes

    def step(self, rows: Rows, batch: Tensor) -> None:
        """Take one step. A member that keeps no row of the batch has no gradient, and stays put."""
        kept = (batch >= 0) & ((batch < self.first) | (batch >= self.end))
        scale = self.hyperparameters.eta * torch.exp(self.W[:, self.size, None, None])
        x, y, row_weights = (part[batch] for part in rows)
        outputs = self.f.outputs(x)
        downhill = -scale * self.slopes(scale * outputs, y, kept) * row_weights[:, None]
        self.f.backward(downhill)
        if self.hyperparameters.output_scale:
            self.G[:, self.size] = (downhill * outputs).sum(dim=(1, 2))
        if self.anchors:
            self.g -= self.anchors.gradient(self.w) * kept.any(dim=1, keepdim=True)
        fused(_update, self.backend.device)(
            *self.lines, self.hyperparameters.cocob_alpha, self.coin
        )

    def descend(self, rows: Rows, batches: np.ndarray) -> int:
        lines = self.backend.tensor(batches)
        if not self._step_on or self._step_on[0] is not rows:
            batch, state = lines[0].clone(), [self.W, *self.coin.values()]
            self._step_on = rows, batch, self.backend.replay(lambda: self.step(rows, batch), state)
        _, batch, step = self._step_on
        with self.backend.precision():
            for line in lines:
                batch.copy_(line)
                step()
        return 0

    def weights(self, member: int = 0) -> Weights:
        row = self.W[member].cpu().numpy().copy()
        return Weights(row[: self.size], float(row[self.size]))

    def snapshot(self) -> Arrays:
        return {name: t.cpu().numpy().copy() for name, t in (self.coin | {"W": self.W}).items()}

    def restore(self, snapshot: Arrays) -> None:
        for name, tensor in (self.coin | {"W": self.W}).items():
            tensor.copy_(torch.tensor(snapshot[name]))


class ReplayedLearner(TorchLearner):
    """The plain online learner, with all its steps on a row recorded as one launch."""

    backend: StackedBackend
    _learn: Callable[[], tuple[Tensor, ...]] | None = None

    def _learn_row(self, rows: Rows, row: int, probe: int, steps: int) -> tuple[Tensor, ...]:
        if self._learn is None:
            self.optimiser.bet = fused(cocob.bet, self.backend.device)
            self._pair = rows[0][[0, 0]], rows[1][[0, 0]], rows[2][[0, 0]]
            learn, state = super()._learn_row, list(self._tensors().values())
            self._learn = self.backend.replay(lambda: learn(self._pair, 0, 1, steps), state)
        for pair, part in zip(self._pair, rows, strict=True):
            pair[0] = part[row]
        self._pair[0][1] = rows[0][probe]
        return tuple(seen.clone() for seen in self._learn())
