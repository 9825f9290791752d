"""The `torch` backend: the paper's objectives as they are written, differentiated by autograd."""

import copy
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from wasspac.config.hyperparameters import Hyperparameters
from wasspac.data.scaling import Matrix, as_dense
from wasspac.errors import UserError
from wasspac.files import Arrays
from wasspac.learn.cocob import COCOB
from wasspac.learn.interface import BatchLearner, Objective, OnlineTrace, Proximal
from wasspac.learn.models import Model, Network, Weights

Rows = tuple[Tensor, Tensor, Tensor]
"""The inputs, the labels and the rows' weights."""
Binary = Callable[[Tensor, Tensor], Tensor]


def euclidean(w: Tensor, anchor: Tensor) -> Tensor:
    """Return ‖w − anchor‖₂, not squared. The gradient at a distance of 0 is 0."""
    return torch.linalg.vector_norm(w - anchor)


def barrier(a: Tensor, t: float) -> Tensor:
    """Return the extended log barrier B(a), which stands for the constraint a ≤ 0."""
    knee = -1 / t**2
    inside = -torch.log(-a.clamp(max=knee)) / t  # the clamp keeps NaN out of the unused branch
    outside = t * a - math.log(1 / t**2) / t + 1 / t
    return torch.where(a <= knee, inside, outside)


def weighted(scores: Tensor, row_weights: Tensor) -> Tensor:
    """Return the same scores, but multiply the gradient through each row by the row's weight.

    That weighs any loss, including a user's, which gives only its mean over the rows.
    """
    fixed = scores.detach()
    return fixed + row_weights[:, None] * (scores - fixed)


def _check_device(device: str) -> None:
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, TypeError, ImportError):  # it varies with the device
        if str(device).startswith("cuda"):
            raise UserError(
                f"device={device}, but torch {torch.__version__} finds no such GPU: "
                "install a CUDA build of torch on a machine that has one, or set device=cpu"
            ) from None
        raise UserError(
            f"torch {torch.__version__} cannot use device={device!r}: give 'cpu', 'cuda' or a "
            "GPU's number, as in 'cuda:1'"
        ) from None


def _for_regression(loss: Binary, eta: float) -> Binary:
    """Wrap a regression's loss so that it sees f, not the scores η·f, and is multiplied by η."""
    return lambda scores, y: eta * loss(scores[:, 0] / eta, y)


class Module:
    """A user's `nn.Module` as a model: w is its trainable parameters, in their order.

    The module is copied and run in evaluation mode, so that w alone decides its outputs. In its
    place may come a function `module(features, classes)`, whose random numbers follow the seed.
    """

    def __init__(self, module: Any, features: int, classes: int, seed: int = 0) -> None:
        if callable(module) and not isinstance(module, nn.Module):
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                module = module(features, classes)
        if not isinstance(module, nn.Module) or not _trainable(module):
            raise UserError("model must be, or must build, a torch module with parameters to train")
        self.module, self.classes = copy.deepcopy(module).cpu().float().eval(), classes
        wanted = f"the module must map rows of {features} numbers to {classes} scores each"
        try:
            shape = tuple(self.module(torch.zeros(2, features)).shape)
        except RuntimeError as error:
            raise UserError(f"{wanted}, but it failed: {error}") from None
        if shape != (2, classes):
            raise UserError(f"{wanted}, but for two rows it gave the shape {shape}")

    def start(self) -> np.ndarray:
        return flat_weights(self.module).numpy()

    def outputs(self, w: np.ndarray, x: Matrix) -> np.ndarray:
        module = module_at(self, w)
        parts = (as_dense(x[first : first + 1024]) for first in range(0, x.shape[0], 1024))
        with torch.no_grad():
            return torch.cat([module(torch.tensor(part).float()) for part in parts]).numpy()


def flat_weights(module: nn.Module) -> Tensor:
    return parameters_to_vector(_trainable(module)).detach()


def _trainable(module: nn.Module) -> list[Tensor]:
    return [parameter for parameter in module.parameters() if parameter.requires_grad]


