"""Train a network on the rows set aside: the built-in feature extractor, or a user's module."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from wasspac.errors import UserError
from wasspac.model.extractor import extractor

BATCH = 128
EPOCHS = {1: 200, 2: 20}
"""The built-in extractor's epochs, by the number of axes of a row: 1 for tables, 2 for images."""
MOST_STEPS = 12_000
Augment = Callable[[Tensor], Tensor]


def learn_features(
    x: np.ndarray, y: np.ndarray, image_shape: tuple[int, int] | None, seed: int
) -> list[np.ndarray]:
    """Train the built-in extractor, and return its state for `model.extractor.features`."""
    shape = image_shape or x.shape[1:]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        module = extractor(shape)
    augment = partial(_shift, shape) if image_shape else None
    train(module, x, y, EPOCHS[len(shape)], seed, with_head=True, augment=augment)
    return [tensor.numpy() for tensor in module.state_dict().values()]


def outputs(module: nn.Module, shape: tuple[int, ...], x: np.ndarray) -> np.ndarray:
    """Return a module's outputs for flat rows, which are first reshaped to `shape`."""
    rows = torch.tensor(x).float().reshape(-1, *shape)
    try:
        with torch.no_grad():
            return torch.cat([module(part).flatten(1) for part in rows.split(512)]).numpy()
    except RuntimeError as error:
        raise UserError(
            f"the module failed on rows of shape {shape}: {error}. "
            "Give x in the shape that the module takes"
        ) from None


def train(
    module: nn.Module,
    x: np.ndarray,
    y: np.ndarray,
    epochs: int,
    seed: int,
    with_head: bool,
    augment: Augment | None = None,
) -> None:
    """Train the module by AdamW on the smoothed logistic loss, with a one-cycle learning rate.

    `with_head` adds a linear classifier during training. The module is left in evaluation mode.
    """
    width, classes = outputs(module.eval(), x.shape[1:], x[:2]).shape[1], int(y.max()) + 1
    if not with_head and width < classes:
        raise UserError(f"the module gives {width} scores, but there are {classes} classes")
    rows, labels, size = torch.tensor(x).float(), torch.tensor(y).long(), min(BATCH, len(y))
    per_epoch = len(y) // size
    steps = min(MOST_STEPS, epochs * per_epoch)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head = nn.Linear(width, classes) if with_head else nn.Identity()
        network = nn.Sequential(module, nn.Flatten(), head).train()
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        cycle = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps + 1)
        for step in range(steps):
            if step % per_epoch == 0:
                batches = iter(torch.randperm(len(y)).split(size))
            batch = next(batches)
            scores = network(augment(rows[batch]) if augment else rows[batch])
            optimiser.zero_grad()
            nn.functional.cross_entropy(scores, labels[batch], label_smoothing=0.1).backward()
            optimiser.step()
            cycle.step()
    module.eval()


def _shift(shape: tuple[int, ...], rows: Tensor) -> Tensor:
    """Move each image by up to a fourteenth of its side."""
    (height, width), n = shape, len(rows)
    reach = max(1, min(shape) // 14)
    padded = nn.functional.pad(rows.view(n, height, width), [reach] * 4, "replicate")
    down, across = torch.randint(2 * reach + 1, (2, n, 1, 1))
    lines, columns = down + torch.arange(height)[:, None], across + torch.arange(width)
    return padded[torch.arange(n)[:, None, None], lines, columns].view(n, -1)
