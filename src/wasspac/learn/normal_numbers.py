"""The normal numbers of the network's start: those that `torch.randn` gives on AVX2.

torch rounds them differently on other processors, so they are computed here, with operations whose
rounding is fixed. The logarithm, sine and cosine are the single-precision ones of Moshier's Cephes
library. The order of the operations, and which of them are fused, decides the last bit.
"""

import math
from collections.abc import Sequence

import numpy as np

f32 = np.float32
GROUP = 16
"""Box and Muller's transform pairs each of 8 uniform numbers with one of the next 8."""
_LOG = (
    *(7.0376836292e-2, -1.1514610310e-1, 1.1676998740e-1, -1.2420140846e-1, 1.4249322787e-1),
    *(-1.6668057665e-1, 2.0000714765e-1, -2.4999993993e-1, 3.3333331174e-1),
)
_COSINE = (2.443315711809948e-5, -1.388731625493765e-3, 4.166664568298827e-2)
_SINE = (-1.9515295891e-4, 8.3321608736e-3, -1.6666654611e-1)
_LOG_2 = (0.693359375, -2.12194440e-4)
_QUARTER_PI = (0.78515625, 2.4187564849853515625e-4, 3.77489497744594108e-8)
"""Each of these two constants is a sum of parts, so that its multiples lose no digits."""


def normal_numbers(size: int, seed: int) -> np.ndarray:
    """Return `size` standard normal numbers in float32, from a Mersenne Twister with this seed."""
    words = np.random.RandomState(seed % 2**32).randint(2**32, size=size + 2 * GROUP, dtype="u4")
    if size < GROUP:
        return _few(words.tolist())[:size]
    uniform = (words & 0xFFFFFF).astype(f32) * f32(2**-24)
    numbers, whole = np.empty(size, f32), size - size % GROUP
    for first in range(0, whole, 1024 * GROUP):  # in parts that stay in cache
        part = slice(first, min(first + 1024 * GROUP, whole))
        numbers[part] = _box_muller(uniform[part])
    if whole < size:  # the last full group's worth is drawn afresh
        numbers[-GROUP:] = _box_muller(uniform[size : size + GROUP])
    return numbers


def _few(words: list[int]) -> np.ndarray:
    """Return a group as torch draws a short one, in doubles, which hide the library's last bit."""
    pairs = zip(words[: 2 * GROUP : 2], words[1 : 2 * GROUP : 2], strict=True)
    uniform = [(high << 32 | low) % 2**53 / 2**53 for high, low in pairs]
    numbers = []
    for turn, share in zip(uniform[::2], uniform[1::2], strict=True):
        radius, angle = math.sqrt(-2 * math.log1p(-share)), 2 * math.pi * turn
        numbers += [radius * math.cos(angle), radius * math.sin(angle)]
    return np.array(numbers, f32)


def _box_muller(uniform: np.ndarray) -> np.ndarray:
    shares, turns = np.ascontiguousarray(uniform.reshape(-1, 2, GROUP // 2).swapaxes(0, 1))
    radius = np.sqrt(f32(-2) * _log(f32(1) - shares))
    sine, cosine = _sine_and_cosine(f32(2 * math.pi) * turns)
    return np.hstack([radius * cosine, radius * sine]).ravel()


def _log(x: np.ndarray) -> np.ndarray:
    mantissa, exponent = np.frexp(x)
    is_small = mantissa < f32(math.sqrt(0.5))
    power = (exponent - is_small).astype(f32)
    x = (mantissa - f32(1)) + mantissa * is_small
    tail = _fma(_polynomial(_LOG, x) * x, x * x, power * f32(_LOG_2[1]))
    return _fma(power, f32(_LOG_2[0]), x + _fma(x * x, f32(-0.5), tail))


def _sine_and_cosine(angle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    octant = ((angle * f32(4 / math.pi)).astype(np.int32) + 1) & ~1
    x = angle
    for part in _QUARTER_PI:
        x = _fma(octant.astype(f32), f32(-part), x)
    square = x * x
    even = _fma(_polynomial(_COSINE, square) * square, square, square * f32(-0.5)) + f32(1)
    odd = _fma(_polynomial(_SINE, square) * square, x, x)
    sine, cosine = np.where(octant & 2, even, odd), np.where(octant & 2, odd, even)
    return np.where(octant & 4, -sine, sine), np.where((octant + 2) & 4, -cosine, cosine)


def _polynomial(coefficients: Sequence[float], x: np.ndarray) -> np.ndarray:
    value = np.full_like(x, coefficients[0])
    for coefficient in coefficients[1:]:
        value = _fma(value, x, f32(coefficient))
    return value


def _fma(a: np.ndarray, b: np.ndarray | f32, c: np.ndarray | f32) -> np.ndarray:
    """Return a · b + c as a fused instruction would. A double holds the product exactly."""
    return np.asarray(a.astype(np.float64) * b + c).astype(f32)