def module_at(model: Model, w: np.ndarray) -> nn.Module:
    if isinstance(model, Module):
        module = copy.deepcopy(model.module)
    else:
        assert isinstance(model, Network)
        layers: list[nn.Module] = []
        for fan_in, fan_out in pairwise(model.sizes):
            linear = nn.utils.skip_init(nn.Linear, fan_in, fan_out)
            layers += [linear, nn.LeakyReLU(model.hyperparameters.slope)]
        module = nn.Sequential(*layers[:-1])
    parameters = _trainable(module)
    parts = torch.tensor(w).split([parameter.numel() for parameter in parameters])
    with torch.no_grad():
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.copy_(part.view_as(parameter))
    return module


class TorchBackend:
    stack_size = 1

    def __init__(
        self,
        model: Model,
        hyperparameters: Hyperparameters,
        device: str = "cpu",
        loss: Binary | None = None,
        distance: Binary | None = None,
        optimiser: Callable[..., torch.optim.Optimizer] | None = None,
    ) -> None:
        _check_device(device)
        device = str(device)
        self.model, self.hyperparameters, self.device = model, hyperparameters, device
        self.has_own_loss = loss is not None
        self.loss = loss or nn.functional.multi_margin_loss
        if model.classes == 1:
            self.loss = _for_regression(loss or nn.functional.l1_loss, hyperparameters.eta)
        self.distance = distance or euclidean
        self.optimiser = optimiser or partial(COCOB, alpha=hyperparameters.cocob_alpha)

    @contextmanager
    def precision(self) -> Iterator[None]:
        """Allow TF32 on a GPU only if the key `tf32` does, and then restore the caller's choice."""
        backends: Any = torch.backends
        kinds = [backends.cuda.matmul, backends.cudnn.conv]
        usual = [(kind, kind.fp32_precision) for kind in kinds if self.device.startswith("cuda")]
        try:
            for kind, _ in usual:
                kind.fp32_precision = "tf32" if self.hyperparameters.tf32 else "ieee"
            yield
        finally:
            for kind, precision in usual:
                kind.fp32_precision = precision

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def load(self, x: Matrix, y: np.ndarray, row_weights: np.ndarray | None = None) -> Rows:
        factors = self.tensor(np.ones(len(y)) if row_weights is None else row_weights).float()
        return self.tensor(as_dense(x)).float(), self.labels(self.tensor(y)), factors

    def batches(self, batches: np.ndarray, leave_out: range = range(0)) -> list[Tensor]:
        """Return the row numbers that each batch keeps, and leave out a batch that keeps none."""
        kept = (batches >= 0) & ((batches < leave_out.start) | (batches >= leave_out.stop))
        parts = self.tensor(batches[kept]).split(kept.sum(axis=1).tolist())
        return [part for part in parts if len(part)]

    def labels(self, y: Tensor) -> Tensor:
        return y.float() if self.model.classes == 1 else y.long()

    def learner(self, *stack: Objective) -> BatchLearner:
        (objective,) = stack
        return TorchLearner(self, objective, proximal=None)

    def online_learner(self, proximal: Proximal | None) -> "TorchLearner":
        return TorchLearner(self, Objective(), proximal)


class Optimised:
    """Some parameters, with the optimiser that moves them."""

    def __init__(self, backend: TorchBackend, parameters: list[Tensor]) -> None:
        self.backend, self.parameters = backend, parameters
        self.optimiser: Any = backend.optimiser(parameters)
        if not isinstance(self.optimiser, torch.optim.Optimizer):
            raise UserError("optimiser must be a function from parameters to a torch optimiser")

    def step(self, objective: Callable[[], Tensor]) -> None:
        def differentiate() -> Tensor:
            for parameter in self.parameters:
                parameter.grad = None
            (value := objective()).backward()
            return value

        self.optimiser.step(differentiate)

    def _tensors(self) -> dict[str, Tensor]:
        """Return the parameters, and the optimiser's state if that is COCOB's."""
        found = {}
        for index, parameter in enumerate(self.parameters):
            state = self.optimiser.state_of(parameter) if type(self.optimiser) is COCOB else {}
            for name, tensor in {"w": parameter, **state}.items():
                found[f"{name}_{index}"] = tensor.detach()
        return found

    def snapshot(self) -> Arrays:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()}
        if type(self.optimiser) is not COCOB:
            torch.save(self.optimiser.state_dict()["state"], file := io.BytesIO())
            arrays["optimiser"] = np.frombuffer(file.getvalue(), np.uint8)
        return arrays

    def restore(self, snapshot: Arrays) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(snapshot[name]))
        if "optimiser" in snapshot:
            state = torch.load(io.BytesIO(snapshot["optimiser"].tobytes()), weights_only=True)
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})


