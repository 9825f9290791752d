"""The exponential of a float32, with the same bits on every machine.

Each system's maths library rounds some results its own way. This is the table method that glibc
uses, so it keeps the bits of the committed records: eˣ = 2^(k/32) · 2^(r/32) for a whole k and
|r| ≤ ½. The first factor comes from a table, and the second from a cubic, in double precision.
"""

import math
from decimal import Decimal

import numpy as np

from wasspac.learn.backends.fused.jit import inner
from wasspac.learn.backends.fused.simd import scalar_fma

_STEPS = 32
_LEAST, _MOST = -104.0, 89.0
"""Beyond these, the result rounds to 0 or to infinity."""
_PER_UNIT = float.fromhex("0x1.71547652b82fep+0") * _STEPS
_LINEAR = float.fromhex("0x1.62e42ff0c52d6p-1") / _STEPS
_SQUARE = float.fromhex("0x1.ebfce50fac4f3p-3") / _STEPS**2
_CUBE = float.fromhex("0x1.c6af84b912394p-5") / _STEPS**3
_FRACTIONS = np.array([float(2 ** (Decimal(step) / _STEPS)) for step in range(_STEPS)])
_LOWEST = -151
_POWERS = np.array([math.ldexp(1, power) for power in range(_LOWEST, 129)])


@inner
def exp(x: np.float32) -> np.float32:
    if x != x:
        return x
    wide = min(max(np.float64(x), _LEAST), _MOST)
    k = np.rint(_PER_UNIT * wide)
    r = scalar_fma(_PER_UNIT, wide, -k)
    scale = _FRACTIONS[int(k) % _STEPS] * _POWERS[int(k) // _STEPS - _LOWEST]
    return np.float32(((_CUBE * r + _SQUARE) * (r * r) + (_LINEAR * r + 1)) * scale)
