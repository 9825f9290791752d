"""Every constant of training. The defaults are those of the published runs."""

import math
from dataclasses import dataclass
from typing import Literal

from wasspac.config.keys import key
from wasspac.errors import UserError, unknown

PAPER_ALPHAS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
PAPER_EPSILONS = ("1/m", "1/sqrt(m)")


@dataclass(frozen=True)
class Hyperparameters:
    depth: int = key(2, "Hidden layers", "nn", ge=1, le=100)
    width: int = key(600, "Units in a hidden layer", "nn", ge=1, le=100_000)
    slope: float = key(0.01, "Slope of the leaky ReLU below zero", "nn", ge=0, le=1)
    init_std: float = key(0.04, "Deviation of the starting weights", "nn", gt=0)
    init_clip: float = key(0.08, "Starting weights are clipped to ± this", "nn", gt=0)
    init_bias: float = key(0.1, "Starting value of hidden biases", "nn", ge=-1e6, le=1e6)
    biased_layers: Literal["first", "hidden"] = key(
        "first", "Layers that start at `init_bias`: first, hidden", "nn"
    )
    output_scale: bool = key(True, "Learn the output scale exp(s)")
    eta: float = key(1.0, "The margin's η; in a regression, a factor on the loss", gt=0)
    ties: Literal["argmax", "error"] = key(
        "argmax", "A tie for the top score: argmax (first wins), error"
    )
    cocob_alpha: float = key(1e5, "COCOB's α", gt=0)
    tf32: bool = key(False, "Let a GPU multiply in TF32, with 10 bits in place of 23", "gpu")

    steps: int = key(20_000, "Steps of a batch run, rounded up to epochs", "batch", ge=1)
    epochs: int | None = key(None, "Epochs of a batch run, in place of `steps`", "batch", ge=1)
    batch_size: int = key(100, "Rows in a batch", "batch", ge=1)
    shuffle_batches: bool = key(False, "Shuffle the rows every epoch", "batch")
    full_blocks: bool = key(False, "Put every row in a block", "blocks")

    online_rows: int | None = key(None, "Stop an online run after this many rows", "online", ge=1)
    inner_steps: int = key(10, "Steps on each row, in Algorithm 2", "inner_steps", ge=1)
    barrier_t: float = key(100.0, "The log barrier's t", "barrier", gt=0)
    radius: float = key(1.0, "Algorithm 2's r, past which the barrier resists", "barrier", gt=0)
    online_distance: bool = key(
        True, "Algorithm 2's objective has the distance beside its barrier", "barrier"
    )

    def epochs_on(self, m: int) -> int:
        return self.epochs or -(-self.steps * min(self.batch_size, m) // m)

    def batches_in(self, m: int) -> int:
        return -(-m // self.batch_size)

    def stream_length(self, m: int) -> int:
        """The number of rows that an online run learns."""
        return min(m, self.online_rows or m)


def number_of_priors(alpha: float, m: int) -> int:
    """K = max(1, ⌊α√m⌋)."""
    return max(1, math.floor(alpha * math.sqrt(m) + 1e-9))  # 0.6 · √25 must not round down to 2


def parse_epsilon(value: object) -> str:
    """The canonical spelling of ε: `1/m`, `1/sqrt(m)` or a number.

    >>> parse_epsilon("1 / √m"), parse_epsilon("0.50")
    ('1/sqrt(m)', '0.5')
    """
    name = str(value).lower().replace(" ", "").replace("√m", "sqrt(m)").replace("sqrtm", "sqrt(m)")
    if name in PAPER_EPSILONS:
        return name
    try:
        number = float(name)
    except ValueError:
        raise unknown("epsilon", name, (*PAPER_EPSILONS, "a number")) from None
    if not 0 <= number <= 1e30:
        raise UserError(f"epsilon={value} is out of range: give a number that is at least 0")
    return f"{number:.12g}"


def epsilon_value(name: str, m: int) -> float:
    named = {"1/m": 1 / m, "1/sqrt(m)": 1 / math.sqrt(m)}
    return named[name] if name in named else float(name)
