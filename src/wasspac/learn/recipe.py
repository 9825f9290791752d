"""Every constant of training. The defaults are those of the published runs."""

import math
from dataclasses import dataclass

from wasspac.errors import UserError
from wasspac.options import (
    choice,
    flag,
    integer,
    number,
    option,
    optional,
    positive,
    validate,
)


@dataclass(frozen=True)
class Recipe:
    depth: int = option(2, integer(1, 100), "Hidden layers", "nn")
    width: int = option(600, integer(1, 100_000), "Units in a hidden layer", "nn")
    slope: float = option(0.01, number(0, 1), "Slope of the leaky ReLU below zero", "nn")
    init_std: float = option(0.04, positive, "Deviation of the starting weights", "nn")
    init_clip: float = option(0.08, positive, "Starting weights are clipped to ± this", "nn")
    init_bias: float = option(0.1, number(-1e6, 1e6), "Starting value of hidden biases", "nn")
    biased_layers: str = option(
        "first", choice("first", "hidden"), "Layers that start at `init_bias`: first, hidden", "nn"
    )
    output_scale: bool = option(True, flag, "Learn the output scale exp(s)")
    eta: float = option(1.0, positive, "The margin's η")
    ties: str = option(
        "argmax", choice("argmax", "error"), "A tie for the top score: argmax (first wins), error"
    )
    cocob_alpha: float = option(1e5, positive, "COCOB's α")

    steps: int = option(20_000, integer(1), "Steps of a batch run, rounded up to epochs", "epochal")
    epochs: int | None = option(
        None, optional(integer(1)), "Epochs of a batch run, in place of `steps`", "epochal"
    )
    batch_size: int = option(100, integer(1), "Rows in a batch", "epochal")
    shuffle_batches: bool = option(False, flag, "Shuffle the rows every epoch", "epochal")
    full_blocks: bool = option(False, flag, "Put every row in a block", "blocks")

    online_rows: int | None = option(
        None, optional(integer(1)), "Stop an online run after this many rows", "streaming"
    )
    inner_steps: int = option(10, integer(1), "Steps on each row, in Algorithm 2", "inner")
    barrier_t: float = option(100.0, positive, "The log barrier's t", "proximal")
    online_distance: bool = option(
        True, flag, "Algorithm 2's objective has the distance beside its barrier", "proximal"
    )

    def __post_init__(self) -> None:
        validate(self)

    def epochs_on(self, m: int) -> int:
        return self.epochs or -(-self.steps * min(self.batch_size, m) // m)

    def batches_in(self, m: int) -> int:
        return -(-m // self.batch_size)

    def blocks(self, m: int, K: int) -> list[range]:
        """The blocks S₁ … S_K of m rows."""
        if not 1 <= K <= m:
            raise UserError(f"K={K} priors need a training row each, and there are {m}: lower K")
        ends = [i * m // K if self.full_blocks else i * (m // K) for i in range(K + 1)]
        return [range(ends[i], ends[i + 1]) for i in range(K)]


def number_of_priors(alpha: float, m: int) -> int:
    """K = max(1, ⌊α√m⌋)."""
    return max(1, math.floor(alpha * math.sqrt(m) + 1e-9))  # 0.6 · √25 must not round down to 2


def parse_epsilon(key: str, value: object) -> str:
    """The canonical spelling of ε: `1/m`, `1/sqrt(m)` or a number."""
    name = str(value).lower().replace(" ", "").replace("√m", "sqrt(m)").replace("sqrtm", "sqrt(m)")
    if "m" in name:
        return str(choice("1/m", "1/sqrt(m)")(key, name))
    return f"{number(0)(key, value):.12g}"


def epsilon_value(name: str, m: int) -> float:
    named = {"1/m": 1 / m, "1/sqrt(m)": 1 / math.sqrt(m)}
    return named[name] if name in named else float(name)
