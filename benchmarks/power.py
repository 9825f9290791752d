"""How much the cached sampler and the bit-packed layer save, as ratios of CPU time on one thread.

    python benchmarks/power.py [FOLDER]

FOLDER holds Fashion-MNIST's four files. Without it, the images are noise of the same shape.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from wasspac.power import cached, energy, networks, packed, xnor
from wasspac.power.batches import cross_entropy
from wasspac.render.table import Table
from wasspac.studies.power.experiments import images

ROWS, MOVES, CONVOLUTION_SHARE = 10_000, 20_000, 0.05


def seconds(call: Callable[[], object]) -> float:
    return energy.profile(call, seconds=0.2, windows=5).cpu_seconds


def row(name: str, plain: float, fast: float) -> list[str]:
    return [name, f"{1e3 * plain:.3g}", f"{1e3 * fast:.3g}", f"{plain / fast:,.1f}×"]


def moves(x: torch.Tensor, y: torch.Tensor) -> Iterator[list[str]]:
    """Time a move. The cached sampler's time includes building the cache, proposals and updates."""
    model = networks.shallow()
    cached.sample(model, x[:10], y[:10], moves=1000, seed=0)  # compiles
    began = time.process_time()
    cached.sample(model, x, y, moves=MOVES, convolution_share=CONVOLUTION_SHARE, seed=0)
    move = (time.process_time() - began) / MOVES

    parts = x.split(256)  # faster than one pass over all rows
    features = torch.cat([model[:-1](part) for part in parts])
    full = seconds(lambda: cross_entropy(torch.cat([model(part) for part in parts]), y).sum())
    last = seconds(lambda: cross_entropy(model[-1](features), y).sum())
    yield row("A move, against rerunning the network", full, move)
    mixed = CONVOLUTION_SHARE * full + (1 - CONVOLUTION_SHARE) * last
    yield row("A move, against rerunning from the changed layer", mixed, move)


def layers() -> Iterator[list[str]]:
    """Time packed layers against one float convolution, which has no normalisation or signs."""
    for inputs, outputs, kernel, side in [(6, 16, 5, 14), (16, 120, 5, 5), (256, 256, 3, 8)]:
        x = torch.randn(256, inputs, side, side).contiguous(memory_format=torch.channels_last)
        layer = xnor.XnorConv2d(inputs, outputs, kernel)
        weight = layer.weight.contiguous(memory_format=torch.channels_last)
        plain = seconds(partial(torch.nn.functional.conv2d, x, weight))
        name = f"Packed layer, {inputs} → {outputs} channels, {kernel}×{kernel}, against floats"
        yield row(name, plain, seconds(partial(packed.pack_model(layer), x)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    if folder:
        x, y = images.Images(images.read("fashionmnist", folder), ROWS, seed=0).train
    else:
        rng = np.random.default_rng(0)
        x, y = rng.standard_normal((ROWS, 1, 32, 32), np.float32), rng.integers(10, size=ROWS)
    torch.set_num_threads(1)
    with threadpool_limits(1), torch.no_grad():
        rows = [*moves(torch.from_numpy(x), torch.from_numpy(y)), *layers()]
    title = f"{ROWS:,} images of {'Fashion-MNIST' if folder else 'noise'}; 256 inputs to each layer"
    print(Table(title, ["", "plain (ms)", "ours (ms)", "ratio"], rows).plain())


if __name__ == "__main__":
    main()
