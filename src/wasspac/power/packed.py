"""XNOR layers for inference, 64 weights to a word: a·b = m − 2·popcount(a XOR b)."""

import copy
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from wasspac.errors import UserError
from wasspac.power.xnor import XnorConv2d, binarise


def pack(bits: np.ndarray) -> np.ndarray:
    """Pack rows of booleans into 64-bit words. Spare bits are zero, so they never differ."""
    octets = np.packbits(bits, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 64)), dtype=np.uint64)
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


@intrinsic
def _popcount(_context: Any, word: Any) -> Any:
    return numba.int64(word), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])


@numba.njit(cache=True)
def sign_products(a: np.ndarray, b: np.ndarray, m: int) -> np.ndarray:
    """Multiply matrices of packed signs of length m. `a` holds them in rows, `b` in columns."""
    products = np.empty((len(a), b.shape[1]), dtype=np.float32)
    differing = np.empty(b.shape[1], dtype=np.int64)
    for i in range(len(a)):
        differing[:] = 0
        for k in range(len(b)):
            word = a[i, k]
            for j in range(b.shape[1]):
                differing[j] += _popcount(word ^ b[k, j])  # type: ignore[call-arg]
        for j in range(b.shape[1]):
            products[i, j] = m - 2 * differing[j]
    return products


class PackedConv2d(nn.Module):
    """An `XnorConv2d` in evaluation mode, computed from packed bits on a CPU."""

    def __init__(self, layer: XnorConv2d) -> None:
        super().__init__()
        signs, scale = binarise(layer.weight.detach().cpu())
        self.stride, self.kernel, self.fan_in = layer.stride, signs.shape[-1], signs[0].numel()
        self.words = pack((signs > 0).permute(0, 2, 3, 1).flatten(1).numpy()).T.copy()
        self.scale = scale
        assert layer.norm.running_mean is not None
        self.threshold = layer.norm.running_mean.cpu().clone()  # BatchNorm(x) ≥ 0 iff x ≥ mean

    def forward(self, x: Tensor) -> Tensor:
        channels, k, s = len(self.threshold), self.kernel, self.stride
        if x.ndim != 4 or x.shape[1] != channels or min(x.shape[2:]) < k:
            wanted = f"(rows, {channels}, ≥{k}, ≥{k})"
            raise UserError(f"this layer's input must have shape {wanted}, not {tuple(x.shape)}")
        bits = (x.permute(0, 2, 3, 1) >= self.threshold).contiguous().numpy()
        windows = sliding_window_view(bits, (k, k, channels), axis=(1, 2, 3))[:, ::s, ::s, 0]
        products = sign_products(pack(windows.reshape(-1, self.fan_in)), self.words, self.fan_in)
        y = torch.from_numpy(products).view(*windows.shape[:3], -1) * self.scale
        return y.permute(0, 3, 1, 2)


def pack_model(model: nn.Module) -> nn.Module:
    """Return a copy of the model for inference, with every `XnorConv2d` packed."""
    if isinstance(model, XnorConv2d):
        return PackedConv2d(model)
    packed = copy.deepcopy(model).cpu().eval()
    for name, module in list(packed.named_modules()):
        if isinstance(module, XnorConv2d):
            packed.set_submodule(name, PackedConv2d(module))
    return packed