class TorchLearner(Optimised):
    """A learner whose steps read nothing back from the device, so that a GPU never waits."""

    def __init__(
        self, backend: TorchBackend, objective: Objective, proximal: Proximal | None
    ) -> None:
        self.hyperparameters, self.proximal = backend.hyperparameters, proximal
        self.leave_out, self.coefficients = objective.leave_out, objective.coefficients
        self.anchors = [backend.tensor(anchor) for anchor in objective.anchors]
        self.f = module_at(backend.model, backend.model.start()).to(backend.device)
        self.s = torch.zeros(
            (), device=backend.device, requires_grad=self.hyperparameters.output_scale
        )
        super().__init__(backend, [*_trainable(self.f), self.s])

    def w(self) -> Tensor:
        return parameters_to_vector(self.parameters[:-1])

    def loss(self, x: Tensor, y: Tensor, row_weights: Tensor) -> Tensor:
        scores = self.hyperparameters.eta * torch.exp(self.s) * self.f(x)
        return self.backend.loss(weighted(scores, row_weights), y)

    def batch_objective(self, x: Tensor, y: Tensor, row_weights: Tensor) -> Tensor:
        objective = self.loss(x, y, row_weights)
        if self.anchors:
            w = self.w()
            for coefficient, anchor in zip(self.coefficients, self.anchors, strict=True):
                objective = objective + coefficient * self.backend.distance(w, anchor)
        return objective

    def online_objective(self, x: Tensor, y: Tensor, weight: Tensor, previous: Tensor) -> Tensor:
        objective = self.loss(x, y, weight)
        if self.proximal:
            D = self.backend.distance(self.w(), previous)
            objective = objective + barrier(D - self.proximal.radius, self.proximal.barrier_t)
            if self.proximal.with_distance:
                objective = objective + D
        return objective

    def descend(self, rows: Rows, batches: np.ndarray) -> int:
        with self.backend.precision():
            for batch in self.backend.batches(batches, self.leave_out):
                self.step(partial(self.batch_objective, *(part[batch] for part in rows)))
        return 0

    def stream(self, rows: Rows, order: np.ndarray, probes: np.ndarray, steps: int) -> OnlineTrace:
        with self.backend.precision():
            seen = [self._learn_row(rows, i, j, steps) for i, j in zip(order, probes, strict=True)]
        return OnlineTrace(
            *(torch.stack(column).cpu().numpy() for column in zip(*seen, strict=True))
        )

    def _learn_row(self, rows: Rows, row: int, probe: int, steps: int) -> tuple[Tensor, ...]:
        x, y, row_weights = (part[row : row + 1] for part in rows)
        with torch.no_grad():
            before, previous = self.f(x)[0], self.w()
        for _ in range(steps):
            self.step(partial(self.online_objective, x, y, row_weights, previous))
        with torch.no_grad():
            moved = euclidean(self.w(), previous) if self.proximal else before.new_zeros(())
            after, probed = self.f(x)[0], self.f(rows[0][probe : probe + 1])[0]
            square = self.w().square().sum() if len(after) == 1 else before.new_zeros(())
            return before, after, probed, moved, square

    def weights(self, member: int = 0) -> Weights:
        return Weights(self.w().detach().cpu().numpy(), self.s.item())
