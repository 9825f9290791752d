"""A regression problem with heavy-tailed noise, whose true risks can be computed.

y = w*·x + noise, with x uniform on the sphere in five dimensions, and ‖w*‖ = 3.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

D = 5
TRUTH = np.array([3.0, 0, 0, 0, 0])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_WEIGHTS = _WEIGHTS * 0.75 * (1 - _NODES**2)  # the density of one coordinate of x


def on_sphere(random: np.random.Generator, rows: int) -> np.ndarray:
    x = random.normal(size=(rows, D))
    return x / np.linalg.norm(x, axis=1, keepdims=True)


@dataclass(frozen=True)
class Noise:
    """Student noise, or Lomax noise minus its median.

    The variance is 1, and only the moments of an order below `tail` are finite.
    """

    kind: str = "student"
    tail: float = 2.5

    @property
    def scale(self) -> float:
        a = self.tail
        return math.sqrt((a - 2) / a) * (1 if self.kind == "student" else a - 1)

    @property
    def _median(self) -> float:
        return 2 ** (1 / self.tail) - 1

    @property
    def second_moment(self) -> float:
        """The second moment of y."""
        mean = 0 if self.kind == "student" else self.scale * (1 / (self.tail - 1) - self._median)
        return float(TRUTH @ TRUTH) / D + 1 + mean**2

    def draw(self, random: np.random.Generator, size: int) -> np.ndarray:
        if self.kind == "student":
            return self.scale * random.standard_t(self.tail, size)
        return self.scale * (random.pareto(self.tail, size) - self._median)

    def distance(self, offset: np.ndarray) -> np.ndarray:
        """Return E |noise − offset|."""
        a, c = self.tail, offset / self.scale
        if self.kind == "student":
            density = (1 + c**2 / a) ** (-(a + 1) / 2) / math.sqrt(a) / special.beta(0.5, a / 2)
            inner = c * (2 * special.stdtr(a, c) - 1) + 2 * density * (a + c**2) / (a - 1)
            return self.scale * inner
        c = c + self._median
        above = (1 + c.clip(min=0)) ** (1 - a) / (a - 1) - c.clip(max=0)  # E (Lomax − c)₊
        return self.scale * (2 * above - 1 / (a - 1) + c)

    def risk_at(self, apart: np.ndarray | float, bias: float = 0.0) -> np.ndarray:
        """Return E |y − w·x − bias|, by quadrature, where ‖w − w*‖ is `apart`."""
        return self.distance(np.multiply.outer(apart, _NODES) + bias) @ _WEIGHTS

    def risk(self, w: np.ndarray) -> float:
        return float(self.risk_at(float(np.linalg.norm(w - TRUTH))))

    def sample(self, random: np.random.Generator, m: int) -> tuple[np.ndarray, np.ndarray]:
        x = on_sphere(random, m)
        return x, x @ TRUTH + self.draw(random, m)
